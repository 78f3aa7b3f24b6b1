//! Handles: boxes that start with a tag, which tells their type.

use std::ptr;

use anyroc::{Error, Result};

use super::memory::{Out, list};
use super::{call, refuse, refuse_null};
use crate::status::anyroc_status;

/// No pointer, small number or text looks like this.
const FIRST_TAG: u64 = 0xa7c0_c9f1_8e5d_b300;
/// No system maps its first page.
const LOWEST_ADDRESS: usize = 4096;

pub(crate) trait Handle: Send + Sync {
    const TAG: u64;
}

macro_rules! handles {
    ($($module:ident::$name:ident,)*) => {
        enum Kind { $($name,)* }
        const NAMES: &[&str] = &[$(stringify!($name),)*];
        $(impl Handle for crate::$module::$name {
            const TAG: u64 = FIRST_TAG + Kind::$name as u64;
        })*
    };
}

handles! {
    argument::anyroc_variable,
    batch::anyroc_batch,
    buffer::anyroc_buffer,
    device::anyroc_device,
    error::anyroc_error,
    event::anyroc_event,
    host_memory::anyroc_mapping,
    host_memory::anyroc_pinned,
    inspect::anyroc_code_object,
    invocation::anyroc_invocation,
    kernel::anyroc_kernel,
    library::anyroc_library,
    observe::anyroc_trace,
    program::anyroc_program,
    queue::anyroc_queue,
    select::anyroc_survey,
}

/// What a pointer to a handle really points at.
#[repr(C)]
struct Tagged<T> {
    tag: u64,
    value: T,
}

impl<T> Drop for Tagged<T> {
    fn drop(&mut self) {
        // SAFETY: it is a field of ours. A second release then has a chance to be refused.
        unsafe { ptr::write_volatile(&mut self.tag, 0) };
    }
}

#[inline(always)]
unsafe fn tag_of(handle: *const u64) -> Option<u64> {
    (handle.addr() >= LOWEST_ADDRESS && handle.is_aligned()).then(|| handle.read())
}

#[inline(always)]
pub(crate) unsafe fn is_handle<T: Handle>(handle: *const T) -> bool {
    tag_of(handle.cast()) == Some(T::TAG)
}

#[inline(always)]
pub(crate) unsafe fn borrow<'a, T: Handle>(handle: *const T, name: &str) -> Result<&'a T> {
    if is_handle(handle) {
        return Ok(peek(handle));
    }
    Err(refuse_handle(handle.cast(), T::TAG, name))
}

/// The value of a handle that [`borrow`] has accepted.
#[inline(always)]
pub(crate) unsafe fn peek<'a, T: Handle>(handle: *const T) -> &'a T {
    &(*handle.cast::<Tagged<T>>()).value
}

pub(crate) unsafe fn borrow_all<'a, T: Handle>(
    handles: *const *mut T,
    count: usize,
    name: &str,
) -> Result<Vec<&'a T>> {
    let one = |(index, handle): (usize, &*mut T)| {
        borrow(*handle, name).map_err(|error| error.context(format_args!("element {index}")))
    };
    let numbered = list(handles, count, name)?.iter().enumerate();
    numbered.map(one).collect()
}

#[cold]
unsafe fn refuse_handle(handle: *const u64, expected: u64, name: &str) -> Error {
    if handle.is_null() {
        return refuse_null(name);
    }
    let name_of = |tag: u64| NAMES.get(usize::try_from(tag.checked_sub(FIRST_TAG)?).ok()?);
    let found = match tag_of(handle).and_then(name_of) {
        Some(other) => format!("an {other}"),
        None => "no handle of anyroc's, or one that has been released".into(),
    };
    let expected = name_of(expected).unwrap_or(&"handle");
    refuse(format!(
        "expected `{name}` to be an {expected}, but it is {found}"
    ))
}

/// The whole body of a function that releases a handle.
pub(crate) unsafe fn release<T: Handle>(handle: *mut T, name: &str) -> anyroc_status {
    call(|| {
        if !handle.is_null() {
            borrow(handle, name)?;
            drop(Box::from_raw(handle.cast::<Tagged<T>>()));
        }
        Ok(())
    })
}

/// Makes `value` a handle for the time of `visit`.
pub(crate) fn lend<T: Handle, R>(value: T, visit: impl FnOnce(*const T) -> R) -> R {
    let tagged = Tagged { tag: T::TAG, value };
    visit(ptr::from_ref(&tagged).cast())
}

/// The place for a handle that the caller will own. It holds null until it is given one.
pub(crate) struct NewHandle<T>(Out<*mut T>);

impl<T: Handle> NewHandle<T> {
    pub unsafe fn at(place: *mut *mut T, name: &str) -> Result<Self> {
        Self::optional(place).ok_or_else(|| refuse_null(name))
    }

    pub unsafe fn optional(place: *mut *mut T) -> Option<Self> {
        let out = Out::optional(place)?;
        out.put(ptr::null_mut());
        Some(Self(out))
    }

    pub fn give(self, value: T) -> Result<()> {
        let tagged = Box::new(Tagged { tag: T::TAG, value });
        self.0.give(Box::into_raw(tagged).cast())
    }
}
