//! Drops each wait that compiled kernels execute, and raises each of its counts by one. The checker
//! must report exactly those mutants that the judge finds unsafe.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use anyroc_checker::Turn;
use anyroc_core::FindingKind;
use anyroc_emulator::Controls;
use anyroc_test_support::{Need, Trial, case};

use super::judge::{Trace, disassemble, hazard};
use crate::gpu::{Gpu, Module, Prepared};
use crate::tools::{GFX900, GFX942, GFX1100, GFX1201, Target, needs};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const NOP: u32 = 0xbf80_0000;

/// Stands for a buffer among the arguments.
const B: u64 = u64::MAX;

/// A source, and for each of its kernels the size of its one group and its arguments.
type Kernels = (
    &'static str,
    &'static [(&'static str, [u16; 3], &'static [u64])],
);

#[rustfmt::skip]
const KERNELS: &[Kernels] = &[
    ("examples/kernels/saxpy.cl", &[("saxpy", [128, 1, 1], &[0, B, B, 100])]),
    ("examples/kernels/matmul.cl", &[("matmul", [16, 16, 1], &[B, B, B, 15, 20, 14])]),
    ("examples/kernels/stencil.cl", &[("wave", [16, 8, 1], &[B, B, B, 16, 0])]),
    ("examples/decode/decode.cl", &[
        ("rms_norm", [128, 1, 1], &[B, B, B, 200]),
        ("product", [128, 1, 1], &[B, B, B, B, 5, 72]),
        ("rope", [64, 1, 1], &[B, B, B, 2]),
    ]),
    ("emulator/tests/emulator/kernels/groups.cl", &[
        ("scan", [256, 1, 1], &[B]),
        ("histogram", [256, 1, 1], &[B, B, B]),
        ("call", [64, 1, 1], &[B]),
    ]),
];

pub fn cases() -> Vec<Trial> {
    let needs = [&needs()[..], &[Need::tool("llvm-objdump-19")]].concat();
    let make = |target| {
        case(format!("waits::mutation::{target}"), &needs, move || {
            mutate(target)
        })
    };
    [GFX900, GFX942, GFX1100, GFX1201].map(make).into()
}

fn prepare(gpu: &mut Gpu, module: &Module, kernel: &(&str, [u16; 3], &[u64])) -> Prepared {
    let &(name, group, arguments) = kernel;
    let values: Vec<u32> = (0..4096).map(|index| index * 7 % 256).collect();
    let arguments = arguments
        .iter()
        .map(|&x| if x == B { gpu.upload(&values) } else { x });
    let arguments: Vec<_> = arguments.collect();
    gpu.prepare(module, name, (group.map(u32::from), group), &arguments)
}

/// Changes an instruction of one word, and returns what it was.
fn patch(gpu: &Gpu, module: &Module, pc: u64, change: impl FnOnce(u32) -> u32) -> u32 {
    let (cell, shift) = (
        &gpu.words(module.base)[(pc - module.base) as usize / 8],
        pc % 8 * 8,
    );
    let old = (cell.load(Relaxed) >> shift) as u32;
    cell.fetch_xor(u64::from(old ^ change(old)) << shift, Relaxed);
    gpu.emulator.invalidate_code();
    old
}

/// What to add to a wait's word to raise its count of `counter` from `count` by one.
fn step(target: Target, text: &str, counter: &str, count: usize) -> u32 {
    match (target.processor.facts().version.major, counter) {
        (9, "vmcnt") if count % 16 == 15 => (1 << 14) - 15,
        (9, "lgkmcnt") => 1 << 8,
        (11, "vmcnt") => 1 << 10,
        (11, "lgkmcnt") => 1 << 4,
        (12, "vmcnt" | "vscnt") if text.contains("cnt_dscnt") => 1 << 8,
        _ => 1,
    }
}

fn mutate(target: Target) {
    // Of the dropped waits and of the loosened ones, how many were found and how many there were.
    let (mut tally, mut failures) = ([[0; 2]; 2], Vec::new());
    for (file, kernels) in KERNELS {
        let source = std::fs::read_to_string(format!("{ROOT}/{file}")).unwrap();
        // A reduction over the group needs anyroc's own compiler driver.
        let source = source.replace("work_group_reduce", "sub_group_reduce");
        let object = target.opencl(&source, &["-O3", &format!("-I{ROOT}/compiler/include")]);
        let mut gpu = Gpu::new(target);
        let module = gpu.load(object.clone());
        let lines = disassemble(&object, module.base);
        for kernel in *kernels {
            let (name, trace) = (kernel.0, Trace::default());
            let dispatch = prepare(&mut gpu, &module, kernel).dispatch;
            (gpu.emulator
                .observe(&gpu, &dispatch, &Controls::default(), &trace))
            .unwrap();
            let trace = trace.0.into_inner();
            let mut compare = |gpu: &mut Gpu, pc, waits: &[_]| {
                let prepared = prepare(gpu, &module, kernel);
                let findings = gpu.run(&prepared, Turn::InOrder).findings;
                let found = findings.iter().find(|x| x.kind == FindingKind::MissingWait);
                let verdict = hazard(target, &lines, &trace, (pc, waits));
                if found.is_some() != verdict.is_some() {
                    let (found, at) = (found.map(|x| &x.message), pc.wrapping_sub(module.base));
                    failures.push(format!(
                        "{name}, {waits:?} at {at:#x}: {found:?}, but {verdict:?}"
                    ));
                }
                found.is_some()
            };
            assert!(!compare(&mut gpu, 0, &[]), "{name} is reported as it is");

            let executed: BTreeSet<_> = trace.iter().flatten().map(|event| event.pc).collect();
            for (pc, line) in executed.iter().map(|pc| (*pc, &lines[pc])) {
                let loosened = line
                    .waits
                    .iter()
                    .enumerate()
                    .map(|(index, &(counter, count))| {
                        let mut waits = line.waits.clone();
                        waits[index].1 += 1;
                        (waits, Some(step(target, &line.text, counter, count)))
                    });
                let dropped = (!line.waits.is_empty()).then_some((Vec::new(), None));
                for (waits, step) in dropped.into_iter().chain(loosened) {
                    let old = patch(&gpu, &module, pc, |word| {
                        step.map_or(NOP, |step| word + step)
                    });
                    let [found, all] = &mut tally[usize::from(step.is_some())];
                    (*found, *all) = (*found + u32::from(compare(&mut gpu, pc, &waits)), *all + 1);
                    patch(&gpu, &module, pc, |_| old);
                }
            }
        }
    }
    let [[dropped, drops], [loosened, loosenings]] = tally;
    println!(
        "{target}: found {dropped} of {drops} dropped waits, and {loosened} of {loosenings} loosened ones"
    );
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(dropped > 50 && loosened > 50);
}
