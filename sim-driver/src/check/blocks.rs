//! The lives of the blocks that ROCr hands out.

use std::mem;
use std::ops::Range;

use anyroc_checker::Contents;
use anyroc_support::lock;

use super::Check;
use crate::memory::Memory;

impl Check {
    pub fn allocated(&self, memory: &Memory, block: Range<u64>) {
        let is_on_device =
            (memory.table().holding(block.start)).is_some_and(|found| found.device.is_some());
        let sees_all_writes = is_on_device
            && (self.host_writes.as_ref()).is_none_or(|writes| writes.watch(memory, block.clone()));
        let contents = match sees_all_writes {
            true => Contents::Undefined,
            false => Contents::Defined,
        };
        lock(&self.blocks).insert(block.start, block.end);
        self.checker.allocated(block, contents);
    }

    /// Ends the life of the block at `address`, if there is one, and has `release` give it back.
    pub fn free<T>(&self, address: u64, release: impl FnOnce() -> T) -> T {
        let Some(end) = lock(&self.blocks).remove(&address) else {
            return release();
        };
        self.end_life(address);
        let result = release();
        let mut quarantine = lock(&self.quarantine);
        quarantine.admit(address..end, |start| self.forget_freed(start));
        result
    }

    /// ROCr is about to free every block without saying so.
    pub fn forget_all(&self) {
        let blocks = mem::take(&mut *lock(&self.blocks));
        for start in blocks.into_keys() {
            self.end_life(start);
            self.forget_freed(start);
        }
    }

    pub(super) fn block_at(&self, address: u64) -> Option<Range<u64>> {
        let blocks = lock(&self.blocks);
        let (&start, &end) = blocks.range(..=address).next_back()?;
        (address < end).then_some(start..end)
    }

    fn end_life(&self, start: u64) {
        self.host_writes.iter().for_each(|it| it.forget(start));
        self.checker.freed(start);
    }

    /// ROCr may now put something of its own there, such as code, whose use is no use after free.
    /// An empty block takes the place of the checker's record, and leaves none itself.
    fn forget_freed(&self, start: u64) {
        if self.block_at(start).is_none() {
            self.checker.allocated(start..start, Contents::Defined);
            self.checker.freed(start);
        }
    }
}
