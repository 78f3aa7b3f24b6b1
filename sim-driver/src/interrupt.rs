//! Holds back a signal that would end the process, until its running kernels have said where their
//! waves are.
//!
//! A program with a handler of its own still gets the signal. But such a handler often only sets a
//! flag, as Python's does, which a thread that waits for an endless kernel never sees. So a second
//! signal during the same kernel ends that program too. While no kernel runs, the program's own
//! handlers are in place.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};
use std::{mem, process, ptr};

use crate::clock::host_clock;
use crate::driver::Driver;

const SIGNALS: [c_int; 2] = [libc::SIGINT, libc::SIGTERM];
/// `timeout` signals both `anyroc sim` and its group, so the program gets the signal twice.
const ECHO_NANOSECONDS: u64 = 200_000_000;

/// What the program had set for each of [`SIGNALS`]. The number of kernels changes under this lock.
static DISPLACED: Mutex<[Option<libc::sigaction>; 2]> = Mutex::new([None; 2]);
/// The handlers of [`DISPLACED`], where a handler can read them.
static HANDLERS: [AtomicUsize; 2] = [const { AtomicUsize::new(libc::SIG_DFL) }; 2];
static RUNNING_KERNELS: AtomicUsize = AtomicUsize::new(0);
/// When the first signal came since a kernel last ended, or 0.
static FIRST_SIGNAL_AT: AtomicU64 = AtomicU64::new(0);
/// The signal with which the last kernel to stop ends the process, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);

pub fn is_pending() -> bool {
    PENDING.load(SeqCst) != 0
}

/// A user's kernel that is running.
pub struct Running(());

impl Running {
    pub fn new() -> Self {
        let mut displaced = DISPLACED.lock().unwrap_or_else(PoisonError::into_inner);
        if RUNNING_KERNELS.fetch_add(1, SeqCst) == 0 {
            *displaced = [0, 1].map(displace);
        }
        Self(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        FIRST_SIGNAL_AT.store(0, SeqCst);
        let displaced = DISPLACED.lock().unwrap_or_else(PoisonError::into_inner);
        if RUNNING_KERNELS.fetch_sub(1, SeqCst) > 1 {
            return;
        }
        for (signal, action) in SIGNALS.into_iter().zip(*displaced) {
            // The program may have set another meanwhile.
            if let Some(action) = action.filter(|_| is_ours(&action_for(signal))) {
                // SAFETY: the program itself had set this.
                unsafe { libc::sigaction(signal, &action, ptr::null_mut()) };
            }
        }
        if is_pending() {
            die(PENDING.load(SeqCst));
        }
    }
}

fn action_for(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, which the call only writes.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

fn is_ours(action: &libc::sigaction) -> bool {
    action.sa_sigaction == on_signal as *const () as usize
}

/// Puts our handler in front of the program's for one of [`SIGNALS`], and returns what it displaced.
fn displace(index: usize) -> Option<libc::sigaction> {
    let theirs = action_for(SIGNALS[index]);
    if theirs.sa_sigaction == libc::SIG_IGN || is_ours(&theirs) {
        return None;
    }
    HANDLERS[index].store(theirs.sa_sigaction, SeqCst);
    let mut ours = theirs;
    ours.sa_sigaction = on_signal as *const () as usize;
    ours.sa_flags |= libc::SA_SIGINFO;
    // SAFETY: `on_signal` is safe in a handler.
    unsafe { libc::sigaction(SIGNALS[index], &ours, ptr::null_mut()) };
    Some(theirs)
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let index = usize::from(signal == SIGNALS[1]);
    let handler = HANDLERS[index].load(SeqCst);
    // A forked child has the count, but not the kernels.
    let is_running = || {
        RUNNING_KERNELS.load(SeqCst) > 0
            && Driver::started().is_some_and(|driver| driver.process == process::id())
    };
    let now = host_clock(libc::CLOCK_MONOTONIC);
    let first = is_running().then(|| FIRST_SIGNAL_AT.compare_exchange(0, now, SeqCst, SeqCst));
    let insists = matches!(first, Some(Err(first)) if now > first + ECHO_NANOSECONDS);
    if handler == libc::SIG_DFL || insists {
        let was_pending = PENDING.swap(signal, SeqCst) != 0;
        if !is_running() || was_pending && insists {
            die(signal);
        }
        return;
    }
    if let Some(Ok(_)) = first {
        let note = "anyroc-sim: a kernel is running; interrupt again to stop it and see where\n";
        // SAFETY: the pointer and the length are those of the text.
        unsafe { libc::write(libc::STDERR_FILENO, note.as_ptr().cast(), note.len()) };
    }
    type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    // SAFETY: it is the program's handler. One that takes only the number ignores the rest.
    unsafe { mem::transmute::<usize, Handler>(handler)(signal, info, context) }
}

fn die(signal: c_int) {
    // SAFETY: these calls take no pointers, and are safe in a handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::kill(libc::getpid(), signal);
    }
}
