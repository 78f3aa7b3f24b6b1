//! For the bindings to other languages, which share memory and streams with that language's array
//! libraries, and whose waits have to end on Ctrl-C.

use std::ptr::NonNull;

use anyroc_core::{DeviceKind, Ownership, Queue as _, RawHandle, Result};

use crate::device::Device;
use crate::memory::{Allocation, AnyBuffer, Buffer, NO_USES, Origin, uses_among};
use crate::queue::{Event, Queue};

#[doc(hidden)]
impl Queue {
    /// Orders this queue after the uses that conflict with one of `buffers`, and returns an event
    /// behind all that it then has to wait for. `None` means that only copies from the host are left.
    ///
    /// A caller that polls this event first is not held up for long by a blocking copy.
    ///
    /// # Errors
    /// Those of [`with_raw`](Self::with_raw), but it works on every backend.
    pub fn turn_for(&self, buffers: &[&dyn AnyBuffer]) -> Result<Option<Event>> {
        let submission = self.begin(&uses_among(self.device(), buffers)?)?;
        if submission.is_alone() {
            submission.end_copy();
            return Ok(None);
        }
        Ok(Some(self.event_at(submission.fence(false)?, false)))
    }

    /// Makes this queue's later work wait for the work that `stream` has now.
    ///
    /// # Errors
    /// Those of [`Device::queue_from_raw`].
    ///
    /// # Safety
    /// The handle names a stream of this device, until this returns.
    pub unsafe fn follow_stream(&self, stream: RawHandle) -> Result<()> {
        let context = self.device().context();
        context.timelines.check_alive()?;
        // SAFETY: the caller's terms.
        let mut other = unsafe { context.backend.import_queue(stream, Ownership::Borrowed)? };
        let event = other.event(false)?;
        self.begin(&NO_USES)?.queue()?.wait_for(&*event)
    }

    /// Makes the later work of `stream` wait for this queue's work so far, and for all the uses that
    /// conflict with one of `buffers`.
    ///
    /// # Errors
    /// Those of [`Device::queue_from_raw`] and of [`with_raw`](Self::with_raw).
    ///
    /// # Safety
    /// The handle names a stream of this device, until this returns.
    pub unsafe fn precede_stream(
        &self,
        stream: RawHandle,
        buffers: &[&dyn AnyBuffer],
    ) -> Result<()> {
        let uses = uses_among(self.device(), buffers)?;
        let fence = self.begin(&uses)?.fence(false)?;
        let backend = &self.device().context().backend;
        // SAFETY: the caller's terms.
        unsafe { backend.import_queue(stream, Ownership::Borrowed) }?.wait_for(&*fence.event)
    }
}

#[doc(hidden)]
impl Device {
    /// As [`buffer_from_raw`](Self::buffer_from_raw), for memory that stays allocated while `owner`
    /// lives. That is dropped once the buffer is, and the device has finished with it.
    ///
    /// # Errors
    /// Those of [`buffer_from_raw`](Self::buffer_from_raw).
    ///
    /// # Safety
    /// The terms of [`buffer_from_raw`](Self::buffer_from_raw), but for the memory's lifetime.
    pub unsafe fn buffer_of_owner(
        &self,
        handle: RawHandle,
        size: usize,
        owner: impl Send + Sync + 'static,
    ) -> Result<Buffer<u8>> {
        let context = self.context();
        context.timelines.check_alive()?;
        // A program that only launches on others' memory makes no other call that releases owners.
        context.tidy();
        // SAFETY: the caller's terms.
        let memory = unsafe { (context.backend).import_memory(handle, size, Ownership::Borrowed)? };
        let origin = Origin::Foreign(Some(Box::new(owner)));
        Ok(Buffer::new(Allocation::wrap(self, memory, size, origin)))
    }

    /// Releases what it has finished with, as [`Queue::finish`] does after its wait.
    pub fn release_finished(&self) {
        self.context().tidy();
    }

    /// Whether all the devices that this process has opened have finished their work, or are lost.
    /// Those that were dropped while they were busy count too.
    pub fn are_all_idle() -> bool {
        crate::device::are_all_idle()
    }
}

#[doc(hidden)]
impl Buffer<u8> {
    /// Notes that streams which anyroc does not know may use it until it is dropped, and a little
    /// longer. Its memory then goes back to the driver, which waits for them, and not to the pool.
    pub fn share(&self) {
        self.view.allocation().share();
    }

    /// Whether it is in host memory.
    pub fn is_on_host(&self) -> bool {
        self.view.allocation().is_on_host()
    }

    /// Where the host sees a host buffer for as long as it lives, unless only a guard can show it.
    pub fn host_address(&self) -> Option<NonNull<u8>> {
        let allocation = self.view.allocation();
        if !allocation.is_on_host() || self.device().context().timelines.is_inherited() {
            return None;
        }
        let on_cpu = || {
            let is_cpu = self.device().info().kind == DeviceKind::Cpu;
            let address = is_cpu.then(|| allocation.memory().address().ok())??;
            NonNull::new(address as *mut u8)
        };
        let start = allocation.host_pointer().or_else(on_cpu)?;
        // SAFETY: the view lies within the allocation.
        Some(unsafe { start.add(self.view.offset) })
    }
}
