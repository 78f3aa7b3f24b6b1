//! Loading programs, and finding what is in them.

use std::fs;

use anyroc::{Code, ErrorKind, Feature, Grid, ParamKind, Program};

use crate::checks::{assert_fails, assert_same, noise};
use crate::kernels::{self, Stepper};
use crate::subject::unless_other_target;
use crate::{Case, Check, Need, Stop, Subject};

pub(super) fn cases() -> Vec<Case> {
    let code_objects = Need::Feature(Feature::CodeObjects);
    vec![
        case!(an_unknown_kernel_lists_the_nearest),
        case!(kernels_describe_themselves).quick(),
        case!(occupancy_falls_with_group_memory),
        case!(kernels_by_demangled_name).quick(),
        case!(globals_are_buffers).quick(),
        case!(each_load_has_its_own_globals),
        case!(loads_from_a_file).needs(code_objects),
        case!(bad_binaries_are_refused),
        case!(init_kernels_need_the_unsafe_load).needs(code_objects),
        case!(loads_and_unloads_many_times),
    ]
}

fn an_unknown_kernel_lists_the_nearest(subject: &Subject) -> Check {
    let program = subject.common()?;
    assert!(
        program
            .kernel_names()
            .iter()
            .any(|name| name == "advance_late")
    );
    assert_fails(
        program.kernel("saxpi"),
        ErrorKind::NotFound,
        &["saxpi", "saxpy"],
    );
    assert_fails(program.kernel("saxpy\0"), ErrorKind::NotFound, &[]);
    assert_fails(program.kernel(""), ErrorKind::NotFound, &[]);
    Ok(())
}

fn kernels_describe_themselves(subject: &Subject) -> Check {
    let (mirror, info) = (subject.kernel("mirror")?, subject.device().info());
    let properties = mirror.properties();
    assert_eq!((mirror.name(), properties.params.len()), ("mirror", 3));
    assert!(
        matches!(
            properties.params[0].kind,
            ParamKind::Buffer | ParamKind::Untyped
        ),
        "{properties:?}"
    );
    assert!(
        matches!(
            properties.params[1].kind,
            ParamKind::GroupMemory { .. } | ParamKind::Untyped
        ),
        "{properties:?}"
    );
    assert!(
        (64..=info.max_group_size).contains(&properties.max_group_size),
        "{properties:?}"
    );
    // PoCL 5 reports none for any kernel.
    let is_untold = properties.group_memory == 0
        && !info.has(Feature::CodeObjects)
        && info.kind == anyroc::DeviceKind::Cpu;
    assert!(
        is_untold || (256..1024).contains(&properties.group_memory),
        "{properties:?}"
    );
    assert!(
        properties
            .registers
            .is_none_or(|count| (2..=512).contains(&count)),
        "{properties:?}"
    );
    // An OpenCL driver need not know of a limit on groups, and may count scratch as it likes.
    if info.has(Feature::CodeObjects) || info.has(Feature::HipInterop) {
        assert_eq!(
            subject.kernel("small_groups")?.properties().max_group_size,
            64
        );
        assert!(subject.kernel("scratch")?.properties().scratch >= Some(1024));
        assert!(properties.registers.is_some());
    }
    Ok(())
}

fn occupancy_falls_with_group_memory(subject: &Subject) -> Check {
    let advance = subject.kernel("advance")?;
    let all = subject.device().info().max_group_memory;
    let Some((lean, greedy)) = advance
        .occupancy(64, 0)?
        .zip(advance.occupancy(64, all.min(48 << 10) as usize)?)
    else {
        return Err(Stop::skip("the driver does not tell"));
    };
    assert!(
        (1..lean).contains(&greedy) && lean <= 64,
        "{lean} groups with no group memory, {greedy} with much"
    );
    Ok(())
}

fn kernels_by_demangled_name(subject: &Subject) -> Check {
    let (queue, program) = (subject.queue()?, subject.cpp()?);
    let data = queue.upload(&[1, 2, 3])?;
    // SAFETY: each work-item changes its own element.
    unsafe {
        queue.launch(
            &program.kernel("maths::scale<int>")?,
            Grid::groups(1, 3),
            (&data, 5),
        )?;
        for name in ["negate", "negate(int*)", "_Z6negatePi"] {
            queue.launch(&program.kernel(name)?, Grid::groups(1, 3), (&data,))?;
        }
    }
    assert_eq!(queue.download(&data)?, [-5, -10, -15]);
    assert_fails(
        program.kernel("maths::scale"),
        ErrorKind::NotFound,
        &["maths::scale<int>"],
    );
    Ok(())
}

/// Adds to the program's four counters, and reads them.
fn count(subject: &Subject, program: &Program, add: u32) -> Check<Vec<u32>> {
    let counters = match program.global::<u32>("counters") {
        Err(error) if error.kind() == ErrorKind::Unsupported => return Err(Stop::skip(error)),
        counters => counters?,
    };
    let queue = subject.queue()?;
    // SAFETY: there is a counter for each work-item.
    unsafe { queue.launch(&program.kernel("count")?, Grid::groups(1, 4), (add,)) }?;
    Ok(queue.download(&counters)?)
}

