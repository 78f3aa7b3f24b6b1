//! Work stays whole and in order, however small the rings and however many the threads.

use std::thread;

use anyroc::{ByValue, ErrorKind, Rows, Selector};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial};

use super::{SECONDS, build, cases, driver, kernels, launch, one_item, open};

const SMALL_RING: &str = "hsa.queue_size = 64";

pub fn trials() -> Vec<Trial> {
    let needs = [Need::tool("clang-19")];
    let mut trials = vec![
        Sim::new(Stack::V6_3).case(
            "hsa::a_million_launches_from_eight_threads",
            &needs,
            SECONDS,
            || many_threads(125_000),
        ),
        Sim::new(Stack::V5_2).case(
            "hsa::many_threads_on_the_oldest_rocr",
            &needs,
            SECONDS,
            || many_threads(2_000),
        ),
    ];
    trials.extend(cases("rings_wrap", &[], || {
        batches_longer_than_the_ring();
        large_arguments_and_scratch();
    }));
    trials.extend(cases(
        "transfers_keep_their_place",
        &[],
        transfers_keep_their_place,
    ));
    trials.extend(cases("two_gpus", &["--gpus", "2"], two_gpus));
    trials.extend(cases("nothing_leaks", &[], nothing_leaks));
    trials
}

fn resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))
        .unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}

/// Eight threads share one queue.
fn many_threads(launches_each: u32) {
    let device = open(SMALL_RING);
    let (in_turn, queue) = (
        kernels(&device).kernel("in_turn").unwrap(),
        device.queue().unwrap(),
    );
    let states = [(); 8].map(|()| queue.zeros::<u32>(2).unwrap());
    let run = |turns: std::ops::Range<u32>| {
        thread::scope(|scope| {
            for state in &states {
                scope.spawn(|| {
                    turns
                        .clone()
                        .for_each(|turn| launch(&queue, &in_turn, one_item(), (&*state, turn)))
                });
            }
        });
        queue.finish().unwrap();
        (driver().live_bytes(), resident_kib())
    };
    let (early, late) = (
        run(0..launches_each / 10),
        run(launches_each / 10..launches_each),
    );
    for state in &states {
        assert_eq!(queue.download(state).unwrap(), [launches_each, 0]);
    }
    assert_eq!(
        driver().completed_dispatches(0),
        8 * u64::from(launches_each)
    );
    assert_eq!(late.0, early.0, "bytes in the driver");
    assert!(
        late.1 < early.1 + 2048,
        "resident memory grew from {} to {} KiB",
        early.1,
        late.1
    );
}

fn batches_longer_than_the_ring() {
    let device = open(SMALL_RING);
    let (program, queues) = (kernels(&device), [(); 2].map(|()| device.queue().unwrap()));
    let kernel = |name| program.kernel(name).unwrap();
    let [state, total] = [2, 1].map(|len| queues[0].zeros::<u32>(len).unwrap());
    let mut batch = device.batch();
    batch.fill(&state.slice(..1).unwrap(), 0).unwrap();
    for turn in 0..300u32 {
        batch
            .launch(&kernel("in_turn"), one_item(), (&state, turn))
            .unwrap();
    }
    batch
        .launch(&kernel("add_on_queue"), one_item(), (&total, 1000u32))
        .unwrap();
    let step = batch
        .launch(&kernel("add"), one_item(), (&total, 0u32))
        .unwrap();
    for round in 1..=6u32 {
        // SAFETY: the kernels keep to their buffers.
        unsafe { queues[round as usize % 2].replay(&mut batch) }.unwrap();
        batch.update(step, one_item(), (&total, round)).unwrap();
    }
    assert_eq!(queues[0].download(&state).unwrap(), [300, 0]);
    assert_eq!(queues[0].download(&total).unwrap(), [6000 + 15]);
}

/// The argument ring holds seven of the large blocks.
fn large_arguments_and_scratch() {
    let device = open(SMALL_RING);
    let (program, queue) = (kernels(&device), device.queue().unwrap());
    let (kernel, total) = (
        |name| program.kernel(name).unwrap(),
        queue.zeros::<u32>(1).unwrap(),
    );
    for amount in 1..=40u32 {
        launch(
            &queue,
            &kernel("add_last"),
            one_item(),
            (&total, ByValue([[amount; 4096]; 2])),
        );
        let scratch = if amount % 20 == 0 {
            "large_scratch"
        } else {
            "small_scratch"
        };
        launch(&queue, &kernel(scratch), one_item(), (&total, amount));
    }
    assert_eq!(queue.download(&total).unwrap(), [40 * 41]);
}

