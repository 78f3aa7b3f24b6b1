//! Takes the text that PoCL's kernels print, so that it reaches the application's sink and a full
//! buffer is reported.
//!
//! Each of PoCL's threads formats text into a buffer of its own, drops what does not fit, and passes
//! the rest to `write` when it has run its share of a kernel. We stand in for that function.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::{mem, ptr, slice};

use anyroc_support::printf::{Loss, Stream};

use super::LIBRARY;
use crate::os;

type Write = unsafe extern "C" fn(c_int, *const u8, usize) -> isize;

static WRITE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static BUFFER_SIZE: AtomicUsize = AtomicUsize::new(0);

/// `buffer_size` is the device's `CL_DEVICE_PRINTF_BUFFER_SIZE`.
pub(crate) fn capture(buffer_size: usize) {
    BUFFER_SIZE.store(buffer_size, SeqCst);
    // SAFETY: the replacement has the signature of `write`, and delivers all that it is given.
    unsafe { os::redirect_import(LIBRARY, c"write", write as Write as _, &WRITE) };
}

unsafe extern "C" fn write(file: c_int, bytes: *const u8, size: usize) -> isize {
    const STANDARD_OUTPUT: c_int = 1;
    if file != STANDARD_OUTPUT || size == 0 {
        // SAFETY: this is the C library's function, with PoCL's arguments.
        return unsafe {
            mem::transmute::<*mut c_void, Write>(WRITE.load(SeqCst))(file, bytes, size)
        };
    }
    // SAFETY: the caller of `write` provides that many bytes.
    Stream::Output.write(unsafe { slice::from_raw_parts(bytes, size) });
    if size == BUFFER_SIZE.load(SeqCst) {
        Loss::BufferFull(size).report();
    }
    size as isize
}
