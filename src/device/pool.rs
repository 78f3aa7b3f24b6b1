//! Keeps freed device memory for reuse. A block goes back to the queue that last used it at once,
//! since that queue runs in order, and to any other only when that use has finished.

use std::collections::{BTreeMap, VecDeque};

use anyroc_core::{DeviceInfo, Memory};

use crate::order::{Lock, Position, Rank};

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

/// The blocks of one size that one timeline used last, or that are idle. They are in the order of their
/// numbers of arrival, and no block's last use is before that of the one in front of it.
struct Rack {
    timeline: usize,
    blocks: VecDeque<(u64, Block)>,
}

#[derive(Default)]
struct Shelves {
    by_capacity: BTreeMap<usize, Vec<Rack>>,
    arrivals: u64,
    /// The arrival and the capacity of the blocks to evict next, from the end. It is made anew when it
    /// runs out, and may name blocks that have been taken since.
    to_evict: Vec<(u64, usize)>,
    stats: PoolStats,
    #[cfg(test)]
    blocks_sorted: usize,
}

impl Shelves {
    #[inline]
    fn keep(&mut self, mut block: Block) -> Option<Block> {
        let cached = self.stats.cached_bytes + block.capacity as u64;
        if cached > self.stats.limit_bytes {
            return Some(block);
        }
        self.stats.cached_bytes = cached;
        self.arrivals += 1;
        let (racks, timeline) = (
            self.by_capacity.entry(block.capacity).or_default(),
            block.last_use.timeline(),
        );
        let own = racks.iter().position(|rack| rack.timeline == timeline);
        let empty = || racks.iter().position(|rack| rack.blocks.is_empty());
        let index = own.or_else(empty).unwrap_or(racks.len());
        if index == racks.len() {
            let blocks = VecDeque::new();
            racks.push(Rack { timeline, blocks });
        }
        let rack = &mut racks[index];
        rack.timeline = timeline;
        if let Some((_, before)) = rack.blocks.back()
            && before.last_use.serial() > block.last_use.serial()
        {
            block.last_use = before.last_use;
        }
        rack.blocks.push_back((self.arrivals, block));
        None
    }

    /// Removes the block that has been here longest.
    fn evict_oldest(&mut self) -> Option<Block> {
        loop {
            if self.to_evict.is_empty() {
                self.sort_by_age();
            }
            let (oldest, capacity) = self.to_evict.pop()?;
            let Some(racks) = self.by_capacity.get_mut(&capacity) else {
                continue;
            };
            let has_it = |rack: &&mut Rack| rack.blocks.front().is_some_and(|it| it.0 == oldest);
            let found = racks.iter_mut().find(has_it);
            if let Some((_, block)) = found.and_then(|rack| rack.blocks.pop_front()) {
                self.stats.cached_bytes -= capacity as u64;
                return Some(block);
            }
        }
    }

    fn sort_by_age(&mut self) {
        self.by_capacity.retain(|_, racks| {
            racks.retain(|rack| !rack.blocks.is_empty());
            !racks.is_empty()
        });
        let racks = self.by_capacity.values().flatten();
        let blocks = racks.flat_map(|rack| &rack.blocks);
        self.to_evict = blocks
            .map(|(arrival, block)| (*arrival, block.capacity))
            .collect();
        self.to_evict.sort_unstable_by(|a, b| b.cmp(a));
        #[cfg(test)]
        {
            self.blocks_sorted += self.to_evict.len();
        }
    }
}

pub(crate) struct Pool(Lock<Shelves>);

impl Pool {
    pub fn new(info: &DeviceInfo, limit_mib: Option<u64>) -> Self {
        let mut shelves = Shelves::default();
        shelves.stats.limit_bytes = limit_mib.map_or(info.total_memory / DEFAULT_SHARE, |mib| {
            mib.saturating_mul(1 << 20)
        });
        Self(Lock::new(Rank::Leaf, shelves))
    }

    /// Shelves `block`. If the pool is full, the blocks that have been in it longest make room.
    /// Returns the blocks that have no room.
    pub fn keep(&self, block: Block) -> Vec<Block> {
        let shelves = &mut *self.0.lock();
        let mut evicted = Vec::new();
        if let Some(room) = shelves.stats.limit_bytes.checked_sub(block.capacity as u64) {
            while shelves.stats.cached_bytes > room
                && let Some(old) = shelves.evict_oldest()
            {
                evicted.push(old);
            }
        }
        evicted.extend(shelves.keep(block));
        evicted
    }

