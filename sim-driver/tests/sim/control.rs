//! What the driver offers to tests and benchmarks.

use std::{env, fs, thread, time::Duration};

use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Driver, Sim, Stack, log_bytes, read_log};
use serde_json::json;

use crate::hsa::*;
use crate::{SECONDS, clang};

pub fn cases() -> Vec<Trial> {
    let log = concat!(env!("CARGO_TARGET_TMPDIR"), "/packet log.jsonl");
    let bodies: [(_, &[_], fn()); _] = [
        ("pause", &[], pause),
        ("null_device", &["--null"], null_device),
        ("two_gpus", &["--gpus", "2"], two_gpus),
        ("allocations", &[], allocations),
        (
            "failing_from_the_start",
            &["--fail-allocation", "1-"],
            failing_from_the_start,
        ),
        ("packet_log", &["--log", log], packet_log),
        ("idle_threads_sleep", &[], idle_threads_sleep),
        ("device_nodes", &[], device_nodes),
    ];
    let case = |(name, options, body)| {
        Sim::new(Stack::V6_3).options(options).case(
            format!("control::{name}"),
            &clang(),
            SECONDS,
            body,
        )
    };
    bodies.map(case).into()
}

fn pause() {
    let (gpu, driver) = (Gpu::open(0), Driver::find().unwrap());
    let out = gpu.page();
    driver.pause();
    let signals = [1, 2, 3].map(|value| gpu.submit(gpu.packet("store", out.0, value)));
    linger();
    assert_eq!((driver.completed_dispatches(0), out.get(0)), (0, 0));
    driver.resume();
    signals[2].wait();
    assert_eq!((driver.completed_dispatches(0), out.get(0)), (3, 3));
}

fn null_device() {
    let (gpu, driver) = (Gpu::open(0), Driver::find().unwrap());
    let out = gpu.page();
    driver.pause();
    let done = gpu.submit(gpu.packet("store", out.0, 1));
    driver.resume();
    done.wait();
    assert_eq!((driver.completed_dispatches(0), out.get(0)), (1, 0));
}

fn two_gpus() {
    let (gpus, driver) = ([0, 1].map(Gpu::open), Driver::find().unwrap());
    for gpu in [&gpus[0], &gpus[1], &gpus[1]] {
        let out = gpu.page();
        gpu.submit(gpu.packet("store", out.0, 9)).wait();
        assert_eq!(out.get(0), 9);
    }
    assert_eq!([0, 1].map(|gpu| driver.completed_dispatches(gpu)), [1, 2]);
}

fn allocations() {
    const OUT_OF_RESOURCES: u32 = 0x1008;
    const SIZE: u64 = 8 << 20;
    let (gpu, driver) = (Gpu::open(0), Driver::find().unwrap());
    let mut address = 0;
    let mut allocate = |size| match try_hsa(
        "amd_memory_pool_allocate",
        &[gpu.device_pool, size, 0, out(&mut address)],
    ) {
        0 => Ok(address),
        status => Err(status),
    };
    let live = || (driver.live_allocations(), driver.live_bytes());
    let before = live();
    let buffer = allocate(SIZE).unwrap();
    assert_eq!(live(), (before.0 + 1, before.1 + SIZE));
    hsa("amd_memory_pool_free", &[buffer]);
    assert_eq!(live(), before);

    allocate(3 << 30).unwrap();
    assert_eq!(
        allocate(3 << 30),
        Err(OUT_OF_RESOURCES),
        "the card has 4 GiB"
    );
    assert_eq!(driver.failed_allocations(), 0);

    driver.fail_allocations(2, u64::MAX);
    allocate(SIZE).unwrap();
    assert_eq!(allocate(SIZE), Err(OUT_OF_RESOURCES));
    assert_ne!(driver.failed_allocations(), 0);
    driver.fail_allocations(0, 0);
    allocate(SIZE).unwrap();
}

fn failing_from_the_start() {
    let driver = Driver::find().unwrap();
    assert_ne!(try_hsa("init", &[]), 0);
    assert_eq!(driver.live_allocations(), 0);
    assert_ne!(driver.failed_allocations(), 0);
}

fn packet_log() {
    let gpu = Gpu::open(0);
    let out = gpu.page();
    let packet = Packet {
        dimensions: 2,
        grid: [4, 3, 1],
        group: [2, 1, 1],
        group_segment: 32,
        ..gpu.packet("store", out.0, 0x0102_0304)
    };
    let done = gpu.submit(packet);
    done.wait();

    let log = read_log(env::var_os("ANYROC_SIM_LOG").unwrap());
    let (ours, loading) = log.split_last().unwrap();
    let expected = json!({
        "type": "dispatch", "gpu": 0, "index": 0, "kernel": "store", "internal": false, "dimensions": 2,
        "grid": [4, 3, 1], "group": [2, 1, 1], "group_segment": 32, "barrier": true, "acquire": 2, "release": 2,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(ours[key], *value, "{key}");
    }
    assert_eq!(
        log_bytes(&ours["packet"]),
        bytemuck::bytes_of(&Packet {
            completion: done.0,
            ..packet
        })
    );
    assert_eq!(
        log_bytes(&ours["kernarg"])[..12],
        [&out.0.to_le_bytes()[..], &[4, 3, 2, 1]].concat()
    );
    assert!(
        loading.iter().any(|entry| entry["internal"] == true),
        "ROCr copies code with a kernel"
    );
}

/// Counts CPU time rather than elapsed time, so a busy machine cannot fail it.
fn idle_threads_sleep() {
    let gpu = Gpu::open(0);
    gpu.submit(gpu.packet("store", gpu.page().0, 1)).wait();
    let nanoseconds_run = || {
        let threads = fs::read_dir("/proc/self/task")
            .unwrap()
            .map(|thread| thread.unwrap().path());
        let ours = threads.filter(|thread| {
            fs::read_to_string(thread.join("comm")).is_ok_and(|name| name.starts_with("sim-"))
        });
        let times = ours.filter_map(|thread| {
            fs::read_to_string(thread.join("schedstat"))
                .ok()?
                .split(' ')
                .next()?
                .parse::<u64>()
                .ok()
        });
        times
            .reduce(|sum, time| sum + time)
            .expect("the device has threads")
    };
    let before = nanoseconds_run();
    thread::sleep(Duration::from_secs(1));
    let busy = Duration::from_nanos(nanoseconds_run().saturating_sub(before));
    assert!(
        busy < Duration::from_millis(100),
        "{busy:?} of CPU time in an idle second"
    );
}

fn device_nodes() {
    let exists = |path| fs::exists(path).unwrap();
    assert!(exists("/dev/kfd") && exists("/dev/dri/renderD128") && !exists("/dev/dri/renderD129"));
    fs::File::options()
        .read(true)
        .write(true)
        .open("/dev/kfd")
        .unwrap();
    assert_eq!(
        fs::read_dir("/sys/class/kfd/kfd/topology/nodes")
            .unwrap()
            .count(),
        2
    );
}
