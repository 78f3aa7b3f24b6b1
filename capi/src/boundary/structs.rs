//! Structs that start with their size, so that a program and the library can be of different releases.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use anyroc::{Error, ErrorKind, Result};

use super::memory::array;
use super::{refuse, refuse_null};

const SIZE_FIELD: usize = size_of::<usize>();
/// Anything larger is a field that was never set.
const LARGEST: usize = 4096;

/// # Safety
/// It is `repr(C)` with no padding, and starts with `struct_size: usize`. If C passes it in, any
/// bytes make a value of it.
pub(crate) unsafe trait Extensible: Copy {}

macro_rules! extensible {
    ($($module:ident::$name:ident,)*) => {$(
        // SAFETY: it is declared so, and a test compiles the header with -Wpadded.
        unsafe impl Extensible for crate::$module::$name {}
        const _: () = assert!(std::mem::offset_of!(crate::$module::$name, struct_size) == 0);
    )*};
}

extensible! {
    argument::anyroc_arg,
    buffer::anyroc_buffer_info,
    code::anyroc_code,
    code::anyroc_compile_options,
    copy::anyroc_rows,
    device::anyroc_device_info,
    device::anyroc_memory_info,
    error::anyroc_error_info,
    error::anyroc_finding,
    error::anyroc_site,
    inspect::anyroc_code_object_info,
    kernel::anyroc_kernel_info,
    kernel::anyroc_param,
    launch::anyroc_grid,
    library::anyroc_library_info,
    library::anyroc_library_options,
    program::anyroc_program_info,
    select::anyroc_backend_info,
    select::anyroc_selector,
}

unsafe fn stated_size(start: *const u8, name: &str) -> Result<usize> {
    if start.is_null() {
        return Err(refuse_null(name));
    }
    let size = start.cast::<usize>().read_unaligned();
    if (SIZE_FIELD..=LARGEST).contains(&size) && size.is_multiple_of(SIZE_FIELD) {
        return Ok(size);
    }
    Err(refuse(format!(
        "expected the struct_size of `{name}` to be the size of its type, but it is {size}; initialise the struct with ANYROC_INIT"
    )))
}

/// The struct at this aligned address, if it has our size. Until that is known, no more may be read.
#[inline(always)]
pub(crate) unsafe fn of_this_release<'a, T: Extensible>(given: *const T) -> Option<&'a T> {
    (given.cast::<usize>().read() == size_of::<T>()).then(|| &*given)
}

/// Copies a struct of any release. Fields that it lacks are zero, and so must those be that we lack.
#[inline(never)]
pub(crate) unsafe fn read_struct<T: Extensible>(given: *const T, name: &str) -> Result<T> {
    let size = stated_size(given.cast(), name)?;
    let known = size.min(size_of::<T>());
    let unknown = slice::from_raw_parts(given.cast::<u8>().add(known), size - known);
    if unknown.iter().any(|&byte| byte != 0) {
        let version = env!("CARGO_PKG_VERSION");
        let message = format!(
            "`{name}` sets fields past the {known} bytes that anyroc {version} knows; install a newer library"
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let mut value = MaybeUninit::<T>::zeroed();
    ptr::copy_nonoverlapping(given.cast::<u8>(), value.as_mut_ptr().cast(), known);
    value.as_mut_ptr().cast::<usize>().write(size_of::<T>());
    Ok(value.assume_init())
}

/// Copies an array of structs, whose first says how far apart they are.
pub(crate) unsafe fn read_structs<T: Extensible>(
    first: *const T,
    count: usize,
    name: &str,
) -> Result<Vec<T>> {
    array(first, count, name)?;
    if count == 0 {
        return Ok(Vec::new());
    }
    let stride = stated_size(first.cast(), name)?;
    let element = |index: usize| {
        let (start, name) = (first.byte_add(index * stride), format!("{name}[{index}]"));
        match stated_size(start.cast(), &name)? {
            size if size == stride => read_struct(start, &name),
            size => Err(refuse(format!(
                "expected the struct_size of `{name}` to be {stride}, as that of the first is, but it is {size}"
            ))),
        }
    };
    (0..count).map(element).collect()
}

/// The place for a struct of any release.
pub(crate) struct OutStruct<T> {
    start: *mut u8,
    size: usize,
    value: PhantomData<T>,
}

impl<T: Extensible> OutStruct<T> {
    pub unsafe fn at(place: *mut T, name: &str) -> Result<Self> {
        Ok(Self {
            start: place.cast(),
            size: stated_size(place.cast(), name)?,
            value: PhantomData,
        })
    }

    /// Fills the fields that both sides know, and zeroes any others. The caller's size stays.
    pub fn give(self, value: T) -> Result<()> {
        let known = self.size.min(size_of::<T>());
        // SAFETY: both have `known` bytes, and whoever made this vouched for `size`.
        unsafe {
            ptr::copy_nonoverlapping(ptr::from_ref(&value).cast(), self.start, known);
            self.start.add(known).write_bytes(0, self.size - known);
            self.start.cast::<usize>().write_unaligned(self.size);
        }
        Ok(())
    }
}
