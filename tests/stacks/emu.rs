//! What the emulator backend tells about a kernel that goes wrong, and what it prints for one.

use std::thread;
use std::time::Duration;

use anyroc::{
    Buffer, Code, Config, Device, Error, ErrorKind, Grid, GroupMemory, Kernel, Null, Queue,
    Selector, Source,
};
use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Need, Trial, case};

use crate::fresh::{assert_error, fresh_case};

const COMMON: &[u8] = include_bytes!("../../conformance/kernels/prebuilt/common-v5.hipfb");
const CPP: &[u8] = include_bytes!("../../conformance/kernels/prebuilt/cpp-v5.hipfb");
const LOST: ErrorKind = ErrorKind::DeviceLost;

pub fn trials() -> Vec<Trial> {
    let plain: [(&str, fn()); 8] = [
        (
            "one_element_too_far_is_located",
            one_element_too_far_is_located,
        ),
        ("a_null_pointer_is_called_one", a_null_pointer_is_called_one),
        ("a_freed_buffer_is_recognised", a_freed_buffer_is_recognised),
        (
            "the_limit_stops_a_long_kernel",
            the_limit_stops_a_long_kernel,
        ),
        (
            "a_fault_stops_every_queue_of_its_device",
            a_fault_stops_every_queue_of_its_device,
        ),
        (
            "a_stack_overflow_names_its_cure",
            a_stack_overflow_names_its_cure,
        ),
        (
            "a_huge_allocation_is_an_error",
            a_huge_allocation_is_an_error,
        ),
        (
            "an_unknown_target_lists_the_known",
            an_unknown_target_lists_the_known,
        ),
    ];
    let mut trials: Vec<_> = plain
        .into_iter()
        .map(|(name, body)| case(format!("emu::{name}"), &[], body))
        .collect();
    let compiler: &[Need] = &[Stack::V5_2.need()];
    trials.extend([
        case(
            "emu::a_failed_assert_is_quoted",
            compiler,
            a_failed_assert_is_quoted,
        ),
        case(
            "emu::group_memory_has_its_exact_size",
            compiler,
            group_memory_has_its_exact_size,
        ),
        fresh_case(
            "emu::kernels_print",
            compiler,
            &[],
            kernels_print,
            |output| {
                for line in [
                    "OpenCL 0 2.50 text\n",
                    "OpenCL 1 2.50 text\n",
                    "HIP 0 of two\n",
                    "HIP 1 of two\n",
                ] {
                    assert_eq!(output.matches(line).count(), 1, "{line:?} in {output}");
                }
            },
        ),
        case(
            "emu::init_and_fini_kernels_run_once",
            compiler,
            init_and_fini_kernels_run_once,
        ),
    ]);
    trials
}

fn select(config: &str) -> anyroc::Result<Device> {
    Selector::new()
        .backend("emu")
        .device(0)
        .config(Config::from_toml(config).unwrap())
        .open()
}

fn open(config: &str, bundle: &[u8], kernel: &str) -> (Queue, Kernel) {
    let device = select(config).unwrap();
    (
        device.queue().unwrap(),
        device.load(bundle).unwrap().kernel(kernel).unwrap(),
    )
}

fn launch(queue: &Queue, kernel: &Kernel, work_items: u32, args: impl anyroc::Arguments) {
    // SAFETY: the emulator checks every access, and these kernels stray only into its guard gaps.
    unsafe { queue.launch(kernel, Grid::cover(work_items, work_items.min(64)), args) }.unwrap();
}

fn fault_of(
    queue: &Queue,
    kernel: &Kernel,
    work_items: u32,
    args: impl anyroc::Arguments,
) -> Error {
    launch(queue, kernel, work_items, args);
    queue.finish().unwrap_err()
}

fn words(queue: &Queue, len: usize) -> Buffer<u32> {
    queue.zeros(len).unwrap()
}

