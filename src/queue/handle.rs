//! The handle to a queue, and how work gets into it.

use std::fmt;
use std::sync::{Arc, Mutex};

use anyroc_core::{Announcement, Queue as _, Result};

use crate::device::Device;
use crate::identity::identify_by;
use crate::launch::CheckedLaunch;
use crate::memory::NO_USES;
use crate::order::{AnyQueue, QueueKind, Submission, Timeline, Timelines, Uses};

/// An in-order queue of work for a device: a stream in HIP and CUDA, and a command queue in OpenCL.
/// Different queues run side by side, except where one writes bytes that the other uses.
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
    timeline: &'static Timeline,
    /// The kernarg block for launches that cannot use the stack, reused so that none allocates.
    /// Only this queue's own launches take its lock, and they do so before any other.
    scratch: Mutex<CheckedLaunch>,
    /// Whether it is one of the device's own, for a copy to another device.
    is_reader: bool,
    device: Device,
}

impl Drop for Handle {
    fn drop(&mut self) {
        let context = self.device.context();
        if context.timelines.is_inherited() {
            return;
        }
        if self.is_reader {
            return context.put_reader_back(self.timeline);
        }
        context.timelines.abandon(self.timeline);
        context.tidy_if_idle();
    }
}

impl Device {
    /// Creates a queue.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, and
    /// [`Vendor`](crate::ErrorKind::Vendor) if the driver refuses the call.
    pub fn queue(&self) -> Result<Queue> {
        self.new_queue(QueueKind::Ordered)
    }

    /// Creates a queue without hazard tracking: it never waits for another queue by itself, and no
    /// other waits for it. That is for queues whose kernels share out a buffer in a way that neither
    /// slices nor [`read_only`](crate::Buffer::read_only) can express. Memory is still released only once the queue has finished with it.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, and
    /// [`Vendor`](crate::ErrorKind::Vendor) if the driver refuses the call.
    ///
    /// # Safety
    /// Where this queue and another use the same bytes and one of them writes, the caller orders
    /// them, with [`Queue::wait_for`] or by waiting on the host. Allocating a buffer counts as a
    /// write on the queue that made it. The same goes for this queue and the host, while that has
    /// a [`HostRead`](crate::HostRead) or a [`HostWrite`](crate::HostWrite).
    pub unsafe fn unordered_queue(&self) -> Result<Queue> {
        self.new_queue(QueueKind::Unordered)
    }

    fn new_queue(&self, kind: QueueKind) -> Result<Queue> {
        self.queue_on(self.context().open_queue(kind)?).renewed()
    }

    pub(super) fn queue_on(&self, timeline: &'static Timeline) -> Queue {
        Queue(Arc::new(Handle {
            timeline,
            scratch: Mutex::new(CheckedLaunch::roomy()),
            is_reader: false,
            device: self.clone(),
        }))
    }

    /// Borrows an idle queue of the device's own, for a copy to another device.
    pub(super) fn reader(&self) -> Result<Queue> {
        Queue(Arc::new(Handle {
            timeline: self.context().take_reader()?,
            scratch: Mutex::default(),
            is_reader: true,
            device: self.clone(),
        }))
        .renewed()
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
        self.submit(&NO_USES, |queue| queue.flush())
    }

    /// The backend's queue may have served another handle, whose findings are not this one's.
    fn renewed(self) -> Result<Self> {
        if self.device().is_checked() {
            (self.begin(&NO_USES)?.queue()?).announce(Announcement::NewOwner);
        }
        Ok(self)
    }

    #[inline]
    pub(super) fn timeline(&self) -> &'static Timeline {
        self.0.timeline
    }

    #[inline]
    pub(super) fn timelines(&self) -> &Timelines {
        &self.device().context().timelines
    }

    pub(super) fn scratch(&self) -> &Mutex<CheckedLaunch> {
        &self.0.scratch
    }

    /// Starts a submission, after all the work that conflicts with `uses`.
    #[inline(always)]
    pub(crate) fn begin(&self, uses: &impl Uses) -> Result<Submission> {
        self.timelines().begin(self.timeline(), uses)
    }

    /// Hands `work` the backend's queue, after all the work that conflicts with `uses`.
    /// After a lack of memory, `work` runs once more.
    pub(super) fn submit<T>(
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
