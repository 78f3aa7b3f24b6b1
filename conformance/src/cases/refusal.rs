//! Launches that must not reach the driver, and what their errors say.

use anyroc::{Arguments, Buffer, ErrorKind, Grid, GroupMemory, Kernel, Null, ParamKind, Queue};

use crate::checks::{assert_fails, assert_same};
use crate::{Case, Check, Stop, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(wrong_count),
        case!(wrong_size).quick(),
        case!(wrong_kind),
        case!(images_and_samplers),
        case!(objects_of_another_device),
        case!(too_large_a_group),
        case!(not_the_required_group),
        case!(too_much_group_memory),
        case!(a_grid_that_overflows),
    ]
}

/// A queue, and a buffer that any launch which slipped through would change.
struct Trial {
    queue: Queue,
    data: Buffer<u32>,
}

impl Trial {
    const LEN: usize = 1 << 14;

    fn new(subject: &Subject) -> Check<Self> {
        let queue = subject.queue()?;
        Ok(Self {
            data: queue.upload(&[7; Self::LEN])?,
            queue,
        })
    }

    /// Both launching and recording refuse it, and name the kernel.
    #[track_caller]
    fn refuses(&self, kernel: &Kernel, grid: Grid, args: impl Arguments, words: &[&str]) -> Check {
        let words = [words, &[kernel.name()]].concat();
        assert_fails(
            self.data.device().batch().launch(kernel, grid, &args),
            ErrorKind::InvalidLaunch,
            &words,
        );
        // SAFETY: the same check has just refused it, so nothing runs.
        assert_fails(
            unsafe { self.queue.launch(kernel, grid, &args) },
            ErrorKind::InvalidLaunch,
            &words,
        );
        assert_same(&self.queue.download(&self.data)?, &[7; Self::LEN]);
        Ok(())
    }
}

fn one() -> Grid {
    Grid::groups(1, 1)
}

fn wrong_count(subject: &Subject) -> Check {
    let (trial, advance) = (Trial::new(subject)?, subject.kernel("advance")?);
    let data = &trial.data;
    trial.refuses(&advance, one(), (data, data), &["expected 3", "got 2"])?;
    trial.refuses(
        &advance,
        one(),
        (data, data, 1, 2),
        &["expected 3", "got 4"],
    )?;
    trial.refuses(&advance, Grid::exact(0), (), &["expected 3", "got 0"])
}

fn wrong_size(subject: &Subject) -> Check {
    let (trial, advance) = (Trial::new(subject)?, subject.kernel("advance")?);
    let data = &trial.data;
    trial.refuses(
        &advance,
        one(),
        (data, data, 1u64),
        &["argument 2", "4 bytes", "8 bytes"],
    )?;
    trial.refuses(
        &advance,
        one(),
        (data, data, 1u16),
        &["argument 2", "4 bytes", "2 bytes"],
    )
}

fn wrong_kind(subject: &Subject) -> Check {
    let (trial, advance, mirror) = (
        Trial::new(subject)?,
        subject.kernel("advance")?,
        subject.kernel("mirror")?,
    );
    let (data, group) = (&trial.data, Grid::groups(1, 64));
    trial.refuses(
        &advance,
        one(),
        (data, data, data),
        &["argument 2", "got a buffer"],
    )?;
    trial.refuses(
        &advance,
        one(),
        (data, data, Null),
        &["argument 2", "got null"],
    )?;
    trial.refuses(
        &advance,
        one(),
        (data, 1u32, 1u32),
        &["argument 1", "got a value"],
    )?;
    trial.refuses(
        &advance,
        one(),
        (data, GroupMemory(64), 1u32),
        &["argument 1", "got group memory"],
    )?;
    trial.refuses(
        &mirror,
        group,
        (data, data, GroupMemory(512)),
        &["argument 1", "got a buffer"],
    )?;
    // Where the metadata has only sizes, a number of a pointer's size cannot be told from one.
    if advance.properties().params[1].kind != ParamKind::Untyped {
        trial.refuses(
            &advance,
            one(),
            (data, 1u64, 1u32),
            &["argument 1", "expected a buffer"],
        )?;
    }
    Ok(())
}

