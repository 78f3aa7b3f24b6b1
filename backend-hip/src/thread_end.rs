//! HIP keeps objects in thread-locals, and uses them even after a thread's end has destroyed them.
//! A handle of ours in another thread-local may be used or dropped after that point, so its calls
//! are then made on a thread of their own.

use std::{panic, thread};

use anyroc_core::{Error, ErrorKind, Result};

use crate::exit_gate::Pass;

struct Witness;

impl Drop for Witness {
    // Only a type with a destructor is ever reported as destroyed.
    fn drop(&mut self) {}
}

thread_local!(static WITNESS: Witness = const { Witness });

/// Whether HIP's thread-locals may be gone. It has to be asked before a thread's first call of HIP
/// too, as thread-locals are destroyed in the reverse order of their first use.
#[inline]
pub fn has_begun() -> bool {
    WITNESS.try_with(|_| ()).is_err()
}

/// Runs `work` here, or on a new thread if this one is ending. The process's exit waits for it.
///
/// # Safety
/// Neither `work` nor its result depends on the thread that runs it.
#[inline]
pub unsafe fn on_live_thread<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let pass = Pass::take()?;
    if has_begun() {
        // SAFETY: the caller's terms are the same.
        return unsafe { on_new_thread(&pass, work) };
    }
    work()
}

/// # Safety
/// As for [`on_live_thread`].
#[cold]
unsafe fn on_new_thread<T>(pass: &Pass, work: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Lent<T>(T);
    // SAFETY: the caller vouches for both values, and this thread only waits meanwhile.
    unsafe impl<T> Send for Lent<T> {}

    let lent = Lent(work);
    let run = move || {
        pass.extend_to_this_thread();
        Lent(({ lent }.0)())
    };
    // SAFETY: the thread is joined before what it borrows can end.
    let spawned = unsafe { thread::Builder::new().spawn_unchecked(run) };
    let thread = spawned.map_err(|cause| {
        let message = format!("cannot start a thread to call HIP: {cause}");
        Error::new(ErrorKind::OutOfMemory, message)
    })?;
    thread
        .join()
        .unwrap_or_else(|payload| panic::resume_unwind(payload))
        .0
}