fn one_element_too_far_is_located() {
    for target in ["gfx900", "gfx942"] {
        let (queue, saxpy) = open(&format!("emu.target = '{target}'"), COMMON, "saxpy");
        let [x, y] = [1001, 1000].map(|len| queue.zeros::<f32>(len).unwrap());
        let start = y.address().unwrap();
        let error = fault_of(&queue, &saxpy, 1001, (2.0f32, &x, &y, 1001u32));
        let address = format!("read of 4 bytes at global address {:#x}", start + 4000);
        let buffer =
            format!("0 bytes past the end of the buffer of 4000 bytes at {start:#x} (argument 2");
        assert_error(
            &error,
            LOST,
            &[
                "\"saxpy\"",
                "work-item [1000, 0, 0] of group [15, 0, 0]",
                &address,
                &buffer,
            ],
        );
    }
}

fn a_null_pointer_is_called_one() {
    let (queue, saxpy) = open("", COMMON, "saxpy");
    let y = queue.zeros::<f32>(1).unwrap();
    let error = fault_of(&queue, &saxpy, 1, (2.0f32, Null, y, 1u32));
    assert_error(&error, LOST, &["address 0x0", "null"]);
}

fn a_freed_buffer_is_recognised() {
    let (queue, visit) = open("pool.limit_mib = 0", COMMON, "visit");
    let stale = words(&queue, 10).address().unwrap();
    queue.device().finish().unwrap();
    let _successor = words(&queue, 10);
    let error = fault_of(
        &queue,
        &visit,
        1,
        anyroc::PackedArgs(&(stale + 8).to_le_bytes()),
    );
    assert_error(
        &error,
        LOST,
        &["at offset 8 of the buffer of 40 bytes", "freed"],
    );
}

fn the_limit_stops_a_long_kernel() {
    let (queue, slow) = open("emu.instruction_limit = 100000", COMMON, "advance_late");
    let data = words(&queue, 64);
    launch(&queue, &slow, 64, (&data, &data, 5u32, 100u32));
    assert_eq!(queue.download(&data).unwrap(), [5; 64]);
    let error = fault_of(&queue, &slow, 64, (&data, &data, 5u32, u32::MAX));
    assert_error(
        &error,
        LOST,
        &[
            "\"advance_late\"",
            "100000 instructions",
            "instruction_limit",
        ],
    );
}

fn a_fault_stops_every_queue_of_its_device() {
    let (busy, slow) = open("", COMMON, "advance_late");
    let device = busy.device();
    let (faulty, visit) = (
        device.queue().unwrap(),
        device.load(COMMON).unwrap().kernel("visit").unwrap(),
    );
    let data = words(&busy, 64);
    launch(&busy, &slow, 64, (&data, &data, 0u32, u32::MAX));
    let pending = busy.event().unwrap();
    let sleeper = pending.clone();
    let sleeper = thread::spawn(move || sleeper.wait_timeout(Duration::from_secs(30)));
    assert!(!pending.wait_timeout(Duration::from_millis(20)).unwrap());

    fault_of(&faulty, &visit, 1, (Null,));
    let later = [
        sleeper.join().unwrap().err(),
        pending.is_done().err(),
        busy.zeros::<u8>(1).err(),
        device.load(COMMON).err(),
    ];
    for error in later {
        assert_error(&error.unwrap(), LOST, &["\"visit\""]);
    }

    let (queue, visit) = open("", COMMON, "visit");
    let visits = words(&queue, 1);
    launch(&queue, &visit, 1, (&visits,));
    assert_eq!(queue.download(&visits).unwrap(), [1]);
}

fn group_memory_has_its_exact_size() {
    let device = select("").unwrap();
    let source = "kernel void k(volatile local uint *words) { words[get_local_id(0)] = 1; }";
    let kernel = device
        .compile(Source::opencl(source))
        .unwrap()
        .kernel("k")
        .unwrap();
    let queue = device.queue().unwrap();
    launch(&queue, &kernel, 16, (GroupMemory(64),));
    queue.finish().unwrap();
    let error = fault_of(&queue, &kernel, 17, (GroupMemory(64),));
    assert_error(&error, LOST, &["write of 4 bytes", "work-item [16, 0, 0]"]);
}

