//! A point in a command queue.

use std::sync::Arc;
use std::time::Duration;

use anyroc_core::{ErrorKind, Event, Notice, Result, downcast};
use anyroc_support::Ticket;
use opencl3::event::{
    CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_EVENT_COMMAND_QUEUE,
    CL_PROFILING_COMMAND_END, get_event_info, get_event_profiling_info,
};
use opencl3::types::cl_command_queue;

use crate::context::Context;
use crate::status::{Status, failure_of};
use crate::sys::{EventHandle, QueueHandle, call};

/// An event whose queue has been flushed, so that the device is sure to reach it.
pub(crate) struct OclEvent {
    pub(crate) context: &'static Context,
    pub(crate) handle: EventHandle,
    ticket: Ticket,
    /// AMD's `clWaitForEvents` uses an event's queue, which the event does not keep alive.
    _queue: Option<QueueHandle>,
}

impl OclEvent {
    /// The queue that made `handle` must still be alive.
    pub(crate) fn new(
        context: &'static Context,
        handle: EventHandle,
        ticket: Ticket,
    ) -> Result<Self> {
        if !context.quirks.event_needs_its_queue {
            return Ok(Self {
                context,
                handle,
                ticket,
                _queue: None,
            });
        }
        let queue = get_event_info(handle.get(), CL_EVENT_COMMAND_QUEUE)
            .map_err(failure_of("clGetEventInfo"))?;
        let queue = queue.to_ptr() as cl_command_queue;
        // SAFETY: the queue is live, and the reference that is taken here is ours.
        let queue = unsafe {
            call!(clRetainCommandQueue(queue)).check()?;
            QueueHandle::adopt(queue)
        };
        Ok(Self {
            context,
            handle,
            ticket,
            _queue: Some(queue),
        })
    }

    fn nanoseconds(&self) -> Result<u64> {
        let time = get_event_profiling_info(self.handle.get(), CL_PROFILING_COMMAND_END);
        Ok(time
            .map_err(failure_of("clGetEventProfilingInfo"))?
            .to_ulong())
    }
}

// SAFETY: the event is that of a command in an in-order queue.
unsafe impl Event for OclEvent {
    fn is_done(&self) -> Result<bool> {
        let status = get_event_info(self.handle.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
        self.context.check_for_hidden_fault()?;
        match status.map(i32::from) {
            Ok(CL_COMPLETE) => Ok(true),
            Ok(code @ ..0) => {
                Err(Status::new("queued work", Some(code)).error_of(ErrorKind::DeviceLost))
            }
            Ok(_) => Ok(false),
            Err(code) => Status::new("clGetEventInfo", Some(code))
                .check_completion()
                .map(|()| false),
        }
    }

    fn wait(&self) -> Result<()> {
        let event = self.handle.get();
        // SAFETY: a list of one live event.
        let status = unsafe { call!(clWaitForEvents(1, &raw const event)) };
        self.context.check_for_hidden_fault()?;
        status.check_completion()
    }

    fn notify(self: Arc<Self>, notice: Notice) -> Result<()> {
        self.ticket.clone().notify(self, notice)
    }

    fn elapsed_since(&self, earlier: &dyn Event) -> Result<Duration> {
        let start = downcast::<Self>(earlier)?.nanoseconds()?;
        Ok(Duration::from_nanos(
            self.nanoseconds()?.saturating_sub(start),
        ))
    }
}
