//! What all objects of one open device share, and how it is lost.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use anyroc_checker::{Checker, Contents, DebugInfo};
use anyroc_core::{DeviceInfo, Error, Result, Settings};
use anyroc_emulator::{Controls, Emulator, Processor};
use anyroc_support::{HEAP_TABLE_SIZE, Heap};

use crate::block::Purpose;
use crate::checks::EmuChecks;
use crate::space::{Allocation, Space};

pub(crate) struct Context {
    pub(crate) emulator: Emulator,
    pub(crate) info: DeviceInfo,
    pub(crate) settings: Settings,
    pub(crate) space: Arc<Space>,
    pub(crate) debug_info: DebugInfo,
    pub(crate) checks: Option<Arc<EmuChecks>>,
    /// The memory of device `malloc`, which the kernels of all queues share.
    pub(crate) heap: Heap,
    heap_table: OnceLock<Allocation>,
    /// The first fault sets this flag, after which no work starts.
    stopping: AtomicBool,
    /// This flag stops the kernels of all queues, after a fault or an interruption.
    cancel: AtomicBool,
    /// This lock is held for reading while work runs, so that a fault can wait for all work to stop.
    working: RwLock<()>,
    /// The error of the first fault. It is set only when nothing runs any more.
    loss: OnceLock<Error>,
}

impl Context {
    pub(crate) fn new(processor: Processor, info: DeviceInfo, settings: &Settings) -> Arc<Self> {
        let checker = settings.check.then(Arc::<Checker>::default);
        let space = Space::new(checker.clone());
        Arc::new(Self {
            emulator: Emulator::new(processor),
            info,
            settings: settings.clone(),
            space: space.clone(),
            debug_info: DebugInfo::default(),
            checks: checker.map(|checker| EmuChecks::new(checker, space.clone())),
            heap: Heap::new(move |size| {
                let block = space.allocate_buffer(size, Contents::Undefined).ok()?;
                Some((block.span.address, Box::new(block)))
            }),
            heap_table: OnceLock::new(),
            stopping: AtomicBool::new(false),
            cancel: AtomicBool::new(false),
            working: RwLock::default(),
            loss: OnceLock::new(),
        })
    }

    /// The address of the heap's table, which is allocated on first need.
    pub(crate) fn heap_table(&self) -> Result<u64> {
        if let Some(table) = self.heap_table.get() {
            return Ok(table.span.address);
        }
        let table = self
            .space
            .allocate(HEAP_TABLE_SIZE as u64, Purpose::HeapTable)?;
        Ok(self.heap_table.get_or_init(|| table).span.address)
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
            self.interrupt();
            drop(self.working.write());
            self.space.lose();
            self.loss.get_or_init(|| error);
        }
        self.check()
    }

    /// Makes every kernel that runs now or later end with a fault.
    pub(crate) fn interrupt(&self) {
        self.cancel.store(true, Ordering::Release);
    }

    pub(crate) fn controls(&self) -> Controls<'_> {
        let controls = Controls::default().cancel_flag(&self.cancel);
        self.settings
            .instruction_limit
            .map_or(controls, |limit| controls.instruction_limit(limit))
    }
}
