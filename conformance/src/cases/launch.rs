//! Grids, and the memory that a launch gives its kernel.

use anyroc::{ArgList, ErrorKind, Feature, Grid, GroupMemory, Kernel, Language, Queue};

use crate::allocator::allocations_in;
use crate::checks::assert_same;
use crate::kernels::{self, Stepper, advanced};
use crate::{Case, Check, Need, Stop, Subject};

pub(super) fn cases() -> Vec<Case> {
    let code_objects = Need::Feature(Feature::CodeObjects);
    vec![
        case!(saxpy).quick(),
        case!(each_work_item_runs_once).quick(),
        case!(kernels_see_the_grid).quick(),
        case!(fresh_code_sees_the_grid)
            .needs(Need::Compiler(Language::Portable))
            .quick(),
        case!(version_4_sees_the_grid).needs(code_objects),
        case!(version_5_sees_the_grid).needs(code_objects),
        case!(version_6_sees_the_grid).needs(code_objects),
        case!(generic_code_sees_the_grid).needs(code_objects),
        case!(an_empty_grid_does_nothing),
        case!(the_largest_group_runs),
        case!(an_exact_grid_takes_the_required_group),
        case!(areas_of_group_memory_do_not_overlap).quick(),
        case!(dynamic_group_memory_is_shared).quick(),
        case!(private_arrays_get_scratch).quick(),
        case!(recursion_gets_a_stack).quick(),
        case!(thousands_of_launches_keep_their_order).quick(),
        case!(a_launch_allocates_nothing).needs(Need::CountingAllocator),
    ]
}

fn saxpy(subject: &Subject) -> Check {
    const N: u32 = 10_000;
    let (queue, saxpy) = (subject.queue()?, subject.kernel("saxpy")?);
    let xs: Vec<_> = (0..=N).map(|i| i as f32).collect();
    let (x, y) = (queue.upload(&xs)?, queue.upload(&vec![0.5f32; xs.len()])?);
    // SAFETY: the kernel stays below element `N`.
    unsafe { queue.launch(&saxpy, Grid::cover(N, 256), (2.0f32, &x, &y, N)) }?;
    let expected: Vec<_> = (0..N).map(|i| 2.0 * i as f32 + 0.5).chain([0.5]).collect();
    assert_same(&queue.download(&y)?, &expected);
    Ok(())
}

fn each_work_item_runs_once(subject: &Subject) -> Check {
    let (queue, visit) = (subject.queue()?, subject.kernel("visit")?);
    for (grid, work_items) in [
        (Grid::cover(1000, 64), 1024),
        (Grid::groups([3, 5], [7, 9]), 21 * 45),
        (Grid::groups([2, 3, 4], [4, 3, 2]), 24 * 24),
        (Grid::exact([1009]), 1009),
        (Grid::exact([12, 10, 3]), 360),
    ] {
        let visits = queue.zeros::<u32>(work_items + 1)?;
        // SAFETY: there is an element for each work-item.
        unsafe { queue.launch(&visit, grid, (&visits,)) }?;
        assert_same(
            &queue.download(&visits)?,
            &[vec![1; work_items], vec![0]].concat(),
        );
    }
    Ok(())
}

fn sees_the_grid(queue: &Queue, shape: &Kernel) -> Check {
    let seen = queue.zeros::<u32>(6)?;
    for (grid, expected) in [
        (Grid::groups([3, 2, 1], [64, 2, 1]), [64, 2, 1, 3, 2, 1]),
        (Grid::groups([1, 2, 5], [2, 3, 4]), [2, 3, 4, 1, 2, 5]),
        (Grid::groups(7, 33), [33, 1, 1, 7, 1, 1]),
    ] {
        // SAFETY: it writes six elements.
        unsafe { queue.launch(shape, grid, (&seen,)) }?;
        assert_eq!(queue.download(&seen)?, expected);
    }
    Ok(())
}

