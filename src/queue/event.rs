//! Points in a queue, to wait for and to time.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyroc_core::{Observed, Result};

use super::handle::Queue;
use crate::device::{DeferredRelease, Device};
use crate::identity::identify_by;
use crate::memory::NO_USES;
use crate::order::{Fence, Timeline, assert_unlocked};
use crate::refusal::invalid_argument;

/// A point in a queue, which is done when all the work before it is.
///
/// A thread can [wait](Self::wait) for it, `async` code can `.await` it, and a
/// [callback](Self::on_done) or a [queue](Queue::wait_for) of any device can follow it.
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
    pub(super) fence: Fence,
    timed: bool,
    timeline: &'static Timeline,
    device: Device,
}

impl Queue {
    /// Records an event that is done when all the work submitted to this queue so far is.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, and
    /// [`Vendor`](crate::ErrorKind::Vendor) if the driver refuses the call.
    pub fn event(&self) -> Result<Event> {
        self.record_event(false)
    }

    /// Records an event that also notes the device's clock, for [`Event::elapsed_since`].
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, and
    /// [`Vendor`](crate::ErrorKind::Vendor) if the driver refuses the call.
    pub fn timestamp(&self) -> Result<Event> {
        self.record_event(true)
    }

    /// Blocks until all the work submitted to this queue so far is done. A kernel's fault is
    /// reported here at the latest.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    /// [`Finding`](crate::ErrorKind::Finding) if the [checker](crate::Selector::check) has found a bug in
    /// that work, as from every call that waits for work or shows its results.
    pub fn finish(&self) -> Result<()> {
        let _span = tracing::debug_span!("finish").entered();
        self.event()?.wait()?;
        self.device().context().tidy();
        Ok(())
    }

    fn record_event(&self, timed: bool) -> Result<Event> {
        Ok(self.event_at(self.timelines().fence(self.timeline(), timed)?, timed))
    }

    /// `fence` is one of this queue's.
    pub(crate) fn event_at(&self, fence: Fence, timed: bool) -> Event {
        Event {
            fence,
            timed,
            timeline: self.timeline(),
            device: self.device().clone(),
        }
    }

    /// Makes this queue's later work wait on the device until `event` is done. The host does not wait.
    ///
    /// The event can be of any device and backend. If that device is lost later, this queue goes on,
    /// and only the event reports the failure. A queue of `hip` can follow only `hip`'s events, so for
    /// any other this call waits on the host.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if either device has faulted or stopped.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        event.device.context().timelines.check_alive()?;
        let is_enqueued = self.begin(&NO_USES)?.wait_for(&event.fence)?;
        if is_enqueued {
            Ok(())
        } else {
            event.wait_quietly()
        }
    }
}

impl Event {
    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// A number that tells its queue from the other open queues.
    pub(crate) fn timeline_id(&self) -> usize {
        self.timeline.id
    }

    /// Returns whether the event is done, without waiting.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn is_done(&self) -> Result<bool> {
        self.report_if(self.observe(|| self.fence.event.is_done())?)
    }

    /// Waits until it is done.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn wait(&self) -> Result<()> {
        self.wait_quietly()?;
        self.report()
    }

    /// Leaves the checker's findings for a call that shows the application a result.
    pub(super) fn wait_quietly(&self) -> Result<()> {
        let _span = tracing::trace_span!("wait").entered();
        assert_unlocked();
        self.observe(|| self.fence.event.wait().map(|()| true))
            .map(drop)
    }

    /// Waits until the event is done or `timeout` has passed, and returns whether it is done.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.report_if(self.observe(|| self.fence.event.wait_timeout(timeout))?)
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
        earlier.wait_quietly()?;
        self.wait()?;
        earlier.report()?;
        self.device
            .context()
            .timelines
            .watch(self.fence.event.elapsed_since(&*earlier.fence.event))
    }

    /// Fails with the checker's findings in the work before it, which is done.
    pub(super) fn report(&self) -> Result<()> {
        (self.device.context()).report(Observed::Event(&*self.fence.event))
    }

    fn report_if(&self, is_done: bool) -> Result<bool> {
        if is_done {
            self.report()?;
        }
        Ok(is_done)
    }

    pub(super) fn observe(&self, ask: impl FnOnce() -> Result<bool>) -> Result<bool> {
        let timelines = &self.device.context().timelines;
        timelines.check_alive()?;
        let is_done = timelines.watch(ask())?;
        if is_done {
            self.timeline.note_past(self.fence.position.serial());
        }
        Ok(is_done)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        let context = self.device.context();
        if context.timelines.is_inherited() {
            // An extra reference keeps a forked child from destroying its parent's event.
            std::mem::forget(self.fence.clone());
        } else if Arc::strong_count(&self.fence.event) == 1
            && self.timeline.is_closed(self.fence.position.serial())
        {
            // It may be all that keeps the driver's queue, and destroying that can wait for the device.
            context.retire(DeferredRelease::Other(Box::new(self.fence.clone())));
        }
    }
}

identify_by!(Event, |event| Arc::as_ptr(&event.fence.event).cast::<()>());

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Event({} in queue {} on {})",
            self.fence.position.serial(),
            self.timeline.id,
            self.device
        )
    }
}
