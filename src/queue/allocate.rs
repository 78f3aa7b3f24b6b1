//! Allocating buffers. It takes a queue, because writing their first contents is work in that queue.

use anyroc_core::{MemoryKind, Result};
use bytemuck::Pod;

use super::handle::Queue;
use crate::memory::{Allocation, Buffer, byte_size};

impl Queue {
    /// Allocates a buffer and copies `elements` into it.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the memory is not to be had, even after the
    /// pool has been emptied. [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or
    /// stopped.
    pub fn upload<T: Pod>(&self, elements: &[T]) -> Result<Buffer<T>> {
        // SAFETY: it is written whole before anybody sees it.
        let buffer = unsafe { self.uninit(elements.len())? };
        self.write(&buffer, elements).map(|()| buffer)
    }

    /// Allocates a buffer of `len` zeroed elements.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the memory is not to be had, even after the
    /// pool has been emptied. [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or
    /// stopped.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: it is zeroed before anybody sees it.
        self.zeroed(unsafe { self.uninit(len)? })
    }

    /// Allocates a buffer of `len` elements without initialising them.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the memory is not to be had, even after the
    /// pool has been emptied. [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or
    /// stopped.
    ///
    /// # Safety
    /// No element is read, by a kernel or by a copy to the host, before it has been written.
    pub unsafe fn uninit<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Allocation::pooled(self.device(), self.timeline(), byte_size::<T>(len)?).map(Buffer::new)
    }

    /// Allocates a zeroed buffer in host memory, which kernels read and write across the bus. It
    /// suits data that is touched once, or that does not fit the device. The host can
    /// [read](Buffer::host_read) and [write](Buffer::host_write) it in place.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the memory is not to be had, even after the
    /// pool has been emptied. [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or
    /// stopped.
    pub fn host_zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.zeroed(Buffer::new(Allocation::on_host(
            self.device(),
            byte_size::<T>(len)?,
            MemoryKind::Host,
        )?))
    }

    fn zeroed<T: Pod>(&self, buffer: Buffer<T>) -> Result<Buffer<T>> {
        self.fill_bytes(&buffer.view, &[0]).map(|()| buffer)
    }
}
