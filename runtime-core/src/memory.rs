//! Blocks of memory, and places in them.

use std::any::Any;
use std::fmt;
use std::ptr::NonNull;

use crate::error::Result;
use crate::raw::RawHandle;

/// Where memory lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// The device's own memory.
    Device,
    /// Host memory that kernels read and write directly. Queues treat it as they do device memory.
    Host,
    /// Host memory with a [`Memory::host_pointer`], used only as one side of a [`Queue::copy`](crate::Queue::copy).
    Pinned,
}

/// What a device may do to [registered](crate::Device::register) memory, or the host to
/// [mapped](crate::Queue::map) memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HostAccess {
    /// It only reads, so the pages need not be writable.
    ReadOnly,
    /// It reads and writes, also with atomics.
    ReadWrite,
}

/// A block of memory, freed on drop.
///
/// # Safety
/// The facade's safe functions rely on these invariants:
/// - The block stays allocated, at the same place, until this object is dropped.
/// - [`handle`](Self::handle), [`address`](Self::address) and [`host_pointer`](Self::host_pointer)
///   always return the same values.
/// - A host pointer is valid for reads and writes of the whole block from any thread, and the
///   backend touches those bytes only in work that it is asked for. The facade makes Rust slices of it.
/// - An object from [`sub_range`](Self::sub_range) stands for exactly that range, and dropping it
///   does not free the block.
pub unsafe trait Memory: Any + Send + Sync {
    /// What the driver takes as a kernel's argument: the device address, or an opaque handle.
    fn handle(&self) -> u64;

    /// The address at which kernels see it. It never changes.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the device has no way to tell it, or the
    /// driver's failure.
    fn address(&self) -> Result<u64> {
        Ok(self.handle())
    }

    /// Where the host sees [`Pinned`](MemoryKind::Pinned) memory. Other host memory has such a
    /// pointer if the host can use it in place whenever the device has finished with it.
    fn host_pointer(&self) -> Option<NonNull<u8>> {
        None
    }

    /// Where handles are opaque, an object whose handle stands for a part of this block. It is
    /// dropped before the block, but perhaps while a launch that was given it still runs.
    /// `None` where the handle is an address, to which the facade adds the offset.
    ///
    /// # Errors
    /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
    /// [`Vendor`](crate::ErrorKind::Vendor).
    ///
    /// # Safety
    /// The range is inside the block and not empty, and `offset` is a multiple of
    /// [`DeviceInfo::sub_range_alignment`](crate::DeviceInfo::sub_range_alignment).
    unsafe fn sub_range(&self, offset: usize, size: usize) -> Result<Option<Box<dyn Memory>>> {
        let _ = (offset, size);
        Ok(None)
    }

    /// The vendor's handle to it.
    fn raw(&self) -> RawHandle {
        RawHandle::DevicePointer(self.handle())
    }
}

impl fmt::Debug for dyn Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Memory({:#x})", self.handle())
    }
}

/// A place in a block of memory.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    /// The block.
    pub memory: &'a dyn Memory,
    /// Bytes from its start.
    pub offset: usize,
}

impl Region<'_> {
    /// The place `bytes` further on.
    #[must_use]
    pub fn skip(self, bytes: usize) -> Self {
        Self {
            offset: self.offset + bytes,
            ..self
        }
    }
}

/// Rows in a block of memory.
#[derive(Clone, Copy, Debug)]
pub struct Pitched<'a> {
    /// The start of the first row.
    pub start: Region<'a>,
    /// Bytes from the start of one row to the start of the next.
    pub pitch: usize,
}
