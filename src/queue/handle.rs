//! The handle to a queue, and how work gets into it.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use anyroc_core::{self as backend, Queue as _, Result};

use crate::device::Device;
use crate::identity::identify_by;
use crate::launch::CheckedLaunch;
use crate::order::{AnyQueue, Timeline, TimelineState, Timelines, Uses};

/// An in-order queue of work for a device: a stream in HIP and CUDA, and a command queue in OpenCL.
/// Different queues run side by side, except where they use the same buffer.
///
/// Clones are the same queue, and threads can share it. Dropping it lets its work finish.
///
/// ```
/// # let device = anyroc::Selector::new().backend("emu").open()?;
/// let (first, second) = (device.queue()?, device.queue()?);
/// let x = first.zeros::<f32>(3)?;
/// first.fill(&x, 1.5)?;
/// // The buffer makes the second queue wait for the first.
/// assert_eq!(second.download(&x)?, [1.5; 3]);
/// # Ok::<(), anyroc::Error>(())
/// ```
#[derive(Clone)]
pub struct Queue(Arc<Handle>);

struct Handle {
    timeline: Arc<Timeline>,
    /// The kernarg block for launches that cannot use the stack, reused so that none allocates.
    /// Its lock is taken before the timeline's.
    scratch: Mutex<CheckedLaunch>,
    device: Device,
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.timeline.abandon();
        self.device.context().tidy_if_idle();
    }
}

impl Device {
    /// Creates a queue.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, and
    /// [`Vendor`](crate::ErrorKind::Vendor) if the driver refuses the call.
    pub fn queue(&self) -> Result<Queue> {
        self.new_queue(true)
    }

    /// Creates a queue without hazard tracking: it never waits for another queue by itself, and no
    /// other waits for it. Several such queues can read one buffer, or work on its slices, at the
    /// same time. Memory is still released only once the queue has finished with it.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, and
    /// [`Vendor`](crate::ErrorKind::Vendor) if the driver refuses the call.
    ///
    /// # Safety
    /// Where this queue and another use the same bytes and one of them writes, the caller orders
    /// them, with [`Queue::wait_for`] or by waiting on the host. Allocating a buffer counts as a
    /// write on the queue that made it.
    pub unsafe fn unordered_queue(&self) -> Result<Queue> {
        self.new_queue(false)
    }

    fn new_queue(&self, ordered: bool) -> Result<Queue> {
        let context = self.context();
        self.adopt_queue(|| context.with_room(|| context.backend.queue()), ordered)
    }

    pub(super) fn adopt_queue(
        &self,
        make_queue: impl FnOnce() -> Result<Box<dyn backend::Queue>>,
        ordered: bool,
    ) -> Result<Queue> {
        let context = self.context();
        context.timelines.check_alive()?;
        context.timelines.poll();
        context.timelines.close_abandoned();
        let timeline = context
            .timelines
            .open(context.timelines.watch(make_queue())?, ordered)?;
        Ok(Queue(Arc::new(Handle {
            timeline,
            scratch: Mutex::new(CheckedLaunch::roomy()),
            device: self.clone(),
        })))
    }
}

impl Queue {
    /// The device that runs its work.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Makes sure that the work so far will start; a driver may hold it back otherwise. Events and
    /// everything that waits do this themselves.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, and
    /// [`Vendor`](crate::ErrorKind::Vendor) if the driver refuses the call.
    pub fn flush(&self) -> Result<()> {
        self.submit(&[], |queue| queue.flush())
    }

    #[inline]
    pub(super) fn timeline(&self) -> &Arc<Timeline> {
        &self.0.timeline
    }

    #[inline]
    pub(super) fn timelines(&self) -> &Timelines {
        &self.device().context().timelines
    }

    pub(super) fn scratch(&self) -> &Mutex<CheckedLaunch> {
        &self.0.scratch
    }

    /// Starts a submission, ordered after the last use of `uses`, which all belong to this device.
    #[inline(always)]
    pub(super) fn begin(&self, uses: &impl Uses) -> Result<MutexGuard<'_, TimelineState>> {
        self.timelines().begin(self.timeline(), uses)
    }

    /// Hands `work` the backend's queue, ordered after the last use of `uses`, all of this device.
    /// After a lack of memory, `work` runs once more.
    pub(crate) fn submit<T>(
        &self,
        uses: &impl Uses,
        mut work: impl FnMut(&mut AnyQueue) -> Result<T>,
    ) -> Result<T> {
        self.device()
            .context()
            .with_room(|| work(self.begin(uses)?.queue()?))
    }
}

identify_by!(Queue, |queue| Arc::as_ptr(&queue.0));

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Queue({} on {})", self.timeline().id, self.device())
    }
}
