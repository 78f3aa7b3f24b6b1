//! Queues share ROCr's copy engines and a few hardware queues, and do not wait for each other there.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;

use anyroc::{Queue, Rows};
use anyroc_test_support::sim::{Sim, Stack, read_log};
use anyroc_test_support::{Need, Trial};

use super::{SECONDS, build, cases, driver, kernels, launch, one_item, open};

pub fn trials() -> Vec<Trial> {
    let name = "a_pending_copy_holds_up_no_other_queue";
    let mut trials = Vec::from(cases(name, &[], a_pending_copy_holds_up_no_other_queue));
    let name = "the_process_may_end_with_copies_pending";
    trials.extend(cases(name, &[], the_process_may_end_with_copies_pending));
    let log = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hsa-sharing.log");
    trials.push(
        Sim::new(Stack::V6_3)
            .options([Path::new("--log"), &log])
            .case(
                "hsa::many_queues_share_four_hardware_queues",
                &[Need::tool("clang-19")],
                SECONDS,
                many_queues_share_four_hardware_queues,
            ),
    );
    trials
}

/// The first queue's kernel ends only when the second queue's work has, so any wait for it is a hang.
fn a_pending_copy_holds_up_no_other_queue() {
    const LEN: usize = 1 << 19;
    let (device, object) = (open(""), build(4, "-O2"));
    let program = device.load(&object).unwrap();
    let [held, free] = [(); 2].map(|()| device.queue().unwrap());
    // SAFETY: each element is written before it is read.
    let pair = |queue: &Queue| [(); 2].map(|()| unsafe { queue.uninit::<u32>(LEN) }.unwrap());
    let ([a, b], [c, d]) = (pair(&held), pair(&free));
    let flag = held.host_zeros::<u32>(1).unwrap();
    held.finish().unwrap();
    launch(
        &held,
        &program.kernel("wait_for_flag").unwrap(),
        one_item(),
        (&flag,),
    );

    // Between them, these use both DMA engines and the queue in which ROCr also loads code.
    for (queue, [to, from], value) in [(&held, [&a, &b], 5), (&free, [&c, &d], 6)] {
        queue.fill(from, value).unwrap();
        queue.copy(to, from).unwrap();
        queue.write(&from.slice(..2).unwrap(), &[1, 2]).unwrap();
        let rows = Rows::new(1, 2).destination_pitch(3).source_pitch(1);
        queue.copy_2d(to, from, rows).unwrap();
    }
    assert_eq!(
        free.download(&c.slice(..5).unwrap()).unwrap(),
        [1, 6, 6, 2, 6]
    );
    let loaded = device.load(&object).unwrap();
    launch(&free, &loaded.kernel("nothing").unwrap(), one_item(), ());
    free.finish().unwrap();
    assert_eq!(driver().completed_dispatches(0), 1);

    // SAFETY: on this backend the host sees the buffer at its device address, and the kernel only polls it.
    unsafe { AtomicU32::from_ptr(flag.address().unwrap() as *mut u32) }.store(1, SeqCst);
    let copied = held.download(&a).unwrap();
    assert!(copied[..5] == [1, 5, 5, 2, 5] && copied[5..].iter().all(|&word| word == 5));
}

/// The case passes only if the process exits cleanly, while a thread still gives ROCr copies.
fn the_process_may_end_with_copies_pending() {
    let device = open("");
    let (add, queue) = (
        kernels(&device).kernel("add").unwrap(),
        device.queue().unwrap(),
    );
    let [total, copy] = [(); 2].map(|()| queue.zeros::<u32>(1).unwrap());
    driver().pause();
    for _ in 0..900 {
        launch(&queue, &add, one_item(), (&total, 1u32));
        queue.copy(&copy, &total).unwrap();
    }
    assert_eq!(driver().completed_dispatches(0), 0);
    std::mem::forget(device);
    driver().resume();
}

/// Threads pass buffers from queue to queue, through rings that are always full, while queues come and go.
fn many_queues_share_four_hardware_queues() {
    const THREADS: usize = 6;
    const TURNS: u32 = 150;
    let device = open("hsa.queue_size = 64");
    let program = kernels(&device);
    let [in_turn, add] = ["in_turn", "add"].map(|name| program.kernel(name).unwrap());
    let queues = [(); 11].map(|()| device.queue().unwrap());
    let total = queues[0].zeros::<u32>(1).unwrap();
    let work = |thread: usize| {
        let [mut state, mut spare] = [(); 2].map(|()| queues[thread].zeros::<u32>(2).unwrap());
        for turn in 0..TURNS {
            let queue = match turn % 50 {
                49 => device.queue().unwrap(),
                _ => queues[(thread + turn as usize / 3) % queues.len()].clone(),
            };
            launch(&queue, &in_turn, one_item(), (&state, turn));
            if turn % 7 == 0 {
                launch(&queue, &add, one_item(), (&total, 1u32));
                queue.copy(&spare, &state).unwrap();
                (state, spare) = (spare, state);
            }
        }
        assert_eq!(queues[thread].download(&state).unwrap(), [TURNS, 0]);
    };
    thread::scope(|scope| (0..THREADS).for_each(|thread| _ = scope.spawn(move || work(thread))));
    assert_eq!(
        queues[0].download(&total).unwrap(),
        [THREADS as u32 * TURNS.div_ceil(7)]
    );

    let log = read_log(std::env::var_os("ANYROC_SIM_LOG").unwrap());
    let ours = log.iter().filter(|entry| entry["internal"] == false);
    let used: BTreeSet<_> = ours.map(|entry| entry["queue"].as_u64()).collect();
    assert_eq!(used.len(), 4, "{used:?}");
}
