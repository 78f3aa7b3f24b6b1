//! `printf` and `assert`, from kernels that are built with ROCm's own device libraries.

use std::process::Output;

use anyroc::{ErrorKind, Grid, Source};
use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Need, Trial};

use super::{SECONDS, launch, one_item, open, sims};

const OPENCL: &str = r#"
    kernel void show(int n, float4 v, char2 c) {
        printf("> %d: %5.2f %s %v4hlg %v2hhd %#lx\n", n + (int)get_global_id(0), v.y, "né", v, c, 1ul << 40);
    }"#;

const HIP: &str = r#"
    extern "C" __global__ void show(int n) {
        printf("> %d: %5.2f %-4s| %#llx, and more than one request can hold\n", n + (int)(blockIdx.x * blockDim.x + threadIdx.x), 1.5, "hi", 1ull << 40);
    }
    extern "C" __global__ void require_even(int n) { assert(n % 2 == 0); }"#;

const HIP_LINE: &str = " 1.50 hi  | 0x10000000000, and more than one request can hold";

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for sim in sims() {
        let mut add = |name: &str, body: fn(), check: fn(Output)| {
            trials.push(sim.checked_case(
                format!("hsa::{name}::{sim}"),
                &[Need::tool("clang-19")],
                SECONDS,
                body,
                check,
            ));
        };
        add("opencl_printf", opencl_printf, |output| {
            assert_printed(&output, 9, "-2.50 né 1,-2.5,0,1e+10 -3,4 0x10000000000");
        });
        add(
            "hip_printf_and_assert",
            || hip_printf_and_assert(""),
            |output| assert_printed(&output, 140, HIP_LINE),
        );
        if sim.stack() >= Stack::V6_3 {
            let body = || hip_printf_and_assert("-mprintf-kind=buffered");
            add("hip_buffered_printf", body, |output| {
                assert_printed(&output, 140, HIP_LINE)
            });
        }
    }
    trials
}

#[track_caller]
fn assert_printed(output: &Output, count: u32, text: &str) {
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(
        output.status.success() && stdout.contains("1 passed"),
        "{}\n{stdout}\n{stderr}",
        output.status
    );
    // The test harness may have begun the first line.
    let mut lines: Vec<_> = stdout
        .lines()
        .filter_map(|line| Some(line.split_once("> ")?.1.to_owned()))
        .collect();
    let mut expected: Vec<_> = (0..count).map(|item| format!("{item}: {text}")).collect();
    lines.sort();
    expected.sort();
    assert_eq!(lines, expected);
}

fn opencl_printf() {
    let device = open("");
    let (show, queue) = (
        device
            .compile(Source::opencl(OPENCL))
            .unwrap()
            .kernel("show")
            .unwrap(),
        device.queue().unwrap(),
    );
    let arguments = |first: i32| (first, [1.0f32, -2.5, 0.0, 1e10], [-3i8, 4]);
    launch(&queue, &show, Grid::groups(1, 3), arguments(0));
    let mut batch = device.batch();
    batch
        .launch(&show, Grid::groups(2, 2), arguments(3))
        .unwrap();
    batch
        .launch(&show, Grid::groups(2, 1), arguments(7))
        .unwrap();
    // SAFETY: the kernel only prints.
    unsafe { queue.replay(&mut batch) }
        .and_then(|()| queue.finish())
        .unwrap();
}

fn hip_printf_and_assert(options: &str) {
    let device = open("");
    let program = device.compile(Source::hip(HIP).options(options)).unwrap();
    let [show, require_even] = ["show", "require_even"].map(|name| program.kernel(name).unwrap());
    let [queue, other] = [(); 2].map(|()| device.queue().unwrap());
    // Printing must not depend on a lock that the caller can hold.
    let held = std::io::stdout().lock();
    // hiprtc 5.2 links a device library that counts only 32 lanes.
    let group_size = if Stack::current() == Some(Stack::V5_2) {
        26
    } else {
        65
    };
    launch(&queue, &show, Grid::cover(130, group_size), (0,));
    launch(&other, &show, Grid::groups(1, 10), (130,));
    launch(&queue, &require_even, one_item(), (2,));
    device.finish().unwrap();
    drop(held);

    // SAFETY: the kernel only traps.
    let error = unsafe { queue.launch(&require_even, one_item(), (3,)) }
        .and_then(|()| queue.finish())
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DeviceLost);
    assert!(
        ["in kernel \"require_even\"", "n % 2 == 0"]
            .iter()
            .all(|part| error.to_string().contains(part)),
        "{error}"
    );
}
