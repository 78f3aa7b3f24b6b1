//! Calls into the facade without the interpreter's lock, and waits that Ctrl-C ends.
//!
//! Python handles a signal only on its main thread, between calls. So a wait polls, and a long call
//! that cannot be polled runs on a thread of its own. Neither borrows Python's memory, so both can be
//! given up at any time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyroc::{Error, ErrorKind, Event, Result};
use pyo3::prelude::*;

use crate::errors::Raise;
use crate::exit::Call;
use crate::{lock, printing};

/// How often a wait looks for signals and for text.
const SLICE: Duration = Duration::from_millis(50);
/// Even the shortest sleep takes longer than most short kernels.
const SPIN: Duration = Duration::from_micros(500);
/// That of a main thread. OpenCL's compilers run on the caller's stack.
const STACK_SIZE: usize = 8 << 20;

#[inline]
fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        let message = "this is a bug in anyroc; please report it, with the text on standard error";
        Err(Error::new(ErrorKind::Vendor, message))
    })
}

/// Runs `work` while other Python threads go on, and then shows what kernels have printed.
#[inline(always)]
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    let call = Call::begin();
    let outcome = py.detach(move || {
        let _call = call;
        without_panic(work)
    });
    let shown = printing::show(py);
    let value = outcome.raise(py)?;
    shown.map(|()| value)
}

/// Waits for `event`, and returns `false` if `timeout` passes first.
pub fn wait(py: Python<'_>, event: &Event, timeout: Option<Duration>) -> PyResult<bool> {
    let start = Instant::now();
    let left = || timeout.map_or(Duration::MAX, |all| all.saturating_sub(start.elapsed()));
    let one_slice = || {
        let mut is_done = event.is_done()?;
        while !is_done && start.elapsed() < SPIN && !left().is_zero() {
            thread::yield_now();
            is_done = event.is_done()?;
        }
        if !is_done && !event.wait_timeout(left().min(SLICE))? {
            return Ok(false);
        }
        // NVIDIA's driver prints a kernel's text only in a real wait.
        event.wait().map(|()| true)
    };
    loop {
        let is_done = detached(py, one_slice)?;
        if is_done || left().is_zero() {
            return Ok(is_done);
        }
        py.check_signals()?;
    }
}

/// Runs `work` on a thread of its own, which goes on alone after Ctrl-C.
pub fn on_thread<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let ((sender, receiver), call) = (mpsc::channel(), Call::begin());
    let builder = thread::Builder::new().name("anyroc-python".into());
    let worker = builder.stack_size(STACK_SIZE).spawn(move || {
        let _call = call;
        drop(sender.send(without_panic(work)));
    });
    let no_thread = |cause| Error::new(ErrorKind::OutOfMemory, format!("no thread: {cause}"));
    let (worker, receiver) = (worker.map_err(no_thread).raise(py)?, Mutex::new(receiver));
    loop {
        match detached(py, || Ok(lock(&receiver).recv_timeout(SLICE)))? {
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            outcome => {
                // A vendor's thread-locals must be gone before the process can exit.
                drop(py.detach(|| worker.join()));
                let lost = |cause| Error::new(ErrorKind::Vendor, format!("no answer: {cause}"));
                return outcome.map_err(lost).flatten().raise(py);
            }
        }
    }
}
