//! Drops each barrier from kernels that are correct. The checker must find the mutant, or else the
//! mutant must still give the right numbers.
//!
//! With `--nocapture` it prints the share that is found.

mod weakened;

use std::process::ExitCode;

use anyroc::{
    Config, Device, ErrorKind, Grid, GroupMemory, Language, Program, Queue, Result, Selector,
    Source, f16,
};
use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Need, case};

/// Runs the kernels that have barriers, and gives their results.
type Run = fn(&Queue, &Program) -> Result<Vec<u32>>;

struct Subject {
    name: &'static str,
    text: &'static str,
    run: Run,
    is_quick: bool,
    /// The barriers, counted from 0, that order nothing which is not ordered anyway.
    needless: &'static [usize],
}

macro_rules! subject {
    ($path:literal, $run:expr, $is_quick:expr, $needless:expr) => {
        Subject {
            name: $path,
            text: include_str!(concat!("../../", $path)),
            run: $run,
            is_quick: $is_quick,
            needless: &$needless,
        }
    };
}

const SUBJECTS: &[Subject] = &[
    subject!("examples/kernels/matmul.cl", matmul, true, []),
    // The reduction before it has barriers of its own.
    subject!("examples/decode/decode.cl", attend, false, [0]),
    subject!("conformance/kernels/common.cl", mirror, true, []),
    subject!("conformance/kernels/cpp.hip", reverse, false, []),
    subject!(
        "conformance/kernels/portable/atomics.cl",
        atomics,
        false,
        []
    ),
    // Nothing is written before the first.
    subject!("conformance/kernels/portable/seams.cl", seams, false, [0]),
    subject!("tests/mutants/classics.cl", classics, false, []),
];

fn main() -> ExitCode {
    let mut trials = weakened::cases();
    for subject in SUBJECTS {
        for target in ["gfx900", "gfx1030"] {
            let mut needs = vec![Stack::V5_2.need()];
            needs.extend((!subject.is_quick).then(Need::long_run));
            let name = format!("{}::{target}", subject.name);
            trials.push(case(name, &needs, move || mutate(subject, target)));
        }
    }
    anyroc_test_support::run(trials)
}

fn mutants(text: &str) -> Vec<String> {
    let calls = ["barrier(", "__syncthreads("].into_iter();
    let calls = calls.flat_map(|call| text.match_indices(call));
    let without = |(at, call): (usize, &str)| {
        let rest = &text[at + call.len()..];
        format!(
            "{}(void)(0{}",
            &text[..at],
            &rest[rest.find(')').unwrap()..]
        )
    };
    calls.map(without).collect()
}

fn mutate(subject: &Subject, target: &str) {
    let [plain, checked] = [false, true].map(|is_checked| {
        let selector = Selector::new().config(Config::default()).backend("emu");
        selector.device(target).check(is_checked).open().unwrap()
    });
    let language = if subject.name.ends_with(".hip") {
        Language::Hip
    } else {
        Language::Portable
    };
    let run = |device: &Device, program: &Program| (subject.run)(&device.queue()?, program);
    // What the text gives without the checker, as a source under it, and as a binary under it.
    let outcomes = |text: &str| {
        let source = Source::new(language, text);
        let program = plain.compile(&source).unwrap();
        let binary = checked.load(program.binary().unwrap()).unwrap();
        let marked = checked.compile(&source).unwrap();
        (
            run(&plain, &program).unwrap(),
            [run(&checked, &marked), run(&checked, &binary)],
        )
    };
    let (right, under_checker) = outcomes(subject.text);
    for outcome in under_checker {
        assert!(outcome.unwrap_or_else(|error| panic!("{error}")) == right);
    }

    let (mutants, mut missed) = (mutants(subject.text), [Vec::new(), Vec::new()]);
    for (index, mutant) in mutants.iter().enumerate() {
        let (unchecked, under_checker) = outcomes(mutant);
        for (outcome, missed) in under_checker.into_iter().zip(&mut missed) {
            match outcome {
                Err(error) => assert_eq!(error.kind(), ErrorKind::Finding, "{error}"),
                Ok(numbers) => {
                    assert!(
                        numbers == right && unchecked == right,
                        "mutant {index} is wrong and not found"
                    );
                    missed.push(index);
                }
            }
        }
    }
    let [in_source, in_binary] = missed.each_ref().map(|missed| mutants.len() - missed.len());
    let (name, count) = (subject.name, mutants.len());
    println!(
        "{name} on {target}: of {count} mutants, {in_source} found as source, {in_binary} as binary"
    );
    assert!(count > 0);
    assert_eq!(missed[0], subject.needless);
}

