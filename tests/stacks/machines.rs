//! What differs from one machine or one release of ROCm to the next, and must not show in a result.

use std::path::Path;
use std::sync::mpsc;
use std::{process, thread};

use anyroc::{Config, Device, ErrorKind, Grid, Selector, Source};
use anyroc_test_support::sim::{Driver, Sim, Stack, VIOLATION, read_log};
use anyroc_test_support::{Need, Trial, case};

use crate::fresh::assert_error;

const COMMON: &[u8] = include_bytes!("../../conformance/kernels/prebuilt/common-v4.hipfb");
/// An exit status that neither the test harness nor a crash gives.
const DONE: i32 = 42;

pub fn trials() -> Vec<Trial> {
    use Stack::*;
    let mut trials = vec![case(
        "machines::emu::the_stack_comes_on_top_of_the_frame",
        &[],
        || the_stack_comes_on_top_of_the_frame("emu"),
    )];
    let mut add =
        |name: &str, options: &[&str], routes: &[(&'static str, Stack)], body: fn(&str)| {
            for &(backend, stack) in routes {
                let sim = Sim::new(stack).options(options);
                let name = format!("machines::{backend}::{sim}::{name}");
                trials.push(sim.case(name, &[], 120, move || body(backend)));
            }
        };
    add(
        "the_stack_comes_on_top_of_the_frame",
        &[],
        &[
            ("hip", V5_2),
            ("hip", V5_7),
            ("hip", V6_3),
            ("hip", V7_2),
            ("hsa", V6_3),
            ("opencl", V7_2),
        ],
        the_stack_comes_on_top_of_the_frame,
    );
    add(
        "a_kernel_knows_its_grids_rank",
        &[],
        &[("hip", V5_7), ("hip", V7_2)],
        a_kernel_knows_its_grids_rank,
    );
    add(
        "an_old_kernel_is_never_told_a_wrong_rank",
        &[],
        &[("hip", V5_2)],
        an_old_kernel_is_never_told_a_wrong_rank,
    );
    add(
        "only_calls_to_the_host_need_pcie_atomics",
        &["--no-pcie-atomics"],
        &[("hip", V5_7), ("hip", V7_2), ("hsa", V6_3)],
        only_calls_to_the_host_need_pcie_atomics,
    );
    add(
        "an_apu_is_known_as_one",
        &["--apu"],
        &[("hip", V7_2), ("hsa", V6_3), ("opencl", V7_2)],
        an_apu_is_known_as_one,
    );
    add(
        "the_newer_hostcall_protocol_is_refused",
        &[],
        &[("hsa", V6_3), ("hip", V6_3)],
        the_newer_hostcall_protocol_is_refused,
    );
    add(
        "an_idle_queue_does_not_wait_to_free",
        &[],
        &[("hip", V5_2), ("hip", V7_2)],
        an_idle_queue_does_not_wait_to_free,
    );
    add(
        "a_long_batch_replays",
        &["--null"],
        &[("hip", V7_2)],
        |backend| a_long_batch_replays(backend, 10_000),
    );
    add(
        "memory_runs_out_after_queues_have_closed",
        &[],
        &[("hsa", V6_3), ("hsa", V7_2)],
        memory_runs_out_after_queues_have_closed,
    );
    let log = Path::new(env!("CARGO_TARGET_TMPDIR")).join("machines-graphs.log");
    add(
        "graphs_can_be_turned_off",
        &["--null", "--log", log.to_str().unwrap()],
        &[("hip", V6_3)],
        graphs_can_be_turned_off,
    );
    let log = Path::new(env!("CARGO_TARGET_TMPDIR")).join("machines-kernarg.log");
    add(
        "kernel_arguments_are_executable",
        &["--null", "--log", log.to_str().unwrap()],
        &[("hsa", V7_2)],
        kernel_arguments_are_executable,
    );
    for (backend, stack) in [
        ("hip", V5_7),
        ("hip", V6_3),
        ("hip", V7_2),
        ("hsa", V7_2),
        ("opencl", V7_2),
    ] {
        let sim = Sim::new(stack).options(["--null"]);
        let name = format!("machines::{backend}::{sim}::a_batch_of_100000_steps_replays");
        let body = move || a_long_batch_replays(backend, 100_000);
        trials.push(sim.case(name, &[Need::long_run()], 600, body));
    }
    trials.push(Sim::new(V6_3).checked_case(
        "machines::the_driver_reports_an_atomic_that_pcie_drops",
        &[],
        120,
        subtract_in_fine_grained_memory,
        |output| {
            let stderr = String::from_utf8_lossy(&output.stderr);
            assert_eq!(output.status.code(), Some(VIOLATION), "{stderr}");
            assert!(
                stderr.contains("dropped atomic: kernel subtract"),
                "{stderr}"
            );
        },
    ));
    for sim in Stack::ALL.map(Sim::new) {
        let name = format!("machines::hip::{sim}::the_process_exits_under_busy_threads");
        trials.push(
            sim.checked_case(name, &[], 120, exit_under_busy_threads, |output| {
                let stderr = String::from_utf8_lossy(&output.stderr);
                assert_eq!(
                    output.status.code(),
                    Some(DONE),
                    "{}\n{stderr}",
                    output.status
                );
                assert!(!stderr.contains("panicked"), "{stderr}");
            }),
        );
    }
    trials
}

fn open(backend: &str, config: &str) -> Device {
    let config = Config::from_toml(config).unwrap();
    Selector::new()
        .backend(backend)
        .config(config)
        .open()
        .unwrap()
}

/// The frame takes 24 KiB and the recursion about 40, so both are over the 16 that HIP would give.
fn the_stack_comes_on_top_of_the_frame(backend: &str) {
    const DEPTH: u32 = 38;
    let source = Source::hip(
        "__device__ __attribute__((noinline)) unsigned descend(unsigned depth) {
            volatile unsigned kept[256];
            kept[depth] = depth;
            return depth ? descend(depth - 1) * 3 + kept[depth] : 0;
        }
        extern \"C\" __global__ void deep(unsigned *out, unsigned depth) {
            volatile unsigned frame[6 << 10];
            frame[depth] = 5;
            *out = descend(depth) + frame[depth];
        }",
    );
    let device = open(backend, "stack_size = 49152");
    let (queue, kernel) = (
        device.queue().unwrap(),
        device.compile(source).unwrap().kernel("deep").unwrap(),
    );
    let out = queue.zeros::<u32>(1).unwrap();
    // SAFETY: the depth indexes both arrays, and the stack is large enough for it.
    unsafe { queue.launch(&kernel, Grid::groups(1, 1), (&out, DEPTH)) }.unwrap();
    let expected = (1..=DEPTH).fold(0u32, |below, depth| {
        below.wrapping_mul(3).wrapping_add(depth)
    });
    assert_eq!(queue.download(&out).unwrap(), [expected.wrapping_add(5)]);
}

