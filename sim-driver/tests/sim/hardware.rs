//! The driver does what hardware does, as each ROCr sees it.

use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use anyroc_test_support::sim::{Driver, Sim, Stack};
use anyroc_test_support::{Need, Trial};

use crate::hsa::*;
use crate::{SECONDS, clang};

pub fn cases() -> Vec<Trial> {
    let bodies: [(&str, fn()); _] = [
        ("queues", queues),
        ("scratch", scratch),
        ("page_fault", page_fault),
        ("queue_errors", queue_errors),
    ];
    let cases = |(sim, mut needs): (Sim, Vec<Need>)| {
        needs.extend(clang());
        bodies
            .map(|(name, body)| sim.case(format!("hardware::{name}::{sim}"), &needs, SECONDS, body))
    };
    // Each generation has a scratch register and a copy engine of its own.
    let generations = ["gfx1030", "gfx1201"].map(|gpu| Sim::new(Stack::V6_3).gpu(gpu));
    let usual = Sim::all().chain(generations).map(|sim| (sim, Vec::new()));
    usual.chain(Sim::newer_cards()).flat_map(cases).collect()
}

/// One process for all of these, since starting it is the greater part of their cost.
fn queues() {
    let gpu = Gpu::open(0);
    let parts = [
        ring_wraps,
        packets_wait_for_their_doorbell,
        barriers_wait,
        copies_wait,
        rectangles_are_copied,
        kernels_interrupt,
        kernels_keep_the_packets_that_they_read,
        timestamps_span_the_kernel,
    ];
    for part in parts {
        part(&gpu);
    }
    destroying_a_queue_stops_its_kernel(&gpu);
}

fn ring_wraps(gpu: &Gpu) {
    let out = gpu.page();
    for value in 0..2 * RING_PACKETS as i32 {
        gpu.submit(gpu.packet("store", out.0, value)).wait();
        assert_eq!(out.get(0), value);
    }
}

fn packets_wait_for_their_doorbell(gpu: &Gpu) {
    let (index, done) = gpu.publish(gpu.packet("store", gpu.page().0, 1));
    linger();
    assert!(!done.is_done());
    gpu.ring_doorbell(index);
    done.wait();
}

fn barriers_wait(gpu: &Gpu) {
    let (first, second) = (Signal::new(), Signal::new());
    let [either, both] = [BARRIER_OR, BARRIER_AND]
        .map(|kind| gpu.submit(Packet::barrier(kind, [first.0, second.0])));
    linger();
    assert!(!either.is_done());
    second.set_done();
    either.wait();
    linger();
    assert!(!both.is_done());
    first.set_done();
    both.wait();
}

fn copies_wait(gpu: &Gpu) {
    let (source, result, go) = (gpu.page(), gpu.page(), Signal::new());
    let buffer = (
        get("amd_memory_pool_allocate", &[gpu.device_pool, 4096, 0]),
        gpu.agent,
    );
    let uploaded = gpu.copy(buffer, (source.0, gpu.host), 4096, &[go]);
    let downloaded = gpu.copy((result.0, gpu.host), buffer, 4096, &[uploaded]);
    linger();
    source.set(1023, 5);
    go.set_done();
    downloaded.wait();
    assert_eq!(result.get(1023), 5);
}

fn rectangles_are_copied(gpu: &Gpu) {
    const HOST_TO_DEVICE: u64 = 1;
    let (source, result, done) = (gpu.page(), gpu.page(), Signal::new());
    (0..1024).for_each(|index| source.set(index, index as i32));
    // Address, row pitch and slice pitch; origins and extent. The first axis counts bytes.
    let (mut from, mut to) = ([source.0, 40, 400], [result.0, 8, 16]);
    let (mut from_origin, mut to_origin, mut extent) = ([12_u32, 2, 1], [0_u32; 3], [8_u32, 2, 2]);
    let sides = [
        out(&mut to),
        out(&mut to_origin),
        out(&mut from),
        out(&mut from_origin),
    ];
    let rest = [out(&mut extent), gpu.agent, HOST_TO_DEVICE, 0, 0, done.0];
    hsa("amd_memory_async_copy_rect", &[&sides[..], &rest].concat());
    done.wait();
    let copied: [i32; 9] = std::array::from_fn(|index| result.get(index));
    assert_eq!(copied, [123, 124, 133, 134, 223, 224, 233, 234, 0]);
}

