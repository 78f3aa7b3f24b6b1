//! An event, which marks a point in a stream.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyroc_core::{Event, Notice, Result, downcast};
use anyroc_support::Ticket;

use crate::stream::Stream;
use crate::sys::Handle;

const LONGEST_SPIN: Duration = Duration::from_millis(4);
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// An event that has been handed out.
pub struct HipEvent {
    pub marker: Marker,
    pub ticket: Ticket,
}

/// One of the library's events, which goes back to its stream on drop.
pub struct Marker {
    pub stream: Arc<Stream>,
    pub handle: Handle,
    timed: bool,
}

impl Marker {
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

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the handle is alive.
        self.stream
            .context
            .call("wait for the device", |hip| unsafe {
                (hip.hipEventSynchronize)(self.handle)
            })
    }
}

impl HipEvent {
    /// HIP's own wait spins too. The naps of a long one make it at most a few percent late.
    fn poll_until_done(&self) -> Result<()> {
        let start = Instant::now();
        while !self.is_done()? {
            match start.elapsed() {
                waited if waited < LONGEST_SPIN => thread::yield_now(),
                waited => thread::sleep((waited / 64).min(LONGEST_NAP)),
            }
        }
        Ok(())
    }
}

// SAFETY: an event completes after its stream's earlier work, with a system-wide release.
unsafe impl Event for HipEvent {
    fn is_done(&self) -> Result<bool> {
        let context = &self.marker.stream.context;
        // SAFETY: the handle is alive.
        let status = context.status(|hip| unsafe { (hip.hipEventQuery)(self.marker.handle) })?;
        context.api.check_ready(status, "poll the device")
    }

    fn wait(&self) -> Result<()> {
        if self.marker.stream.context.api.quirks.wait_locks_event {
            self.poll_until_done()?;
        }
        self.marker.wait()
    }

    fn notify(self: Arc<Self>, notice: Notice) -> Result<()> {
        self.ticket.clone().notify(self, notice)
    }

    fn elapsed_since(&self, earlier: &dyn Event) -> Result<Duration> {
        let (earlier, later) = (&downcast::<Self>(earlier)?.marker, &self.marker);
        let mut milliseconds = 0.0;
        let context = &later.stream.context;
        // SAFETY: both handles are alive.
        context.call("read the device's clock", |hip| unsafe {
            (hip.hipEventElapsedTime)(&mut milliseconds, earlier.handle, later.handle)
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        // SAFETY: it came from this stream, and this is its last use.
        unsafe { self.stream.return_event(self.handle, self.timed) };
    }
}
