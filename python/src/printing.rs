//! Brings the text of kernels to `sys.stdout` and `sys.stderr`.
//!
//! The sink is called on drivers' threads and under a queue's lock, where taking the interpreter's lock
//! could deadlock. So it only keeps the text, and the next call from Python shows it.
//!
//! NVIDIA's driver, and HIP for its own kernels, print to C's `stdout`. While such a kernel runs, that
//! variable names a stream of ours.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use anyroc::{Event, PrintStream};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::lock;

/// Text that nobody has fetched is kept up to this size. More goes to the process's own streams.
const MOST_KEPT: usize = 64 << 20;

#[derive(Default)]
struct State {
    /// For standard output and standard error.
    text: Mutex<[Vec<u8>; 2]>,
    /// It is locked only by a thread that has the interpreter.
    printers: Mutex<Printers>,
}

/// The launches that may print to C's `stdout`.
#[derive(Default)]
struct Printers {
    starting: usize,
    running: VecDeque<Event>,
}

/// A forked child gets a new one, since a thread of its parent may have held a lock. None is freed.
static STATE: AtomicPtr<State> = AtomicPtr::new(std::ptr::null_mut());
/// Whether there may be text to show, or printers to watch.
static HAS_NEWS: AtomicBool = AtomicBool::new(false);

fn state() -> &'static State {
    // SAFETY: `start` has made one before any device was opened, and it is never freed.
    unsafe { &*STATE.load(Ordering::Acquire) }
}

/// Takes the text of all kernels from now on.
pub fn start(_: Python<'_>) {
    if STATE.load(Ordering::Acquire).is_null() {
        forget();
    }
    anyroc::set_printf_sink(keep);
}

/// Leaves the text to the process's own streams.
pub fn stop() {
    anyroc::reset_printf_sink();
    c_stdout::restore();
}

pub fn forget() {
    STATE.store(Box::into_raw(Box::default()), Ordering::Release);
    c_stdout::restore();
}

fn keep(stream: PrintStream, text: &[u8]) {
    let is_error = stream == PrintStream::Stderr;
    let kept = &mut lock(&state().text)[usize::from(is_error)];
    if kept.len() < MOST_KEPT {
        kept.extend_from_slice(text);
        HAS_NEWS.store(true, Ordering::Release);
    } else if is_error {
        drop(io::stderr().write_all(text));
    } else {
        drop(io::stdout().write_all(text).and(io::stdout().flush()));
    }
}

#[inline]
pub fn show(py: Python<'_>) -> PyResult<()> {
    if HAS_NEWS.load(Ordering::Acquire) {
        return show_news(py);
    }
    Ok(())
}

#[cold]
fn show_news(py: Python<'_>) -> PyResult<()> {
    HAS_NEWS.store(false, Ordering::SeqCst);
    watch_printers();
    let [output, errors] = std::mem::take(&mut *lock(&state().text));
    if !(output.is_empty() && errors.is_empty()) {
        let texts = (PyBytes::new(py, &output), PyBytes::new(py, &errors));
        py.import("anyroc._printing")?.call_method1("show", texts)?;
    }
    Ok(())
}

fn watch_printers() {
    let printers = &mut *lock(&state().printers);
    let has_ended = |event: &Event| match event.is_done() {
        Ok(false) => false,
        // A failure is the device's, and its own waits report it.
        Ok(true) | Err(_) => {
            drop(event.wait());
            true
        }
    };
    while printers.running.front().is_some_and(has_ended) {
        printers.running.pop_front();
    }
    if printers.starting == 0 && printers.running.is_empty() {
        c_stdout::restore();
    } else {
        HAS_NEWS.store(true, Ordering::Release);
    }
}

/// Takes C's `stdout`, for a launch that `Queue._end_printing` then follows.
#[pyfunction]
pub fn begin_printing(py: Python<'_>) {
    start(py);
    lock(&state().printers).starting += 1;
    c_stdout::divert();
}

/// Gives C's `stdout` back once the `end` of every such launch is done.
pub fn end_printing(_: Python<'_>, end: Option<Event>) {
    let printers = &mut *lock(&state().printers);
    printers.starting = printers.starting.saturating_sub(1);
    printers.running.extend(end);
    HAS_NEWS.store(true, Ordering::Release);
}

/// glibc lets a program assign `stdout`. Only a thread that has the interpreter calls these.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod c_stdout {
    use std::ffi::{c_char, c_void};
    use std::ptr::null_mut;
    use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

    use libc::FILE;

    #[repr(C)]
    struct Functions {
        read: usize,
        write: unsafe extern "C" fn(*mut c_void, *const c_char, usize) -> isize,
        seek: usize,
        close: usize,
    }

    unsafe extern "C" {
        safe static stdout: AtomicPtr<FILE>;
        fn fopencookie(cookie: *mut c_void, mode: *const c_char, with: Functions) -> *mut FILE;
    }

    /// It is never closed, since another thread may be printing to it.
    static OURS: AtomicPtr<FILE> = AtomicPtr::new(null_mut());
    static DISPLACED: AtomicPtr<FILE> = AtomicPtr::new(null_mut());

    unsafe extern "C" fn write(_: *mut c_void, text: *const c_char, size: usize) -> isize {
        // SAFETY: the C library passes that many bytes.
        let text = unsafe { std::slice::from_raw_parts(text.cast(), size) };
        super::keep(anyroc::PrintStream::Stdout, text);
        size as isize
    }

    pub fn divert() {
        if OURS.load(Relaxed).is_null() {
            let functions = Functions {
                read: 0,
                write,
                seek: 0,
                close: 0,
            };
            // SAFETY: a stream for writing needs only that function, and it is checked for null.
            unsafe {
                let stream = fopencookie(null_mut(), c"w".as_ptr(), functions);
                if stream.is_null() {
                    return;
                }
                libc::setvbuf(stream, null_mut(), libc::_IONBF, 0);
                OURS.store(stream, Relaxed);
            }
        }
        if DISPLACED.load(Relaxed).is_null() {
            DISPLACED.store(stdout.swap(OURS.load(Relaxed), Relaxed), Relaxed);
        }
    }

    pub fn restore() {
        let displaced = DISPLACED.swap(null_mut(), Relaxed);
        if !displaced.is_null() {
            stdout.store(displaced, Relaxed);
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod c_stdout {
    pub fn divert() {}
    pub fn restore() {}
}
