//! Finds the host's own stores to the device's memory, which pass through no queue. With a large
//! BAR, HIP makes them for small copies and for kernel arguments, and a program may too.
//!
//! The host and the device have separate mappings of each block, so the host's page table shows
//! which pages it has touched. A small block starts out filled with a pattern, which then shows
//! which words of those pages were written. In a large one they all count as written.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::slice;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyroc_checker::{Checker, Turn};
use anyroc_support::lock;

use crate::memory::{Memory, PAGE};

const PATTERN: u32 = 0xcbe3_9db7;
/// Filling a block makes the host give it memory, even if it is never used.
const LARGEST_FILLED: u64 = 1 << 20;
/// The bit of an entry in `/proc/self/pagemap`.
const PRESENT: u64 = 1 << 63;

pub struct HostWrites {
    page_table: Option<File>,
    /// The blocks that may still have bytes that nothing wrote, by their starts.
    blocks: Mutex<BTreeMap<u64, Range<u64>>>,
}

impl HostWrites {
    pub fn new() -> Self {
        Self {
            page_table: File::open("/proc/self/pagemap").ok(),
            blocks: Mutex::default(),
        }
    }

    /// Returns false in a sandbox that hides the page table.
    pub fn watch(&self, memory: &Memory, block: Range<u64>) -> bool {
        if self.page_table.is_none() {
            return false;
        }
        if block.end - block.start <= LARGEST_FILLED {
            with_words(memory, block.clone(), |words| {
                words.iter().for_each(|word| word.store(PATTERN, Relaxed))
            });
        }
        lock(&self.blocks).insert(block.start, block);
        true
    }

    pub fn forget(&self, start: u64) {
        lock(&self.blocks).remove(&start);
    }

    /// Tells the checker what the host has written since the last time.
    pub fn collect(&self, checker: &Checker, memory: &Memory) {
        let mut blocks = lock(&self.blocks);
        blocks.retain(|&start, _| checker.has_undefined_bytes(start));
        (blocks.values()).for_each(|block| self.collect_in(checker, memory, block));
    }

    /// As [`collect`](Self::collect), for the block that holds `address`.
    pub fn collect_at(&self, checker: &Checker, memory: &Memory, address: u64) {
        if let Some((_, block)) = lock(&self.blocks).range(..=address).next_back()
            && address < block.end
        {
            self.collect_in(checker, memory, block);
        }
    }

    fn collect_in(&self, checker: &Checker, memory: &Memory, block: &Range<u64>) {
        let pages = block.start / PAGE..block.end.div_ceil(PAGE);
        let mut entries = vec![0; 8 * (pages.end - pages.start) as usize];
        let read = |file: &File| file.read_exact_at(&mut entries, 8 * pages.start).is_ok();
        let is_known = self.page_table.as_ref().is_some_and(read);
        for (page, entry) in pages.zip(entries.as_chunks().0) {
            if is_known && u64::from_le_bytes(*entry) & PRESENT == 0 {
                continue;
            }
            let part = page * PAGE..block.end.min((page + 1) * PAGE);
            // SAFETY: the mapping is shared, so this keeps its contents. The page is then absent
            // until the host touches it again.
            unsafe { libc::madvise(part.start as _, PAGE as usize, libc::MADV_DONTNEED) };
            for written in with_words(memory, part.clone(), written_runs).unwrap_or_default() {
                let [start, end] = [written.start, written.end].map(|word| part.start + 4 * word);
                // One last byte can equal the pattern's by chance, so it goes with the word before.
                let end = if end + 1 >= block.end { part.end } else { end };
                checker.write(Turn::InOrder, start..end);
            }
        }
    }
}

/// Gives `visit` the words that hold `range`, through the device's mapping.
fn with_words<T>(
    memory: &Memory,
    range: Range<u64>,
    visit: impl FnOnce(&[AtomicU32]) -> T,
) -> Option<T> {
    let table = memory.table();
    let allocation = table.holding(range.start)?;
    let offset = (range.start - allocation.address) & !3;
    let words = (range.end - range.start).min(allocation.size - offset);
    let start = (allocation.host as u64 + offset) as *const AtomicU32;
    // SAFETY: these words are in the allocation, which stays mapped while `table` is held.
    Some(visit(unsafe {
        slice::from_raw_parts(start, words.div_ceil(4) as usize)
    }))
}

/// The indices of the words that no longer hold the pattern.
fn written_runs(words: &[AtomicU32]) -> Vec<Range<u64>> {
    let mut runs = Vec::<Range<u64>>::new();
    for (index, _) in (0..).zip(words).filter(|it| it.1.load(Relaxed) != PATTERN) {
        match runs.last_mut() {
            Some(run) if run.end == index => run.end += 1,
            _ => runs.push(index..index + 1),
        }
    }
    runs
}