fn kernels_see_the_grid(subject: &Subject) -> Check {
    sees_the_grid(&subject.queue()?, &subject.kernel("shape")?)
}

/// Unlike the prebuilt kernels, this has the grid from the vendor's device library.
fn fresh_code_sees_the_grid(subject: &Subject) -> Check {
    let program = subject.device().compile(kernels::common_source())?;
    sees_the_grid(&subject.queue()?, &program.kernel("shape")?)
}

/// From version 5 on, a kernel has the grid from hidden arguments that the launcher has to fill.
fn version_sees_the_grid(subject: &Subject, (version, bundle): (u32, &[u8])) -> Check {
    if subject.device().info().max_code_object_version() < Some(version) {
        return Err(Stop::skip(format!(
            "the runtime is older than code object version {version}"
        )));
    }
    sees_the_grid(
        &subject.queue()?,
        &subject.load_prebuilt(bundle)?.kernel("shape")?,
    )
}

fn version_4_sees_the_grid(subject: &Subject) -> Check {
    version_sees_the_grid(subject, kernels::COMMON[0])
}

fn version_5_sees_the_grid(subject: &Subject) -> Check {
    version_sees_the_grid(subject, kernels::COMMON[1])
}

fn version_6_sees_the_grid(subject: &Subject) -> Check {
    version_sees_the_grid(subject, kernels::COMMON[2])
}

/// A runtime that is older than generic targets must say that it has no code.
fn generic_code_sees_the_grid(subject: &Subject) -> Check {
    version_sees_the_grid(subject, (6, kernels::COMMON_GENERIC))
}

fn an_empty_grid_does_nothing(subject: &Subject) -> Check {
    let (queue, shape) = (subject.queue()?, subject.kernel("shape")?);
    let seen = queue.zeros::<u32>(6)?;
    for grid in [
        Grid::cover(0, 64),
        Grid::groups([4, 0], [8, 8]),
        Grid::exact([4, 4, 0]),
    ] {
        // SAFETY: it would write six elements.
        unsafe { queue.launch(&shape, grid, (&seen,)) }?;
    }
    assert_eq!(queue.download(&seen)?, [0; 6]);
    Ok(())
}

fn the_largest_group_runs(subject: &Subject) -> Check {
    let (queue, visit) = (subject.queue()?, subject.kernel("visit")?);
    let size = visit
        .properties()
        .max_group_size
        .min(subject.device().info().max_group_dims[0]) as usize;
    let visits = queue.zeros::<u32>(2 * size)?;
    // SAFETY: there is an element for each work-item.
    unsafe { queue.launch(&visit, Grid::groups(2, size), (&visits,)) }?;
    assert_same(&queue.download(&visits)?, &vec![1; 2 * size]);
    Ok(())
}

fn an_exact_grid_takes_the_required_group(subject: &Subject) -> Check {
    let (queue, fixed) = (subject.queue()?, subject.optional_kernel("fixed_groups")?);
    let seen = queue.zeros::<u32>(1)?;
    // SAFETY: it writes one element.
    unsafe { queue.launch(&fixed, Grid::exact([32, 8]), (&seen,)) }?;
    assert_eq!(queue.download(&seen)?, [804]);
    Ok(())
}

fn areas_of_group_memory_do_not_overlap(subject: &Subject) -> Check {
    let (queue, mirror) = (subject.queue()?, subject.kernel("mirror")?);
    let expected: Vec<_> = (0..192u64)
        .map(|i| (i ^ 63) % 64 * ((1 << 32) + 1) + ((i ^ 63) << 8))
        .collect();
    // The first size leaves the next area to be aligned, and the second takes nearly all there is.
    for first_area in [
        67,
        subject.device().info().max_group_memory.min(64 << 10) as usize - 2048,
    ] {
        let sums = queue.zeros::<u64>(192)?;
        // SAFETY: each area has 64 elements, and there is a sum for each work-item.
        unsafe {
            queue.launch(
                &mirror,
                Grid::groups(3, 64),
                (&sums, GroupMemory(first_area), GroupMemory(512)),
            )
        }?;
        assert_same(&queue.download(&sums)?, &expected);
    }
    Ok(())
}

