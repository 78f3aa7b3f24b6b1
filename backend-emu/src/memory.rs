//! A buffer, or a device global inside its program.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use anyroc_core::{Memory, MemoryKind, Region, Result, downcast};
use anyroc_support::doublings;

use crate::block::Block;
use crate::space::{Allocation, Space};

pub(crate) struct EmuMemory {
    allocation: Arc<Allocation>,
    offset: usize,
    kind: MemoryKind,
}

impl EmuMemory {
    pub(crate) fn new(allocation: Arc<Allocation>, offset: usize, kind: MemoryKind) -> Self {
        Self {
            allocation,
            offset,
            kind,
        }
    }

    pub(crate) fn block(&self) -> &Block {
        &self.allocation
    }

    pub(crate) fn space(&self) -> Arc<Space> {
        self.allocation.space()
    }
}

// SAFETY: the allocation lives as long as the value, and never moves.
unsafe impl Memory for EmuMemory {
    fn handle(&self) -> u64 {
        self.allocation.span.address + self.offset as u64
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        (self.kind != MemoryKind::Device).then(|| self.allocation.host())
    }
}

/// A [`Region`] that owns its memory, so that a queued command can hold it.
#[derive(Clone)]
pub(crate) struct Place {
    block: Arc<Block>,
    offset: usize,
    pub(crate) is_on_host: bool,
}

impl Place {
    pub(crate) fn of(region: Region<'_>) -> Result<Self> {
        let memory = downcast::<EmuMemory>(region.memory)?;
        Ok(Self {
            block: Arc::clone(&memory.allocation),
            offset: memory.offset + region.offset,
            is_on_host: memory.kind != MemoryKind::Device,
        })
    }

    pub(crate) fn address(&self) -> u64 {
        self.block.span.address + self.offset as u64
    }

    pub(crate) fn range(&self, size: usize) -> Range<u64> {
        self.address()..self.address() + size as u64
    }

    pub(crate) fn pointer(&self) -> *mut u8 {
        self.block.at(self.offset)
    }

    /// # Safety
    /// `size` bytes from here are in the block, and the pattern's length divides `size`.
    pub(crate) unsafe fn fill(&self, size: usize, pattern: &[u8]) {
        /// The copies double in length up to this size, at which their source still fits in the cache.
        const LONGEST_COPY: usize = 64 << 10;
        let start = self.pointer();
        // SAFETY: every write ends within `size` bytes, and reads only what lies before it.
        unsafe {
            start.copy_from_nonoverlapping(pattern.as_ptr(), pattern.len());
            for (filled, more) in doublings(pattern.len(), size, LONGEST_COPY) {
                start.add(filled).copy_from_nonoverlapping(start, more);
            }
        }
    }
}
