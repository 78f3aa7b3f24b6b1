//! Checks what comes from C, and makes what goes back.
//!
//! Each `name` is that of a parameter or a field in the header, for the error's message. A pointer is
//! trusted only to be null, or to point at as much as the header says.

mod call;
mod handle;
mod memory;
mod structs;
mod text;

use std::ffi::c_void;
use std::mem::MaybeUninit;

use anyroc::{Error, ErrorKind, Result};

pub(crate) use call::{Failure, call, report, with_last_failure};
pub(crate) use handle::{NewHandle, borrow, borrow_all, is_handle, lend, peek, release};
pub(crate) use memory::{Out, array, bytes, bytes_mut, list};
pub(crate) use structs::{OutStruct, of_this_release, read_struct, read_structs};
pub(crate) use text::{Texts, optional_text, path, text, text_bytes, texts};

#[cold]
pub(crate) fn refuse(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

#[cold]
pub(crate) fn refuse_null(name: &str) -> Error {
    refuse(format!("`{name}` must not be NULL"))
}

/// The element at `index`, where `what` says in the plural what the elements are.
pub(crate) fn nth<'a, T>(elements: &'a [T], index: usize, what: &str) -> Result<&'a T> {
    elements.get(index).ok_or_else(|| {
        let count = elements.len();
        refuse(format!(
            "expected an index below {count}, the number of {what}, but got {index}"
        ))
    })
}

/// An enum that C passes in.
///
/// # Safety
/// It is a `u32`, and each number up to `LAST` is one of its variants.
pub(crate) unsafe trait Numbered: Copy {
    const NAME: &str;
    const LAST: u32;

    #[inline(always)]
    unsafe fn from_number(given: MaybeUninit<Self>) -> Option<Self> {
        (number_of(given) <= Self::LAST).then(|| given.assume_init())
    }

    #[inline(always)]
    unsafe fn check(given: MaybeUninit<Self>, name: &str) -> Result<Self> {
        Self::from_number(given).ok_or_else(|| refuse_number(name, Self::NAME, number_of(given)))
    }
}

#[inline(always)]
unsafe fn number_of<T>(given: MaybeUninit<T>) -> u32 {
    given.as_ptr().cast::<u32>().read()
}

#[cold]
fn refuse_number(name: &str, expected: &str, number: u32) -> Error {
    refuse(format!(
        "expected `{name}` to be a value of {expected}, but it is {number}"
    ))
}

/// Implements [`Numbered`] for an enum that has no explicit discriminants, given its last variant.
macro_rules! numbered {
    ($name:ident, $last:ident) => {
        // SAFETY: its variants are numbered from 0, and its size is asserted.
        unsafe impl crate::boundary::Numbered for $name {
            const NAME: &str = stringify!($name);
            const LAST: u32 = {
                assert!(size_of::<$name>() == size_of::<u32>());
                Self::$last as u32
            };
        }
    };
}
pub(crate) use numbered;

/// The pointer that an application gives with a callback.
#[derive(Clone, Copy)]
pub(crate) struct UserData(*mut c_void);

// SAFETY: it is only handed back, on the threads that the header names.
unsafe impl Send for UserData {}
// SAFETY: as above.
unsafe impl Sync for UserData {}

impl UserData {
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer)
    }

    pub fn get(self) -> *mut c_void {
        self.0
    }
}
