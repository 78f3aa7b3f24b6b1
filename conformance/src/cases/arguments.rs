//! Every kind of argument arrives as it was given.

use anyroc::bytemuck::{Pod, Zeroable};
use anyroc::{ArgList, Arguments, Buffer, ByValue, ErrorKind, Feature, Grid, Null, f16};

use crate::checks::{assert_fails, assert_same};
use crate::kernels::Stepper;
use crate::{Case, Check, Need, Stop, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(scalars_in_a_tuple).quick(),
        case!(scalars_in_a_list),
        case!(doubles).needs(Need::Feature(Feature::F64)),
        case!(structs_and_vectors).quick(),
        case!(empty_and_over_aligned_structs).quick(),
        case!(null_and_none_at_all),
        case!(sub_ranges).quick(),
        case!(a_misaligned_sub_range_is_refused),
    ]
}

/// Runs one work-item of a kernel, and gives what it wrote to `out`.
///
/// # Safety
/// That work-item writes to `out` alone, within its bounds.
unsafe fn result_of<T: Pod>(
    kernel: &anyroc::Kernel,
    args: impl Arguments,
    out: &Buffer<T>,
) -> Check<Vec<T>> {
    let queue = out.device().queue()?;
    // SAFETY: the caller vouches for it.
    unsafe { queue.launch(kernel, Grid::exact(1), args) }?;
    Ok(queue.download(out)?)
}

/// The sixth is 1.5 as an `f16`, and the last -2.0 as an `f32`.
const SCALARS: [i64; 9] = [
    -7,
    i64::MIN + 5,
    200,
    -300,
    4_000_000_000,
    0x3e00,
    1 << 62,
    -70_000,
    0xc000_0000,
];

fn scalars_in_a_tuple(subject: &Subject) -> Check {
    let out = subject.queue()?.zeros::<i64>(9)?;
    let args = (
        -7i8,
        i64::MIN + 5,
        200u8,
        -300i16,
        4_000_000_000u32,
        f16::from_f32(1.5),
        1u64 << 62,
        -70_000,
        &out,
        -2.0f32,
    );
    // SAFETY: it writes nine elements.
    let seen = unsafe { result_of(&subject.kernel("scalars")?, args, &out) }?;
    assert_eq!(seen, SCALARS);
    Ok(())
}

fn scalars_in_a_list(subject: &Subject) -> Check {
    let out = subject.queue()?.zeros::<i64>(9)?;
    let mut args = ArgList::new();
    for (value, size) in SCALARS.iter().zip([1, 8, 1, 2, 4, 2, 8, 4]) {
        args.push_bytes(&value.to_le_bytes()[..size]);
    }
    args.push(&out).push(-2.0f32);
    // SAFETY: it writes nine elements.
    let seen = unsafe { result_of(&subject.kernel("scalars")?, &args, &out) }?;
    assert_eq!(seen, SCALARS);
    Ok(())
}

