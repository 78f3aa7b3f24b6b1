//! Large copies of ordinary memory, through pinned blocks on several threads.
//!
//! One thread's `memcpy` is several times slower than the link, and that is what a driver's own
//! staging runs at. Here each thread moves pieces between the slice and two blocks of its own,
//! and the device moves them between the blocks and the buffer, all in the caller's queue.

use std::mem::MaybeUninit;
use std::num::NonZero;
use std::ptr::{self, NonNull};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::thread;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::Queue;
use super::streaming::copy_bytes;
use crate::backend::{Event, Memory, MemoryKind, Queue as _, Region};
use crate::config::TransferKeys;
use crate::memory::View;
use crate::{DeviceInfo, Error, Result, lock, try_lock};

const DEFAULT_THREADS: usize = 12;
const DEFAULT_BLOCK: usize = 4 << 20;
/// Below this, waking threads costs more than it gains.
const DEFAULT_THRESHOLD: usize = 8 << 20;
/// The least that is worth a thread of its own.
const BYTES_PER_THREAD: usize = 2 << 20;
/// A short copy is cut finer, so that the host's and the device's halves still overlap.
const PIECES_PER_THREAD: usize = 2;
/// A download this long would not stay in the cache anyway.
const STREAMING_THRESHOLD: usize = 16 << 20;

struct Block {
    /// The end of the device's last copy from or to it.
    busy_until: Option<Box<dyn Event>>,
    memory: Box<dyn Memory>,
}

impl Block {
    /// Where the host sees it, once the device has finished with it.
    fn when_idle(&mut self) -> Result<NonNull<u8>> {
        if let Some(event) = &self.busy_until {
            event.wait()?;
        }
        self.busy_until = None;
        self.memory
            .host_pointer()
            .ok_or_else(|| Error::unsupported("pinned memory"))
    }
}

/// A device's threads and its pinned blocks, two for each, all made on first need.
pub(crate) struct Staging {
    pairs: Mutex<Vec<[Block; 2]>>,
    /// All but the caller's own.
    helpers: OnceLock<Option<ThreadPool>>,
    threads: usize,
    block_size: usize,
    threshold: usize,
}

impl Staging {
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
            threshold: keys
                .threshold_kib
                .map_or(DEFAULT_THRESHOLD, |kib| (kib as usize) << 10),
        }
    }
}

/// The blocks, taken for one copy.
pub(super) struct Stage<'a> {
    queue: &'a Queue,
    pairs: MutexGuard<'a, Vec<[Block; 2]>>,
    helpers: &'a ThreadPool,
    threads: usize,
    block_size: usize,
}

impl Queue {
    /// `None` if the driver's own way is better: the copy is short, another has the blocks, or
    /// no thread or pinned memory is to be had.
    #[inline]
    pub(super) fn stage_for(&self, size: usize) -> Option<Stage<'_>> {
        let context = self.device().context();
        let staging = &context.staging;
        if size < staging.threshold || staging.threads == 0 {
            return None;
        }
        let mut pairs = try_lock(&staging.pairs)?;
        let start_helpers = || {
            let builder = ThreadPoolBuilder::new().num_threads(staging.threads.max(2) - 1);
            builder.thread_name(|_| "anyroc-copy".into()).build().ok()
        };
        let helpers = staging.helpers.get_or_init(start_helpers).as_ref()?;
        let wanted = staging
            .threads
            .min(size.div_ceil(BYTES_PER_THREAD.min(staging.block_size)));
        let block = || {
            let memory = context
                .backend
                .allocate(staging.block_size, MemoryKind::Pinned)
                .ok()?;
            Some(Block {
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
        Some(Stage {
            queue: self,
            pairs,
            helpers,
            threads,
            block_size: staging.block_size,
        })
    }

    /// Starts a copy between `block` and `view` at `offset`, and notes its end in the block.
    fn copy_piece(
        &self,
        block: &mut Block,
        view: &View,
        offset: usize,
        size: usize,
        to_device: bool,
    ) -> Result<()> {
        let (pinned, device) = (
            Region {
                memory: &*block.memory,
                offset: 0,
            },
            view.region().skip(offset),
        );
        let (to, from) = if to_device {
            (device, pinned)
        } else {
            (pinned, device)
        };
        block.busy_until = Some(self.submit(&[view.last_use()], |queue| {
            // SAFETY: the piece lies in the view and fits the block, which lives as long as the device.
            unsafe { queue.copy(to, from, size)? };
            queue.event(false)
        })?);
        Ok(())
    }
}

impl Stage<'_> {
    fn piece_size(&self, size: usize, longest: usize) -> usize {
        size.div_ceil(self.threads * PIECES_PER_THREAD)
            .next_multiple_of(4096)
            .min(longest)
    }

    /// `from` is as long as `to`, which is of the queue's device.
    pub fn write(&mut self, to: &View, from: &[u8]) -> Result<()> {
        // A shorter piece is still in the processor's cache when the device reads it.
        let (queue, piece_size) = (self.queue, self.piece_size(from.len(), self.block_size / 2));
        let pieces = Mutex::new(from.chunks(piece_size).enumerate());
        let next = || lock(&pieces).next();
        self.on_each_thread(|pair| {
            while let Some((index, piece)) = next() {
                pair.swap(0, 1);
                let block = pair[0].when_idle()?;
                // SAFETY: the block is this thread's, idle, and at least as long as a piece.
                unsafe { ptr::copy_nonoverlapping(piece.as_ptr(), block.as_ptr(), piece.len()) };
                queue.copy_piece(&mut pair[0], to, index * piece_size, piece.len(), true)?;
            }
            Ok(())
        })
    }

    /// `to` is as long as `from`, which is of the queue's device.
    pub fn read(&mut self, to: &mut [MaybeUninit<u8>], from: &View) -> Result<()> {
        let (queue, piece_size) = (self.queue, self.piece_size(to.len(), self.block_size));
        let earlier_work = queue.lane().close_serial(&mut lock(&queue.lane().state));
        let streaming = to.len() >= STREAMING_THRESHOLD;
        let pieces = Mutex::new(to.chunks_mut(piece_size).enumerate());
        let fetch = |block: &mut Block| {
            let Some((index, piece)) = lock(&pieces).next() else {
                return Ok(None);
            };
            // Its last copy may be another queue's.
            block.when_idle()?;
            queue
                .copy_piece(block, from, index * piece_size, piece.len(), false)
                .map(|()| Some(piece))
        };
        self.on_each_thread(|pair| {
            let mut arriving = fetch(&mut pair[0])?;
            while let Some(piece) = arriving {
                arriving = fetch(&mut pair[1])?;
                let block = pair[0].when_idle()?;
                // SAFETY: the block is this thread's, and the device has filled it with this piece.
                unsafe {
                    copy_bytes(
                        piece.as_mut_ptr().cast(),
                        block.as_ptr(),
                        piece.len(),
                        streaming,
                    )
                };
                pair.swap(0, 1);
            }
            Ok(())
        })?;
        queue.lane().note_past(earlier_work);
        Ok(())
    }

    /// Runs `work` on this thread and the others, each with its own blocks.
    fn on_each_thread(
        &mut self,
        work: impl Fn(&mut [Block; 2]) -> Result<()> + Sync,
    ) -> Result<()> {
        let (own, others) = self.pairs[..self.threads].split_at_mut(1);
        let failure = Mutex::new(Ok(()));
        let run = |pair: &mut [Block; 2]| {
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
        let outcome = lock(&failure).clone();
        self.queue.lanes().watch(outcome)
    }
}
