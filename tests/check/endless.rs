//! A loop that nothing ends is a finding, and a long one is not.

use std::thread;

use anyroc::FindingKind::Fault;
use anyroc::{Config, Grid};
use anyroc_test_support::{Trial, cases};

use crate::rig::{LEN, Rig, compiler, found, found_in};

pub fn trials() -> Vec<Trial> {
    cases!(compiler();
        a_wait_that_nothing_ends_is_named,
        a_loop_with_no_way_out_is_named,
        long_kernels_run_to_their_end,
        the_instruction_limit_is_a_finding,
    )
}

fn a_wait_that_nothing_ends_is_named() {
    let rig = Rig::new();
    let (flag, out) = (rig.zeros(1).read_only(), rig.zeros(4 * LEN));
    let (other, atomic) = (rig.device.queue().unwrap(), rig.zeros(1));
    // Neither keeps the other going.
    rig.start_on(&other, "wait_for", Grid::exact(1), (atomic,));
    let grid = Grid::cover(4 * LEN, 2 * LEN);
    rig.start_on(&rig.queue, "count_while_waiting", grid, (flag, out));
    let finding = found_in(rig.queue.finish(), Fault, "count_while_waiting");
    assert_eq!(finding.sites[0].work_item, Some([0; 3]));
    found_in(other.finish(), Fault, "wait_for");
}

fn a_loop_with_no_way_out_is_named() {
    let rig = Rig::new();
    let out = rig.zeros(LEN);
    found_in(rig.run("count_for_ever", (&out,)), Fault, "count_for_ever");
    rig.run("put", (&out, 0, 5)).unwrap();
}

fn long_kernels_run_to_their_end() {
    const ROUNDS: u32 = 500_000;
    let step = |state: u32| state.wrapping_mul(1664525).wrapping_add(1013904223) ^ state >> 9;
    let state = (0..ROUNDS).fold(1, |state, _| step(state));
    let rig = Rig::new();
    thread::scope(|scope| {
        for (name, groups, expected) in [
            ("count_to", 1, state),
            ("count_in_memory", 1, ROUNDS),
            ("wait_for_a_long_group", 2, state | 1),
        ] {
            let rig = &rig;
            scope.spawn(move || {
                let queue = rig.device.queue().unwrap();
                let out = queue.zeros::<u32>(2).unwrap();
                rig.start_on(&queue, name, Grid::cover(groups, 1), (&out, ROUNDS));
                assert_eq!(queue.download(&out).unwrap()[0], expected, "{name}");
            });
        }
    });
}

fn the_instruction_limit_is_a_finding() {
    let rig = Rig::with(Config::default().emu_instruction_limit(5000));
    let run = |rounds: u32| {
        let out = rig.queue.zeros::<u32>(1)?;
        rig.start_on(&rig.queue, "count_to", Grid::exact(1), (&out, rounds));
        rig.queue.finish()
    };
    assert!(found(run(5000), Fault).message.contains("5000"));
    run(10).unwrap();
}
