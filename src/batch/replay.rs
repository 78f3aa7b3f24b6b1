//! Replaying a batch.

use std::sync::atomic::{AtomicU64, Ordering};

use anyroc_core::{Command, Error, Queue as _, Result};

use super::entry::{Entry, Work};
use super::handle::Batch;
use super::plan::{Form, Part, Plan};
use crate::check::announce;
use crate::device::Device;
use crate::locks::own;
use crate::order::{Fence, Submission};
use crate::queue::Queue;

/// How far a replay has come. After a lack of memory it goes on from there, so that nothing runs twice.
#[derive(Default)]
struct Progress {
    parts: usize,
    /// The commands of the next part that have been started. A recording counts as one.
    commands: usize,
    /// The failure of a recording that may have started some of its commands.
    fatal: Option<Error>,
    /// The fence of each timestamp, with the index of its entry.
    timestamps: Vec<(usize, Fence)>,
}

impl Progress {
    /// # Safety
    /// The part is recorded, `submission` has all its uses, and its kernels are sound to run.
    #[inline]
    unsafe fn start(
        &mut self,
        device: &Device,
        submission: &mut Submission,
        part: &mut Part,
        entries: &[Entry],
    ) -> Result<()> {
        let queue = submission.queue()?;
        match &mut part.form {
            Form::Recording(_) if self.commands > 0 => {}
            Form::Recording(recording) => {
                let recording = &mut **own(recording);
                // SAFETY: the caller's terms.
                unsafe { queue.replay(recording) }.inspect_err(|error| {
                    self.fatal = recording.has_started().then(|| error.clone());
                })?;
                self.commands = 1;
            }
            Form::Loop | Form::Unrecorded => {
                static CHECKED_REPLAYS: AtomicU64 = AtomicU64::new(0);
                let replay =
                    (device.is_checked()).then(|| CHECKED_REPLAYS.fetch_add(1, Ordering::Relaxed));
                for &index in &part.entries[self.commands..] {
                    let entry = &entries[index];
                    if let Some(command) = entry.command() {
                        if let Some(replay) = replay {
                            let launch = match (&entry.work, &command) {
                                (Work::Launch(recorded), Command::Launch(launch)) => {
                                    Some((recorded.kernel.signature(), launch))
                                }
                                _ => None,
                            };
                            let step = part.step_of(replay, self.commands, entries);
                            announce(queue, device, &entry.uses, launch, Some(step));
                        }
                        // SAFETY: the caller's terms.
                        unsafe { queue.run(&command) }?;
                    }
                    self.commands += 1;
                }
            }
        }
        if let Some(index) = part.timestamp {
            self.timestamps.push((index, submission.timestamp()?));
        }
        (self.parts, self.commands) = (self.parts + 1, 0);
        Ok(())
    }
}

impl Queue {
    /// Starts the work of `batch`. An earlier replay of it may still be running.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the batch belongs to another device, or
    /// if the host is [using](crate::HostWrite) one of its buffers.
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the driver has no room to prepare or start
    /// it. [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    ///
    /// # Safety
    /// Each of its launches meets the safety requirements of [`launch`](Self::launch). In a
    /// [graph](crate::Device::graph), steps that their buffers leave unordered do not race over
    /// device globals either.
    pub unsafe fn replay(&self, batch: &mut Batch) -> Result<()> {
        let _span = tracing::debug_span!("replay", steps = batch.entries.len()).entered();
        let (device, entries) = (self.device(), &mut batch.entries);
        device.check_owns("a batch", &batch.device)?;
        device.context().timelines.check_process()?;
        let plan = batch.plan.get_or_insert_with(|| Plan::new(entries));
        plan.complete(device, entries, batch.is_graph)?;
        let (uses, mut progress) = (&*plan.uses.get_or_insert_default(), Progress::default());
        device.context().with_room(|| {
            progress.fatal.take().map_or(Ok(()), Err)?;
            let mut submission = self.begin(uses)?;
            for part in &mut plan.parts[progress.parts..] {
                // SAFETY: the plan is complete and this device's, and the caller vouches for the kernels.
                unsafe { progress.start(device, &mut submission, part, entries) }?;
            }
            Ok(())
        })?;
        for (index, fence) in progress.timestamps {
            entries[index].work = Work::Timestamp(Some(self.event_at(fence, true)));
        }
        Ok(())
    }
}
