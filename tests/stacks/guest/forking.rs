//! A forked child gets an error or a working device, and never hangs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyroc::{Device, ErrorKind, Grid, Kernel, Result, Source};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Sim, Stack};

use super::child::in_fork;
use super::{SAXPY, assert_saxpy_runs, gpu_backends, prebuilt_saxpy, selector};
use crate::fresh::{assert_error, fresh_case};

const SOURCE: &str = include_str!("../../../examples/kernels/saxpy.cl");

pub fn trials() -> Vec<Trial> {
    let simulated = Stack::ALL.map(|stack| {
        Sim::new(stack).case(
            format!("guest::forking::{}", stack.name()),
            &[],
            400,
            || {
                for backend in gpu_backends() {
                    // This also shows that a child can open a device if its parent has not.
                    in_fork(backend, || {
                        survives_a_fork(&prebuilt_saxpy(&selector(backend).open().unwrap()))
                    });
                }
            },
        )
    });
    let on_emu = || survives_a_fork(&prebuilt_saxpy(&selector("emu").open().unwrap()));
    let on_pocl = || {
        let device = selector("opencl").device("cpu").open().unwrap();
        survives_a_fork(
            &device
                .compile(Source::portable(SOURCE))
                .unwrap()
                .kernel("saxpy")
                .unwrap(),
        );
    };
    let pocl = [crate::opencl::pocl_is_installed()];
    let mut trials = Vec::from(simulated);
    trials.push(fresh_case("guest::forking::emu", &[], &[], on_emu, |_| ()));
    trials.push(fresh_case(
        "guest::forking::pocl",
        &pocl,
        &[],
        on_pocl,
        |_| (),
    ));
    trials
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>) {
    assert_error(
        &outcome.err().expect("a refusal"),
        ErrorKind::Unsupported,
        &["fork"],
    );
}

/// Forks while another thread keeps the device busy, so that locks may be held at that moment.
fn survives_a_fork(saxpy: &Kernel) {
    let device = saxpy.device();
    assert_saxpy_runs(saxpy);
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                assert_saxpy_runs(saxpy);
            }
        });
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| fork_with_handles(saxpy)));
        is_over.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
    in_fork("that opens devices", || open_anew(device));
    assert_saxpy_runs(saxpy);
}

fn fork_with_handles(saxpy: &Kernel) {
    let device = saxpy.device();
    let queue = device.queue().unwrap();
    let x = queue.upload(&[1.0f32; 4096]).unwrap();
    let y = x.slice(2048..).unwrap();
    let (grid, args) = (Grid::cover(64, 64), (3.0f32, &x, &y, 64u32));
    let mut batch = device.batch();
    let step = batch.launch(saxpy, grid, args).unwrap();
    // SAFETY: the kernel reads the first 64 elements, and writes 64 others.
    unsafe { queue.replay(&mut batch) }.unwrap();
    let (event, pinned) = (queue.event().unwrap(), device.pinned::<u8>(64).unwrap());

    in_fork("that uses inherited handles", move || {
        let args = (3.0f32, &x, &y, 64u32);
        // SAFETY: as above.
        assert_refused(unsafe { queue.launch(saxpy, grid, args) });
        // SAFETY: as above.
        assert_refused(unsafe { queue.replay(&mut batch) });
        assert_refused(batch.update(step, grid, args));
        assert_refused(queue.finish());
        assert_refused(queue.download(&x));
        assert_refused(queue.zeros::<u8>(64));
        assert_refused(event.wait());
        assert_refused(device.queue());
        assert_refused(device.pinned::<u8>(64));
        assert_refused(device.free_memory());
        assert_refused(device.trim_pool());
        assert_refused(device.load(SAXPY));
        assert_refused(device.compile(Source::portable(SOURCE)));
        assert_refused(saxpy.occupancy(64, 0));
        drop((batch, event, pinned, y, x, queue));
    });
}

fn open_anew(inherited: &Device) {
    if inherited.backend() != "emu" {
        for backend in ["hip", "hsa", "opencl"] {
            assert_refused(selector(backend).open());
        }
    }
    assert_saxpy_runs(&prebuilt_saxpy(&selector("emu").open().unwrap()));
}
