//! The handle to a batch or a graph, and recording its steps.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyroc_core::{Error, MemoryKind, RawHandle, Result};
use bytemuck::Pod;

use super::change::SharedArgument;
use super::entry::{Entry, Work};
use super::plan::Plan;
use crate::device::{DeferredRelease, Device};
use crate::launch::{ArgList, Arguments, Grid};
use crate::memory::{Allocation, AnyBuffer, Buffer, View, uses_among};
use crate::order::Mode;
use crate::program::Kernel;
use crate::queue::{Event, check_copy, plan_fill};
use crate::refusal::invalid_argument;

/// Launches, copies and fills that are checked once, and then [replayed](crate::Queue::replay) as
/// cheaply as the backend can. It owns the buffers and programs that it uses.
///
/// The steps of a [`Device::batch`] run in order, and those of a [`Device::graph`] in any order that
/// gives the same result.
///
/// ```
/// # let device = anyroc::Selector::new().backend("emu").open()?;
/// # let queue = device.queue()?;
/// # const PREBUILT: &[u8] = include_bytes!("../../examples/kernels/prebuilt/saxpy-v4.hipfb");
/// # let saxpy = device.load(PREBUILT)?.kernel("saxpy")?;
/// let (x, y) = (queue.upload(&[1.0f32; 64])?, queue.zeros::<f32>(64)?);
/// let (mut batch, grid) = (device.batch(), anyroc::Grid::exact(64));
/// let step = batch.launch(&saxpy, grid, (0.0f32, &x, &y, 64u32))?;
/// for a in [1.0f32, 2.0, 3.0] {
///     batch.update(step, grid, (a, &x, &y, 64u32))?;
///     // SAFETY: the kernel stays inside its two buffers of 64 elements.
///     unsafe { queue.replay(&mut batch)? };
/// }
/// assert_eq!(queue.download(&y)?, [6.0; 64]);
/// # Ok::<(), anyroc::Error>(())
/// ```
pub struct Batch {
    id: u64,
    pub(super) is_graph: bool,
    pub(super) entries: Vec<Entry>,
    /// How many calls have recorded a step.
    steps: usize,
    /// By their IDs.
    pub(super) variables: HashMap<u64, SharedArgument>,
    /// It is made by the first replay after a step has been added.
    pub(super) plan: Option<Plan>,
    pub(super) device: Device,
}

/// A step of a [`Batch`]: a launch that can be [changed](Batch::update), or a [timestamp](Batch::timestamp).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    batch: u64,
    index: usize,
}

impl Device {
    /// Creates an empty batch, whose steps run in order. Any of this device's queues can replay it.
    pub fn batch(&self) -> Batch {
        Batch::new(self, false)
    }

    /// Creates an empty batch whose steps are ordered only by their buffers, so that independent steps
    /// run together.
    ///
    /// A step follows an earlier one if they use the same bytes and one of them may write. Pass inputs
    /// as [read-only](Buffer::read_only), and outputs as slices that do not overlap. Whatever else
    /// kernels share, such as a [global](crate::Program::global), must be named with
    /// [`Reaching`](crate::Reaching). A replay as a whole keeps its place in its queue.
    ///
    /// ```
    /// # let device = anyroc::Selector::new().backend("emu").open()?;
    /// # let queue = device.queue()?;
    /// # const PREBUILT: &[u8] = include_bytes!("../../examples/kernels/prebuilt/saxpy-v4.hipfb");
    /// # let saxpy = device.load(PREBUILT)?.kernel("saxpy")?;
    /// let x = queue.upload(&[1.0f32; 64])?.read_only();
    /// let (left, right) = (queue.zeros::<f32>(64)?, queue.zeros::<f32>(64)?);
    /// let (mut graph, grid) = (device.graph(), anyroc::Grid::exact(64));
    /// // These two run together, and the third follows both.
    /// graph.launch(&saxpy, grid, (2.0f32, &x, &left, 64u32))?;
    /// graph.launch(&saxpy, grid, (3.0f32, &x, &right, 64u32))?;
    /// graph.launch(&saxpy, grid, (1.0f32, &left, &right, 64u32))?;
    /// // SAFETY: the kernel stays inside its two buffers of 64 elements, and only reads the first.
    /// unsafe { queue.replay(&mut graph)? };
    /// assert_eq!(queue.download(&right)?, [5.0; 64]);
    /// # Ok::<(), anyroc::Error>(())
    /// ```
    pub fn graph(&self) -> Batch {
        Batch::new(self, true)
    }
}

