//! Strings, in both directions.

use std::collections::HashSet;
use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use anyroc::Result;

use super::memory::list;
use super::{refuse, refuse_null};

/// A string in any encoding.
pub(crate) unsafe fn text_bytes<'a>(given: *const c_char, name: &str) -> Result<&'a [u8]> {
    if given.is_null() {
        return Err(refuse_null(name));
    }
    Ok(CStr::from_ptr(given).to_bytes())
}

pub(crate) unsafe fn text<'a>(given: *const c_char, name: &str) -> Result<&'a str> {
    str::from_utf8(text_bytes(given, name)?).map_err(|error| {
        let at = error.valid_up_to();
        refuse(format!(
            "expected `{name}` to be UTF-8, but its byte {at} is not"
        ))
    })
}

pub(crate) unsafe fn optional_text<'a>(
    given: *const c_char,
    name: &str,
) -> Result<Option<&'a str>> {
    (!given.is_null()).then(|| text(given, name)).transpose()
}

pub(crate) unsafe fn texts<'a>(
    first: *const *const c_char,
    count: usize,
    name: &str,
) -> Result<Vec<&'a str>> {
    let one = |(index, given): (usize, &*const c_char)| text(*given, &format!("{name}[{index}]"));
    let numbered = list(first, count, name)?.iter().enumerate();
    numbered.map(one).collect()
}

#[cfg(unix)]
pub(crate) unsafe fn path<'a>(given: *const c_char, name: &str) -> Result<&'a Path> {
    use std::os::unix::ffi::OsStrExt;
    text_bytes(given, name).map(|bytes| std::ffi::OsStr::from_bytes(bytes).as_ref())
}

#[cfg(not(unix))]
pub(crate) unsafe fn path<'a>(given: *const c_char, name: &str) -> Result<&'a Path> {
    text(given, name).map(Path::new)
}

/// The strings that a handle has given out, each of them once. They live as long as it does.
#[derive(Default)]
pub(crate) struct Texts(Mutex<HashSet<CString>>);

impl Texts {
    pub fn keep(&self, text: &str) -> *const c_char {
        let text = CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default();
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !kept.contains(&text) {
            kept.insert(text.clone());
        }
        kept.get(&text).map_or(ptr::null(), |text| text.as_ptr())
    }

    /// Null stands for `None`.
    pub fn keep_some(&self, text: Option<impl AsRef<str>>) -> *const c_char {
        text.map_or(ptr::null(), |text| self.keep(text.as_ref()))
    }
}
