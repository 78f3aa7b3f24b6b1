//! The stacks of a driver's threads, on which PoCL keeps the private memory of a whole group.

use std::ffi::c_int;
use std::{fs, mem};

use libc::pthread_attr_t;

/// This holds 4,096 work-items with about 110 KiB each, which is near the limit of AMD's GPUs. A
/// stack takes memory only as far as it is used.
const LARGE_STACK: usize = 512 << 20;

unsafe extern "C" {
    fn pthread_getattr_default_np(attributes: *mut pthread_attr_t) -> c_int;
    fn pthread_setattr_default_np(attributes: *const pthread_attr_t) -> c_int;
}

/// Runs `call`, during which a thread that is started without a stack size gets a large stack.
/// Only one thread may be in here at a time.
pub(crate) fn with_large_thread_stacks<T>(call: impl FnOnce() -> T) -> T {
    let usual = affordable_stack().and_then(|large| replace_default_size(|usual| usual.max(large)));
    let outcome = call();
    if let Some(usual) = usual {
        replace_default_size(|_| usual);
    }
    outcome
}

/// The size of the calling thread's stack.
pub(crate) fn thread_stack_size() -> Option<usize> {
    let mut size = 0;
    // SAFETY: the attributes are used only after they have been filled in, and are destroyed once.
    unsafe {
        let mut attributes = mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) != 0 {
            return None;
        }
        libc::pthread_attr_getstacksize(&attributes, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
    }
    Some(size)
}

/// PoCL aborts if a thread does not start, so this is `None` where unused addresses count against a limit.
fn affordable_stack() -> Option<usize> {
    const STRICT_ACCOUNTING: &str = "2";
    let is_unlimited = |resource| {
        // SAFETY: the call only writes the struct, for which all zeros are valid.
        unsafe {
            let mut limit = mem::zeroed();
            libc::getrlimit(resource, &mut limit) == 0 && limit.rlim_cur == libc::RLIM_INFINITY
        }
    };
    let accounting = fs::read_to_string("/proc/sys/vm/overcommit_memory").unwrap_or_default();
    // SAFETY: the calls have no requirements.
    let memory = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) };
    let addresses_are_free = is_unlimited(libc::RLIMIT_AS)
        && is_unlimited(libc::RLIMIT_DATA)
        && accounting.trim() != STRICT_ACCOUNTING;
    // The system refuses any single mapping that is larger than its memory.
    addresses_are_free.then_some(LARGE_STACK.min(usize::try_from(memory / 4).ok()?))
}

/// Returns the old size, if it could be replaced.
fn replace_default_size(new_size: impl FnOnce(usize) -> usize) -> Option<usize> {
    let mut old_size = 0;
    // SAFETY: the attributes are used only after they have been filled in, and are destroyed once.
    unsafe {
        let mut attributes = mem::zeroed();
        if pthread_getattr_default_np(&mut attributes) != 0 {
            return None;
        }
        let is_replaced = libc::pthread_attr_getstacksize(&attributes, &mut old_size) == 0
            && libc::pthread_attr_setstacksize(&mut attributes, new_size(old_size)) == 0
            && pthread_setattr_default_np(&attributes) == 0;
        libc::pthread_attr_destroy(&mut attributes);
        is_replaced.then_some(old_size)
    }
}
