//! The vendors' handles, in and out, so that other libraries can work on our buffers and queues.

use anyroc_core::{Error, Ownership, Queue as _, RawHandle, Result};
use bytemuck::Pod;

use super::handle::Queue;
use crate::device::Device;
use crate::memory::{Allocation, AnyBuffer, Buffer, Origin, OwnedUses, byte_size, uses_among};
use crate::order::{AnyQueue, QueueKind};

impl Device {
    /// The vendor's handle to it: HIP's ordinal, CUDA's or OpenCL's context, or HSA's agent.
    ///
    /// # Safety
    /// The handle is not released or reset, and not used after the device's last handle is dropped.
    pub unsafe fn raw(&self) -> Option<RawHandle> {
        self.context().backend.raw()
    }

    /// A buffer of `len` elements in memory that other code allocated on this device: a
    /// [`DevicePointer`](RawHandle::DevicePointer), or on OpenCL a [`ClMem`](RawHandle::ClMem).
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the backend does not take this kind of handle.
    ///
    /// # Safety
    /// - The memory holds `len` initialised, aligned elements, and no other buffer names it.
    /// - Other code's work on it has finished, or is ordered through [`Queue::with_raw`].
    /// - If it is [`Borrowed`](Ownership::Borrowed), it stays allocated until every handle to the
    ///   buffer is dropped and [`Device::finish`] has then returned.
    pub unsafe fn buffer_from_raw<T: Pod>(
        &self,
        handle: RawHandle,
        len: usize,
        ownership: Ownership,
    ) -> Result<Buffer<T>> {
        let size = byte_size::<T>(len)?;
        self.context().timelines.check_process()?;
        // SAFETY: the caller's terms.
        let memory = unsafe {
            self.context()
                .backend
                .import_memory(handle, size, ownership)?
        };
        Ok(Buffer::new(Allocation::wrap(
            self,
            memory,
            size,
            Origin::Imported,
        )))
    }

    /// A queue that puts its work into a stream or command queue that other code made.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the backend does not take this kind of handle.
    ///
    /// # Safety
    /// - The handle names an in-order queue of this device.
    /// - If it is [`Borrowed`](Ownership::Borrowed), it stays alive until every handle to the queue
    ///   is dropped and [`Device::finish`] has then returned.
    pub unsafe fn queue_from_raw(&self, handle: RawHandle, ownership: Ownership) -> Result<Queue> {
        let context = self.context();
        context.tidy();
        // SAFETY: the caller's terms.
        let import =
            || unsafe { context.backend.import_queue(handle, ownership) }.map(AnyQueue::new);
        Ok(self.queue_on(context.timelines.open(QueueKind::Imported, import)?))
    }
}

impl<T: Pod> Buffer<T> {
    /// The vendor's handle to it: a [`DevicePointer`](RawHandle::DevicePointer), or on OpenCL a
    /// [`ClMem`](RawHandle::ClMem), which needs a slice to be aligned as an argument does.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) on OpenCL, for a slice that is not
    /// aligned.
    ///
    /// # Safety
    /// The handle is not released, and is used only for work that is submitted inside
    /// [`Queue::with_raw`] with this buffer named, or that ends while the buffer is alive and idle.
    pub unsafe fn raw(&self) -> Result<RawHandle> {
        Ok(match self.view.region().memory.raw() {
            RawHandle::DevicePointer(start) => {
                RawHandle::DevicePointer(start + self.view.offset as u64)
            }
            RawHandle::ClMem(_) => RawHandle::ClMem(self.view.argument()? as *mut _),
            other => other,
        })
    }
}

impl Queue {
    /// Calls `submit` with the vendor's stream or command queue, to put other code's work into
    /// it. That work takes its place in the queue's order and counts as a use of `buffers`: as a read
    /// of those that are [read-only](Buffer::read_only), and as a write of the others.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the backend has no queue to hand out, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if a buffer belongs to another device.
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    ///
    /// # Safety
    /// The work touches no buffer of ours but `buffers`, and meets the terms of
    /// [`launch`](Self::launch). The handle is not released, nor given work after `submit` returns.
    /// Until then, no thread takes a [`HostRead`](crate::HostRead) or a [`HostWrite`](crate::HostWrite)
    /// that conflicts with the work.
    pub unsafe fn with_raw<R>(
        &self,
        buffers: &[&dyn AnyBuffer],
        submit: impl FnOnce(RawHandle) -> R,
    ) -> Result<R> {
        /// Notes the use again afterwards, even on a panic: the queue may seem to have finished meanwhile.
        struct Afterwards<'a>(&'a Queue, OwnedUses);
        impl Drop for Afterwards<'_> {
            fn drop(&mut self) {
                drop(self.0.begin(&self.1));
            }
        }
        let uses = uses_among(self.device(), buffers)?;
        let handle = self.submit(&uses, |queue| {
            queue.raw().ok_or_else(|| Error::unsupported("a raw queue"))
        })?;
        let _afterwards = Afterwards(self, uses);
        Ok(submit(handle))
    }
}