fn numbers(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(3);
    (0..count).map(|_| random.u32(..200)).collect()
}

fn floats(count: usize) -> Vec<f32> {
    numbers(count)
        .into_iter()
        .map(|n| n as f32 / 256.0)
        .collect()
}

fn matmul(queue: &Queue, program: &Program) -> Result<Vec<u32>> {
    let (input, out) = (
        queue.upload(&floats(32 * 32))?,
        queue.zeros::<f32>(32 * 32)?,
    );
    let arguments = (&input, &input, &out, 32u32, 32u32, 32u32);
    // SAFETY: no kernel can leave the emulator's memory.
    unsafe {
        queue.launch(
            &program.kernel("matmul")?,
            Grid::cover([32, 32], [16, 16]),
            arguments,
        )
    }?;
    Ok(bytemuck::cast_slice(&queue.download(&out)?).to_vec())
}

fn attend(queue: &Queue, program: &Program) -> Result<Vec<u32>> {
    let halves: Vec<_> = floats(80 * 128).into_iter().map(f16::from_f32).collect();
    let (query, cache) = (queue.upload(&floats(128))?, queue.upload(&halves)?);
    let out = queue.zeros::<f32>(128)?;
    let arguments = (&query, &cache, &cache, &out, 80u32, GroupMemory(4 * 80));
    // SAFETY: no kernel can leave the emulator's memory.
    unsafe { queue.launch(&program.kernel("attend")?, Grid::groups(2, 64), arguments) }?;
    Ok(bytemuck::cast_slice(&queue.download(&out)?).to_vec())
}

fn mirror(queue: &Queue, program: &Program) -> Result<Vec<u32>> {
    let out = queue.zeros::<u64>(128)?;
    let arguments = (&out, GroupMemory(64), GroupMemory(512));
    // SAFETY: no kernel can leave the emulator's memory.
    unsafe { queue.launch(&program.kernel("mirror")?, Grid::groups(2, 64), arguments) }?;
    Ok(bytemuck::cast_slice(&queue.download(&out)?).to_vec())
}

fn reverse(queue: &Queue, program: &Program) -> Result<Vec<u32>> {
    let (data, grid) = (
        queue.upload(&numbers(256))?,
        Grid::groups(1, 256).group_memory(1024),
    );
    // SAFETY: no kernel can leave the emulator's memory.
    unsafe { queue.launch(&program.kernel("reverse")?, grid, (&data,)) }?;
    queue.download(&data)
}

fn atomics(queue: &Queue, program: &Program) -> Result<Vec<u32>> {
    let mut results = Vec::new();
    for name in program.kernel_names() {
        let out = queue.zeros::<u8>(24 * 8)?;
        // SAFETY: no kernel can leave the emulator's memory.
        unsafe { queue.launch(&program.kernel(name)?, Grid::groups(1, 100), (&out,)) }?;
        results.extend(queue.download(&out)?.into_iter().map(u32::from));
    }
    Ok(results)
}

fn seams(queue: &Queue, program: &Program) -> Result<Vec<u32>> {
    let (wrong, input) = (
        queue.zeros::<i32>(1)?,
        queue.upload(&Vec::from_iter(0..64))?,
    );
    let (grid, share) = (Grid::groups(1, 64), GroupMemory(256));
    // SAFETY: no kernel can leave the emulator's memory.
    unsafe {
        queue.launch(&program.kernel("group_memory")?, grid, (&wrong, &input))?;
        queue.launch(
            &program.kernel("group_memory_in_helper")?,
            grid,
            (&wrong, &input),
        )?;
        let arguments = (&wrong, &input, share, share, share);
        queue.launch(&program.kernel("group_parameters")?, grid, arguments)?;
    }
    Ok(bytemuck::cast_slice(&queue.download(&wrong)?).to_vec())
}

fn classics(queue: &Queue, program: &Program) -> Result<Vec<u32>> {
    let mut results = Vec::new();
    for name in program.kernel_names() {
        let data = queue.upload(&numbers(256))?;
        // SAFETY: no kernel can leave the emulator's memory.
        unsafe { queue.launch(&program.kernel(name)?, Grid::groups(2, 128), (&data,)) }?;
        results.extend(queue.download(&data)?);
    }
    Ok(results)
}
