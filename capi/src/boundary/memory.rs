//! The caller's memory: arrays, bytes, and places for results.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::slice;

use anyroc::{Error, Result};

use super::{refuse, refuse_null};

/// The place for a result.
pub(crate) struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    pub unsafe fn at(place: *mut T, name: &str) -> Result<Self> {
        Self::optional(place).ok_or_else(|| refuse_null(name))
    }

    pub unsafe fn optional(place: *mut T) -> Option<Self> {
        NonNull::new(place).map(Self)
    }

    pub fn put(&self, value: T) {
        // SAFETY: whoever made this vouched for the place.
        unsafe { self.0.write_unaligned(value) }
    }

    /// Ends a function well.
    pub fn give(self, value: T) -> Result<()> {
        self.put(value);
        Ok(())
    }
}

/// Where `count` elements start, if they can exist. Null stands for none.
#[inline(always)]
pub(crate) fn array<T>(start: *const T, count: usize, name: &str) -> Result<NonNull<T>> {
    if count == 0 {
        return Ok(NonNull::dangling());
    }
    let size = count.saturating_mul(size_of::<T>());
    let fits = isize::try_from(size).is_ok() && start.addr().checked_add(size).is_some();
    NonNull::new(start.cast_mut())
        .filter(|start| fits && start.is_aligned())
        .ok_or_else(|| refuse_array(start.addr(), count, fits, name))
}

#[cold]
fn refuse_array(address: usize, count: usize, fits: bool, name: &str) -> Error {
    match (address, fits) {
        (0, _) => refuse_null(name),
        (_, true) => refuse(format!("`{name}` is not aligned for its elements")),
        (_, false) => refuse(format!(
            "the length of `{name}` is given as {count}, which exceeds the address space"
        )),
    }
}

#[inline(always)]
pub(crate) unsafe fn list<'a, T>(start: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    array(start, count, name).map(|start| slice::from_raw_parts(start.as_ptr(), count))
}

#[inline(always)]
pub(crate) unsafe fn bytes<'a>(start: *const c_void, size: usize, name: &str) -> Result<&'a [u8]> {
    list(start.cast(), size, name)
}

pub(crate) unsafe fn bytes_mut<'a>(
    start: *mut c_void,
    size: usize,
    name: &str,
) -> Result<&'a mut [u8]> {
    array(start.cast::<u8>(), size, name)
        .map(|start| slice::from_raw_parts_mut(start.as_ptr(), size))
}
