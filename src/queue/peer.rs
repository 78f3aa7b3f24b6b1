//! Copies from another device, of any backend, through the host.

use anyroc_core::Result;

use super::handle::Queue;
use crate::memory::Buffer;

const PIECE: usize = 8 << 20;

impl Queue {
    /// The buffers have the same length, and `to` is this device's.
    pub(super) fn copy_from_peer(&self, to: &Buffer<u8>, from: &Buffer<u8>) -> Result<()> {
        let source = from.device().queue()?;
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