impl Batch {
    fn new(device: &Device, is_graph: bool) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            is_graph,
            entries: Vec::new(),
            steps: 0,
            variables: HashMap::new(),
            plan: None,
            device: device.clone(),
        }
    }

    /// The device whose queues can replay it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Checks a launch, as [`Queue::launch`](crate::Queue::launch) does, and records it.
    ///
    /// # Errors
    /// [`InvalidLaunch`](crate::ErrorKind::InvalidLaunch) if the grid or the arguments do not suit the
    /// kernel, or if the kernel or a buffer belongs to another device.
    pub fn launch(&mut self, kernel: &Kernel, grid: Grid, args: impl Arguments) -> Result<Step> {
        let entry = self.checked_launch(kernel, grid, ArgList::of(&args))?;
        let step = self.push(entry);
        self.share_variables(step.index);
        Ok(step)
    }

    /// Records a copy between two buffers of its device.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the lengths differ, the buffers
    /// overlap, `to` is read-only, or one belongs to another device.
    pub fn copy<T: Pod>(&mut self, to: &Buffer<T>, from: &Buffer<T>) -> Result<()> {
        check_copy(&self.device, to, from)?;
        let uses = vec![
            (to.view.clone(), Mode::Write),
            (from.view.clone(), Mode::Read),
        ];
        self.push(Entry::new(Work::Copy, uses));
        Ok(())
    }

    /// Records a fill.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the buffer is read-only or belongs to
    /// another device.
    pub fn fill<T: Pod>(&mut self, buffer: &Buffer<T>, value: T) -> Result<()> {
        self.fill_bytes(buffer.writable()?, bytemuck::bytes_of(&value))
    }

    pub(crate) fn fill_bytes(&mut self, view: &Arc<View>, value: &[u8]) -> Result<()> {
        view.check_device(&self.device)?;
        for step in plan_fill(view, value) {
            let uses = vec![(view.clone(), Mode::Write)];
            self.push_part(Entry::new(Work::Fill(step), uses));
        }
        self.steps += 1;
        Ok(())
    }

    /// Records a copy of `from` into a new host buffer, and returns that buffer. It holds zeros until
    /// the first replay. [`host_read`](Buffer::host_read) waits for the latest replay, and shows the
    /// elements with no further copy.
    ///
    /// ```
    /// # let device = anyroc::Selector::new().backend("emu").open()?;
    /// # let queue = device.queue()?;
    /// let (token, mut batch) = (queue.zeros::<u32>(1)?, device.batch());
    /// batch.fill(&token, 42)?;
    /// let on_host = batch.read_back(&token)?;
    /// // SAFETY: the batch has no kernel.
    /// unsafe { queue.replay(&mut batch)? };
    /// assert_eq!(on_host.host_read()?[0], 42);
    /// # Ok::<(), anyroc::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the buffer belongs to another device,
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if that much host memory cannot be pinned, and
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the host cannot use the device's buffers in place.
    pub fn read_back<T: Pod>(&mut self, from: &Buffer<T>) -> Result<Buffer<T>> {
        from.view.check_device(&self.device)?;
        let memory = Allocation::on_host(&self.device, from.view.size, MemoryKind::Host)?;
        let to = Buffer::<u8>::new(memory);
        to.zero_in_place()?;
        let to = to.cast()?;
        self.copy(&to, from).map(|()| to)
    }

    /// Records a point at which each replay notes the device's clock, for [`event`](Self::event).
    /// It follows all earlier steps and precedes all later ones, in a graph too.
    pub fn timestamp(&mut self) -> Step {
        self.push(Entry::new(Work::Timestamp(None), Vec::new()))
    }

    /// The event of a [`timestamp`](Self::timestamp) in the latest replay, which is like one from
    /// [`Queue::timestamp`](crate::Queue::timestamp).
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if `step` is not a timestamp of this batch,
    /// or if no replay has had it yet.
    pub fn event(&self, step: Step) -> Result<Event> {
        match &self.entries[self.index_of(step)?].work {
            Work::Timestamp(Some(event)) => Ok(event.clone()),
            Work::Timestamp(None) => Err(invalid_argument(
                "this timestamp has no event yet; replay its batch first",
            )),
            _ => Err(invalid_argument(
                "expected a step from Batch::timestamp, but got a launch",
            )),
        }
    }

    /// Calls `submit` with a stream of the vendor's, and records the work that other code puts into it,
    /// such as a call of rocBLAS. Nothing runs until a replay. The step counts as a use of `buffers`, as in
    /// [`Queue::with_raw`](crate::Queue::with_raw).
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported), without a call of `submit`, on any backend but
    /// `hip`. [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if a buffer belongs to another
    /// device, or if `submit` does what a stream capture forbids, such as waiting for the stream.
    ///
    /// # Safety
    /// The work touches no buffer of ours but `buffers`, and meets the terms of
    /// [`Queue::launch`](crate::Queue::launch) in every replay. Whatever else it uses stays alive until the
    /// batch is dropped and [`Device::finish`] has then returned. The stream is not released, nor used
    /// after `submit` returns.
    pub unsafe fn capture<R>(
        &mut self,
        buffers: &[&dyn AnyBuffer],
        submit: impl FnOnce(RawHandle) -> R,
    ) -> Result<R> {
        let (context, uses) = (self.device.context(), uses_among(&self.device, buffers)?);
        context.timelines.check_alive()?;
        let (mut submit, mut result) = (Some(submit), None);
        let mut once = |stream| result = submit.take().map(|submit| submit(stream));
        // SAFETY: the caller's terms, and the batch retires the work before it lets go of the buffers.
        let captured = (context.timelines).watch(unsafe { context.backend.capture(&mut once) })?;
        let result =
            result.ok_or_else(|| Error::unsupported("the capture of other code's work"))?;
        self.push(Entry::new(Work::Captured(captured), uses));
        Ok(result)
    }

    pub(super) fn index_of(&self, step: Step) -> Result<usize> {
        if step.batch != self.id {
            return Err(invalid_argument("this step belongs to another batch"));
        }
        Ok(step.index)
    }

    fn push(&mut self, entry: Entry) -> Step {
        self.push_part(entry);
        self.steps += 1;
        Step {
            batch: self.id,
            index: self.entries.len() - 1,
        }
    }

    fn push_part(&mut self, mut entry: Entry) {
        self.forget_plan();
        entry.step = self.steps;
        self.entries.push(entry);
    }

    pub(super) fn forget_plan(&mut self) {
        if let Some(plan) = self.plan.take() {
            plan.retire(&self.device);
        }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.forget_plan();
        let mut captured = Vec::new();
        for entry in &mut self.entries {
            if let Work::Captured(_) = entry.work
                && let Work::Captured(work) = std::mem::replace(&mut entry.work, Work::Copy)
            {
                captured.push(work);
            }
        }
        if !captured.is_empty() {
            (self.device.context()).retire(DeferredRelease::Other(Box::new(captured)));
        }
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_graph { "Graph" } else { "Batch" };
        write!(f, "{kind}({} steps on {})", self.entries.len(), self.device)
    }
}
