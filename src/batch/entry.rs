//! One recorded step.

use anyroc_core::{Captured, Command};

use crate::launch::{ArgList, CheckedLaunch, Grid};
use crate::memory::OwnedUses;
use crate::program::Kernel;
use crate::queue::{Event, FillStep};

pub(super) struct Entry {
    pub work: Work,
    pub uses: OwnedUses,
    /// Its place in the plan: the part, and the index among that part's commands. An entry that gives
    /// no command has none.
    pub planned_at: Option<(usize, usize)>,
    /// How many steps the application had recorded before it. A fill can have several entries, or none.
    pub step: usize,
}

pub(super) enum Work {
    Launch(Box<RecordedLaunch>),
    /// Its uses are the destination and the source.
    Copy,
    Fill(FillStep),
    Captured(Box<dyn Captured>),
    /// It keeps its event of the latest replay.
    Timestamp(Option<Event>),
}

pub(super) struct RecordedLaunch {
    pub kernel: Kernel,
    pub grid: Grid,
    /// They are kept so that one can be changed alone.
    pub args: ArgList,
    pub packed: CheckedLaunch,
}

impl Entry {
    pub fn new(work: Work, uses: OwnedUses) -> Self {
        Self {
            work,
            uses,
            planned_at: None,
            step: 0,
        }
    }

    /// The command for the backend. A timestamp has none, and nor does an empty launch or copy.
    pub fn command(&self) -> Option<Command<'_>> {
        match &self.work {
            Work::Launch(launch) => (launch.packed)
                .launch(launch.kernel.signature())
                .map(Command::Launch),
            Work::Copy => {
                let (to, from) = (&self.uses[0].0, &self.uses[1].0);
                (to.size > 0).then(|| Command::Copy {
                    to: to.region(),
                    from: from.region(),
                    size: to.size,
                })
            }
            Work::Fill(step) => Some(step.command(&self.uses[0].0)),
            Work::Captured(work) => Some(Command::Captured(&**work)),
            Work::Timestamp(_) => None,
        }
    }

    /// The index and the ID of each of its arguments that is a variable.
    pub fn variables(&self) -> &[(usize, u64)] {
        match &self.work {
            Work::Launch(launch) => launch.args.bindings(),
            _ => &[],
        }
    }
}