fn dynamic_group_memory_is_shared(subject: &Subject) -> Check {
    let (queue, reverse) = (subject.queue()?, subject.cpp()?.kernel("reverse")?);
    let mut values: Vec<u32> = (0..200).collect();
    let data = queue.upload(&values)?;
    // SAFETY: the buffer and the group memory have an element for each work-item.
    match unsafe { queue.launch(&reverse, Grid::groups(1, 200).group_memory(800), (&data,)) } {
        // OpenCL has no call that gives a kernel group memory outside its parameters.
        Err(error)
            if error.kind() == ErrorKind::Unsupported && subject.device().backend() == "opencl" =>
        {
            return Err(Stop::skip(error));
        }
        launched => launched?,
    }
    values.reverse();
    assert_same(&queue.download(&data)?, &values);
    Ok(())
}

fn private_arrays_get_scratch(subject: &Subject) -> Check {
    let (queue, scratch) = (subject.queue()?, subject.kernel("scratch")?);
    let data = queue.upload(&(0..512u32).map(|i| i * 5 % 256).collect::<Vec<_>>())?;
    // SAFETY: there is an element for each work-item, and an odd stride fills the whole table.
    unsafe { queue.launch(&scratch, Grid::groups(4, 128), (&data, 5u32)) }?;
    assert_same(
        &queue.download(&data)?,
        &(0..512).map(|i| i + i % 256).collect::<Vec<_>>(),
    );
    Ok(())
}

fn recursion_gets_a_stack(subject: &Subject) -> Check {
    const DEPTH: u32 = 12;
    let (queue, recurse) = (subject.queue()?, subject.cpp()?.kernel("recurse")?);
    let out = queue.zeros::<u32>(128)?;
    // SAFETY: there is an element for each work-item, and the frames fit the default stack of 1 KiB.
    unsafe { queue.launch(&recurse, Grid::groups(1, 128), (&out, DEPTH)) }?;
    let expected: Vec<_> = (0..128)
        .map(|seed| advanced(seed, seed + 1..=seed + DEPTH))
        .collect();
    assert_same(&queue.download(&out)?, &expected);
    Ok(())
}

/// Behind a slow kernel, so that they pile up in whatever holds packets and arguments.
fn thousands_of_launches_keep_their_order(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let data = queue.zeros(Stepper::LEN)?;
    stepper.slow_step(&queue, &data, &data, 0)?;
    (1..5000).try_for_each(|add| stepper.step(&queue, &data, &data, add))?;
    assert_same(
        &queue.download(&data)?,
        &[advanced(0, 0..5000); Stepper::LEN],
    );
    Ok(())
}

fn a_launch_allocates_nothing(subject: &Subject) -> Check {
    const ROUNDS: u32 = 100;
    if subject.device().is_checked() {
        return Err(Stop::skip("the checker keeps a record of each launch"));
    }
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let data = queue.zeros::<u32>(Stepper::LEN)?;
    let mut list = ArgList::new();
    list.push(&data).push(&data).push(1u32);
    let launch_both_ways = || {
        (0..ROUNDS).try_for_each(|_| {
            stepper.step(&queue, &data, &data, 1)?;
            // SAFETY: each work-item touches its own element.
            Check::Ok(unsafe { queue.launch(&stepper.advance, Stepper::grid(), &list) }?)
        })
    };
    launch_both_ways()?;
    queue.finish()?;
    assert_eq!(
        allocations_in(launch_both_ways)?,
        0,
        "allocations in {} launches",
        2 * ROUNDS
    );
    assert_same(
        &queue.download(&data)?,
        &[advanced(0, [1; 4 * ROUNDS as usize]); Stepper::LEN],
    );
    Ok(())
}
