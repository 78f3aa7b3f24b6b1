//! Keeps freed device memory for reuse. A block goes back to the queue that last used it at once,
//! since that queue runs in order, and to any other only when that use has finished.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyroc_core::{DeviceInfo, Memory};

use crate::locks::lock;
use crate::order::Position;

const SMALLEST_BLOCK: usize = 256;
const COARSEST_STEP: usize = 2 << 20;
/// By default the pool keeps at most this fraction of the device's memory.
const DEFAULT_SHARE: u64 = 8;

pub(crate) struct Block {
    pub memory: Box<dyn Memory>,
    pub capacity: usize,
    pub last_use: Position,
}

/// What a device's pool of memory holds, and how well it has served.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// Bytes in blocks that buffers hold.
    pub used_bytes: u64,
    /// The most that `used_bytes` has been.
    pub peak_used_bytes: u64,
    /// Bytes in blocks that wait for reuse.
    pub cached_bytes: u64,
    /// The most that `cached_bytes` may be.
    pub limit_bytes: u64,
    /// Allocations that reused a block.
    pub hits: u64,
    /// Allocations that went to the driver.
    pub misses: u64,
}

impl PoolStats {
    fn note_use(&mut self, capacity: usize) {
        self.used_bytes += capacity as u64;
        self.peak_used_bytes = self.peak_used_bytes.max(self.used_bytes);
    }
}

#[derive(Default)]
struct Shelves {
    by_capacity: BTreeMap<usize, Vec<Block>>,
    stats: PoolStats,
}

impl Shelves {
    fn keep(&mut self, block: Block) -> Option<Block> {
        let cached = self.stats.cached_bytes + block.capacity as u64;
        if cached > self.stats.limit_bytes {
            return Some(block);
        }
        self.stats.cached_bytes = cached;
        self.by_capacity
            .entry(block.capacity)
            .or_default()
            .push(block);
        None
    }
}

pub(crate) struct Pool(Mutex<Shelves>);

impl Pool {
    pub fn new(info: &DeviceInfo, limit_mib: Option<u64>) -> Self {
        let mut shelves = Shelves::default();
        shelves.stats.limit_bytes = limit_mib.map_or(info.total_memory / DEFAULT_SHARE, |mib| {
            mib.saturating_mul(1 << 20)
        });
        Self(Mutex::new(shelves))
    }

    /// Shelves `block`, if need be in place of blocks of other sizes, which have gone unused for
    /// longer. Gives what has no room.
    pub fn keep(&self, block: Block) -> Vec<Block> {
        let shelves = &mut *lock(&self.0);
        let (stats, capacity) = (&mut shelves.stats, block.capacity as u64);
        let mut evicted = Vec::new();
        for (_, shelf) in shelves
            .by_capacity
            .iter_mut()
            .filter(|(other, _)| **other != block.capacity)
        {
            while capacity <= stats.limit_bytes
                && stats.cached_bytes + capacity > stats.limit_bytes
                && let Some(old) = shelf.pop()
            {
                stats.cached_bytes -= old.capacity as u64;
                evicted.push(old);
            }
        }
        shelves.by_capacity.retain(|_, shelf| !shelf.is_empty());
        evicted.extend(shelves.keep(block));
        evicted
    }

    pub(super) fn take(
        &self,
        capacity: usize,
        is_usable: impl Fn(Position) -> bool,
    ) -> Option<Block> {
        let mut shelves = lock(&self.0);
        let shelf = shelves.by_capacity.get_mut(&capacity)?;
        let block = shelf.swap_remove(shelf.iter().rposition(|block| is_usable(block.last_use))?);
        shelves.stats.cached_bytes -= capacity as u64;
        shelves.stats.hits += 1;
        shelves.stats.note_use(capacity);
        Some(block)
    }

    /// Counts a block that came from the driver.
    pub(super) fn note_miss(&self, capacity: usize) {
        let stats = &mut lock(&self.0).stats;
        stats.misses += 1;
        stats.note_use(capacity);
    }

    /// Takes a block back from its buffer. Returns it if there is no room, or if it may not be shelved yet.
    #[inline]
    pub(super) fn give_back(&self, block: Block, may_shelve: bool) -> Option<Block> {
        let mut shelves = lock(&self.0);
        shelves.stats.used_bytes -= block.capacity as u64;
        if may_shelve {
            shelves.keep(block)
        } else {
            Some(block)
        }
    }

    pub(super) fn stats(&self) -> PoolStats {
        lock(&self.0).stats
    }

    pub(super) fn empty(&self) -> Vec<Block> {
        let mut shelves = lock(&self.0);
        shelves.stats.cached_bytes = 0;
        std::mem::take(&mut shelves.by_capacity)
            .into_values()
            .flatten()
            .collect()
    }
}

/// Rounds up by at most an eighth, so that similar sizes share blocks.
pub(super) fn capacity_for(size: usize, info: &DeviceInfo) -> usize {
    let step = (size.next_power_of_two() / 16).clamp(SMALLEST_BLOCK, COARSEST_STEP);
    let rounded = size.max(1).next_multiple_of(step);
    if info.checks_bounds || rounded as u64 > info.max_allocation {
        size.max(1)
    } else {
        rounded
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DeviceKind;

    #[test]
    fn sizes_are_rounded_up_a_little_unless_bounds_are_checked() {
        let mut info = DeviceInfo::new("test", DeviceKind::Gpu);
        info.max_allocation = (4 << 30) + 5;
        let sizes = [0, 1, 257, 65_537, 16 << 20, (1 << 30) + 1, (4 << 30) + 1];
        let capacities = [
            256,
            256,
            512,
            73_728,
            16 << 20,
            (1 << 30) + (2 << 20),
            (4 << 30) + 1,
        ];
        assert_eq!(sizes.map(|size| capacity_for(size, &info)), capacities);
        info.checks_bounds = true;
        assert_eq!(
            sizes.map(|size| capacity_for(size, &info)),
            sizes.map(|size| size.max(1))
        );
    }
}
