//! The state that the kernel driver keeps for one process.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{io, process};

use anyroc_emulator::Emulator;

use crate::events::Events;
use crate::kernel::Names;
use crate::log::Log;
use crate::memory::Memory;
use crate::scheduler::Scheduler;
use crate::settings::{self, MAX_GPUS, Settings};
use crate::{report, topology};

/// What an ioctl fails with.
pub struct Errno(pub i32);

pub struct Driver {
    pub settings: Settings,
    /// The process that owns the queues' threads. A forked child has none of them.
    pub process: u32,
    pub topology: PathBuf,
    pub memory: Memory,
    pub events: Events,
    pub scheduler: Scheduler,
    pub emulator: Emulator,
    pub names: Names,
    pub log: Log,
    pub gpus: [Gpu; MAX_GPUS],
}

#[derive(Default)]
pub struct Gpu {
    /// Users' kernels only: those that ROCm runs for copies and fills are left out.
    pub completed_dispatches: AtomicU64,
    /// After a page fault the kernel driver takes all of the process's queues off the GPU.
    pub evicted: AtomicBool,
}

static DRIVER: OnceLock<Driver> = OnceLock::new();

impl Driver {
    /// The driver, started on first use; `None` outside `scripts/sim`.
    pub fn get() -> Option<&'static Self> {
        Self::started().or_else(|| {
            let folder = settings::folder()?;
            Some(DRIVER.get_or_init(|| {
                Self::start(folder)
                    .unwrap_or_else(|error| report::fail(format_args!("cannot start: {error}")))
            }))
        })
    }

    pub fn started() -> Option<&'static Self> {
        DRIVER.get()
    }

    fn start(folder: PathBuf) -> io::Result<Self> {
        let settings = Settings::from_environment(folder).map_err(io::Error::other)?;
        Ok(Self {
            process: process::id(),
            topology: topology::create(&settings)?,
            memory: Memory::new(&settings)?,
            events: Events::default(),
            scheduler: Scheduler::default(),
            emulator: Emulator::new(settings.model.processor),
            names: Names::default(),
            log: Log::open(settings.log.as_deref())?,
            gpus: Default::default(),
            settings,
        })
    }

    /// Drops what was remembered about loaded code.
    pub fn forget_code(&self) {
        self.emulator.invalidate_code();
        self.names.clear();
    }

    pub fn gpu_index(&self, id: u32) -> Result<usize, Errno> {
        topology::gpu_index(id, self.settings.gpus).ok_or(Errno(libc::EINVAL))
    }
}

/// Nanoseconds on one of the host's clocks.
pub fn host_clock(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for the write.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub const GPU_CLOCK_KHZ: u32 = 100_000;

pub fn gpu_clock() -> u64 {
    host_clock(libc::CLOCK_MONOTONIC_RAW) / u64::from(1_000_000 / GPU_CLOCK_KHZ)
}
