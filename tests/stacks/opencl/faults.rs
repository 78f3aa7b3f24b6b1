//! AMD's OpenCL 7.2 reports success for work that has faulted. No way to wait may pass that on.

use std::process::Output;
use std::time::Duration;

use anyroc::{Buffer, Device, ErrorKind, Grid, Queue, Result, Source};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial};

use super::{launch, selector};
use crate::fresh::assert_error;

const SOURCE: &str = "
    kernel void trap(global int *out, int stop) { if (stop) __builtin_trap(); out[0] = 9; }
    kernel void wild(global int *out, int stop) { out[(ulong)stop << 58] = 9; }";

type Wait = fn(&Device, &Queue, &Buffer<i32>) -> Result<()>;

pub fn trials() -> Vec<Trial> {
    let waits: [(&str, &str, Wait); 5] = [
        ("download", "trap", |_, queue, out| {
            queue.download(out).map(drop)
        }),
        ("finish", "wild", |_, queue, _| queue.finish()),
        ("write", "trap", |_, queue, out| queue.write(out, &[1])),
        ("polling", "trap", |_, queue, _| {
            let event = queue.event()?;
            while !event.is_done()? {
                std::thread::sleep(Duration::from_millis(1));
            }
            Ok(())
        }),
        ("another_queue", "trap", |device, _, out| {
            device.queue()?.download(out).map(drop)
        }),
    ];
    let sim = Sim::new(Stack::V7_2);
    let mut trials = Vec::from(waits.map(|(name, kernel, wait)| {
        let name = format!("opencl::faults::{name}_fails");
        sim.case(name, &[], 120, move || the_wait_fails(kernel, wait))
    }));
    let name = "opencl::faults::a_failed_assert_is_quoted";
    trials.push(sim.case(
        name,
        &[Need::tool("clang-19")],
        120,
        a_failed_assert_is_quoted,
    ));

    let name = "opencl::faults::an_older_driver_aborts";
    let body = || the_wait_fails("trap", |_, queue, _| queue.finish());
    trials.push(
        Sim::new(Stack::V5_7).checked_case(name, &[], 120, body, |output: Output| {
            let errors = String::from_utf8_lossy(&output.stderr);
            assert!(
                !output.status.success() && errors.contains("HSA_STATUS_ERROR_EXCEPTION"),
                "{errors}"
            );
        }),
    );
    trials
}

fn the_wait_fails(kernel: &str, wait: Wait) {
    let device = selector("opencl").open().unwrap();
    let kernel = device
        .compile(Source::opencl(SOURCE))
        .unwrap()
        .kernel(kernel)
        .unwrap();
    let queue = device.queue().unwrap();
    let out = queue.zeros::<i32>(1).unwrap();
    launch(&queue, &kernel, 1, (&out, 0)).unwrap();
    assert_eq!(queue.download(&out).unwrap(), [9]);

    let outcome = launch(&queue, &kernel, 1, (&out, 1)).and_then(|()| wait(&device, &queue, &out));
    assert_error(&outcome.unwrap_err(), ErrorKind::DeviceLost, &["a kernel"]);
}

fn a_failed_assert_is_quoted() {
    let device = selector("opencl").open().unwrap();
    let source = Source::hip(r#"extern "C" __global__ void even(int n) { assert(n % 2 == 0); }"#);
    let even = device.compile(source).unwrap().kernel("even").unwrap();
    let queue = device.queue().unwrap();
    // SAFETY: the kernel only traps.
    let outcome =
        unsafe { queue.launch(&even, Grid::exact(1), (3,)) }.and_then(|()| queue.finish());
    assert_error(
        &outcome.unwrap_err(),
        ErrorKind::DeviceLost,
        &["n % 2 == 0"],
    );
}
