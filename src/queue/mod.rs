//! Queues, and launching on them.

mod allocate;
mod copy;
mod event;
mod fill;
mod peer;
mod pitched;
mod raw;
mod staging;
mod streaming;
mod transfer;

use std::fmt;
use std::sync::{Arc, MutexGuard};

use tracing::level_filters::LevelFilter;

pub(crate) use copy::check_copy;
pub use event::Event;
pub(crate) use fill::{FillStep, plan_fill};
pub use pitched::Rows;
pub(crate) use staging::Staging;
pub use transfer::{Transfer, TransferError};

use crate::backend::{self, Launch, Queue as _};
use crate::launch::{Packed, PlainBlock, Signature, UsesOf};
use crate::order::{AnyQueue, Lane, LaneState, Lanes, Uses};
use crate::{Arguments, Device, Grid, Kernel, Result};

/// Work for a device, which runs in the order in which it was given. Different queues run side by
/// side, except where they use the same buffer.
///
/// Clones are the same queue, and threads can share it. Dropping it lets its work finish.
#[derive(Clone)]
pub struct Queue(Arc<Handle>);

struct Handle {
    lane: Arc<Lane>,
    device: Device,
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.lane.abandon();
        self.device.context().tidy_if_idle();
    }
}

impl Device {
    /// A new queue.
    pub fn queue(&self) -> Result<Queue> {
        self.adopt_queue(self.context().backend.queue(), true)
    }

    /// A new queue that never waits for another of its own accord, nor another for it, so that
    /// several can read one buffer, or work on its slices, at the same time. Memory is still
    /// released only once the queue is past it.
    ///
    /// # Safety
    /// Where this queue and another use the same bytes and one of them writes, the caller orders
    /// them, with [`Queue::wait_for`] or by waiting on the host. Allocating a buffer counts as a
    /// write on the queue that made it.
    pub unsafe fn unordered_queue(&self) -> Result<Queue> {
        self.adopt_queue(self.context().backend.queue(), false)
    }

    fn adopt_queue(&self, queue: Result<Box<dyn backend::Queue>>, ordered: bool) -> Result<Queue> {
        let context = self.context();
        context.lanes.check_alive()?;
        context.lanes.poll();
        context.lanes.close_abandoned();
        let lane = context.lanes.open(context.lanes.watch(queue)?, ordered)?;
        Ok(Queue(Arc::new(Handle {
            lane,
            device: self.clone(),
        })))
    }
}

impl Queue {
    /// The device that it feeds.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Checks `grid` and `args` against the kernel and starts it. It makes no heap allocation.
    ///
    /// # Safety
    /// With these arguments and this grid, the kernel
    /// - stays inside its buffers and its group memory;
    /// - reaches no other buffer, unless [`Reaching`](crate::Reaching) names it;
    /// - reads no memory that is uninitialised, and leaves none so that was not;
    /// - does not race, with itself or, over device globals, with other queues.
    ///
    /// On a CPU device a stray access lands in this process, and on a GPU it can end it.
    #[inline]
    pub unsafe fn launch(&self, kernel: &Kernel, grid: Grid, args: impl Arguments) -> Result<()> {
        let (device, mut block) = (self.device(), [0; size_of::<PlainBlock>()]);
        let signature = kernel.signature_on(device)?;
        let is_traced = LevelFilter::current() == LevelFilter::TRACE;
        if !is_traced && let Some(launch) = signature.plain_launch(&mut block, device, &grid, &args)
        {
            // SAFETY: the caller's terms.
            return unsafe { self.start(self.begin(&UsesOf(&args))?.queue()?, signature, &launch) };
        }
        // SAFETY: as above.
        unsafe { self.launch_any(signature, grid, args) }
    }

    #[inline(never)]
    unsafe fn launch_any(
        &self,
        signature: &Signature,
        grid: Grid,
        args: impl Arguments,
    ) -> Result<()> {
        let _span = tracing::trace_span!("launch", kernel = signature.name.as_str()).entered();
        let device = self.device();
        let mut is_foreign = false;
        args.each(|given| is_foreign |= given.view().is_some_and(|view| view.device() != device));
        if is_foreign {
            // Its last use means nothing to our lanes. Packing words the refusal.
            return Packed::default().fill(signature, device, &grid, &args);
        }
        let mut state = self.begin(&UsesOf(&args))?;
        let (queue, packed) = state.queue_and_scratch()?;
        packed.fill(signature, device, &grid, &args)?;
        // SAFETY: the caller's terms.
        packed.launch(signature).map_or(Ok(()), |launch| unsafe {
            self.start(queue, signature, &launch)
        })
    }

    /// # Safety
    /// `launch` is checked, its buffers are claimed, and its kernel is sound to run.
    #[inline(always)]
    unsafe fn start(
        &self,
        queue: &mut AnyQueue,
        signature: &Signature,
        launch: &Launch<'_>,
    ) -> Result<()> {
        // SAFETY: the caller's terms, and what the launch names is released only after it.
        let launched = unsafe { queue.launch(launch) };
        self.lanes().watch(launched).map_err(|error| {
            error.context(format_args!("cannot launch kernel {:?}", signature.name))
        })
    }

    /// Makes sure that the work so far will start; a driver may hold it back otherwise. Events and
    /// everything that waits do this themselves.
    pub fn flush(&self) -> Result<()> {
        self.submit(&[], |queue| queue.flush())
    }

    /// Waits for all its work so far. A kernel's fault shows here at the latest.
    pub fn finish(&self) -> Result<()> {
        let _span = tracing::debug_span!("finish").entered();
        self.event()?.wait()?;
        self.device().context().tidy();
        Ok(())
    }

    #[inline]
    fn lane(&self) -> &Lane {
        &self.0.lane
    }

    #[inline]
    fn lanes(&self) -> &Lanes {
        &self.device().context().lanes
    }

    /// `uses` are all of this device.
    #[inline(always)]
    fn begin(&self, uses: &impl Uses) -> Result<MutexGuard<'_, LaneState>> {
        self.lanes().begin(self.lane(), uses)
    }

    /// Hands `work` the backend's queue, ordered after the last use of `uses`, all of this device.
    pub(crate) fn submit<T>(
        &self,
        uses: &impl Uses,
        work: impl FnOnce(&mut AnyQueue) -> Result<T>,
    ) -> Result<T> {
        self.lanes().watch(work(self.begin(uses)?.queue()?))
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Queue({} on {})", self.lane().id, self.device())
    }
}
