//! Keeps the addresses of freed blocks from being used again, so that a stale pointer leads nowhere.
//!
//! The memory itself is freed as usual. ROCr takes its addresses from `mmap`, so an empty mapping
//! in their place is enough.

use std::collections::VecDeque;
use std::ops::Range;

use crate::memory::PAGE;

/// Each takes one of the 65,530 mappings that Linux allows a process by default.
const MOST_BLOCKS: usize = 4096;

#[derive(Default)]
pub struct Quarantine(VecDeque<Range<u64>>);

impl Quarantine {
    /// Calls `on_release` with the start of each block whose addresses are about to be free again.
    pub fn admit(&mut self, block: Range<u64>, on_release: impl Fn(u64)) {
        let (start, size) = pages(&block);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: with these flags no mapping is replaced.
        if unsafe { libc::mmap(start, size, libc::PROT_NONE, flags, -1, 0) } != start {
            return on_release(block.start);
        }
        self.0.push_back(block);
        if self.0.len() > MOST_BLOCKS
            && let Some(oldest) = self.0.pop_front()
        {
            on_release(oldest.start);
            let (start, size) = pages(&oldest);
            // SAFETY: the mapping is ours.
            unsafe { libc::munmap(start, size) };
        }
    }
}

fn pages(block: &Range<u64>) -> (*mut libc::c_void, usize) {
    let start = block.start & !(PAGE - 1);
    (start as _, (block.end - start) as usize)
}
