//! Making buffers. A queue makes them because their first contents are work in its order.

use anyroc_core::{MemoryKind, Result};
use bytemuck::Pod;

use super::handle::Queue;
use crate::memory::{Allocation, Buffer, byte_size};

impl Queue {
    /// A buffer with a copy of `elements`.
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

    /// A buffer of `len` zeroed elements.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the memory is not to be had, even after the
    /// pool has been emptied. [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or
    /// stopped.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: it is zeroed before anybody sees it.
        self.zeroed(unsafe { self.uninit(len)? })
    }

    /// A buffer of `len` elements with whatever the memory held.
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

    /// A zeroed buffer in host memory, which kernels read and write across the link. It suits data
    /// that is touched once, or that does not fit the device.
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
