//! A launch for a kernel library, built call by call.

use std::ffi::c_char;
use std::sync::{PoisonError, RwLock};

use anyroc::{Error, Invocation, Result};

use crate::argument::{CheckedArg, Part, anyroc_arg};
use crate::boundary::{NewHandle, borrow, call, optional_text, refuse, release, text};
use crate::launch::{anyroc_grid, grid_of};
use crate::status::anyroc_status;

/// A launch for a library: a kernel's name, a grid and named arguments. It keeps its buffers alive.
///
/// To launch one kernel with changing arguments, reserve those, and for each launch clone the
/// invocation and bind them. Only the grid and the bound arguments are then checked again.
pub struct anyroc_invocation(
    // Rust's builders take it by value, so a panic in one of them leaves `None`.
    RwLock<Option<Invocation>>,
);

impl From<Invocation> for anyroc_invocation {
    fn from(invocation: Invocation) -> Self {
        Self(RwLock::new(Some(invocation)))
    }
}

fn lost() -> Error {
    refuse("`invocation` was lost to an earlier ANYROC_ERROR_INTERNAL")
}

impl anyroc_invocation {
    pub(crate) fn with<T>(&self, read: impl FnOnce(&Invocation) -> Result<T>) -> Result<T> {
        let held = self.0.read().unwrap_or_else(PoisonError::into_inner);
        read(held.as_ref().ok_or_else(lost)?)
    }

    pub(crate) fn copy(&self) -> Result<Invocation> {
        self.with(|invocation| Ok(invocation.clone()))
    }

    fn rebuild(&self, change: impl FnOnce(Invocation) -> Invocation) -> Result<()> {
        let mut held = self.0.write().unwrap_or_else(PoisonError::into_inner);
        *held = Some(change(held.take().ok_or_else(lost)?));
        Ok(())
    }
}

/// Creates an invocation with no arguments yet. The kernel is taken from the library's file with the
/// name `file`, and from no other. `file` may be NULL, to search them all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_invocation_create(
    kernel_name: *const c_char,
    file: *const c_char,
    grid: *const anyroc_grid,
    invocation: *mut *mut anyroc_invocation,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(invocation, "invocation")?;
        let new = Invocation::new(text(kernel_name, "kernel_name")?, grid_of(grid)?);
        let file = optional_text(file, "file")?;
        out.give(file.into_iter().fold(new, Invocation::file).into())
    })
}

/// Gives a copy that can be changed by itself. It is cheap, and shares what has been checked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_invocation_clone(
    invocation: *const anyroc_invocation,
    clone: *mut *mut anyroc_invocation,
) -> anyroc_status {
    call(|| NewHandle::at(clone, "clone")?.give(borrow(invocation, "invocation")?.copy()?.into()))
}

/// Releases an invocation. Launches of it go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_invocation_release(
    invocation: *mut anyroc_invocation,
) -> anyroc_status {
    release(invocation, "invocation")
}

/// Adds the kernel's next argument, a packed block or a reached buffer. The name is for messages, and
/// need not be the kernel's own. A buffer also serves where the kernel declares an 8-byte number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_invocation_add(
    invocation: *mut anyroc_invocation,
    name: *const c_char,
    value: *const anyroc_arg,
) -> anyroc_status {
    call(|| {
        let (handle, name) = (borrow(invocation, "invocation")?, text(name, "name")?);
        let value = CheckedArg::of(value, "value")?;
        let part = value.part()?;
        handle.rebuild(|invocation| match part {
            Part::Argument(arg) => invocation.arg(name.to_owned(), arg),
            Part::Reached(buffer) => invocation.reach(buffer),
            Part::Packed(block) => invocation.packed(block),
        })
    })
}

/// Keeps the place of the kernel's next argument, for anyroc_invocation_bind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_invocation_reserve(
    invocation: *mut anyroc_invocation,
    name: *const c_char,
) -> anyroc_status {
    call(|| {
        let (handle, name) = (borrow(invocation, "invocation")?, text(name, "name")?);
        handle.rebuild(|invocation| invocation.reserve(name.to_owned()))
    })
}

/// Gives a reserved argument its value, once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_invocation_bind(
    invocation: *mut anyroc_invocation,
    name: *const c_char,
    value: *const anyroc_arg,
) -> anyroc_status {
    call(|| {
        let (handle, name) = (borrow(invocation, "invocation")?, text(name, "name")?);
        let value = CheckedArg::of(value, "value")?;
        let mut held = handle.0.write().unwrap_or_else(PoisonError::into_inner);
        held.as_mut().ok_or_else(lost)?.bind(name, value.single()?)
    })
}

/// Replaces the grid of an invocation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_invocation_set_grid(
    invocation: *mut anyroc_invocation,
    grid: *const anyroc_grid,
) -> anyroc_status {
    call(|| {
        let (handle, grid) = (borrow(invocation, "invocation")?, grid_of(grid)?);
        handle.rebuild(|invocation| invocation.grid(grid))
    })
}