fn doubles(subject: &Subject) -> Check {
    let out = subject.queue()?.zeros::<f64>(1)?;
    // SAFETY: it writes one element.
    let sum = unsafe {
        result_of(
            &subject.kernel("add_doubles")?,
            (&out, 1.0f32, f64::EPSILON),
            &out,
        )
    }?;
    assert_eq!(sum, [1.0 + f64::EPSILON]);
    Ok(())
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Small {
    tag: u16,
    count: u16,
    scale: f32,
    mask: u64,
}

// SAFETY: it is numbers with no padding between them.
unsafe impl Zeroable for Small {}
// SAFETY: as above.
unsafe impl Pod for Small {}

fn structs_and_vectors(subject: &Subject) -> Check {
    let out = subject.queue()?.zeros::<u64>(9)?;
    let small = Small {
        tag: 2,
        count: 3,
        scale: 1.0,
        mask: u64::MAX - 4,
    };
    let large: [[u32; 25]; 10] =
        std::array::from_fn(|row| std::array::from_fn(|column| (1000 + 25 * row + column) as u32));
    let args = (
        1u8,
        ByValue(small),
        [2.0f32, 0.0, 0.0, -0.0],
        ByValue(large),
        &out,
    );
    // SAFETY: it writes nine elements.
    let seen = unsafe { result_of(&subject.kernel("structs")?, args, &out) }?;
    assert_eq!(
        seen,
        [
            1,
            2,
            3,
            0x3f80_0000,
            u64::MAX - 4,
            0x4000_0000,
            0x8000_0000,
            1000,
            1249
        ]
    );
    Ok(())
}

/// No rule of C gives these offsets from the sizes alone.
fn empty_and_over_aligned_structs(subject: &Subject) -> Check {
    let (kernel, out) = (
        subject.cpp()?.kernel("odd_layout")?,
        subject.queue()?.zeros::<f64>(5)?,
    );
    if subject.device().info().has(Feature::CodeObjects) {
        let offsets: Vec<_> = kernel
            .properties()
            .params
            .iter()
            .map(|param| param.offset)
            .collect();
        assert_eq!(offsets, [0, 1, 64, 128, 136, 144].map(Some));
    }
    let aligned: [i32; 16] = std::array::from_fn(|index| 10 + index as i32);
    // SAFETY: it writes five elements.
    let seen = unsafe {
        result_of(
            &kernel,
            (-3i8, 0u8, ByValue(aligned), true, 0.25f64, &out),
            &out,
        )
    }?;
    assert_eq!(seen, [-3.0, 10.0, 25.0, 1.0, 0.25]);
    // SAFETY: as above.
    let too_large = unsafe {
        subject.queue()?.launch(
            &kernel,
            Grid::exact(1),
            (0i8, 0u8, ByValue([aligned; 2]), true, 0.0f64, &out),
        )
    };
    assert_fails(
        too_large,
        ErrorKind::InvalidLaunch,
        &["odd_layout", "argument 2", "64", "128"],
    );
    Ok(())
}

fn null_and_none_at_all(subject: &Subject) -> Check {
    let (is_null, out) = (
        subject.kernel("is_null")?,
        subject.queue()?.zeros::<u32>(1)?,
    );
    // SAFETY: `is_null` writes one element and does not follow the pointer; `nothing` does nothing.
    unsafe {
        assert_eq!(result_of(&is_null, (&out, &out), &out)?, [1]);
        assert_eq!(result_of(&is_null, (&out, Null), &out)?, [2]);
        assert_eq!(result_of(&subject.kernel("nothing")?, (), &out)?, [2]);
    }
    Ok(())
}

fn sub_ranges(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let unit = subject.device().info().sub_range_alignment.div_ceil(4);
    let (first, second) = (unit, unit + Stepper::LEN.next_multiple_of(unit));
    let mut model: Vec<u32> = (0..(second + Stepper::LEN + 1) as u32).collect();
    let whole = queue.upload(&model)?;
    // The sub-ranges are gone before the kernel has run.
    stepper.slow_step(
        &queue,
        &whole.slice(second..)?,
        &whole.slice(first..second)?,
        1,
    )?;
    (0..Stepper::LEN).for_each(|i| model[second + i] = model[first + i] * 3 + 1);
    assert_same(&queue.download(&whole)?, &model);
    Ok(())
}

fn a_misaligned_sub_range_is_refused(subject: &Subject) -> Check {
    let alignment = subject.device().info().sub_range_alignment;
    if alignment <= 4 {
        return Err(Stop::skip("the device takes a sub-range at any element"));
    }
    let (queue, shape) = (subject.queue()?, subject.kernel("shape")?);
    let part = queue.zeros::<u32>(7)?.slice(1..)?;
    // SAFETY: it would write six elements.
    let launched = unsafe { queue.launch(&shape, Grid::exact(1), (&part,)) };
    if subject.device().is_checked() {
        launched?;
        assert_fails(
            queue.finish(),
            ErrorKind::Finding,
            &["shape", &alignment.to_string()],
        );
        return Ok(());
    }
    assert_fails(
        launched,
        ErrorKind::InvalidLaunch,
        &["shape", "argument 0", &alignment.to_string()],
    );
    Ok(())
}