fn images_and_samplers(subject: &Subject) -> Check {
    let trial = Trial::new(subject)?;
    trial.refuses(
        &subject.optional_kernel("takes_image")?,
        one(),
        (&trial.data,),
        &["argument 0", "kind image"],
    )?;
    trial.refuses(
        &subject.optional_kernel("takes_sampler")?,
        one(),
        (0u64,),
        &["argument 0", "kind sampler"],
    )
}

fn objects_of_another_device(subject: &Subject) -> Check {
    let (trial, other) = (Trial::new(subject)?, subject.open_again()?);
    let (data, foreign) = (&trial.data, other.queue()?.zeros::<u32>(1)?);
    trial.refuses(
        &subject.kernel("advance")?,
        one(),
        (data, &foreign, 1u32),
        &["argument 1", "device"],
    )?;
    trial.refuses(
        &Subject::load_common(&other)?.kernel("advance")?,
        one(),
        (data, data, 1u32),
        &["device"],
    )?;
    assert_fails(
        trial.queue.fill(&foreign, 1),
        ErrorKind::InvalidArgument,
        &["device"],
    );
    assert_fails(
        trial.queue.download(&foreign),
        ErrorKind::InvalidArgument,
        &["device"],
    );
    Ok(())
}

fn too_large_a_group(subject: &Subject) -> Check {
    let trial = Trial::new(subject)?;
    for kernel in [subject.kernel("visit")?, subject.kernel("small_groups")?] {
        let largest = kernel.properties().max_group_size;
        let (limit, over) = (largest.to_string(), (largest + 1).to_string());
        trial.refuses(
            &kernel,
            Grid::groups(1, largest + 1),
            (&trial.data,),
            &[&limit, &over],
        )?;
        trial.refuses(
            &kernel,
            Grid::groups(1, [largest, 2]),
            (&trial.data,),
            &[&format!("{largest}x2")],
        )?;
        trial.refuses(&kernel, Grid::cover(64, 0), (&trial.data,), &["group of 0"])?;
    }
    Ok(())
}

fn not_the_required_group(subject: &Subject) -> Check {
    let (trial, fixed) = (
        Trial::new(subject)?,
        subject.optional_kernel("fixed_groups")?,
    );
    trial.refuses(
        &fixed,
        Grid::groups(1, [4, 8]),
        (&trial.data,),
        &["8x4x1", "4x8x1"],
    )?;
    trial.refuses(
        &fixed,
        Grid::exact([12, 4]),
        (&trial.data,),
        &["8x4x1", "12x4x1"],
    )
}

fn too_much_group_memory(subject: &Subject) -> Check {
    let (trial, mirror) = (Trial::new(subject)?, subject.kernel("mirror")?);
    let (group, limit) = (
        Grid::groups(1, 64),
        subject.device().info().max_group_memory as usize,
    );
    let words = ["group memory", &limit.to_string()];
    for (grid, area) in [
        (group, limit - 511),
        (group, 1 << 32),
        (group, usize::MAX),
        (group.group_memory(limit), 64),
    ] {
        trial.refuses(
            &mirror,
            grid,
            (&trial.data, GroupMemory(area), GroupMemory(512)),
            &words,
        )?;
    }
    Ok(())
}

/// Groups times their size must not wrap, which would run only a part of the grid.
fn a_grid_that_overflows(subject: &Subject) -> Check {
    if subject.device().is_checked() {
        return Err(Stop::skip(
            "the checker runs a grid that only other backends refuse",
        ));
    }
    let (trial, nothing, info) = (
        Trial::new(subject)?,
        subject.kernel("nothing")?,
        subject.device().info(),
    );
    for (axis, name) in ["in x", "in y", "in z"].into_iter().enumerate() {
        let along = |length: u64| {
            std::array::from_fn::<_, 3, _>(|index| if index == axis { length } else { 1 })
        };
        let size = u64::from(info.max_group_dims[axis].min(256));
        let too_many = (1u64 << 32)
            .div_ceil(size)
            .min(u64::from(info.max_groups[axis]) + 1);
        for count in [too_many, 1 << 32, u64::MAX] {
            trial.refuses(
                &nothing,
                Grid::groups(along(count), along(size)),
                (),
                &[name, "4294967295"],
            )?;
        }
        // Only recorded: an emulator would take minutes over it.
        subject.device().batch().launch(
            &nothing,
            Grid::groups(along(too_many - 1), along(size)),
            (),
        )?;
    }
    Ok(())
}