fn globals_are_buffers(subject: &Subject) -> Check {
    let (queue, program) = (subject.queue()?, subject.load_cpp()?);
    assert_eq!(count(subject, &program, 1)?, [11, 21, 31, 41]);
    let counters = program.global::<u32>("counters")?;
    queue.write(&counters.slice(1..3)?, &[5, 6])?;
    queue.finish()?;
    assert_eq!(count(subject, &program, 100)?, [111, 105, 106, 141]);
    assert_fails(
        program.global::<u32>("counter"),
        ErrorKind::NotFound,
        &["counter"],
    );
    assert_fails(
        program.global::<[u8; 3]>("counters"),
        ErrorKind::InvalidArgument,
        &["16"],
    );
    drop(program);
    subject.device().finish()?;
    assert_eq!(
        queue.download(&counters)?,
        [111, 105, 106, 141],
        "a global keeps its program loaded"
    );
    Ok(())
}

fn each_load_has_its_own_globals(subject: &Subject) -> Check {
    let (first, second) = (subject.load_cpp()?, subject.load_cpp()?);
    assert_eq!(count(subject, &first, 1)?, [11, 21, 31, 41]);
    assert_eq!(count(subject, &second, 2)?, [12, 22, 32, 42]);
    Ok(())
}

/// Takes one step with the program's `advance`.
fn assert_runs(subject: &Subject, program: &Program) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper_of(program)?);
    let data = queue.upload(&[2; Stepper::LEN])?;
    stepper.step(&queue, &data, &data, 1)?;
    assert_same(&queue.download(&data)?, &[7; Stepper::LEN]);
    Ok(())
}

fn loads_from_a_file(subject: &Subject) -> Check {
    let folder = tempfile::tempdir().map_err(Stop::fail)?;
    let path = folder.path().join("my kernels, größer.hipfb");
    assert_fails(
        subject.device().load_file(&path),
        ErrorKind::Io,
        &["my kernels"],
    );
    fs::write(&path, kernels::COMMON[0].1).map_err(Stop::fail)?;
    let program = unless_other_target(subject.device().load_file(&path))?;
    drop(folder);
    assert_runs(subject, &program)
}

fn bad_binaries_are_refused(subject: &Subject) -> Check {
    let bundle = kernels::COMMON[0].1;
    let mut damaged = bundle.to_vec();
    damaged[bundle.len() / 2] ^= 0xff;
    for bytes in [
        &[][..],
        b"\x7fELF",
        b"kernel void k() {}",
        &noise(4096, 1),
        &bundle[..bundle.len() / 2],
        &damaged,
    ] {
        let kind = subject.device().load(bytes).err().map(|error| error.kind());
        assert!(
            matches!(
                kind,
                Some(ErrorKind::InvalidBinary | ErrorKind::NoCodeForDevice)
            ),
            "{} bytes gave {kind:?}",
            bytes.len()
        );
    }
    assert_runs(subject, &subject.common()?)
}

fn init_kernels_need_the_unsafe_load(subject: &Subject) -> Check {
    // SAFETY: the init kernel sets one variable of its own program.
    let program = match unsafe {
        subject
            .device()
            .load_with_init([Code::bytes(kernels::INIT)])
    } {
        Err(error) if error.kind() == ErrorKind::Unsupported => return Err(Stop::skip(error)),
        loaded => unless_other_target(loaded)?,
    };
    assert_fails(
        subject.device().load(kernels::INIT),
        ErrorKind::Unsupported,
        &["load_with_init"],
    );
    assert!(program.kernel_names().iter().eq(["get_answer"]));
    let queue = subject.queue()?;
    let answer = queue.zeros::<u32>(1)?;
    // SAFETY: it writes one element.
    unsafe { queue.launch(&program.kernel("get_answer")?, Grid::exact(1), (&answer,)) }?;
    assert_eq!(queue.download(&answer)?, [42]);
    Ok(())
}

/// Programs of two kinds take turns, so code that is remembered by its address would be the wrong code.
fn loads_and_unloads_many_times(subject: &Subject) -> Check {
    for _ in 0..4 {
        assert_runs(subject, &Subject::load_common(subject.device())?)?;
        subject.device().finish()?;
        if subject.device().info().has(Feature::CodeObjects) {
            let (queue, negate) = (subject.queue()?, subject.load_cpp()?.kernel("negate")?);
            let data = queue.upload(&[3])?;
            // SAFETY: it changes one element.
            unsafe { queue.launch(&negate, Grid::exact(1), (&data,)) }?;
            assert_eq!(queue.download(&data)?, [-3]);
        }
        subject.device().finish()?;
    }
    Ok(())
}
