//! Copies between a slice and a buffer that do not keep the queue locked while it is busy.
//!
//! A backend's `read` and `write` can block until all earlier work is done, and another queue may need
//! a fence from this one meanwhile. So they are called only when there is no such work. On a busy queue
//! a short copy goes through pinned blocks, and a long one first waits, unlocked, for its turn.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::{self, NonNull};

use anyroc_core::{Error, Memory, Queue as _, Region, Result};

use super::handle::Queue;
use crate::device::{BOUNCE_BLOCK, DeferredRelease};
use crate::memory::View;
use crate::order::Mode;

/// How often a long copy waits for a queue that other threads keep busy, before it uses blocks too.
const MOST_WAITS: usize = 2;
/// The most that one submission moves through blocks.
const MOST_BOUNCED: usize = 8 << 20;

/// The host's side of a copy. It is as long as the other side, and not empty.
pub(super) enum HostSide<'a> {
    Source(&'a [u8]),
    Destination(&'a mut [MaybeUninit<u8>]),
}

impl HostSide<'_> {
    /// What the copy does to the buffer.
    fn mode(&self) -> Mode {
        match self {
            Self::Source(_) => Mode::Write,
            Self::Destination(_) => Mode::Read,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum IfBusy {
    GiveUp,
    /// Gives up, but only once the queue's work so far is done.
    WaitAndGiveUp,
    Block,
}

fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (range.clone().step_by(size)).map(move |start| start..range.end.min(start + size))
}

impl Queue {
    /// `view` is of this device.
    pub(super) fn copy_with_host(&self, view: &View, mut host: HostSide<'_>) -> Result<()> {
        let waits = if view.size > BOUNCE_BLOCK {
            MOST_WAITS
        } else {
            0
        };
        for if_busy in std::iter::repeat_n(IfBusy::WaitAndGiveUp, waits).chain([IfBusy::GiveUp]) {
            if self.copy_in_driver(view, &mut host, if_busy)? {
                return Ok(());
            }
        }
        let context = self.device().context();
        let Some(blocks) = context.bounce_blocks(view.size.min(MOST_BOUNCED)) else {
            return (self.copy_in_driver(view, &mut host, IfBusy::Block)).map(drop);
        };
        let outcome = pieces(0..view.size, MOST_BOUNCED)
            .try_for_each(|range| self.copy_through(&blocks, view, &mut host, range));
        match outcome {
            Ok(()) => context.bounce.put_back(blocks),
            // A copy may still be running.
            Err(_) => context.retire(DeferredRelease::Other(Box::new(blocks))),
        }
        outcome
    }

    /// Returns whether the copy is done.
    #[inline]
    fn copy_in_driver(
        &self,
        view: &View,
        host: &mut HostSide<'_>,
        if_busy: IfBusy,
    ) -> Result<bool> {
        let (is_done, fence) = self.device().context().with_room(|| {
            let mut submission = self.begin(&[(view, host.mode())])?;
            let may_block = submission.is_alone() || if_busy == IfBusy::Block;
            let (queue, region) = (submission.queue()?, view.region());
            // SAFETY: the range is this device's, not empty, as long as the slice, and released only after this.
            unsafe {
                match host {
                    HostSide::Source(from) if queue.try_write(region, from)? => {}
                    HostSide::Source(from) if may_block => {
                        queue.write(region, from)?;
                        submission.end_copy();
                    }
                    HostSide::Destination(to) if may_block => {
                        queue.read(to, region)?;
                        submission.end_finished();
                    }
                    _ if if_busy == IfBusy::GiveUp => return Ok((false, None)),
                    _ => return Ok((false, Some(submission.fence(false)?))),
                }
            }
            Ok((true, None))
        })?;
        fence.map_or(Ok(()), |fence| self.event_at(fence, false).wait_quietly())?;
        Ok(is_done)
    }

    /// Copies one range, for which `blocks` are long enough.
    fn copy_through(
        &self,
        blocks: &[Box<dyn Memory>],
        view: &View,
        host: &mut HostSide<'_>,
        range: Range<usize>,
    ) -> Result<()> {
        let pieces = pieces(range, BOUNCE_BLOCK).zip(blocks);
        let address = |block: &dyn Memory| {
            let start = block.host_pointer().map(NonNull::as_ptr);
            start.ok_or_else(|| Error::unsupported("pinned memory"))
        };
        if let HostSide::Source(from) = host {
            for (piece, block) in pieces.clone() {
                let (from, to) = (&from[piece], address(&**block)?);
                // SAFETY: the block is this thread's, idle, and at least as long as a piece.
                unsafe { ptr::copy_nonoverlapping(from.as_ptr(), to, from.len()) };
            }
        }
        let fence = self.device().context().with_room(|| {
            let mut submission = self.begin(&[(view, host.mode())])?;
            for (piece, block) in pieces.clone() {
                let (memory, device) = (&**block, view.region().skip(piece.start));
                let (to, from) = match host.mode() {
                    Mode::Write => (device, Region { memory, offset: 0 }),
                    Mode::Read => (Region { memory, offset: 0 }, device),
                };
                // SAFETY: the piece lies in the view and fits the block, which is released only after this.
                unsafe { submission.queue()?.copy(to, from, piece.len()) }?;
            }
            submission.fence(false)
        })?;
        self.event_at(fence, false).wait_quietly()?;
        if let HostSide::Destination(to) = host {
            for (piece, block) in pieces {
                let (to, from) = (&mut to[piece], address(&**block)?);
                // SAFETY: the block is this thread's, and the device has filled it with this piece.
                unsafe { ptr::copy_nonoverlapping(from, to.as_mut_ptr().cast(), to.len()) };
            }
        }
        Ok(())
    }
}
