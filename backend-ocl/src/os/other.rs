//! The systems on which we leave a driver to itself. See `linux` for what each function is meant to do.

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;
use std::sync::atomic::AtomicPtr;

pub(crate) fn find_symbol(_library: &str, _name: &CStr) -> Option<NonNull<c_void>> {
    None
}

pub(crate) unsafe fn redirect_import(
    _library: &str,
    _name: &CStr,
    _replacement: *const c_void,
    _original: &AtomicPtr<c_void>,
) -> bool {
    false
}

pub(crate) fn keeping_signal_handlers<T>(call: impl FnOnce() -> T) -> T {
    call()
}

pub(crate) fn pass_kernels_divisions_to_pocl() {}

pub(crate) fn with_large_thread_stacks<T>(call: impl FnOnce() -> T) -> T {
    call()
}

pub(crate) fn thread_stack_size() -> Option<usize> {
    None
}
