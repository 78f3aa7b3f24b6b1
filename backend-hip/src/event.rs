//! An event, which marks a point in a stream.

use std::sync::Arc;
use std::time::Duration;

use anyroc_core::{Event, Result, downcast};

use crate::stream::Stream;
use crate::sys::Handle;

pub struct HipEvent {
    stream: Arc<Stream>,
    pub handle: Handle,
    timed: bool,
}

impl HipEvent {
    pub fn record(stream: &Arc<Stream>, timed: bool) -> Result<Self> {
        let event = Self {
            handle: stream.take_event(timed)?,
            stream: Arc::clone(stream),
            timed,
        };
        // SAFETY: both handles are alive.
        stream.context.call("record an event", |hip| unsafe {
            (hip.hipEventRecord)(event.handle, stream.handle)
        })?;
        Ok(event)
    }
}

// SAFETY: an event completes after its stream's earlier work, with a system-wide release.
unsafe impl Event for HipEvent {
    fn is_done(&self) -> Result<bool> {
        let context = &self.stream.context;
        // SAFETY: the handle is alive.
        let status = context.status(|hip| unsafe { (hip.hipEventQuery)(self.handle) })?;
        context.api.check_ready(status, "poll the device")
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the handle is alive.
        self.stream
            .context
            .call("wait for the device", |hip| unsafe {
                (hip.hipEventSynchronize)(self.handle)
            })
    }

    fn elapsed_since(&self, earlier: &dyn Event) -> Result<Duration> {
        let earlier = downcast::<Self>(earlier)?;
        let mut milliseconds = 0.0;
        let context = &self.stream.context;
        // SAFETY: both handles are alive.
        context.call("read the device's clock", |hip| unsafe {
            (hip.hipEventElapsedTime)(&mut milliseconds, earlier.handle, self.handle)
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for HipEvent {
    fn drop(&mut self) {
        // SAFETY: it came from this stream, and this is its last use.
        unsafe { self.stream.return_event(self.handle, self.timed) };
    }
}
