//! The end of the process, and its forks.
//!
//! `exit` destroys the vendors' static objects while their threads go on. With a kernel or a call still
//! running, that can crash or hang. So such work gets a short time to end, and if it does not, the
//! process ends without those destructors, after Python has finished its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyroc::Device;
use pyo3::prelude::*;

use crate::blocking::detached;
use crate::printing;

const PATIENCE: Duration = Duration::from_secs(2);
/// Longer than one slice of a daemon thread's wait, after which Python stops that thread.
const LAST_PATIENCE: Duration = Duration::from_millis(200);

static CALLS: AtomicUsize = AtomicUsize::new(0);

/// A call into the facade that is in progress.
pub struct Call(());

impl Call {
    #[inline]
    pub fn begin() -> Self {
        CALLS.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        CALLS.fetch_sub(1, Ordering::Release);
    }
}

fn holds_within(time: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > time {
            return false;
        }
        thread::sleep(Duration::from_millis(1));
    }
    true
}

/// Forgets the calls and the text of the parent process.
#[pyfunction]
pub fn after_fork() {
    CALLS.store(0, Ordering::Relaxed);
    printing::forget();
}

/// Gives the devices a short time to finish, and shows their last text.
#[pyfunction]
pub fn before_exit(py: Python<'_>) -> PyResult<()> {
    // SAFETY: the handler calls nothing of Python's.
    unsafe { pyo3::ffi::Py_AtExit(Some(after_python)) };
    let shown = detached(py, || Ok(holds_within(PATIENCE, Device::are_all_idle)));
    printing::stop();
    shown.and_then(|_| printing::show(py))
}

extern "C" fn after_python() {
    if !holds_within(LAST_PATIENCE, || CALLS.load(Ordering::Acquire) == 0)
        || !Device::are_all_idle()
    {
        skip_destructors();
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn skip_destructors() {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn leave(status: c_int, _: *mut c_void) {
        // SAFETY: neither call has any terms.
        unsafe {
            libc::fflush(null_mut());
            libc::_exit(status);
        }
    }
    // SAFETY: the handler may run at any time. It is the newest, and so runs first.
    unsafe { on_exit(leave, null_mut()) };
}

/// Only glibc tells a handler the exit status.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn skip_destructors() {}