/// With `printf` and group memory, all three hidden arguments that anyroc passes itself are in use.
fn a_kernel_knows_its_grids_rank(backend: &str) {
    let device = open(backend, "");
    let queue = device.queue().unwrap();
    for statement in ["", "if (*scratch > 9) printf(\"%u\", *scratch);"] {
        let source = Source::opencl(format!(
            "kernel void rank(global uint *out, local uint *scratch) {{
                *scratch = get_work_dim();
                {statement}
                *out = *out * 10 + *scratch;
            }}"
        ));
        let kernel = device.compile(source).unwrap().kernel("rank").unwrap();
        let (out, mut batch) = (queue.zeros::<u32>(1).unwrap(), device.batch());
        for grid in [
            Grid::groups(1, 1),
            Grid::groups([1; 2], [1; 2]),
            Grid::groups([1; 3], [1; 3]),
        ] {
            let arguments = || (&out, anyroc::GroupMemory(4));
            // SAFETY: there is one work-item.
            unsafe { queue.launch(&kernel, grid, arguments()) }.unwrap();
            batch.launch(&kernel, grid, arguments()).unwrap();
        }
        // SAFETY: as above.
        unsafe { queue.replay(&mut batch) }.unwrap();
        assert_eq!(queue.download(&out).unwrap(), [123_123]);
    }
}

fn an_old_kernel_is_never_told_a_wrong_rank(backend: &str) {
    let device = open(backend, "");
    let source = Source::opencl("kernel void rank(global uint *out) { *out = get_work_dim(); }");
    let kernel = device.compile(source).unwrap().kernel("rank").unwrap();
    let queue = device.queue().unwrap();
    let out = queue.zeros::<u32>(1).unwrap();
    // SAFETY: there is one work-item.
    let launch = |grid| unsafe { queue.launch(&kernel, grid, (&out,)) };
    let refusal = launch(Grid::groups(1, 1)).unwrap_err();
    assert!(refusal.to_string().contains("get_work_dim"), "{refusal}");
    launch(Grid::groups([1; 3], [1; 3])).unwrap();
    assert_eq!(queue.download(&out).unwrap(), [3]);
}

