//! Host memory that the device can copy from and to on its own.

use std::any::type_name;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::{fmt, slice};

use anyroc_core::{Error, MemoryKind, Region, Result};
use bytemuck::Pod;

use super::allocation::{Allocation, byte_size};
use crate::device::Device;

/// A slice in pinned host memory, for [`Queue::write_async`](crate::Queue::write_async) and
/// [`Queue::read_async`](crate::Queue::read_async). They take it by value, so no reference to it
/// exists while the device uses it.
pub struct Pinned<T> {
    pub(crate) allocation: Allocation,
    start: NonNull<T>,
    len: usize,
}

// SAFETY: it owns its elements, as a `Box<[T]>` does.
unsafe impl<T: Send> Send for Pinned<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Pinned<T> {}

impl Device {
    /// `len` zeroed elements of pinned host memory.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if that much host memory cannot be pinned, and
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the device has none that is aligned for `T`.
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        let allocation = Allocation::on_host(self, byte_size::<T>(len)?, MemoryKind::Pinned)?;
        let start = allocation
            .memory()
            .host_pointer()
            .map(NonNull::cast::<T>)
            .filter(|start| start.is_aligned());
        let start = start.ok_or_else(|| {
            Error::unsupported(format_args!("pinned memory for {}", type_name::<T>()))
        })?;
        // SAFETY: the block is new, and has room for `len` elements.
        unsafe { start.write_bytes(0, len) };
        Ok(Pinned {
            allocation,
            start,
            len,
        })
    }
}

impl<T> Pinned<T> {
    /// Its first element, without a reference to memory that the device may be using.
    #[doc(hidden)]
    pub fn start(&self) -> NonNull<T> {
        self.start
    }

    pub(crate) fn region(&self) -> Region<'_> {
        Region {
            memory: self.allocation.memory(),
            offset: 0,
        }
    }
}

impl<T> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are initialised, and the device uses them only while a `Transfer`,
        // which hands out no reference, holds `self`.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and nothing else names this block.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl<T> AsRef<[T]> for Pinned<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T> AsMut<[T]> for Pinned<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pinned({} x {})", self.len, type_name::<T>())
    }
}