fn transfers_keep_their_place() {
    let device = open(SMALL_RING);
    let (add, queue) = (
        kernels(&device).kernel("add").unwrap(),
        device.queue().unwrap(),
    );
    let [there, back] = [(); 2].map(|()| queue.zeros::<u32>(1).unwrap());
    queue.finish().unwrap();

    // Nothing here may wait for the device, nor run ahead of it.
    driver().pause();
    queue.fill(&there, 5).unwrap();
    launch(&queue, &add, one_item(), (&there, 10u32));
    queue.copy(&back, &there).unwrap();
    queue.write(&there, &[100]).unwrap();
    launch(&queue, &add, one_item(), (&there, 1u32));
    driver().resume();
    assert_eq!(
        [&there, &back].map(|buffer| queue.download(buffer).unwrap()[0]),
        [101, 15]
    );

    // More copies than ROCr's own queue holds.
    let on_host = queue.host_zeros::<u32>(1).unwrap();
    for _ in 0..50 {
        launch(&queue, &add, one_item(), (&there, 1u32));
        queue.copy(&on_host, &there).unwrap();
        queue.copy(&back, &on_host).unwrap();
        queue.copy(&there, &back).unwrap();
    }
    assert_eq!(queue.download(&on_host).unwrap(), [151]);

    // More bytes than the staging ring holds, and a fill that has to double, at odd offsets.
    let mut bytes: Vec<u8> = (0..(5 << 20) + 3)
        .map(|index: u32| (index % 251) as u8)
        .collect();
    let large = queue.upload(&bytes).unwrap();
    queue.fill(&large.slice(1..600_000).unwrap(), 0xab).unwrap();
    bytes[1..600_000].fill(0xab);
    // The DMA engine takes the first of these as one rectangle, and neither of the others.
    for (start, width, pitch) in [
        (1_000_001, 37, 64),
        (1_100_003, 63, 64),
        (1_200_000, 37, 41),
    ] {
        let [to, from] = [start, 2_000_000].map(|start| large.slice(start..start + 4000).unwrap());
        queue
            .copy_2d(
                &to,
                &from,
                Rows::new(width, 40)
                    .destination_pitch(pitch)
                    .source_pitch(100),
            )
            .unwrap();
        (0..40).for_each(|row| {
            bytes.copy_within(
                2_000_000 + 100 * row..2_000_000 + 100 * row + width,
                start + pitch * row,
            )
        });
    }
    assert!(queue.download(&large).unwrap() == bytes);
}

fn two_gpus() {
    let object = build(4, "-O2");
    let [first, second] = [0, 1].map(|index: usize| {
        let device = Selector::new().backend("hsa").device(index).open().unwrap();
        let (add, queue) = (
            device.load(&object).unwrap().kernel("add").unwrap(),
            device.queue().unwrap(),
        );
        (
            queue.zeros::<u32>(1).unwrap(),
            queue.host_zeros::<u32>(1).unwrap(),
            add,
            queue,
        )
    });
    assert_ne!(
        first.3.device().info().pci_address,
        second.3.device().info().pci_address
    );
    // Each is used from a thread that did not make it. The driver refuses memory of the other GPU.
    thread::scope(|scope| {
        for ((total, on_host, add, queue), count) in [(&first, 3), (&second, 20)] {
            scope.spawn(move || {
                (0..count).for_each(|_| launch(queue, add, one_item(), (total, 2u32)));
                launch(queue, add, one_item(), (on_host, 7u32));
                assert_eq!(
                    [total, on_host].map(|buffer| queue.download(buffer).unwrap()[0]),
                    [2 * count, 7]
                );
            });
        }
    });
    assert_eq!(
        [0, 1].map(|gpu| driver().completed_dispatches(gpu)),
        [4, 21]
    );
}

fn nothing_leaks() {
    let object = build(4, "-O2");
    let round = || {
        let device = open("");
        let (add, queue) = (
            device.load(&object).unwrap().kernel("add").unwrap(),
            device.queue().unwrap(),
        );
        let (total, mut batch) = (queue.upload(&[1u32]).unwrap(), device.batch());
        batch.launch(&add, one_item(), (&total, 2u32)).unwrap();
        // SAFETY: the kernel touches one element.
        unsafe { queue.replay(&mut batch) }.unwrap();
        assert_eq!(queue.download(&total).unwrap(), [3]);
    };
    let after = |rounds| {
        (0..rounds).for_each(|_| round());
        driver().live_bytes()
    };
    assert_eq!(after(2), after(10));

    // More events than the kernel driver has interrupts.
    let queue = open("").queue().unwrap();
    let events: Vec<_> = (0..4500).map(|_| queue.timestamp().unwrap()).collect();
    events[4499].wait().unwrap();
    assert!(!events[4499].elapsed_since(&events[0]).unwrap().is_zero());

    // Running out of memory loses nothing.
    driver().fail_allocations(1, u64::MAX / 2);
    assert_eq!(
        queue.zeros::<u8>(64 << 20).unwrap_err().kind(),
        ErrorKind::OutOfMemory
    );
    assert_eq!(
        queue.device().queue().unwrap_err().kind(),
        ErrorKind::OutOfMemory
    );
    driver().fail_allocations(1, 0);
    round();
}
