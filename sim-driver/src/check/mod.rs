//! `--check`: keeps the checker's picture of memory current, and runs kernels under it.
//!
//! `anyroc sim` has ROCr give each block pages of its own, with a wide gap on both sides. The checker
//! knows the exact sizes, from `rocr`. A small overrun therefore lands in the block's own last page,
//! and the kernel goes on as it would on hardware. A larger one, or an underrun, faults.

mod blocks;
mod findings;
mod host_writes;
mod launch;
mod pools;
mod quarantine;

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use anyroc_checker::{Checker, Turn};

use crate::memory::Memory;
use crate::settings::Settings;
use findings::Findings;
use host_writes::HostWrites;
use quarantine::Quarantine;

pub struct Check {
    /// One for all GPUs, since they share their addresses.
    checker: Checker,
    findings: Findings,
    /// The end of each live block, by its start.
    blocks: Mutex<BTreeMap<u64, u64>>,
    quarantine: Mutex<Quarantine>,
    /// If the host can map the device's memory.
    host_writes: Option<HostWrites>,
    /// Whether ROCr shows us its calls, without which there are no blocks to check.
    is_watching: AtomicBool,
}

impl Check {
    pub fn new(settings: &Settings) -> io::Result<Self> {
        Ok(Self {
            checker: Checker::default(),
            findings: Findings::open(&settings.folder)?,
            blocks: Mutex::default(),
            quarantine: Mutex::default(),
            host_writes: settings.card.large_bar.then(HostWrites::new),
            is_watching: AtomicBool::new(false),
        })
    }

    pub fn set_watching(&self) {
        self.is_watching.store(true, SeqCst);
    }

    /// The copy engine is about to fill this range.
    pub fn write(&self, range: Range<u64>) {
        self.findings.add(self.checker.write(Turn::InOrder, range));
    }

    /// The copy engine is about to make this copy.
    pub fn copy(&self, memory: &Memory, to: u64, from: Range<u64>) {
        if let Some(host_writes) = &self.host_writes {
            host_writes.collect_at(&self.checker, memory, from.start);
        }
        self.findings
            .add(self.checker.copy(Turn::InOrder, to, from));
    }
}
