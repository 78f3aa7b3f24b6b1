//! Timed events. Profiling slows every command of a queue, so a queue starts without it.

use anyroc_core::Result;
use opencl3::command_queue::CL_QUEUE_PROFILING_ENABLE;

use crate::context::Context;
use crate::sys::{EventHandle, MemoryHandle, QueueHandle};

/// What a queue gains with its first timed event.
pub(crate) struct Clock {
    /// Whichever of the plain queue and the profiling queue does not get the work. The plain one is
    /// kept, because some drivers wait for a queue's work when the queue is released.
    pub(crate) other: QueueHandle,
    work_is_profiled: bool,
    /// A buffer to fill, since only a command that runs on the device is sure to be stamped by the
    /// device's clock. There is none if the driver would let the fill overtake earlier commands.
    scratch: Option<MemoryHandle>,
}

impl Clock {
    pub(crate) fn new(context: &Context) -> Result<Self> {
        let needs_scratch = !context.quirks.overlaps_commands;
        Ok(Self {
            other: context.new_queue(CL_QUEUE_PROFILING_ENABLE)?,
            work_is_profiled: false,
            scratch: needs_scratch
                .then(|| context.new_buffer(0, size_of::<u32>()))
                .transpose()?,
        })
    }

    /// Makes a timed event at the end of `work`, and replaces `work` by the profiling queue. If other
    /// code `holds_its_handle`, `work` stays, and the time is taken less exactly from a second queue.
    pub(crate) fn stamp(
        &mut self,
        work: &mut QueueHandle,
        holds_its_handle: bool,
    ) -> Result<EventHandle> {
        if !self.work_is_profiled {
            self.other.wait_for(&work.marker()?)?;
            if holds_its_handle {
                let event = self.stamp_on(&self.other)?;
                return work.wait_for(&event).map(|()| event);
            }
            std::mem::swap(work, &mut self.other);
            self.work_is_profiled = true;
        }
        self.stamp_on(work)
    }

    fn stamp_on(&self, queue: &QueueHandle) -> Result<EventHandle> {
        match &self.scratch {
            Some(scratch) => queue.working_marker(scratch),
            None => queue.marker(),
        }
    }
}
