//! One recorded piece of work.

use std::sync::Arc;

use anyroc_core::{Command, Result};

use crate::device::Device;
use crate::launch::{Arguments, CheckedLaunch, Grid, buffers_of};
use crate::memory::View;
use crate::program::Kernel;
use crate::queue::FillStep;

pub(super) struct Entry {
    pub work: Work,
    pub buffers: Vec<Arc<View>>,
    /// Its index in the backend's recording. An entry that does nothing is left out, and has none.
    pub recorded_at: Option<usize>,
}

pub(super) enum Work {
    Launch(Kernel, CheckedLaunch),
    Copy,
    Fill(FillStep),
}

impl Entry {
    pub fn new(work: Work, buffers: Vec<Arc<View>>) -> Self {
        Self {
            work,
            buffers,
            recorded_at: None,
        }
    }

    pub fn launch(
        device: &Device,
        kernel: &Kernel,
        grid: Grid,
        args: impl Arguments,
    ) -> Result<Self> {
        device.context().timelines.check_process()?;
        let packed = CheckedLaunch::of(kernel.signature_on(device)?, device, &grid, &args)?;
        Ok(Self::new(
            Work::Launch(kernel.clone(), packed),
            buffers_of(&args),
        ))
    }

    /// The command for the backend, or `None` if the entry does nothing, as with an empty grid.
    pub fn command(&self) -> Option<Command<'_>> {
        match &self.work {
            Work::Launch(kernel, packed) => packed.launch(kernel.signature()).map(Command::Launch),
            Work::Copy => {
                let (to, from) = (&self.buffers[0], &self.buffers[1]);
                (to.size > 0).then(|| Command::Copy {
                    to: to.region(),
                    from: from.region(),
                    size: to.size,
                })
            }
            Work::Fill(step) => Some(step.command(&self.buffers[0])),
        }
    }
}

pub(super) fn distinct_allocations(entries: &[Entry]) -> Vec<Arc<View>> {
    let mut views: Vec<_> = entries.iter().flat_map(|entry| &entry.buffers).collect();
    views.sort_by_key(|view| std::ptr::from_ref(view.allocation()));
    views.dedup_by_key(|view| std::ptr::from_ref(view.allocation()));
    views.into_iter().cloned().collect()
}
