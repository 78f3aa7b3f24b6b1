//! Points in a queue, to wait for and to time.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyroc_core::Result;

use super::handle::Queue;
use crate::device::Device;
use crate::identity::identify_by;
use crate::order::{Fence, Timeline, TimelineState};
use crate::refusal::invalid_argument;

/// A point in a queue, which is done when all the work before it is.
///
/// ```
/// # let device = anyroc::Selector::new().backend("emu").open()?;
/// # let queue = device.queue()?;
/// let x = queue.zeros::<u32>(1 << 16)?;
/// let start = queue.timestamp()?;
/// queue.fill(&x, 7)?;
/// let end = queue.timestamp()?;
/// println!("filled in {:?}", end.elapsed_since(&start)?);
/// assert!(end.is_done()?);
/// # Ok::<(), anyroc::Error>(())
/// ```
#[derive(Clone)]
pub struct Event {
    fence: Fence,
    timed: bool,
    timeline: Arc<Timeline>,
    device: Device,
}

impl Queue {
    /// Records an event that is done when all the work submitted to this queue so far is.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, and
    /// [`Vendor`](crate::ErrorKind::Vendor) if the driver refuses the call.
    pub fn event(&self) -> Result<Event> {
        self.event_in(&mut *self.begin(&[])?, false)
    }

    /// Records an event that also notes the device's clock, for [`Event::elapsed_since`].
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, and
    /// [`Vendor`](crate::ErrorKind::Vendor) if the driver refuses the call.
    pub fn timestamp(&self) -> Result<Event> {
        self.event_in(&mut *self.begin(&[])?, true)
    }

    /// Blocks until all the work submitted to this queue so far is done. A kernel's fault is
    /// reported here at the latest.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn finish(&self) -> Result<()> {
        let _span = tracing::debug_span!("finish").entered();
        self.event()?.wait()?;
        self.device().context().tidy();
        Ok(())
    }

    pub(super) fn event_in(&self, state: &mut TimelineState, timed: bool) -> Result<Event> {
        let fence = self
            .timelines()
            .watch(self.timeline().fence(state, timed))?;
        Ok(Event {
            fence,
            timed,
            timeline: self.timeline().clone(),
            device: self.device().clone(),
        })
    }

    /// Makes this queue's later work wait on the device until `event` is done. The host does not wait.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the event belongs to another device.
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        if event.device != *self.device() {
            let (ours, theirs) = (self.device(), &event.device);
            return Err(invalid_argument(format!(
                "a queue of {ours} cannot wait for an event of another device, {theirs}; wait for it on the host"
            )));
        }
        self.timelines()
            .watch(self.begin(&[])?.wait_for(event.timeline.id, &event.fence))
    }
}

impl Event {
    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// A number that tells its queue from the device's other open queues.
    pub(crate) fn timeline_id(&self) -> usize {
        self.timeline.id
    }

    /// Returns whether the event is done, without waiting.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn is_done(&self) -> Result<bool> {
        self.observe(|| self.fence.event.is_done())
    }

    /// Waits until it is done.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn wait(&self) -> Result<()> {
        let _span = tracing::trace_span!("wait").entered();
        self.observe(|| self.fence.event.wait().map(|()| true))
            .map(drop)
    }

    /// Waits until the event is done or `timeout` has passed, and returns whether it is done.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.observe(|| self.fence.event.wait_timeout(timeout))
    }

    /// Waits for both [timestamps](Queue::timestamp), and returns the device's time between them.
    /// The result is zero if `earlier` is in fact the later one.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless both events are timestamps of one
    /// device. [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn elapsed_since(&self, earlier: &Event) -> Result<Duration> {
        if !(self.timed && earlier.timed) || self.device != earlier.device {
            return Err(invalid_argument(
                "timing needs two events of one device, both from Queue::timestamp",
            ));
        }
        earlier.wait()?;
        self.wait()?;
        self.device
            .context()
            .timelines
            .watch(self.fence.event.elapsed_since(&*earlier.fence.event))
    }

    fn observe(&self, ask: impl FnOnce() -> Result<bool>) -> Result<bool> {
        let timelines = &self.device.context().timelines;
        timelines.check_alive()?;
        let is_done = timelines.watch(ask())?;
        if is_done {
            self.timeline.note_past(self.fence.serial);
        }
        Ok(is_done)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.device.context().timelines.is_inherited() {
            // An extra reference keeps a forked child from destroying its parent's event.
            std::mem::forget(self.fence.clone());
        }
    }
}

identify_by!(Event, |event| Arc::as_ptr(&event.fence.event).cast::<()>());

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Event({} in queue {} on {})",
            self.fence.serial, self.timeline.id, self.device
        )
    }
}
