//! The commands that order and time one `cl_command_queue`.

use std::ptr::{null, null_mut};

use anyroc_core::Result;

use crate::sys::{EventHandle, MemoryHandle, QueueHandle, call};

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
}
