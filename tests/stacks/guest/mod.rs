//! anyroc as a guest on the user's machine and in the application's process.

mod child;
mod environment;
mod forking;
mod installations;
mod masks;

use anyroc::{Config, Device, Grid, Kernel, Selector};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::Stack;

const SAXPY: &[u8] = include_bytes!("../../../examples/kernels/prebuilt/saxpy-v4.hipfb");

pub fn trials() -> Vec<Trial> {
    [
        masks::trials(),
        environment::trials(),
        forking::trials(),
        installations::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The backends that reach the simulated GPU on the stack that this process runs on.
fn gpu_backends() -> &'static [&'static str] {
    match Stack::current().unwrap() {
        Stack::V5_7 | Stack::V7_2 => &["hip", "hsa", "opencl"],
        Stack::V5_2 | Stack::V6_3 => &["hip", "hsa"],
    }
}

fn any_backend() -> Selector {
    Selector::new().config(Config::default())
}

fn selector(backend: &str) -> Selector {
    any_backend().backend(backend)
}

fn prebuilt_saxpy(device: &Device) -> Kernel {
    device.load(SAXPY).unwrap().kernel("saxpy").unwrap()
}

fn assert_saxpy_runs(saxpy: &Kernel) {
    let queue = saxpy.device().queue().unwrap();
    let [x, y] = [1.0f32, 2.0].map(|value| queue.upload(&[value; 64]).unwrap());
    // SAFETY: the kernel stays inside its two buffers of 64 elements.
    unsafe { queue.launch(saxpy, Grid::cover(64, 64), (3.0f32, &x, &y, 64u32)) }.unwrap();
    assert_eq!(queue.download(&y).unwrap(), [5.0; 64]);
}
