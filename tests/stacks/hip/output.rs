//! What kernels print, and what a fault in one does.

use std::process::Output;

use anyroc::{Code, ErrorKind, Grid, Source};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial};

use super::{advance, open};

pub fn cases() -> Vec<Trial> {
    let mut cases = Vec::new();
    for sim in Stack::ALL.map(Sim::new) {
        let stack = sim.stack();
        let name = format!("hip::{sim}::each_replay_prints");
        cases.push(sim.checked_case(
            name,
            &[Need::tool("clang-19")],
            120,
            each_replay_prints,
            |output| {
                let text = text_of(&output);
                assert!(text.contains("1 passed"), "{text}");
                for (line, count) in [("<cl 1>", 1), ("<cl 2>", 2), ("<hip 1>", 1), ("<hip 2>", 2)]
                {
                    assert_eq!(text.matches(line).count(), count, "{line} in {text}");
                }
            },
        ));
        // ROCr 5.2 at times misses the fault, and waits for ever.
        if stack == Stack::V5_2 {
            continue;
        }
        let name = format!("hip::{sim}::a_fault_is_never_silent");
        cases.push(
            sim.checked_case(name, &[], 60, a_fault_is_never_silent, move |output| {
                let text = text_of(&output);
                let expected = if stack < Stack::V7_2 {
                    "Memory access fault"
                } else {
                    "1 passed"
                };
                assert!(text.contains(expected), "{text}");
            }),
        );
    }
    cases
}

fn text_of(output: &Output) -> String {
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    format!("{}\n{stdout}\n{stderr}", output.status)
}

fn each_replay_prints() {
    let device = open(0);
    let queue = device.queue().unwrap();
    for source in [
        Source::opencl(r#"kernel void show(int n) { printf("<cl %d>\n", n); }"#),
        Source::hip(r#"extern "C" __global__ void show(int n) { printf("<hip %d>\n", n); }"#),
    ] {
        let show = device.compile(source).unwrap().kernel("show").unwrap();
        let mut batch = device.batch();
        batch.launch(&show, Grid::exact(1), (2,)).unwrap();
        // SAFETY: the kernel only prints.
        unsafe {
            queue.launch(&show, Grid::exact(1), (1,)).unwrap();
            queue.replay(&mut batch).unwrap();
            queue.replay(&mut batch).unwrap();
        }
        queue.finish().unwrap();
    }

    let greets =
        Source::opencl(r#"__attribute__((constructor)) void greet(void) { printf("%d", 1); }"#);
    // SAFETY: the init kernel only prints.
    let error = unsafe { device.load_with_init([Code::source(greets)]) }.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
}

/// Before ROCm 7 the process ends instead.
fn a_fault_is_never_silent() {
    let device = open(0);
    let queue = device.queue().unwrap();
    let value = queue.zeros::<u32>(1).unwrap();
    // SAFETY: the read of address 0 faults on the device, and nothing is written.
    let launched = unsafe {
        queue.launch(
            &advance(&device),
            Grid::exact(1),
            (&value, anyroc::Null, 1u32),
        )
    };
    // A quick fault can be the result of its own launch.
    let error = launched.and_then(|()| queue.finish()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DeviceLost);
}
