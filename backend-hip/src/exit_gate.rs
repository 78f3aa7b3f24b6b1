//! Keeps other threads out of HIP while the process exits.
//!
//! `exit` destroys HIP's static objects although other threads go on, and one that calls HIP then
//! crashes. So every call holds a [`Pass`], and an exit handler that runs before HIP's own stops
//! giving passes out and waits for those that are held.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::{Duration, Instant};
use std::{process, thread};

use anyroc_core::{Error, ErrorKind, Result};

/// How long the exit waits for calls in progress. One of them may wait for a kernel that never ends.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// How long a call is held back before it fails. The process is usually gone by then, so nobody sees
/// the error, but an exit handler that joins the calling thread must not wait for ever.
const LONGEST_HOLD: Duration = Duration::from_secs(5);

/// Threads count their passes on separate cache lines, so that they do not slow each other down.
#[repr(align(128))]
struct Counter(AtomicUsize);

static PASSES: [Counter; 32] = [const { Counter(AtomicUsize::new(0)) }; 32];
static IS_CLOSED: AtomicBool = AtomicBool::new(false);
/// When the last call in progress ended, or the exit stopped waiting for it.
static EMPTY_SINCE: OnceLock<Instant> = OnceLock::new();
/// The process that loaded HIP. A forked child inherits the counts but not the threads.
static PROCESS: AtomicU32 = AtomicU32::new(0);

// Neither has a destructor, so both can be used while a thread or the process ends.
thread_local! {
    static COUNTER: Cell<Option<&'static AtomicUsize>> = const { Cell::new(None) };
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Leave to call HIP until it is dropped. It has no counter if the thread was already inside.
pub struct Pass(Option<&'static AtomicUsize>);

impl Pass {
    #[inline]
    pub fn take() -> Result<Self> {
        if IS_INSIDE.replace(true) {
            return Ok(Self(None));
        }
        let counter = COUNTER.get().unwrap_or_else(choose_counter);
        let pass = Self(Some(counter));
        // With both accesses sequentially consistent, the exit sees this count or this sees the exit.
        counter.fetch_add(1, SeqCst);
        if IS_CLOSED.load(SeqCst) {
            drop(pass);
            return Err(hold_back());
        }
        Ok(pass)
    }

    /// Covers the current thread too, which must end before the pass is dropped.
    pub fn extend_to_this_thread(&self) {
        IS_INSIDE.set(true);
    }
}

impl Drop for Pass {
    #[inline]
    fn drop(&mut self) {
        if let Some(counter) = self.0 {
            counter.fetch_sub(1, Release);
            IS_INSIDE.set(false);
        }
    }
}

#[cold]
fn choose_counter() -> &'static AtomicUsize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    let counter = &PASSES[THREADS.fetch_add(1, Relaxed) % PASSES.len()].0;
    COUNTER.set(Some(counter));
    counter
}

#[cold]
fn hold_back() -> Error {
    thread::sleep(LONGEST_HOLD.saturating_sub(EMPTY_SINCE.wait().elapsed()));
    Error::new(
        ErrorKind::DeviceLost,
        "the process is exiting, and HIP with it",
    )
}

/// Has the exit close the gate before it destroys any static object that exists now. Call this again
/// once HIP has made more of them, since exit handlers run from the newest to the oldest.
pub fn close_at_exit() {
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> c_int;
    }
    PROCESS.store(process::id(), Relaxed);
    // SAFETY: the handler may run at any time, on any thread.
    unsafe { atexit(close) };
}

extern "C" fn close() {
    // Later exit handlers run on this thread, and may still use and drop their handles.
    let own_passes = usize::from(IS_INSIDE.replace(true));
    if PROCESS.load(Relaxed) != process::id() || IS_CLOSED.swap(true, SeqCst) {
        return;
    }
    let held = || {
        PASSES
            .iter()
            .map(|counter| counter.0.load(SeqCst))
            .sum::<usize>()
    };
    let start = Instant::now();
    while held() > own_passes && start.elapsed() < LONGEST_WAIT {
        thread::sleep(Duration::from_millis(1));
    }
    EMPTY_SINCE.get_or_init(Instant::now);
}
