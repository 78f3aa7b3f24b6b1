//! Small pinned blocks, through which a copy with the host can wait for a busy queue without locking it.

use anyroc_core::{Memory, MemoryKind};

use super::context::Context;
use crate::order::{Lock, Rank};

/// The size of each block.
pub(crate) const BOUNCE_BLOCK: usize = 256 << 10;

/// The idle blocks. Freeing one can wait for every queue, so they are kept until the pool is trimmed.
pub(crate) struct BouncePool(Lock<Vec<Box<dyn Memory>>>);

impl BouncePool {
    pub fn new() -> Self {
        Self(Lock::new(Rank::Leaf, Vec::new()))
    }

    /// The device must have finished with `blocks`.
    pub fn put_back(&self, blocks: Vec<Box<dyn Memory>>) {
        self.0.lock().extend(blocks);
    }

    pub(super) fn take_all(&self) -> Vec<Box<dyn Memory>> {
        std::mem::take(&mut self.0.lock())
    }
}

impl Context {
    /// Returns enough blocks for `size` bytes, or `None` if the driver cannot pin that much.
    pub fn bounce_blocks(&self, size: usize) -> Option<Vec<Box<dyn Memory>>> {
        let count = size.div_ceil(BOUNCE_BLOCK);
        let mut blocks = {
            let mut idle = self.bounce.0.lock();
            let kept = idle.len().saturating_sub(count);
            idle.split_off(kept)
        };
        while blocks.len() < count {
            let Ok(block) = self.backend.allocate(BOUNCE_BLOCK, MemoryKind::Pinned) else {
                self.bounce.put_back(blocks);
                return None;
            };
            blocks.push(block);
        }
        Some(blocks)
    }
}
