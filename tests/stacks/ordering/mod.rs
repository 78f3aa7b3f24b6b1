//! What may overlap, and which calls may wait. No case measures time: it holds a queue or the whole
//! device for as long as it likes, so a call that waits when it should not never returns.

mod dropping;
mod gate;
mod held;
mod on_gpus;
mod waiting;

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyroc::{Buffer, Device, Grid, Kernel, Queue, Result, Selector, Source};
use anyroc_test_support::Trial;

const KERNELS: &[u8] = include_bytes!("../../../conformance/kernels/prebuilt/common-v4.hipfb");
/// The elements that one launch of `advance` touches.
const LEN: usize = 64;

pub fn trials() -> Vec<Trial> {
    let groups = [
        held::trials(),
        dropping::trials(),
        on_gpus::trials(),
        waiting::trials(),
    ];
    groups.into_iter().flatten().collect()
}

/// A device, with the kernel that computes `to = 3 * from + add`.
struct Bench {
    device: Device,
    advance: Kernel,
}

impl Bench {
    fn open(backend: &str, index: usize) -> Result<Self> {
        let device = Selector::new().backend(backend).device(index).open()?;
        let source = Source::portable(
            "KERNEL void advance(GLOBAL uint *to, GLOBAL const uint *from, uint add) {
                to[get_global_id(0)] = from[get_global_id(0)] * 3 + add;
            }",
        );
        let program = device.load_first([anyroc::Code::bytes(KERNELS), source.into()])?;
        let advance = program.kernel("advance")?;
        Ok(Self { device, advance })
    }

    fn queues<const N: usize>(&self) -> [Queue; N] {
        [(); N].map(|()| self.device.queue().unwrap())
    }

    fn step(&self, queue: &Queue, to: &Buffer<u32>, from: &Buffer<u32>, add: u32) -> Result<()> {
        assert!(to.len() >= LEN && from.len() >= LEN);
        // SAFETY: each work-item touches its own element, and only reads `from`.
        unsafe { queue.launch(&self.advance, Grid::exact(LEN), (to, from, add)) }
    }
}

/// Runs a case, and ends the process if it is stuck.
fn unless_stuck(case: impl FnOnce() -> Result<()>) {
    let (_running, has_ended) = mpsc::channel::<()>();
    thread::spawn(move || {
        if has_ended.recv_timeout(Duration::from_secs(60)) == Err(mpsc::RecvTimeoutError::Timeout) {
            eprintln!("a call waits for work that it should not wait for");
            std::process::abort();
        }
    });
    case().unwrap();
}
