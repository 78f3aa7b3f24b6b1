//! Timed events. Profiling slows every command of a queue, so a queue starts without it.

use anyroc_core::Result;
use opencl3::command_queue::CL_QUEUE_PROFILING_ENABLE;

use crate::context::Context;
use crate::describe::Driver;
use crate::sys::{EventHandle, MemoryHandle, QueueHandle};

/// What a queue gains with its first timed event.
pub(crate) struct Clock {
    /// The profiling queue while work goes to the plain one, and the reverse. The plain one is
    /// kept because some drivers wait for a queue's work when it is released.
    pub(crate) other: QueueHandle,
    work_is_profiled: bool,
    /// Only a command that runs on the device is sure to be stamped by the device's clock. Not on
    /// AMD, whose driver would let such a command overtake earlier ones.
    scratch: Option<MemoryHandle>,
}

impl Clock {
    pub(crate) fn new(context: &Context) -> Result<Self> {
        let needs_scratch = context.driver != Driver::Amd;
        Ok(Self {
            other: context.new_queue(CL_QUEUE_PROFILING_ENABLE)?,
            work_is_profiled: false,
            scratch: needs_scratch
                .then(|| context.new_buffer(0, size_of::<u32>()))
                .transpose()?,
        })
    }

    /// A timed event at the end of `work`, which becomes a profiling queue unless other code
    /// `holds_its_handle`. Then the time is taken beside it, which is less exact.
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
