//! The simulated hardware, which the driver and all queues share.

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::Thread;

use anyroc_emulator::Emulator;

use crate::check::Check;
use crate::code::Code;
use crate::events::Events;
use crate::kernel::Names;
use crate::log::Log;
use crate::memory::Memory;
use crate::settings::{MAX_GPUS, Settings};

pub struct Machine {
    pub settings: Settings,
    pub memory: Memory,
    pub events: Events,
    pub emulator: Emulator,
    pub names: Names,
    pub code: Code,
    /// With `--check`.
    pub check: Option<Check>,
    pub log: Log,
    pub gpus: [Gpu; MAX_GPUS],
    pub paused: AtomicBool,
    /// The IDs of the queues that are waiting for a value in memory, which another queue may be
    /// about to write.
    pub stalled: Mutex<BTreeMap<u32, Thread>>,
}

#[derive(Default)]
pub struct Gpu {
    /// Counts only users' kernels, and not those that ROCm runs for copies and fills.
    pub completed_dispatches: AtomicU64,
    /// After a page fault the kernel driver takes all of the process's queues off the GPU.
    pub evicted: AtomicBool,
}

impl Machine {
    pub fn new(settings: Settings) -> io::Result<Self> {
        Ok(Self {
            memory: Memory::new(&settings)?,
            events: Events::default(),
            emulator: Emulator::new(settings.card.processor)
                .with_resident_groups(settings.card.resident_groups()),
            code: Code::new(settings.check),
            check: settings.check.then(|| Check::new(&settings)).transpose()?,
            names: Names::default(),
            log: Log::open(settings.log.as_deref())?,
            gpus: Default::default(),
            paused: AtomicBool::new(false),
            stalled: Mutex::default(),
            settings,
        })
    }

    /// Drops what was remembered about loaded code.
    pub fn forget_code(&self) {
        self.emulator.invalidate_code();
        self.names.clear();
    }

    pub fn wake_stalled(&self) {
        self.stalled
            .lock()
            .unwrap()
            .values()
            .for_each(Thread::unpark);
    }
}
