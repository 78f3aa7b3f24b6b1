//! Code, before and after it is loaded.

use std::any::Any;

use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::memory::Memory;

/// Code for [`Device::load`](crate::Device::load).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Image<'a> {
    /// One AMD code object that fits the device.
    CodeObject(&'a anyroc_code_object::CodeObject),
    /// A binary in the driver's own format: cubin, PTX, or what [`Device::build`](crate::Device::build) returned.
    Native(&'a [u8]),
}

/// Loaded code. Dropping it runs its fini kernels and unloads it.
///
/// # Safety
/// The facade's safe functions rely on these invariants:
/// - The code stays loaded, and its globals stay at their addresses, until this object is dropped.
/// - [`kernel`](Self::kernel) never returns an init or fini kernel, and runs no device code.
/// - [`global`](Self::global) returns initialised memory of at least the size that it reports, which
///   copies may read and write.
pub unsafe trait Program: Any + Send + Sync {
    /// The names of its kernels as the binary spells them, without init and fini kernels.
    ///
    /// # Errors
    /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
    /// [`Vendor`](crate::ErrorKind::Vendor).
    fn kernel_names(&self) -> Result<Vec<String>>;

    /// The kernel with one of those names.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) for any other name, and
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the backend cannot run this kernel.
    fn kernel(&self, name: &str) -> Result<Box<dyn Kernel>>;

    /// The device global with this symbol name and its size in bytes, or `None` if there is none.
    /// Dropping the memory frees nothing.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the driver has no way to reach globals.
    fn global(&self, name: &str) -> Result<Option<(Box<dyn Memory>, usize)>> {
        Err(Error::unsupported(format_args!(
            "access to device globals such as {name:?}"
        )))
    }
}
