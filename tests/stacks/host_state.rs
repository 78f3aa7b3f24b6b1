//! The application's signal handlers and floating-point mode: no backend changes them, and the mode
//! changes no result.

use std::arch::asm;
use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use anyroc::{Config, Device, Grid, Selector, Source};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial};

use crate::fresh::fresh_case;
use crate::opencl::pocl_is_installed;

pub fn trials() -> Vec<Trial> {
    let clang = [Need::tool("clang-19")];
    let mut trials = Vec::new();
    for (backend, stack) in [
        ("hip", Stack::V5_2),
        ("hip", Stack::V6_3),
        ("hip", Stack::V7_2),
        ("hsa", Stack::V7_2),
        ("opencl", Stack::V5_7),
        ("opencl", Stack::V7_2),
    ] {
        let name = format!("host_state::is_left_alone::{backend}-{}", stack.name());
        trials.push(Sim::new(stack).case(name, &clang, 120, move || is_left_alone(backend)));
    }
    for (backend, needs) in [("emu", &clang), ("opencl", &[pocl_is_installed()])] {
        let name = format!("host_state::is_left_alone::{backend}");
        trials.push(fresh_case(
            &name,
            needs,
            &[],
            move || is_left_alone(backend),
            |_| (),
        ));
    }
    trials
}

static SIGNALS_SEEN: AtomicU32 = AtomicU32::new(0);

extern "C" fn count_signal(_: c_int) {
    SIGNALS_SEEN.fetch_add(1, SeqCst);
}

fn handlers() -> Vec<(c_int, usize)> {
    let handler = |signal| {
        // SAFETY: the call only writes the struct, for which all zeros are valid.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            (signal, action.sa_sigaction)
        }
    };
    (1..32).map(handler).collect()
}

/// Sets the control bits of MXCSR, and returns the old ones.
fn swap_float_mode(mode: u32) -> u32 {
    let mut old = 0u32;
    // SAFETY: this test does no floating-point arithmetic of its own.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &mode) };
    old & !0x3f
}

fn is_left_alone(backend: &str) {
    // Denormals are zero, rounding is toward zero, and an invalid operation, a division by zero or
    // an overflow raises SIGFPE.
    const HOSTILE_MODE: u32 = 0x8040 | 0x6000 | 0x1900;
    for signal in [libc::SIGINT, libc::SIGUSR1] {
        // SAFETY: the handler only counts.
        unsafe { libc::signal(signal, count_signal as extern "C" fn(c_int) as usize) };
    }
    let mut before = handlers();
    let usual_mode = swap_float_mode(HOSTILE_MODE);
    let selector = Selector::new().config(Config::default());
    let device = selector.backend(backend).open().unwrap();
    assert_eq!(handlers(), before);
    // SAFETY: as above. From here on the application handles SIGFPE too.
    unsafe { libc::signal(libc::SIGFPE, count_signal as extern "C" fn(c_int) as usize) };

    let results = divide(&device);
    assert_eq!(swap_float_mode(usual_mode), HOSTILE_MODE);
    let expected = [f64::MIN_POSITIVE / 4.0, f64::INFINITY, 0.1, 7.0];
    assert_eq!(results, expected.map(f64::to_bits));

    // PoCL needs SIGFPE for its kernels' divisions. The application gets all others, and only those.
    let mut after = handlers();
    for handlers in [&mut before, &mut after] {
        handlers.retain(|(signal, _)| *signal != libc::SIGFPE);
    }
    assert_eq!(after, before);
    for signal in [libc::SIGFPE, libc::SIGINT, libc::SIGUSR1] {
        // SAFETY: each has a handler.
        unsafe { libc::raise(signal) };
    }
    assert_eq!(SIGNALS_SEEN.load(SeqCst), 3);
}

fn divide(device: &Device) -> Vec<u64> {
    let source = Source::opencl(
        "kernel void divide(global double *x, global int *n, int zero) {
            x[0] /= 4 + zero; x[1] /= zero; x[2] /= 10 + zero;
            *n /= zero;
            x[3] = 7;
        }",
    );
    let kernel = device.compile(source).unwrap().kernel("divide").unwrap();
    let queue = device.queue().unwrap();
    let x = queue.upload(&[f64::MIN_POSITIVE, 1.0, 1.0, 0.0]).unwrap();
    let n = queue.upload(&[5i32]).unwrap();
    // SAFETY: the kernel stays within both buffers.
    unsafe { queue.launch(&kernel, Grid::exact(1), (&x, &n, 0i32)) }.unwrap();
    queue
        .download(&x)
        .unwrap()
        .into_iter()
        .map(f64::to_bits)
        .collect()
}