fn kernels_interrupt(gpu: &Gpu) {
    let (driver, signal) = (Driver::find().unwrap(), Signal::new());
    driver.pause();
    gpu.submit(gpu.packet("send_signal", signal.0, 0));
    // The kernel runs only once this thread is asleep.
    thread::spawn(move || {
        linger();
        driver.resume();
    });
    signal.wait();
}

fn timestamps_span_the_kernel(gpu: &Gpu) {
    const TIMESTAMP: u64 = 2;
    hsa("amd_profiling_set_profiler_enabled", &[gpu.queue, 1]);
    let now = || get("system_get_info", &[TIMESTAMP]);
    let before = now();
    let (_, flags, done) = gpu.start_holding("hold");
    linger();
    let during = now();
    linger();
    flags.set(1, 1);
    done.wait();
    linger();
    let mut span = [0_u64; 2];
    hsa(
        "amd_profiling_get_dispatch_time",
        &[gpu.agent, done.0, out(&mut span)],
    );
    let times = [before, span[0], during, span[1], now()];
    assert!(times.is_sorted(), "{times:?}");
}

fn kernels_keep_the_packets_that_they_read(gpu: &Gpu) {
    let finished = gpu.read_index();
    let (_, flags, done) = gpu.start_holding("hold_then_read_packet");
    assert_eq!(gpu.read_index(), finished);
    flags.set(1, 1);
    done.wait();
    assert_eq!((gpu.read_index(), flags.get(2)), (finished + 1, 1));
}

fn destroying_a_queue_stops_its_kernel(gpu: &Gpu) {
    let finished = gpu.read_index();
    let (_, flags, done) = gpu.start_holding("hold");
    assert_eq!(
        gpu.read_index(),
        finished + 1,
        "the slot is free while its kernel runs"
    );
    hsa("queue_destroy", &[gpu.queue]);
    hsa("amd_memory_pool_free", &[flags.0]);
    assert!(!done.is_done());
}

fn scratch() {
    let (gpu, driver) = (Gpu::open(0), Driver::find().unwrap());
    let out = gpu.page();
    let packet = gpu.packet("use_scratch", out.0, 200);
    let run = |packet: Packet| {
        out.set(0, 0);
        gpu.submit(packet).wait();
        assert_eq!(out.get(0), 7, "{} bytes", packet.private_segment);
    };
    let without = driver.live_bytes();
    run(packet);
    assert!(
        driver.live_bytes() >= without + 64 * 1024,
        "the runtime allocates a wavefront's worth at least"
    );
    assert_ne!(gpu.scratch_ring_size(), 0);
    // The runtime lends this much for one dispatch only.
    for _ in 0..2 {
        run(Packet {
            private_segment: 120_000,
            ..packet
        });
        assert_eq!(gpu.scratch_ring_size(), 0);
    }
    run(packet);
}

fn page_fault() {
    let gpu = Gpu::open(0);
    let done = gpu.submit(gpu.packet("store", 0x12_3458, 1));
    wait_until(|| FAULT_ADDRESS.load(SeqCst) != 0);
    assert_eq!(FAULT_ADDRESS.load(SeqCst), 0x12_3000);
    linger();
    assert!(!done.is_done());
}

fn queue_errors() {
    const EXCEPTION: u64 = 0x1016;
    const APERTURE_VIOLATION: u64 = 41;
    const ILLEGAL_INSTRUCTION: u64 = 42;
    for (kernel, pointer, status) in [
        ("trap", 0, EXCEPTION),
        ("illegal", 0, ILLEGAL_INSTRUCTION),
        ("store", 7 << 56, APERTURE_VIOLATION),
        ("use_lds", 0, APERTURE_VIOLATION),
    ] {
        let gpu = Gpu::open(0);
        let done = gpu.submit(gpu.packet(kernel, pointer, 1000));
        wait_until(|| QUEUE_ERROR.load(SeqCst) != 0);
        assert_eq!(QUEUE_ERROR.swap(0, SeqCst), status, "{kernel}");
        linger();
        assert!(!done.is_done());
    }
}