    /// Takes a block that `timeline` used last, or else one whose last use `is_past`. It looks at
    /// no more than two blocks of each timeline.
    #[inline]
    pub(super) fn take(
        &self,
        capacity: usize,
        timeline: usize,
        is_past: impl Fn(Position) -> bool,
    ) -> Option<Block> {
        let mut shelves = self.0.lock();
        let racks = shelves.by_capacity.get_mut(&capacity)?;
        let is_idle = |end: Option<&(u64, Block)>| end.is_some_and(|it| is_past(it.1.last_use));
        let own = racks.iter_mut().find(|rack| rack.timeline == timeline);
        let (_, block) = own.and_then(|rack| rack.blocks.pop_back()).or_else(|| {
            let usable = |rack: &&mut Rack| is_idle(rack.blocks.front());
            let blocks = &mut racks.iter_mut().find(usable)?.blocks;
            // The newest is the likeliest to be in a cache.
            if blocks.len() > 1 && is_idle(blocks.back()) {
                blocks.pop_back()
            } else {
                blocks.pop_front()
            }
        })?;
        shelves.stats.cached_bytes -= capacity as u64;
        shelves.stats.hits += 1;
        shelves.stats.note_use(capacity);
        Some(block)
    }

    /// Counts a block that came from the driver.
    pub(super) fn note_miss(&self, capacity: usize) {
        let stats = &mut self.0.lock().stats;
        stats.misses += 1;
        stats.note_use(capacity);
    }

    /// Counts a block that was taken, and that no buffer got.
    pub(super) fn note_unused(&self, capacity: usize) {
        self.0.lock().stats.used_bytes -= capacity as u64;
    }

    /// Takes a block back from its buffer. Returns it if there is no room, or if it may not be shelved yet.
    #[inline]
    pub(super) fn give_back(&self, block: Block, may_shelve: bool) -> Option<Block> {
        let mut shelves = self.0.lock();
        shelves.stats.used_bytes -= block.capacity as u64;
        if may_shelve {
            shelves.keep(block)
        } else {
            Some(block)
        }
    }

    pub(super) fn stats(&self) -> PoolStats {
        self.0.lock().stats
    }

    pub(super) fn empty(&self) -> Vec<Block> {
        let mut shelves = self.0.lock();
        shelves.stats.cached_bytes = 0;
        shelves.to_evict.clear();
        let racks = std::mem::take(&mut shelves.by_capacity).into_values();
        let blocks = racks.flatten().flat_map(|rack| rack.blocks);
        blocks.map(|(_, block)| block).collect()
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
    use std::cell::Cell;

    use super::*;
    use crate::DeviceKind;

    struct Nothing;

    // SAFETY: no device sees it.
    unsafe impl Memory for Nothing {
        fn handle(&self) -> u64 {
            0
        }
    }

    fn pool(mib: u64) -> Pool {
        Pool::new(&DeviceInfo::new("test", DeviceKind::Gpu), Some(mib))
    }

    fn block(capacity: usize, last_use: Position) -> Block {
        Block {
            memory: Box::new(Nothing),
            capacity,
            last_use,
        }
    }

    #[test]
    fn a_search_passes_over_all_of_a_lagging_queues_blocks_at_once() {
        let (pool, looks) = (pool(10), Cell::new(0));
        // The last comes back out of turn.
        for serial in (2..=1000).chain([1]) {
            assert!(pool.keep(block(256, Position::new(1, serial))).is_empty());
        }
        let take = |timeline, finished| {
            let taken = pool.take(256, timeline, |end| {
                looks.set(looks.get() + 1);
                end.serial() <= finished
            });
            taken.map(|block| block.last_use.serial())
        };
        assert_eq!((take(2, 0), looks.take()), (None, 1));
        assert_eq!((take(2, 500), looks.take()), (Some(2), 2));
        assert_eq!((take(1, 0), looks.take()), (Some(1000), 0));
    }

    #[test]
    fn each_of_many_sizes_is_sorted_only_once_before_it_is_evicted() {
        let (pool, sizes) = (pool(1), 1000..11_000);
        let evicted = (sizes.clone()).flat_map(|size| pool.keep(block(size, Position::default())));
        let evicted: Vec<_> = evicted.map(|block| block.capacity).collect();
        assert!(evicted.len() > 9800 && evicted.iter().copied().eq(1000..1000 + evicted.len()));
        let shelves = pool.0.lock();
        assert!(shelves.blocks_sorted <= sizes.len() && shelves.by_capacity.len() < 300);
    }

    #[test]
    fn the_blocks_that_have_waited_longest_make_room() {
        let pool = pool(10);
        let evicted_by = |mib: usize| -> Vec<_> {
            pool.keep(block(mib << 20, Position::default()))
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