fn a_stack_overflow_names_its_cure() {
    const DEPTH: u32 = 500;
    let (queue, recurse) = open("", CPP, "recurse");
    let error = fault_of(&queue, &recurse, 1, (words(&queue, 1), DEPTH));
    assert_error(&error, LOST, &["\"recurse\"", "stack_size"]);

    let (queue, recurse) = open("stack_size = 65536", CPP, "recurse");
    let out = words(&queue, 1);
    launch(&queue, &recurse, 1, (&out, DEPTH));
    let expected = (1..=DEPTH).fold(0u32, |below, depth| {
        below.wrapping_mul(3).wrapping_add(depth)
    });
    assert_eq!(queue.download(&out).unwrap(), [expected]);
}

fn a_huge_allocation_is_an_error() {
    let queue = select("").unwrap().queue().unwrap();
    for len in [5 << 30, 1 << 46, isize::MAX as usize] {
        assert_error(
            &queue.zeros::<u8>(len).unwrap_err(),
            ErrorKind::OutOfMemory,
            &[],
        );
        assert_error(
            &queue.host_zeros::<u8>(len).unwrap_err(),
            ErrorKind::OutOfMemory,
            &[],
        );
    }
    assert_eq!(queue.download(&words(&queue, 3)).unwrap(), [0; 3]);
}

fn an_unknown_target_lists_the_known() {
    let error = select("emu.target = 'gfx803'").unwrap_err();
    assert_error(&error, ErrorKind::Config, &["gfx803", "only gfx900, "]);
}

fn compiled(source: Source) -> (Queue, Kernel) {
    let device = select("").unwrap();
    (
        device.queue().unwrap(),
        device.compile(source).unwrap().kernel("k").unwrap(),
    )
}

fn a_failed_assert_is_quoted() {
    let source = r#"extern "C" __global__ void k(unsigned limit) {
        if (threadIdx.x >= limit) __assert_fail("threadIdx.x < limit", "mine.hip", 7, "k");
    }"#;
    let (queue, kernel) = compiled(Source::hip(source));
    launch(&queue, &kernel, 4, (4u32,));
    queue.finish().unwrap();
    assert_error(
        &fault_of(&queue, &kernel, 4, (3u32,)),
        LOST,
        &["mine.hip:7", "threadIdx.x < limit"],
    );
}

fn kernels_print() {
    let opencl = r#"kernel void k(void) { printf("OpenCL %d %.2f %s\n", (int)get_global_id(0), 2.5f, "text"); }"#;
    let hip =
        r#"extern "C" __global__ void k() { printf("HIP %d of %s\n", (int)threadIdx.x, "two"); }"#;
    for source in [Source::opencl(opencl), Source::hip(hip)] {
        let (queue, kernel) = compiled(source);
        launch(&queue, &kernel, 2, ());
        queue.finish().unwrap();
    }
}

fn init_and_fini_kernels_run_once() {
    let source = Source::opencl(
        r#"volatile global uint starts;
        global uint *volatile global last_out;
        __attribute__((constructor)) void start(void) { starts += 1; }
        __attribute__((destructor)) void stop(void) { *last_out += 10; }
        kernel void k(global uint *out) { *out = starts; last_out = out; }"#,
    )
    .option("-cl-std=CL2.0");
    let device = select("").unwrap();
    // SAFETY: the init and fini kernels touch their own variables, and `out` while it is alive and idle.
    let program = unsafe { device.load_with_init([Code::source(source)]) }.unwrap();
    let queue = device.queue().unwrap();
    let out = words(&queue, 1);
    launch(&queue, &program.kernel("k").unwrap(), 1, (&out,));
    assert_eq!(queue.download(&out).unwrap(), [1]);
    drop(program);
    device.finish().unwrap();
    assert_eq!(queue.download(&out).unwrap(), [11]);
}