fn only_calls_to_the_host_need_pcie_atomics(backend: &str) {
    let device = open(backend, "");
    let queue = device.queue().unwrap();
    let source = Source::hip("extern \"C\" __global__ void greet(int n) { printf(\"%d\\n\", n); }");
    let program = device.compile(source).unwrap();
    for is_batched in [false, true] {
        let outcome = program.kernel("greet").and_then(|greet| {
            let (mut batch, grid) = (device.batch(), Grid::groups(1, 1));
            batch.launch(&greet, grid, (1,))?;
            // SAFETY: the kernel touches no buffer.
            unsafe {
                match is_batched {
                    true => queue.replay(&mut batch),
                    false => queue.launch(&greet, grid, (1,)),
                }
            }
        });
        assert_error(
            &outcome.unwrap_err(),
            ErrorKind::Unsupported,
            &["PCIe atomics", "slot"],
        );
    }

    // The buffers of `host_zeros` and of OpenCL's `printf` both take atomics.
    let source = Source::opencl(
        "kernel void count(global int *n) { atomic_sub(n, printf(\"counted\\n\") + 1); }",
    );
    let count = device.compile(source).unwrap().kernel("count").unwrap();
    let total = queue.host_zeros::<i32>(1).unwrap();
    // SAFETY: the kernel touches one element, with an atomic.
    unsafe { queue.launch(&count, Grid::groups(1, 3), (&total,)) }.unwrap();
    assert_eq!(queue.download(&total).unwrap(), [-3]);
}

/// Pinned memory is meant for copies, so a kernel can reach it only by its address.
fn subtract_in_fine_grained_memory() {
    let device = open("hsa", "");
    let source = Source::opencl(
        "kernel void add(ulong at) { atomic_add((global int *)at, 1); }
        kernel void subtract(ulong at, int n) { atomic_sub((global int *)at, n); }",
    );
    let (program, queue) = (device.compile(source).unwrap(), device.queue().unwrap());
    let mut pinned = device.pinned::<i32>(1).unwrap();
    let (address, grid) = (
        pinned.as_mut_ptr().expose_provenance() as u64,
        Grid::groups(1, 1),
    );
    // SAFETY: the GPU sees pinned memory at the host's address, and the host leaves it alone meanwhile.
    unsafe {
        queue
            .launch(&program.kernel("add").unwrap(), grid, (address,))
            .unwrap();
        queue
            .launch(&program.kernel("subtract").unwrap(), grid, (address, 1))
            .unwrap();
    }
    queue.finish().unwrap();
}

fn an_apu_is_known_as_one(backend: &str) {
    let device = open(backend, "");
    let (info, free) = (device.info(), device.free_memory().unwrap().unwrap());
    assert!(info.shares_host_memory);
    assert!(
        (1..=info.total_memory).contains(&free),
        "{free} of {}",
        info.total_memory
    );
}

/// No released device library has that protocol, so the variable that marks it is planted.
fn the_newer_hostcall_protocol_is_refused(backend: &str) {
    let source = Source::hip(
        "static __device__ volatile unsigned long time asm(\"last_signal_time\");
        extern \"C\" __global__ void greet() { printf(\"%lu\\n\", time++); }
        extern \"C\" __global__ void quiet() {}",
    );
    let program = open(backend, "").compile(source).unwrap();
    assert_error(
        &program.kernel("greet").unwrap_err(),
        ErrorKind::Unsupported,
        &["hostcall"],
    );
    program.kernel("quiet").unwrap();
}

/// HIP frees memory only once every stream is idle, and here one stream waits for this thread.
fn an_idle_queue_does_not_wait_to_free(backend: &str) {
    let device = open(backend, "");
    let source = Source::portable(
        "KERNEL void hold(GLOBAL uint32_t *flag) { while (!atomic_add(flag, 0u)); }",
    );
    let hold = device.compile(source).unwrap().kernel("hold").unwrap();
    // SAFETY: the flag is zeroed before the kernel starts, and the kernel reads it with an atomic.
    let (idle, busy) = (
        device.queue().unwrap(),
        unsafe { device.unordered_queue() }.unwrap(),
    );
    let [flag, data] = [(); 2].map(|()| idle.upload(&[0u32]).unwrap());
    drop(
        idle.write_async(&data, device.pinned::<u32>(1).unwrap())
            .unwrap(),
    );
    // SAFETY: as above.
    unsafe { busy.launch(&hold, Grid::groups(1, 1), (&flag,)) }.unwrap();
    idle.finish().unwrap();
    drop((
        idle.zeros::<u8>(1 << 12).unwrap(),
        device.pinned::<u8>(1).unwrap(),
    ));
    assert!(!busy.event().unwrap().is_done().unwrap());
    idle.write(&flag, &[1]).unwrap();
    device.finish().unwrap();
}

