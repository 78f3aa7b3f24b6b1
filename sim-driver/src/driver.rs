//! The state that the kernel driver keeps for one process.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::{io, process};

use crate::errno::Errno;
use crate::machine::Machine;
use crate::scheduler::Scheduler;
use crate::settings::{self, Settings};
use crate::{report, topology};

pub struct Driver {
    /// The process that owns the queues' threads. A forked child has none of them.
    pub process: u32,
    pub topology: PathBuf,
    pub machine: &'static Machine,
    pub scheduler: Scheduler,
}

static DRIVER: OnceLock<Driver> = OnceLock::new();

impl Driver {
    /// The driver, started on first use; `None` outside `anyroc sim`.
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
        let topology = topology::create(&settings)?;
        let machine = &*Box::leak(Box::new(Machine::new(settings)?));
        Ok(Self {
            process: process::id(),
            topology,
            scheduler: Scheduler::new(machine),
            machine,
        })
    }

    pub fn gpu_index(&self, id: u32) -> Result<usize, Errno> {
        topology::gpu_index(id, self.machine.settings.gpus).ok_or(Errno(libc::EINVAL))
    }
}
