//! What the calls into each library share.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::NonNull;

/// Gives a symbol's address, or null.
pub type Lookup<'a> = &'a dyn Fn(&CStr) -> *mut c_void;

pub(super) fn symbol(name: &str, lookup: Lookup) -> Result<NonNull<c_void>, String> {
    NonNull::new(lookup(&c_string(name)?)).ok_or_else(|| format!("it lacks the symbol {name}"))
}

/// Fills a function table whose symbols all start with `prefix`.
pub(super) fn with_prefix(
    prefix: &str,
    lookup: Lookup,
) -> impl Fn(&str, &str) -> Result<NonNull<c_void>, String> {
    move |_, rest| symbol(&format!("{prefix}{rest}"), lookup)
}

pub(super) fn c_string(text: impl Into<Vec<u8>>) -> Result<CString, String> {
    CString::new(text).map_err(|_| "the input holds a NUL byte".to_owned())
}

pub(super) fn c_strings(texts: &[String]) -> Result<Vec<CString>, String> {
    texts.iter().map(|text| c_string(text.as_str())).collect()
}

pub(super) fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).collect()
}

pub(super) fn check(call: &str, status: c_int) -> Result<(), String> {
    if status == 0 {
        Ok(())
    } else {
        Err(format!("{call} failed with status {status}"))
    }
}

pub(super) fn isa_name(target: &str) -> Result<CString, String> {
    c_string(format!("amdgcn-amd-amdhsa--{target}"))
}

pub(super) fn append_log(log: &mut String, bytes: &[u8]) {
    log.push_str(String::from_utf8_lossy(bytes).trim_end_matches('\0'));
}

/// A vendor's handle, released on drop.
pub(super) struct Owned(
    pub(super) u64,
    pub(super) unsafe extern "C" fn(u64) -> c_int,
);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the handle is made together with the function that releases it, and is ours.
        unsafe { (self.1)(self.0) };
    }
}
