//! The threads and pinned blocks that a device keeps for large copies.

use std::num::NonZero;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::thread;

use anyroc_core::{self as backend, DeviceInfo, Error, Event, Memory, MemoryKind, Result};
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::config::TransferKeys;
use crate::locks::{lock, try_lock};
use crate::order::{Mode, assert_unlocked};

const DEFAULT_THREADS: usize = 12;
const DEFAULT_BLOCK: usize = 4 << 20;
/// Below these sizes, waking threads costs more than it gains.
const DEFAULT_UPLOAD_THRESHOLD: usize = 32 << 20;
const DEFAULT_DOWNLOAD_THRESHOLD: usize = 8 << 20;

/// The fewest bytes that are worth a thread of their own.
const BYTES_PER_THREAD: usize = 2 << 20;

pub(crate) struct PinnedBlock {
    /// The fence behind the device's last copy from or to this block.
    pub busy_until: Option<Box<dyn Event>>,
    pub memory: Box<dyn Memory>,
}

impl PinnedBlock {
    /// Waits until the device has finished with the block, and returns its host address.
    pub fn when_idle(&mut self) -> Result<NonNull<u8>> {
        if let Some(event) = &self.busy_until {
            assert_unlocked();
            event.wait()?;
        }
        self.busy_until = None;
        self.memory
            .host_pointer()
            .ok_or_else(|| Error::unsupported("pinned memory"))
    }
}

/// A device's copying threads, and two pinned staging blocks for each. They are made on first use.
pub(crate) struct StagingPool {
    pairs: Mutex<Vec<[PinnedBlock; 2]>>,
    /// The threads other than the caller's own, which copies too.
    helpers: OnceLock<Option<ThreadPool>>,
    threads: usize,
    block_size: usize,
    threshold: Option<usize>,
}

impl StagingPool {
    pub fn new(info: &DeviceInfo, keys: &TransferKeys) -> Self {
        let cpus = thread::available_parallelism().map_or(1, NonZero::get);
        // A single thread would do only what the driver does.
        let by_default = if info.shares_host_memory || cpus == 1 {
            0
        } else {
            cpus.min(DEFAULT_THREADS)
        };
        Self {
            pairs: Mutex::default(),
            helpers: OnceLock::new(),
            threads: keys.threads.map_or(by_default, usize::from),
            block_size: keys
                .block_kib
                .map_or(DEFAULT_BLOCK, |kib| (kib.get() as usize) << 10),
            threshold: keys.threshold_kib.map(|kib| (kib as usize) << 10),
        }
    }

    /// Takes the blocks for one copy, which does `mode` to a buffer. Returns `None` if the copy is better
    /// left to the driver: it is short, another copy has the blocks, or no thread or pinned memory can be had.
    #[inline]
    pub fn lease_staging(
        &self,
        device: &dyn backend::Device,
        size: usize,
        mode: Mode,
    ) -> Option<StagingLease<'_>> {
        let by_default = match mode {
            Mode::Write => DEFAULT_UPLOAD_THRESHOLD,
            Mode::Read => DEFAULT_DOWNLOAD_THRESHOLD,
        };
        if size < self.threshold.unwrap_or(by_default) || self.threads == 0 {
            return None;
        }
        let mut pairs = try_lock(&self.pairs)?;
        let start_helpers = || {
            let builder = ThreadPoolBuilder::new().num_threads(self.threads.max(2) - 1);
            builder.thread_name(|_| "anyroc-copy".into()).build().ok()
        };
        let helpers = self.helpers.get_or_init(start_helpers).as_ref()?;
        let wanted = self
            .threads
            .min(size.div_ceil(BYTES_PER_THREAD.min(self.block_size)));
        let block = || {
            let memory = device.allocate(self.block_size, MemoryKind::Pinned).ok()?;
            Some(PinnedBlock {
                busy_until: None,
                memory,
            })
        };
        while pairs.len() < wanted
            && let Some((first, second)) = block().and_then(|first| Some((first, block()?)))
        {
            pairs.push([first, second]);
        }
        let threads = NonZero::new(wanted.min(pairs.len()))?.get();
        Some(StagingLease {
            pairs,
            helpers,
            threads,
            block_size: self.block_size,
        })
    }
}

/// The staging blocks, while one copy has them.
pub(crate) struct StagingLease<'a> {
    pub pairs: MutexGuard<'a, Vec<[PinnedBlock; 2]>>,
    helpers: &'a ThreadPool,
    pub threads: usize,
    pub block_size: usize,
}

impl StagingLease<'_> {
    /// Runs `work` on this thread and the others, each with its own blocks.
    pub fn on_each_thread(
        &mut self,
        work: impl Fn(&mut [PinnedBlock; 2]) -> Result<()> + Sync,
    ) -> Result<()> {
        let (own, others) = self.pairs[..self.threads].split_at_mut(1);
        let failure = Mutex::new(Ok(()));
        let run = |pair: &mut [PinnedBlock; 2]| {
            if let Err(error) = work(pair) {
                *lock(&failure) = Err(error);
            }
        };
        self.helpers.in_place_scope(|scope| {
            for pair in others {
                scope.spawn(|_| run(pair));
            }
            run(&mut own[0]);
        });
        lock(&failure).clone()
    }
}
