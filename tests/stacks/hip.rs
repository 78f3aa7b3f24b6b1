//! What is particular to HIP on AMD. The conformance suite covers what all backends share.

mod code;
mod graphs;
mod interop;
mod output;
mod process;
mod ranges;

use std::ffi::c_int;

use anyroc::{Device, Kernel, Selector};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial};

pub fn trials() -> Vec<Trial> {
    let groups = [
        code::cases(),
        graphs::cases(),
        interop::cases(),
        output::cases(),
        process::cases(),
        ranges::cases(),
    ];
    groups.into_iter().flatten().collect()
}

/// `body` as a case on `sim`, in a process of its own.
fn on(sim: Sim, name: &str, needs: &[Need], body: fn()) -> Trial {
    sim.case(format!("hip::{sim}::{name}"), needs, 120, body)
}

fn stack() -> Stack {
    Stack::current().expect("this runs under scripts/sim")
}

fn open(index: usize) -> Device {
    Selector::new().backend("hip").device(index).open().unwrap()
}

/// `advance(to, from, add)` sets `to[i] = from[i] * 3 + add`.
fn advance(device: &Device) -> Kernel {
    prebuilt(device, "advance")
}

fn prebuilt(device: &Device, name: &str) -> Kernel {
    let bundle = include_bytes!("../../conformance/kernels/prebuilt/common-v4.hipfb");
    device.load(bundle).unwrap().kernel(name).unwrap()
}

/// A library as an application would call it itself. It is never closed.
#[derive(Clone, Copy)]
struct Vendor(&'static libloading::Library);

impl Vendor {
    fn open(path: &std::path::Path) -> Self {
        // SAFETY: the tests trust the libraries of the stacks.
        Self(Box::leak(Box::new(
            unsafe { libloading::Library::new(path) }.unwrap(),
        )))
    }

    fn hip() -> Self {
        Self::open(&stack().hip_library())
    }

    /// Calls a function that takes up to three integers or pointers, and returns its status.
    ///
    /// # Safety
    /// The arguments suit it. On x86-64, where the driver runs, surplus ones are ignored.
    unsafe fn status(self, name: &str, [a, b, c]: [usize; 3]) -> c_int {
        type Function = unsafe extern "C" fn(usize, usize, usize) -> c_int;
        // SAFETY: the caller vouches for it.
        unsafe { self.0.get::<Function>(name).unwrap()(a, b, c) }
    }

    /// # Safety
    /// As for [`status`](Self::status).
    #[track_caller]
    unsafe fn call(self, name: &str, arguments: [usize; 3]) {
        // SAFETY: the caller vouches for it.
        assert_eq!(unsafe { self.status(name, arguments) }, 0, "{name}");
    }

    /// What a function writes through its first argument.
    ///
    /// # Safety
    /// As for [`status`](Self::status), and it writes 8 bytes at most.
    #[track_caller]
    unsafe fn get(self, name: &str, argument: usize) -> usize {
        let mut out = 0usize;
        // SAFETY: the caller vouches for it.
        unsafe { self.call(name, [(&raw mut out) as usize, argument, 0]) };
        out
    }
}
