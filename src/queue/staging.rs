//! Large copies of ordinary memory, through pinned blocks on several threads.
//!
//! One thread's `memcpy` is several times slower than the link, and that is what a driver's own
//! staging runs at. Here each thread moves pieces between the slice and two blocks of its own,
//! and the device moves them between the blocks and the buffer, all in the caller's queue.

use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Mutex;

use anyroc_core::{Queue as _, Region, Result};

use super::handle::Queue;
use super::streaming::copy_bytes;
use crate::device::{DeferredRelease, PinnedBlock, StagingLease};
use crate::locks::lock;
use crate::memory::View;
use crate::order::Mode;

/// Even a short copy is cut into this many pieces for each thread, so that the host's `memcpy` of
/// one piece overlaps the device's transfer of another.
const PIECES_PER_THREAD: usize = 2;
/// A download this long would not stay in the cache anyway.
const STREAMING_THRESHOLD: usize = 16 << 20;

fn piece_size(lease: &StagingLease<'_>, size: usize, longest: usize) -> usize {
    size.div_ceil(lease.threads * PIECES_PER_THREAD)
        .next_multiple_of(4096)
        .min(longest)
}

impl Queue {
    #[inline]
    pub(super) fn lease_staging(&self, size: usize, mode: Mode) -> Option<StagingLease<'_>> {
        let context = self.device().context();
        context.timelines.check_process().ok()?;
        context.staging.lease_staging(&*context.backend, size, mode)
    }

    /// Starts a copy between `block` and `view` at `offset`, and notes its end in the block.
    fn copy_piece(
        &self,
        block: &mut PinnedBlock,
        view: &View,
        offset: usize,
        size: usize,
        mode: Mode,
    ) -> Result<()> {
        let (pinned, device) = (
            Region {
                memory: &*block.memory,
                offset: 0,
            },
            view.region().skip(offset),
        );
        let (to, from) = match mode {
            Mode::Write => (device, pinned),
            Mode::Read => (pinned, device),
        };
        block.busy_until = Some(self.submit(&[(view, mode)], |queue| {
            // SAFETY: the piece lies in the view and fits the block, which is released only after this.
            unsafe { queue.copy(to, from, size)? };
            queue.event(false)
        })?);
        Ok(())
    }

    /// `from` is as long as `to`, which is of this device.
    pub(super) fn write_staged(
        &self,
        lease: StagingLease<'_>,
        to: &View,
        from: &[u8],
    ) -> Result<()> {
        // A shorter piece is still in the processor's cache when the device reads it.
        let piece_size = piece_size(&lease, from.len(), lease.block_size / 2);
        let pieces = Mutex::new(from.chunks(piece_size).enumerate());
        let next = || lock(&pieces).next();
        self.run_stage(lease, |pair| {
            while let Some((index, piece)) = next() {
                pair.swap(0, 1);
                let block = pair[0].when_idle()?;
                // SAFETY: the block is this thread's, idle, and at least as long as a piece.
                unsafe { ptr::copy_nonoverlapping(piece.as_ptr(), block.as_ptr(), piece.len()) };
                self.copy_piece(
                    &mut pair[0],
                    to,
                    index * piece_size,
                    piece.len(),
                    Mode::Write,
                )?;
            }
            Ok(())
        })
    }

    /// `to` is as long as `from`, which is of this device.
    pub(super) fn read_staged(
        &self,
        lease: StagingLease<'_>,
        to: &mut [MaybeUninit<u8>],
        from: &View,
    ) -> Result<()> {
        let piece_size = piece_size(&lease, to.len(), lease.block_size);
        let earlier_work = self.timeline().close_serial();
        let streaming = to.len() >= STREAMING_THRESHOLD;
        let pieces = Mutex::new(to.chunks_mut(piece_size).enumerate());
        let fetch = |block: &mut PinnedBlock| {
            let Some((index, piece)) = lock(&pieces).next() else {
                return Ok(None);
            };
            // The block's last copy may have been in another queue.
            block.when_idle()?;
            self.copy_piece(block, from, index * piece_size, piece.len(), Mode::Read)
                .map(|()| Some(piece))
        };
        self.run_stage(lease, |pair| {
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
        self.timeline().note_past(earlier_work);
        Ok(())
    }

    fn run_stage(
        &self,
        mut lease: StagingLease<'_>,
        work: impl Fn(&mut [PinnedBlock; 2]) -> Result<()> + Sync,
    ) -> Result<()> {
        self.timelines()
            .watch(lease.on_each_thread(work))
            .inspect_err(|_| {
                // After a failure, a copy may be running that has no fence in its block.
                let blocks = Box::new(std::mem::take(&mut *lease.pairs));
                self.device()
                    .context()
                    .retire(DeferredRelease::Other(blocks));
            })
    }
}