/// When an allocation fails, ROCr reads every queue that it has made, destroyed or not.
fn memory_runs_out_after_queues_have_closed(backend: &str) {
    let device = open(backend, "hsa.queue_size = 64");
    let advance = device.load(COMMON).unwrap().kernel("advance").unwrap();
    for round in 0..3 {
        for queue in [(); 4].map(|()| device.queue().unwrap()) {
            let x = queue.upload(&[round]).unwrap();
            for _ in 0..40 {
                // SAFETY: one work-item advances the one element.
                unsafe { queue.launch(&advance, Grid::exact(1), (&x, &x, 0u32)) }.unwrap();
            }
            assert_eq!(
                queue.download(&x).unwrap(),
                [3u32.wrapping_pow(40).wrapping_mul(round)]
            );
        }
        // These take over what ROCr has freed, with bytes that it would read as scratch to reclaim.
        let litter: Vec<_> = (1..2000).map(|words| vec![1u8; 8 * words]).collect();
        let everything = device.info().max_allocation as usize;
        // SAFETY: nothing reads the memory.
        let error = unsafe { device.queue().unwrap().uninit::<u8>(everything) }.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
        std::hint::black_box(litter);
    }
}

/// The thread has Rust's default stack of 2 MiB.
fn a_long_batch_replays(backend: &str, steps: u64) {
    let (device, driver) = (open(backend, ""), Driver::find().unwrap());
    let before = driver.completed_dispatches(0);
    let work = move || {
        let (queue, mut batch) = (device.queue()?, device.batch());
        let nothing = device.load(COMMON)?.kernel("nothing")?;
        for _ in 0..steps {
            batch.launch(&nothing, Grid::groups(1, 1), ())?;
        }
        // SAFETY: the kernel does nothing.
        unsafe { queue.replay(&mut batch) }?;
        queue.finish()
    };
    thread::spawn(work).join().unwrap().unwrap();
    assert_eq!(driver.completed_dispatches(0) - before, steps);
}

/// The addresses of the arguments of users' kernels so far.
fn logged_argument_addresses() -> Vec<u64> {
    let log = read_log(std::env::var_os("ANYROC_SIM_LOG").unwrap());
    let launches = log.iter().filter(|entry| entry["internal"] == false);
    let packets = launches.map(|entry| anyroc_test_support::sim::log_bytes(&entry["packet"]));
    packets
        .map(|packet| u64::from_le_bytes(packet[40..48].try_into().unwrap()))
        .collect()
}

/// A graph keeps its arguments in one place, and a loop writes them anew for each replay.
fn graphs_can_be_turned_off(backend: &str) {
    for (config, is_graph) in [("", true), ("hip.graphs = false", false)] {
        let device = open(backend, config);
        let (queue, mut batch) = (device.queue().unwrap(), device.batch());
        let (advance, x) = (
            device.load(COMMON).unwrap().kernel("advance").unwrap(),
            queue.zeros::<u32>(1).unwrap(),
        );
        batch
            .launch(&advance, Grid::exact(1), (&x, &x, 1u32))
            .unwrap();
        for _ in 0..2 {
            // SAFETY: the null device runs nothing.
            unsafe { queue.replay(&mut batch) }.unwrap();
        }
        queue.finish().unwrap();
        let [.., first, second] = logged_argument_addresses()[..] else {
            panic!("two launches were not logged");
        };
        assert_eq!(first == second, is_graph, "{config}");
    }
}

fn kernel_arguments_are_executable(backend: &str) {
    let (device, driver) = (open(backend, ""), Driver::find().unwrap());
    let (queue, mut batch) = (device.queue().unwrap(), device.batch());
    let (nothing, grid) = (
        device.load(COMMON).unwrap().kernel("nothing").unwrap(),
        Grid::exact(1),
    );
    batch.launch(&nothing, grid, ()).unwrap();
    // SAFETY: the kernel does nothing.
    unsafe {
        queue
            .launch(&nothing, grid, ())
            .and(queue.replay(&mut batch))
    }
    .unwrap();
    queue.finish().unwrap();
    let addresses = logged_argument_addresses();
    assert!(
        addresses.len() == 2
            && addresses
                .iter()
                .all(|&address| driver.is_executable(0, address))
    );
    let buffer = queue.host_zeros::<u8>(1).unwrap();
    assert!(
        !driver.is_executable(0, buffer.address().unwrap()),
        "not all memory is"
    );
}

fn exit_under_busy_threads() {
    let (device, (sender, receiver)) = (open("hip", ""), mpsc::channel());
    for _ in 0..4 {
        let (queue, sender) = (device.queue().unwrap(), sender.clone());
        thread::spawn(move || {
            while queue.download(&queue.zeros::<u32>(64).unwrap()).unwrap() == [0; 64] {
                let _ = sender.send(());
            }
        });
    }
    assert_eq!(receiver.iter().take(20).count(), 20);
    process::exit(DONE);
}
