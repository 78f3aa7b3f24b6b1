//! Closing a queue leaves nothing of it in a hardware queue that it shared.

use anyroc::{Grid, Selector};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Sim, Stack};

const KERNELS: &[u8] = include_bytes!("../../conformance/kernels/prebuilt/common-v4.hipfb");

pub fn trials() -> Vec<Trial> {
    let places = [
        (Stack::V6_3, "hip"),
        (Stack::V7_2, "hip"),
        (Stack::V7_2, "opencl"),
    ];
    let trial = |(stack, backend): (Stack, &'static str)| {
        let name = format!("closing::after_staged_copies::{backend}-{}", stack.name());
        Sim::new(stack)
            .gpu("gfx942")
            .case(&name, &[], 120, move || after_staged_copies(backend))
    };
    places.map(trial).into()
}

/// The simulated driver ends the process if a packet outlives its signal.
fn after_staged_copies(backend: &str) {
    // SAFETY: this case has the process to itself.
    unsafe { std::env::set_var("GPU_MAX_HW_QUEUES", "1") };
    // A device closes a dropped queue only when it is idle itself, so the busy one is another.
    let selector = Selector::new().backend(backend).device("gpu");
    let (device, other) = (selector.open().unwrap(), selector.open().unwrap());
    let slow = device
        .load(KERNELS)
        .unwrap()
        .kernel("advance_late")
        .unwrap();
    let (busy, copying) = (device.queue().unwrap(), other.queue().unwrap());
    let (counts, data) = (busy.zeros::<u32>(64).unwrap(), vec![7u8; 1 << 20]);
    let buffer = copying.upload(&data).unwrap();
    device.finish().unwrap();
    other.finish().unwrap();

    // SAFETY: each work-item touches its own element.
    unsafe { busy.launch(&slow, Grid::exact(64), (&counts, &counts, 1u32, 1u32 << 21)) }.unwrap();
    busy.flush().unwrap();
    assert_eq!(copying.download(&buffer).unwrap(), data);
    drop(copying);
    let last = device.queue().unwrap();
    assert_eq!(last.download(&counts).unwrap(), [1; 64]);
}
