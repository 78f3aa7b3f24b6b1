//! Recording a batch, changing it, and replaying it.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyroc_core::{Queue as _, Recording, Result};
use bytemuck::Pod;

use super::entry::{Entry, Work, distinct_allocations};
use crate::device::{DeferredRelease, Device};
use crate::launch::{Arguments, Grid};
use crate::locks::own;
use crate::memory::{Buffer, View};
use crate::program::Kernel;
use crate::queue::{Queue, check_copy, plan_fill};
use crate::refusal::invalid_argument;

/// Launches, copies and fills that are checked once, and then [replayed](Queue::replay) in order
/// as cheaply as the backend can. It owns the buffers and programs that it uses.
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
    entries: Vec<Entry>,
    prepared: Option<Prepared>,
    /// One range of each allocation that the entries use, or `None` after a change.
    uses: Option<Vec<Arc<View>>>,
    device: Device,
}

/// A launch in a [`Batch`], by which it can be [changed](Batch::update).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    batch: u64,
    index: usize,
}

enum Prepared {
    /// The mutex only makes a batch `Sync`. It is never locked, since every use has `&mut`.
    Recording(Mutex<Box<dyn Recording>>),
    Loop,
}

impl Device {
    /// Creates an empty batch, which any of this device's queues can replay.
    pub fn batch(&self) -> Batch {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Batch {
            id,
            entries: Vec::new(),
            prepared: None,
            uses: None,
            device: self.clone(),
        }
    }
}

impl Batch {
    /// The device whose queues can replay it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Checks a launch, as [`Queue::launch`] does, and records it.
    ///
    /// # Errors
    /// [`InvalidLaunch`](crate::ErrorKind::InvalidLaunch) if the grid or the arguments do not suit the
    /// kernel, or if the kernel or a buffer belongs to another device.
    pub fn launch(&mut self, kernel: &Kernel, grid: Grid, args: impl Arguments) -> Result<Step> {
        self.push(Entry::launch(&self.device, kernel, grid, args)?);
        Ok(Step {
            batch: self.id,
            index: self.entries.len() - 1,
        })
    }

    /// Records a copy between two buffers of its device.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the lengths differ, the buffers
    /// overlap, or one belongs to another device.
    pub fn copy<T: Pod>(&mut self, to: &Buffer<T>, from: &Buffer<T>) -> Result<()> {
        check_copy(&self.device, to, from)?;
        self.push(Entry::new(
            Work::Copy,
            vec![to.view.clone(), from.view.clone()],
        ));
        Ok(())
    }

    /// Records a fill.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the buffer belongs to another device.
    pub fn fill<T: Pod>(&mut self, buffer: &Buffer<T>, value: T) -> Result<()> {
        buffer.view.check_device(&self.device)?;
        for step in plan_fill(&buffer.view, bytemuck::bytes_of(&value)) {
            self.push(Entry::new(Work::Fill(step), vec![buffer.view.clone()]));
        }
        Ok(())
    }

    /// Gives a recorded launch a new grid and new arguments. Replays that have been started keep
    /// the old ones. After an error the launch is as it was.
    ///
    /// # Errors
    /// Those of [`launch`](Self::launch), and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if
    /// `step` belongs to another batch.
    pub fn update(&mut self, step: Step, grid: Grid, args: impl Arguments) -> Result<()> {
        let old = self
            .entries
            .get(step.index)
            .filter(|_| step.batch == self.id);
        let Some(
            old @ Entry {
                work: Work::Launch(kernel, _),
                ..
            },
        ) = old
        else {
            return Err(invalid_argument("this step belongs to another batch"));
        };
        let new = Entry {
            recorded_at: old.recorded_at,
            ..Entry::launch(&self.device, kernel, grid, args)?
        };
        if !new
            .buffers
            .iter()
            .map(Arc::as_ptr)
            .eq(old.buffers.iter().map(Arc::as_ptr))
        {
            self.uses = None;
        }
        if let Some(Prepared::Recording(recording)) = &mut self.prepared {
            let is_updated = match (new.recorded_at, new.command()) {
                (Some(index), Some(command)) => {
                    // SAFETY: it is a checked launch of the same kernel, and the batch owns what it names.
                    unsafe { own(recording).update(index, &command) }.unwrap_or(false)
                }
                (None, None) => true,
                _ => false,
            };
            if !is_updated {
                self.unprepare();
            }
        }
        self.entries[step.index] = new;
        Ok(())
    }

    fn push(&mut self, entry: Entry) {
        self.unprepare();
        self.uses = None;
        self.entries.push(entry);
    }

    fn unprepare(&mut self) {
        if let Some(Prepared::Recording(recording)) = self.prepared.take() {
            self.device
                .context()
                .retire(DeferredRelease::Other(Box::new(recording)));
        }
    }

    #[cold]
    fn prepare(&mut self) -> Result<Prepared> {
        let _span = tracing::debug_span!("record", steps = self.entries.len()).entered();
        let mut places = 0..;
        for entry in &mut self.entries {
            entry.recorded_at = entry.command().and_then(|_| places.next());
        }
        let commands: Vec<_> = self.entries.iter().filter_map(Entry::command).collect();
        if commands.is_empty() {
            return Ok(Prepared::Loop);
        }
        let context = self.device.context();
        context.timelines.check_process()?;
        context.tidy();
        // SAFETY: each command is checked, and what it names is retired only after the recording.
        let recording = context.with_room(|| unsafe { context.backend.record(&commands) })?;
        Ok(recording.map_or(Prepared::Loop, |recording| {
            Prepared::Recording(recording.into())
        }))
    }
}

impl Queue {
    /// Starts the work of `batch`. An earlier replay of it may still be running.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the batch belongs to another device,
    /// and [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the driver has no room to prepare or start
    /// it. [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    ///
    /// # Safety
    /// Each of its launches meets the safety requirements of [`launch`](Self::launch).
    pub unsafe fn replay(&self, batch: &mut Batch) -> Result<()> {
        let _span = tracing::debug_span!("replay", steps = batch.entries.len()).entered();
        self.device().check_owns("a batch", &batch.device)?;
        if batch.prepared.is_none() {
            batch.prepared = Some(batch.prepare()?);
        }
        let Batch {
            entries,
            prepared,
            uses,
            ..
        } = batch;
        let uses = uses.get_or_insert_with(|| distinct_allocations(entries));
        // After a lack of memory the work is submitted again, and no command may then run twice.
        let Some(Prepared::Recording(recording)) = prepared else {
            let mut commands = entries.iter().filter_map(Entry::command).peekable();
            return self.submit(uses, |queue| {
                while let Some(command) = commands.peek() {
                    // SAFETY: it is checked and this device's, and the caller vouches for the kernels.
                    unsafe { queue.run(command) }?;
                    commands.next();
                }
                Ok(())
            });
        };
        let (recording, mut failure) = (&mut **own(recording), None);
        self.submit(uses, |queue| match failure.take() {
            Some(error) if recording.has_started() => Err(error),
            // SAFETY: as above.
            _ => unsafe { queue.replay(recording) }
                .inspect_err(|error| failure = Some(error.clone())),
        })
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.unprepare();
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batch({} steps on {})", self.entries.len(), self.device)
    }
}
