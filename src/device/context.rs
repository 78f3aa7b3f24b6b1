//! The state behind an open device, and when its parts are released.

use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use anyroc_compiler::Compiler;
use anyroc_core::{self as backend, Checks, DeviceInfo, Feature, Memory, Observed, Result};

use super::bounce::BouncePool;
use super::helpers::Helpers;
use super::pool::{Block, Pool};
use super::staging::StagingPool;
use crate::config::LibraryKeys;
use crate::locks::lock;
use crate::order::{Poll, Position, Retired, Timelines};

/// Something whose last handle is gone, and that is released once the device has finished with it.
pub(crate) enum DeferredRelease {
    /// Device memory, which may go back to the pool.
    Block(Block),
    /// Memory that goes back to the driver, and its size.
    Memory(
        #[allow(dead_code, reason = "held to be dropped")] Box<dyn Memory>,
        usize,
    ),
    /// The caller's own memory, its size, and what owns it.
    Loan(Box<dyn Memory>, usize, Box<dyn Send>),
    Other(#[allow(dead_code, reason = "held to be dropped")] Box<dyn Send>),
}

/// Where freeing waits for every queue, a busy device puts it off until this many bytes are due.
const MOST_POSTPONED: usize = 256 << 20;
/// What any one object counts for against that limit, at the least.
const LEAST_WEIGHT: usize = MOST_POSTPONED / 64;
/// Destroying a queue can wait for the others too, so a busy device keeps this many dropped queues,
/// which serve as new ones.
const MOST_SPARE_QUEUES: usize = 64;

impl DeferredRelease {
    /// A block that does not go back to the pool.
    pub fn free(block: Block) -> Self {
        Self::Memory(block.memory, block.capacity)
    }

    fn weight(&self) -> usize {
        match *self {
            Self::Block(_) => 0,
            Self::Memory(_, size) | Self::Loan(_, size, _) => size.max(LEAST_WEIGHT),
            Self::Other(_) => LEAST_WEIGHT,
        }
    }
}

/// The fields are in the order in which they must be dropped.
pub(crate) struct Context {
    pub retired: Retired<DeferredRelease>,
    pub staging: StagingPool,
    pub bounce: BouncePool,
    pub pool: Pool,
    pub helpers: Helpers,
    pub timelines: Timelines,
    pub backend: Arc<dyn backend::Device>,
    pub checks: Option<Arc<dyn Checks>>,
    pub compiler: Compiler,
    pub library: LibraryKeys,
    pub info: DeviceInfo,
    /// What a launch is refused by. Under the checker `info` is narrower, and to exceed that is a finding.
    pub limits: DeviceInfo,
    pub backend_name: String,
    pub index: usize,
    pub is_last_resort: bool,
}

impl Context {
    /// Under the checker, fails with the findings behind what the caller is about to see.
    #[inline]
    pub fn report(&self, observed: Observed<'_>) -> Result<()> {
        (self.checks.as_ref()).map_or(Ok(()), |checks| checks.report(observed))
    }

    /// Takes over something that the device may still be using, and releases it when that is safe.
    pub fn retire(&self, dropped: DeferredRelease) {
        if self.timelines.is_inherited() {
            // It still belongs to the parent process.
            return mem::forget(dropped);
        }
        self.retired.push(&self.timelines, dropped);
        self.tidy_if_idle();
    }

    /// All that a drop may do. It puts nothing into a queue, which could be full, and releases only on
    /// an idle device, since the vendors' calls that free memory or unload code wait for every queue.
    pub fn tidy_if_idle(&self) {
        if !self.timelines.is_inherited() && self.timelines.is_idle(Poll::Fences) {
            self.release(false);
        }
    }

    /// Releases what the device is past. It waits for other queues only if much is due.
    pub fn tidy(&self) {
        if self.timelines.is_inherited() {
            return;
        }
        if !self.retired.is_empty() {
            self.timelines.poll();
        }
        self.release(false);
    }

    /// Releases what the device is known to be past. Unless it `may_wait`, for other threads and other
    /// queues, it can leave some of that for later.
    pub fn release(&self, may_wait: bool) {
        let is_postponed = !may_wait && self.would_rather_not_free();
        let may_go = |dropped: &_| !is_postponed || matches!(dropped, DeferredRelease::Block(_));
        // Their drops are the caller's own code, which must not run under a lock.
        let mut owners = Vec::new();
        let release = |dropped| match dropped {
            DeferredRelease::Block(block) => {
                let last_use = Position::default();
                // A block that the pool evicts can still be in use, so it has to wait here too.
                for block in self.pool.keep(Block { last_use, ..block }) {
                    self.retired
                        .push(&self.timelines, DeferredRelease::free(block));
                }
            }
            DeferredRelease::Loan(memory, _, owner) => {
                drop(memory);
                owners.push(owner);
            }
            DeferredRelease::Memory(..) | DeferredRelease::Other(_) => {}
        };
        self.retired
            .release(&self.timelines, may_wait, may_go, release);
        let spare = self.timelines.abandoned_count();
        if spare > 0
            && (may_wait || spare > MOST_SPARE_QUEUES || self.timelines.is_idle(Poll::Fences))
        {
            self.timelines.close_abandoned();
        }
    }

    /// HIP and CUDA free memory and code only once every stream is idle, so a call on an idle queue
    /// would wait for the kernels of a busy one.
    fn would_rather_not_free(&self) -> bool {
        !self.retired.is_empty()
            && self.info.features.contains(&Feature::HipInterop)
            && !self.timelines.is_idle(Poll::Fences)
            && self
                .retired
                .weight_past(&self.timelines, DeferredRelease::weight)
                < MOST_POSTPONED
    }

    pub(super) fn is_idle(&self) -> bool {
        self.timelines.poll();
        self.timelines.is_idle(Poll::Fences)
    }
}

/// Devices that were busy when their last handle was dropped.
static ORPHANS: Mutex<Vec<Context>> = Mutex::new(Vec::new());

/// Closes the devices that were busy when they were dropped, and have finished since.
pub(crate) fn close_idle_orphans() {
    let idle: Vec<_> = lock(&ORPHANS)
        .extract_if(.., |context| {
            !context.timelines.is_inherited() && context.is_idle()
        })
        .collect();
    drop(idle);
}

/// Whether the devices that were busy when they were dropped have all finished since.
pub(super) fn are_orphans_idle() -> bool {
    let is_idle = |context: &Context| context.timelines.is_inherited() || context.is_idle();
    lock(&ORPHANS).iter().all(is_idle)
}

/// Owns a [`Context`]. Dropping it never waits: a busy device joins [`ORPHANS`].
pub(crate) struct Shared(ManuallyDrop<Context>);

impl Shared {
    pub fn new(context: Context) -> Self {
        Self(ManuallyDrop::new(context))
    }
}

impl Deref for Shared {
    type Target = Context;

    #[inline]
    fn deref(&self) -> &Context {
        &self.0
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if self.timelines.is_inherited() {
            return;
        }
        // SAFETY: this is the only place that takes it, and nothing uses `self` afterwards.
        let context = unsafe { ManuallyDrop::take(&mut self.0) };
        if !context.is_idle() {
            lock(&ORPHANS).push(context);
        }
    }
}
