//! Races between waves and between groups, and the correct code that looks most like them.

use std::collections::BTreeSet;

use anyroc_core::{Finding, FindingKind::Race, Report};
use anyroc_emulator::{Emulator, Processor};
use anyroc_test_support::Trial;

use crate::gpu::{Gpu, kinds};
use crate::tools::{GENERATIONS, GFX900, GFX1201, Target, kernel_names, on_each};

const ORDERED: &str = include_str!("kernels/ordered.hip");
const RACES: &str = include_str!("kernels/races.hip");

pub fn cases() -> Vec<Trial> {
    [
        on_each("races::planted", GENERATIONS, planted),
        on_each("races::ordered", GENERATIONS, ordered),
        on_each("races::unordered", GENERATIONS, unordered),
        on_each("races::both_sides", &[GFX900], both_sides),
        on_each("races::many_groups", &[GFX900], many_groups),
        on_each("races::split_barrier", &[GFX1201], split_barrier),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn races_in(findings: Vec<Finding>) -> Vec<Finding> {
    findings.into_iter().filter(|f| f.kind == Race).collect()
}

fn planted(target: Target) {
    let mut gpu = Gpu::new(target);
    let module = gpu.load(target.hip(RACES, &[]));
    for name in kernel_names(RACES) {
        let out = gpu.zeros(4096);
        let findings = gpu.launch(&module, name, (512, 128), &[out]);
        // There a volatile access is the same instruction as an atomic one.
        let is_hidden = name == "lost_volatile_update" && target.processor.stores_show_scope();
        if name.starts_with("fine_") || is_hidden {
            assert!(findings.is_empty(), "{name}: {}", Report(&findings));
            continue;
        }
        let marked = (1..).zip(RACES.lines());
        let marked = marked.filter(|(_, line)| line.ends_with(&format!("// {name}")));
        let races = races_in(findings);
        let sites = races.iter().flat_map(|race| &race.sites);
        assert_eq!(
            BTreeSet::from_iter(sites.map(|site| site.lines[0].line)),
            marked.map(|(number, _)| number).collect(),
            "{name}: {}",
            Report(&races)
        );
    }
}

fn ordered(target: Target) {
    let mut gpu = Gpu::new(target);
    let module = gpu.load(target.hip(ORDERED, &["-DORDERED=1"]));
    for name in kernel_names(ORDERED) {
        let buffers = [gpu.zeros(4096), gpu.zeros(4096)];
        let findings = gpu.launch(&module, name, (1024, 128), &buffers);
        assert!(findings.is_empty(), "{name}: {}", Report(&findings));
        let (index, expected) = match name {
            "device_spin_lock" => (0, 48),
            "device_ticket_lock" | "fenced_lock" => (0, 16),
            "last_block_one_fence" => (2048, 8),
            "look_back" => (135, 36),
            "grid_barrier" => (1024, 3),
            _ => continue,
        };
        assert_eq!(gpu.download::<u32>(buffers[0])[index], expected, "{name}");
    }
}

fn unordered(target: Target) {
    let mut gpu = Gpu::new(target);
    let module = gpu.load(target.hip(ORDERED, &["-DORDERED=0"]));
    let is_rdna = target.processor.facts().version.major > Processor::GFX900.facts().version.major;
    for name in kernel_names(ORDERED) {
        let buffers = [gpu.zeros(4096), gpu.zeros(4096)];
        let findings = gpu.launch(&module, name, (1024, 128), &buffers);
        // A group's fences are instructions only on RDNA, and only for a flag in global memory.
        let is_in_lds = matches!(name, "group_ticket_lock" | "group_flag_late");
        let is_visible = (is_rdna && !is_in_lds) || !name.starts_with("group_");
        let expected = Vec::from_iter(is_visible.then_some(Race));
        assert_eq!(kinds(&findings), expected, "{name}: {}", Report(&findings));
    }
}

fn both_sides(target: Target) {
    let mut gpu = Gpu::new(target);
    let module = gpu.load(target.hip(RACES, &[]));
    let out = gpu.zeros(4096);
    let [race] = &gpu.launch(&module, "neighbour_group", (512, 128), &[out])[..] else {
        panic!("the repeats must be folded");
    };
    let sites = race.sites.iter();
    let sides: Vec<_> = sites
        .map(|site| (site.action.as_str(), site.work_item))
        .collect();
    let expected = [
        ("write of 4 bytes", Some([64, 0, 0])),
        ("read of 4 bytes", Some([63, 0, 0])),
    ];
    assert_eq!(sides, expected);
    assert_eq!((race.count, race.argument.as_deref()), (7, Some("0")));
    assert!(race.message.contains("offset 256 "), "{race}");
}

/// The clocks grow several levels, and the report must not depend on the number of threads.
fn many_groups(target: Target) {
    for is_ordered in [true, false] {
        let file = target.hip(ORDERED, &[&format!("-DORDERED={}", u8::from(is_ordered))]);
        let reports = [1, 8].map(|threads| {
            let mut gpu = Gpu::new(target);
            gpu.emulator =
                Emulator::new(target.processor).with_threads(threads.try_into().unwrap());
            let (module, buffers) = (gpu.load(file.clone()), [gpu.zeros(1), gpu.zeros(2)]);
            let findings = gpu.launch(&module, "device_ticket_lock", (5000 * 128, 128), &buffers);
            assert_eq!(gpu.download::<u32>(buffers[0]), [10_000]);
            findings
        });
        assert_eq!(reports[0].is_empty(), is_ordered, "{}", Report(&reports[0]));
        assert_eq!(reports[0], reports[1]);
    }
}

/// A write between the signal and the wait is not ordered before what follows the barrier.
fn split_barrier(target: Target) {
    let (signal, write) = (
        "s_barrier_signal -1;",
        "ds_store_b32 v1, v0; s_wait_dscnt 0;",
    );
    for (steps, expected) in [([write, signal], vec![]), ([signal, write], vec![Race])] {
        let source = format!(
            "v_lshlrev_b32 v1, 2, v0; v_and_b32 v2, 127, v1; {} s_barrier_wait -1;
            ds_load_b32 v3, v2; s_wait_dscnt 0",
            steps.concat()
        );
        let mut gpu = Gpu::new(target);
        let module = gpu.load(target.assembly(&source));
        assert_eq!(
            kinds(&gpu.launch(&module, "kernel", (64, 64), &[])),
            expected
        );
    }
}
