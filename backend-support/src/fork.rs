//! Keeps a forked child away from what only its parent can use.
//!
//! `fork` copies a runtime's memory, but not its threads or its queues in the kernel's driver. A
//! child that calls the runtime then waits forever, or crashes.

use std::sync::atomic::{AtomicU32, Ordering};

use anyroc_core::{Error, ErrorKind, Result};

const CURE: &str = "Open devices only after forking, or start the child with exec (in Python, with the \"spawn\" method).";

/// How many forks lie between this process and the first one that asked. It is never 0.
static GENERATION: AtomicU32 = AtomicU32::new(1);

/// The generation that first called a vendor's runtime, or 0 if none has.
static VENDOR_GENERATION: AtomicU32 = AtomicU32::new(0);

/// Identifies a process among its forked copies. Checking it makes no system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(u32);

impl Process {
    /// The process that makes this call.
    pub fn current() -> Self {
        #[cfg(unix)]
        count_forks();
        Self(GENERATION.load(Ordering::Relaxed))
    }

    /// Whether the caller is a forked copy of this process.
    #[inline]
    pub fn has_forked(self) -> bool {
        self.0 != GENERATION.load(Ordering::Relaxed)
    }
}

#[cfg(unix)]
fn count_forks() {
    use std::sync::atomic::AtomicBool;

    // This is no `Once`, on which a child could wait forever. Registering twice does no harm.
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
    }
    if !IS_REGISTERED.load(Ordering::Acquire) {
        // SAFETY: the handler only changes an atomic integer, which a forked child may do.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        IS_REGISTERED.store(true, Ordering::Release);
    }
}

/// The error for using a device that a forked child has inherited.
#[cold]
pub fn inherited_device() -> Error {
    let message = format!(
        "this device was opened before a fork, and only the parent process can use it. {CURE}"
    );
    Error::new(ErrorKind::Unsupported, message)
}

/// Fails in a forked child whose parent had already started a vendor's runtime. A backend calls
/// this before it takes any lock, which a thread of the parent may have held at the fork.
pub fn enter_vendor_runtime() -> Result<()> {
    let Process(current) = Process::current();
    let first = match VENDOR_GENERATION.load(Ordering::Acquire) {
        0 if has_inherited_rocr() => 0,
        0 => {
            VENDOR_GENERATION.store(current, Ordering::Release);
            current
        }
        first => first,
    };
    if first == current {
        return Ok(());
    }
    let message = format!(
        "this process is a fork of one that had already started a device's runtime, which does not survive a fork. {CURE}"
    );
    Err(Error::new(ErrorKind::Unsupported, message))
}

/// Whether other code, such as PyTorch, started ROCr and then forked. A running ROCr has a thread
/// of its own, so one in a forked process with a single thread is the parent's.
fn has_inherited_rocr() -> bool {
    const FORKED_WITHOUT_EXEC: u64 = 0x40;
    let status = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    // The fields are numbered as in proc(5). The second is a name, which may hold anything.
    let (_, after_name) = status.rsplit_once(')').unwrap_or_default();
    let field = |number: usize| {
        after_name
            .split_whitespace()
            .nth(number - 3)?
            .parse::<u64>()
            .ok()
    };
    let (flags, threads) = (field(9).unwrap_or_default(), field(20));
    flags & FORKED_WITHOUT_EXEC != 0 && threads == Some(1) && crate::visibility::rocr_is_running()
}
