//! Runs a device's work under the checker, and keeps the findings until the application looks.

mod ledger;
mod trail;
mod work;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyroc_checker::Checker;
use anyroc_core::{Checks, Memory, Observed, Result, downcast};

use crate::event::EmuEvent;
use crate::memory::EmuMemory;
use crate::space::Space;
use ledger::Ledger;
pub(crate) use trail::Trail;
pub(crate) use work::{Replay, Submitted};

pub(crate) struct EmuChecks {
    checker: Arc<Checker>,
    space: Arc<Space>,
    ledger: Arc<Ledger>,
    /// Numbers the submissions of all queues, to tell which came after a buffer was dropped.
    submissions: AtomicU64,
}

impl EmuChecks {
    pub(crate) fn new(checker: Arc<Checker>, space: Arc<Space>) -> Arc<Self> {
        Arc::new(Self {
            checker,
            space,
            ledger: Ledger::new(),
            submissions: AtomicU64::new(0),
        })
    }
}

impl Checks for EmuChecks {
    fn dropped(&self, memory: &dyn Memory) {
        let next = self.submissions.load(Ordering::Acquire);
        self.space.note_dropped(memory.handle(), next);
    }

    fn report(&self, observed: Observed<'_>) -> Result<()> {
        match observed {
            Observed::Event(event) => downcast::<EmuEvent>(event)?.trail().report(),
            Observed::Memory(memory) => downcast::<EmuMemory>(memory)?.block().trail.report(),
            Observed::Device => self.ledger.all.report(),
        }
    }
}
