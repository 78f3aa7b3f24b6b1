//! Moves ordinary host memory, and the patterns of fills, through a ring of pinned memory.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use anyroc_core::Result;
use anyroc_support::doublings;

use crate::byte_ring::ByteRing;
use crate::channel::Channel;
use crate::engines::{CopyJob, Layout};
use crate::gpu::Gpu;
use crate::host::host_pointer;
use crate::memory::{Block, Place};
use crate::signal::Signal;

/// The most that one staged copy moves.
const CHUNK: usize = 1 << 20;
const RING_BYTES: usize = 4 * CHUNK;
const ALIGNMENT: usize = 256;
/// A fill uploads up to this much of its pattern, and doubles that on the device.
const FILL_SEED: usize = 64 << 10;

/// One queue's pinned memory. It must be dropped after that queue's channel.
pub struct Staging {
    ring: ByteRing,
    memory: Option<Block>,
    /// The signal of each job that reads the ring, and the position up to which it frees the ring.
    in_use: VecDeque<(Signal, u64)>,
}

impl Staging {
    pub fn new() -> Self {
        Self {
            ring: ByteRing::new(RING_BYTES),
            memory: None,
            in_use: VecDeque::new(),
        }
    }

    /// Whether a write of `size` bytes would find room at once.
    pub fn has_room(&mut self, size: usize) -> bool {
        while let Some((_, position)) = self.in_use.front().filter(|(done, _)| done.is_done()) {
            self.ring.release(*position);
            self.in_use.pop_front();
        }
        size <= CHUNK && self.ring.place(size, ALIGNMENT).end <= self.ring.free_below()
    }

    /// # Safety
    /// The terms of [`Queue::write`](anyroc_core::Queue::write).
    pub unsafe fn write(&mut self, channel: &mut Channel, to: Place, from: &[u8]) -> Result<()> {
        for (index, chunk) in from.chunks(CHUNK).enumerate() {
            let (to, size) = (to.skip(index * CHUNK), chunk.len());
            let produce = |staged: &mut [u8]| staged.copy_from_slice(chunk);
            // SAFETY: the chunk's place lies in the caller's range.
            unsafe { self.upload(channel, to, size, Layout::Linear, produce) }?;
        }
        Ok(())
    }

    /// Fills a range by uploading the pattern and doubling it with copies. ROCr's own fill is not used,
    /// because it blocks the host and takes only patterns of 4 bytes.
    ///
    /// # Safety
    /// The terms of [`Queue::fill`](anyroc_core::Queue::fill).
    pub unsafe fn fill(
        &mut self,
        channel: &mut Channel,
        to: Place,
        size: usize,
        pattern: &[u8],
    ) -> Result<()> {
        let (seed, layout) = match size {
            ..=FILL_SEED => (size, Layout::Linear),
            total => (FILL_SEED, Layout::Repeated { total }),
        };
        let repeat = |bytes: &mut [u8]| {
            bytes[..pattern.len()].copy_from_slice(pattern);
            doublings(pattern.len(), seed, seed)
                .for_each(|(filled, more)| bytes.copy_within(..more, filled));
        };
        // SAFETY: the caller's terms.
        unsafe { self.upload(channel, to, seed, layout, repeat) }
    }

    /// Waits for the queue, and then fetches each chunk while it hands over the one before.
    ///
    /// # Safety
    /// The terms of [`Queue::read`](anyroc_core::Queue::read).
    pub unsafe fn read(
        &mut self,
        channel: &mut Channel,
        to: &mut [MaybeUninit<u8>],
        from: Place,
    ) -> Result<()> {
        // SAFETY: each source is host memory with that many bytes, which the device has finished writing.
        let take = |to: &mut [MaybeUninit<u8>], from: *mut u8| unsafe {
            ptr::copy_nonoverlapping(from, to.as_mut_ptr().cast(), to.len());
        };
        channel.drain()?;
        if let Some(start) = from.host_pointer() {
            take(to, start.as_ptr());
            return Ok(());
        }
        let (gpu, size) = (channel.gpu(), to.len());
        let staging = self.start(gpu)?;
        let slot = |index: usize| staging.skip(index % 2 * CHUNK);
        let fetch = |index: usize| {
            let offset = index * CHUNK;
            let job = CopyJob::linear(
                gpu,
                slot(index),
                from.skip(offset),
                CHUNK.min(size - offset),
            );
            // SAFETY: the chunk lies in the caller's range, its slot is free, and the loop waits for each copy.
            unsafe { job.start_alone() }
        };
        let mut arriving = fetch(0)?;
        for (index, chunk) in to.chunks_mut(CHUNK).enumerate() {
            arriving.wait()?;
            if (index + 1) * CHUNK < size {
                arriving = fetch(index + 1)?;
            }
            take(chunk, host_pointer(slot(index).address));
        }
        Ok(())
    }

    /// Copies `size` bytes, at most a chunk, that `produce` writes. It waits only for room in the ring.
    ///
    /// # Safety
    /// The range that `layout` covers is valid until the queue is past the copy.
    unsafe fn upload(
        &mut self,
        channel: &mut Channel,
        to: Place,
        size: usize,
        layout: Layout,
        produce: impl FnOnce(&mut [u8]),
    ) -> Result<()> {
        let gpu = channel.gpu();
        let start = self.start(gpu)?;
        while !self.has_room(size) {
            self.in_use[0].0.wait()?;
        }
        let block = self.ring.place(size, ALIGNMENT);
        let from = start.skip(block.start as usize % RING_BYTES);
        let job = CopyJob {
            layout,
            ..CopyJob::linear(gpu, to, from, size)
        };
        // SAFETY: the block is free, and it is claimed until the job is done. The rest is the caller's terms.
        let done = unsafe {
            produce(slice::from_raw_parts_mut(host_pointer(from.address), size));
            channel.copy(job)?
        };
        self.ring.claim(block);
        self.in_use.push_back((done, self.ring.head()));
        Ok(())
    }

    /// The start of the pinned memory, which is allocated on first use.
    fn start(&mut self, gpu: &'static Gpu) -> Result<Place> {
        let memory = match &mut self.memory {
            Some(memory) => memory,
            none => none.insert(Block::coherent(gpu, RING_BYTES)?),
        };
        Ok(Place::on_host(memory.address()))
    }
}
