//! What all objects of one open device share, and how it is lost.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use anyroc_core::{DeviceInfo, Error, Result, Settings};
use anyroc_emulator::{Controls, Emulator, Processor};

use crate::space::Space;

pub(crate) struct Context {
    pub(crate) emulator: Emulator,
    pub(crate) info: DeviceInfo,
    pub(crate) settings: Settings,
    pub(crate) space: Arc<Space>,
    /// Raised by the first fault. It stops the kernels of all queues.
    stopping: AtomicBool,
    /// Held for reading while work runs, so that a fault can wait for all of it to stop.
    working: RwLock<()>,
    /// Set once nothing runs any more.
    loss: OnceLock<Error>,
}

impl Context {
    pub(crate) fn new(processor: Processor, info: DeviceInfo, settings: &Settings) -> Arc<Self> {
        Arc::new(Self {
            emulator: Emulator::new(processor),
            info,
            settings: settings.clone(),
            space: Arc::default(),
            stopping: AtomicBool::new(false),
            working: RwLock::default(),
            loss: OnceLock::new(),
        })
    }

    /// The error with which the device was lost, if it was.
    pub(crate) fn check(&self) -> Result<()> {
        if self.stopping.load(Ordering::Acquire) {
            return Err(self.loss.wait().clone());
        }
        Ok(())
    }

    /// Does `work` unless the device is lost, and loses the device if it fails.
    pub(crate) fn perform(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let working = self.working.read().unwrap_or_else(PoisonError::into_inner);
        let outcome = (!self.stopping.load(Ordering::Acquire)).then(work);
        drop(working);
        if let Some(Err(error)) = outcome
            && !self.stopping.swap(true, Ordering::AcqRel)
        {
            drop(self.working.write());
            self.loss.get_or_init(|| error);
        }
        self.check()
    }

    pub(crate) fn controls(&self) -> Controls<'_> {
        let controls = Controls::default().cancel_flag(&self.stopping);
        self.settings
            .instruction_limit
            .map_or(controls, |limit| controls.instruction_limit(limit))
    }
}
