//! Keeps freed device memory for reuse. A block goes back to the queue that last used it at once,
//! since that queue runs in order, and to any other only when that use has finished.

use std::collections::{BTreeMap, VecDeque};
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
    /// Each shelf has its oldest block first. The number tells the order in which blocks came.
    by_capacity: BTreeMap<usize, VecDeque<(u64, Block)>>,
    arrivals: u64,
    stats: PoolStats,
}

impl Shelves {
    fn keep(&mut self, block: Block) -> Option<Block> {
        let cached = self.stats.cached_bytes + block.capacity as u64;
        if cached > self.stats.limit_bytes {
            return Some(block);
        }
        self.stats.cached_bytes = cached;
        self.arrivals += 1;
        self.by_capacity
            .entry(block.capacity)
            .or_default()
            .push_back((self.arrivals, block));
        None
    }

    /// Removes the block that has been here longest, of those with any capacity but `spared`.
    fn evict_oldest(&mut self, spared: usize) -> Option<Block> {
        let others = self
            .by_capacity
            .iter_mut()
            .filter(|(capacity, _)| **capacity != spared);
        let (_, shelf) = others
            .filter_map(|(_, shelf)| Some((shelf.front()?.0, shelf)))
            .min_by_key(|(arrival, _)| *arrival)?;
        let (_, block) = shelf.pop_front()?;
        self.stats.cached_bytes -= block.capacity as u64;
        Some(block)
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

    /// Shelves `block`. If the pool is full, blocks of other sizes make room for it, those that have
    /// gone unused for longest first. Returns the blocks that have no room.
    pub fn keep(&self, block: Block) -> Vec<Block> {
        let shelves = &mut *lock(&self.0);
        let mut evicted = Vec::new();
        if let Some(room) = shelves.stats.limit_bytes.checked_sub(block.capacity as u64) {
            while shelves.stats.cached_bytes > room
                && let Some(old) = shelves.evict_oldest(block.capacity)
            {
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
        let newest = shelf
            .iter()
            .rposition(|(_, block)| is_usable(block.last_use))?;
        let (_, block) = shelf.remove(newest)?;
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
            .map(|(_, block)| block)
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

    struct Nothing;

    // SAFETY: no device sees it.
    unsafe impl Memory for Nothing {
        fn handle(&self) -> u64 {
            0
        }
    }

    #[test]
    fn the_blocks_that_have_waited_longest_make_room() {
        let pool = Pool::new(&DeviceInfo::new("test", DeviceKind::Gpu), Some(10));
        let evicted_by = |mib: usize| -> Vec<_> {
            let block = Block {
                memory: Box::new(Nothing),
                capacity: mib << 20,
                last_use: Position::default(),
            };
            pool.keep(block)
                .iter()
                .map(|old| old.capacity >> 20)
                .collect()
        };
        assert!([4, 1, 3, 2].into_iter().flat_map(evicted_by).eq([0; 0]));
        assert_eq!(evicted_by(5), [4, 1]);
        assert_eq!(
            evicted_by(11),
            [11],
            "one that can never fit displaces none"
        );
    }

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
