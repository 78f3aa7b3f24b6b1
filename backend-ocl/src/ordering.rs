//! The commands that order, time and map for one `cl_command_queue`.

use std::ptr::{NonNull, null, null_mut};
use std::sync::Arc;

use anyroc_core::{Error, Event, HostAccess, Result};
use anyroc_support::Worker;
use opencl3::event::CL_COMPLETE;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE};
use opencl3::types::{CL_NON_BLOCKING, cl_mem};

use crate::context::Context;
use crate::sys::{EventHandle, MemoryHandle, QueueHandle, call, create};

impl QueueHandle {
    pub(crate) fn flush(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { call!(clFlush(self.get())) }.check_completion()
    }

    /// Makes an event that completes after all the work enqueued so far, and flushes the queue.
    pub(crate) fn marker(&self) -> Result<EventHandle> {
        let mut event = null_mut();
        // SAFETY: the queue is live, and on success the event is ours.
        let event = unsafe {
            call!(clEnqueueMarkerWithWaitList(
                self.get(),
                0,
                null(),
                &raw mut event
            ))
            .check_completion()?;
            EventHandle::adopt(event)
        };
        self.flush().map(|()| event)
    }

    /// As [`marker`](Self::marker), but the event is that of a fill of `scratch`, of 4 bytes or more.
    pub(crate) fn working_marker(&self, scratch: &MemoryHandle) -> Result<EventHandle> {
        let (zero, mut event) = (0u32, null_mut());
        // SAFETY: the driver checks the range and copies the pattern, and on success the event is ours.
        let event = unsafe {
            let pattern = (&raw const zero).cast();
            call!(clEnqueueFillBuffer(
                self.get(),
                scratch.get(),
                pattern,
                4,
                0,
                4,
                0,
                null(),
                &raw mut event
            ))
            .check_completion()?;
            EventHandle::adopt(event)
        };
        self.flush().map(|()| event)
    }

    /// Holds later work back until `event` is done.
    pub(crate) fn wait_for(&self, event: &EventHandle) -> Result<()> {
        let event = event.get();
        // SAFETY: a list of one live event, which the driver retains.
        unsafe {
            call!(clEnqueueBarrierWithWaitList(
                self.get(),
                1,
                &raw const event,
                null_mut()
            ))
        }
        .check_completion()
    }

    /// Holds later work back until an event from outside the context is done, or its device is lost.
    /// `gatekeeper` waits for it, and then completes a user event.
    pub(crate) fn wait_through_host(
        &self,
        context: &Context,
        gatekeeper: &Worker,
        event: Arc<dyn Event>,
    ) -> Result<()> {
        // SAFETY: the context is live, and on success the event is ours.
        let gate =
            Arc::new(unsafe { EventHandle::adopt(create!(clCreateUserEvent(context.handle()))?) });
        let opener = Arc::clone(&gate);
        gatekeeper.run(move || {
            let _ = event.wait();
            drop(event);
            // SAFETY: it is a live user event, and this is the only call that sets it.
            let _ = unsafe { call!(clSetUserEventStatus(opener.get(), CL_COMPLETE)) };
        })?;
        self.wait_for(&gate)
    }

    /// # Safety
    /// The terms of [`Queue::map`](anyroc_core::Queue::map).
    pub(crate) unsafe fn map(
        &self,
        buffer: cl_mem,
        offset: usize,
        size: usize,
        access: HostAccess,
    ) -> Result<NonNull<u8>> {
        let flags = match access {
            HostAccess::ReadOnly => CL_MAP_READ,
            _ => CL_MAP_READ | CL_MAP_WRITE,
        };
        // SAFETY: the caller vouches for the range.
        let pointer = unsafe {
            create!(clEnqueueMapBuffer(
                self.get(),
                buffer,
                CL_NON_BLOCKING,
                flags,
                offset,
                size,
                0,
                null(),
                null_mut()
            ))
        }?;
        NonNull::new(pointer.cast()).ok_or_else(|| Error::unsupported("a mapping of this buffer"))
    }

    /// # Safety
    /// The terms of [`Queue::unmap`](anyroc_core::Queue::unmap).
    pub(crate) unsafe fn unmap(&self, buffer: cl_mem, pointer: NonNull<u8>) -> Result<()> {
        // SAFETY: the caller vouches that this is a mapping of the buffer.
        unsafe {
            call!(clEnqueueUnmapMemObject(
                self.get(),
                buffer,
                pointer.as_ptr().cast(),
                0,
                null(),
                null_mut()
            ))
        }
        .check()
    }
}
