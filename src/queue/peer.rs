//! Copies from another device, of any backend: directly, or else through the host.

use anyroc_core::{ErrorKind, Queue as _, Result};

use super::handle::Queue;
use crate::memory::{Buffer, View};
use crate::order::Mode;

const PIECE: usize = 8 << 20;

impl Queue {
    /// The buffers have the same length, and `to` is this device's.
    pub(super) fn copy_from_peer(&self, to: &Buffer<u8>, from: &Buffer<u8>) -> Result<()> {
        self.timelines().check_alive()?;
        from.device().context().timelines.check_alive()?;
        if to.is_empty() {
            return Ok(());
        }
        let is_on_host = |buffer: &Buffer<u8>| buffer.view.allocation().is_on_host();
        if !is_on_host(to)
            && !is_on_host(from)
            && self.device().context().reaches(from.device().context())?
        {
            match self.copy_directly(&to.view, &from.view) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {}
                outcome => return outcome,
            }
        }
        self.copy_through_host(to, from)
    }

    fn copy_directly(&self, to: &View, from: &View) -> Result<()> {
        let (uses, source) = (
            [(to, Mode::Write), (from, Mode::Read)],
            from.device().context(),
        );
        self.device().context().with_room(|| {
            // Even an unordered queue has to follow the other device's work on the source.
            let mut submission = self.timelines().begin_tracked(self.timeline(), &uses)?;
            source.timelines.note_guest(submission.position());
            // SAFETY: both ranges are device memory of the same length, which is not 0, and this device
            // reaches the other. That releases nothing, and stays open, until its guests have finished.
            unsafe { (submission.queue()?).copy_from_peer(to.region(), from.region(), to.size) }
        })
    }

    fn copy_through_host(&self, to: &Buffer<u8>, from: &Buffer<u8>) -> Result<()> {
        let source = from.device().reader()?;
        let pieces = |start: usize| start..to.len().min(start + PIECE);
        if to.len() <= PIECE {
            return self.write(to, &source.download(from)?);
        }
        // While one piece is written here, the source fetches the next.
        let mut spare = source.device().pinned(PIECE)?;
        let mut fetching =
            source.read_async(source.device().pinned(PIECE)?, &from.slice(pieces(0))?)?;
        let mut start = 0;
        loop {
            let (fetched, piece) = (fetching.wait()?, pieces(start));
            start = piece.end;
            if start == to.len() {
                return self.write(&to.slice(piece.clone())?, &fetched[..piece.len()]);
            }
            fetching = source.read_async(spare, &from.slice(pieces(start))?)?;
            self.write(&to.slice(piece)?, &fetched)?;
            spare = fetched;
        }
    }
}
