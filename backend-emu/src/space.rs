//! The device's addresses: which block lies where.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use anyroc_checker::{Checker, Contents};
use anyroc_core::{Error, ErrorKind, HostAccess, Result};
use anyroc_emulator::{AddressSpace, Region};
use anyroc_support::lock;

use crate::block::{Block, HOST_ALIGNMENT, Purpose, Span};

/// Bytes of device memory. The host provides a page only when it is touched.
pub(crate) const CAPACITY: u64 = 4 << 30;
/// Blocks lie so far above null that no 32-bit index from a null pointer can reach one.
const ADDRESSES: Range<u64> = 1 << 40..1 << 47;
/// Blocks are aligned to this, and have at least this many unmapped bytes on each side. A larger
/// block has as many as its own size.
const GUARD: u64 = 16 << 20;
const FREED_BUFFERS_REMEMBERED: usize = 256;

#[derive(Default)]
pub(crate) struct Space {
    map: Mutex<Map>,
    /// It is called only while the map is unlocked, since it looks addresses up itself.
    pub(crate) checker: Option<Arc<Checker>>,
}

#[derive(Default)]
struct Map {
    blocks: BTreeMap<u64, Arc<Block>>,
    /// Addresses only rise until they run out, so a stale one stays invalid for millions of allocations.
    cursor: u64,
    used: u64,
    freed: VecDeque<Span>,
    /// The buffers that the application has dropped, each with the first submission after that.
    dropped: BTreeMap<u64, u64>,
    is_lost: bool,
}

/// A block that kernels can reach until this is dropped.
pub(crate) struct Allocation {
    space: Arc<Space>,
    block: Arc<Block>,
    /// The bytes that it takes from the device's capacity.
    charge: u64,
}

/// The block that is closest to an address.
pub(crate) struct Neighbour {
    pub(crate) span: Span,
    pub(crate) is_freed: bool,
}

/// The bytes that a block takes from the device's capacity. The runtime's own few blocks take none,
/// so that kernels still launch on a full device.
fn charge(size: u64, purpose: Purpose) -> u64 {
    match purpose {
        Purpose::Buffer | Purpose::Program { .. } => size,
        Purpose::Arguments | Purpose::Printing | Purpose::HeapTable => 0,
    }
}

impl Space {
    pub(crate) fn new(checker: Option<Arc<Checker>>) -> Arc<Self> {
        let map = Mutex::default();
        Arc::new(Self { map, checker })
    }

    pub(crate) fn allocate_buffer(
        self: &Arc<Self>,
        size: u64,
        contents: Contents,
    ) -> Result<Allocation> {
        (self.allocate(size, Purpose::Buffer)).inspect(|buffer| self.note_new(buffer, contents))
    }

    fn note_new(&self, buffer: &Allocation, contents: Contents) {
        if let Some(checker) = &self.checker {
            checker.allocated(buffer.span.address..buffer.span.end(), contents);
        }
    }

    pub(crate) fn allocate(self: &Arc<Self>, size: u64, purpose: Purpose) -> Result<Allocation> {
        let block = self.insert(size, charge(size, purpose), |address| {
            Block::new(Span {
                address,
                size,
                purpose,
            })
        })?;
        if let (Purpose::Printing, Some(checker)) = (purpose, &self.checker) {
            checker.prints_through(block.span.address..block.span.end());
        }
        Ok(block)
    }

    /// Gives the caller's bytes an address that is aligned as they are.
    ///
    /// # Safety
    /// The terms of [`Device::register`](anyroc_core::Device::register).
    pub(crate) unsafe fn register(
        self: &Arc<Self>,
        start: NonNull<u8>,
        size: usize,
        access: HostAccess,
    ) -> Result<Allocation> {
        self.insert(size as u64, 0, |aligned| {
            let span = Span {
                address: aligned + (start.addr().get() % HOST_ALIGNMENT) as u64,
                size: size as u64,
                purpose: Purpose::Buffer,
            };
            // SAFETY: the caller's terms.
            Some(unsafe { Block::lent(span, start, access) })
        })
        .inspect(|buffer| self.note_new(buffer, Contents::Defined))
    }

    /// Finds an address for `size` bytes, and adds the block that `make` gives for it.
    fn insert(
        self: &Arc<Self>,
        size: u64,
        charge: u64,
        make: impl FnOnce(u64) -> Option<Block>,
    ) -> Result<Allocation> {
        let refuse = |why: &str| {
            Error::new(
                ErrorKind::OutOfMemory,
                format!("cannot allocate {size} bytes: {why}"),
            )
        };
        let mut map = lock(&self.map);
        let free = CAPACITY - map.used;
        if charge > free {
            return Err(refuse(&format!(
                "the emulator has {free} of its {CAPACITY} bytes free"
            )));
        }
        let address = map
            .room_from(map.cursor, size)
            .or_else(|| map.room_from(0, size))
            .ok_or_else(|| refuse("the emulator has no addresses left"))?;
        let block = make(address).ok_or_else(|| refuse("the host is out of memory"))?;
        let block = Arc::new(block);
        map.cursor = block.span.end() + size;
        map.used += charge;
        map.blocks.insert(block.span.address, block.clone());
        Ok(Allocation {
            space: self.clone(),
            block,
            charge,
        })
    }

    /// The last block that starts at or before `address`.
    pub(crate) fn block_from(&self, address: u64) -> Option<Arc<Block>> {
        let map = lock(&self.map);
        Some(map.blocks.range(..=address).next_back()?.1.clone())
    }

    /// The buffer at `address` is not for `submission`, nor for any later one.
    pub(crate) fn note_dropped(&self, address: u64, submission: u64) {
        lock(&self.map).dropped.insert(address, submission);
    }

    /// Takes away the buffers that were dropped before `submission`, however long the pool or a busy
    /// queue keeps their memory. One that other work still names has to stay.
    pub(crate) fn unmap_dropped(&self, submission: u64) {
        let map = lock(&self.map);
        let due: Vec<_> = (map.dropped.iter())
            .filter(|&(_, &first)| first <= submission)
            .filter_map(|(address, _)| map.blocks.get(address).cloned())
            .filter(|block| block.users.load(Ordering::Acquire) == 0)
            .collect();
        drop(map);
        due.iter().for_each(|block| self.unmap(block));
    }

    fn unmap(&self, block: &Arc<Block>) {
        let (span, mut map) = (block.span, lock(&self.map));
        if !(map.blocks.get(&span.address)).is_some_and(|mapped| Arc::ptr_eq(mapped, block)) {
            return;
        }
        map.blocks.remove(&span.address);
        if span.purpose == Purpose::Buffer {
            map.dropped.remove(&span.address);
            map.freed.truncate(FREED_BUFFERS_REMEMBERED - 1);
            map.freed.push_front(span);
            drop(map);
            if let Some(checker) = &self.checker {
                checker.freed(span.address);
            }
        } else if let (Purpose::Printing, Some(checker)) = (span.purpose, &self.checker) {
            checker.freed(span.address);
        }
    }

    /// Notes that the device has faulted, so that its buffers may lack what was to be written.
    pub(crate) fn lose(&self) {
        lock(&self.map).is_lost = true;
    }

    pub(crate) fn is_lost(&self) -> bool {
        lock(&self.map).is_lost
    }

    pub(crate) fn free_bytes(&self) -> u64 {
        CAPACITY - lock(&self.map).used
    }

    /// Returns `None` if no block is near enough to be the one that the kernel meant.
    pub(crate) fn nearest(&self, address: u64) -> Option<Neighbour> {
        const FARTHEST: u64 = 1 << 36;
        let map = lock(&self.map);
        let live = map.blocks.values().map(|block| (block.span, false));
        let freed = map.freed.iter().map(|&span| (span, true));
        let distance = |span: &Span| {
            span.address
                .saturating_sub(address)
                .max(address.saturating_sub(span.end()))
        };
        live.chain(freed)
            .filter(|(span, _)| {
                distance(span)
                    <= if span.purpose == Purpose::Buffer {
                        FARTHEST
                    } else {
                        GUARD / 4
                    }
            })
            .min_by_key(|(span, _)| distance(span))
            .map(|(span, is_freed)| Neighbour { span, is_freed })
    }
}

impl Map {
    /// The first address from `start` on with room for a block and its guards.
    fn room_from(&self, start: u64, size: u64) -> Option<u64> {
        let guard = size.max(GUARD);
        let after = |end: u64| (end + guard).next_multiple_of(GUARD);
        let mut address = after(start.max(ADDRESSES.start));
        while let Some((_, block)) = self.blocks.range(..address + size + guard).next_back()
            && block.span.end() + guard > address
        {
            address = after(block.span.end());
        }
        (address + size + guard <= ADDRESSES.end).then_some(address)
    }
}

impl Allocation {
    pub(crate) fn space(&self) -> Arc<Space> {
        Arc::clone(&self.space)
    }
}

impl Deref for Allocation {
    type Target = Arc<Block>;

    fn deref(&self) -> &Arc<Block> {
        &self.block
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.space.unmap(&self.block);
        lock(&self.space.map).used -= self.charge;
    }
}

/// The space as one dispatch sees it. What it has touched stays allocated until it ends, even if a
/// stray pointer led to a buffer that is freed meanwhile.
pub(crate) struct View<'a> {
    space: &'a Space,
    touched: Mutex<BTreeMap<u64, Arc<Block>>>,
}

impl<'a> View<'a> {
    pub(crate) fn new(space: &'a Space) -> Self {
        Self {
            space,
            touched: Mutex::default(),
        }
    }

    pub(crate) fn touched(&self) -> Vec<Arc<Block>> {
        let mut blocks: Vec<_> = lock(&self.touched).values().cloned().collect();
        blocks.sort_by_key(|block| block.span.address);
        blocks
    }
}

// SAFETY: the view, which outlives the run, keeps every block that it hands out.
unsafe impl AddressSpace for View<'_> {
    fn region(&self, address: u64) -> Option<Region> {
        let map = lock(&self.space.map);
        let (_, block) = map.blocks.range(..=address).next_back()?;
        block.span.contains(address).then(|| {
            lock(&self.touched).insert(block.host().addr().get() as u64, block.clone());
            block.region(address)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_has_exact_bounds_and_its_address_is_not_reused() {
        let space = Arc::new(Space::default());
        let first = space.allocate(5, Purpose::Buffer).unwrap();
        let address = first.span.address;
        let view = View::new(&space);
        let valid =
            [address - 1, address, address + 4, address + 5].map(|at| view.region(at).is_some());
        assert_eq!(valid, [false, true, true, false]);

        drop(first);
        let second = space.allocate(5, Purpose::Buffer).unwrap();
        assert!(second.span.address >= address + GUARD);
        assert!(view.region(address).is_none());
        assert!(space.nearest(address).unwrap().is_freed);
    }

    #[test]
    fn addresses_start_again_around_the_blocks_that_live() {
        let space = Arc::new(Space::default());
        let old = space.allocate(100, Purpose::Buffer).unwrap();
        lock(&space.map).cursor = ADDRESSES.end - GUARD;
        let new = space.allocate(100, Purpose::Buffer).unwrap();
        assert_eq!(new.span.address, old.span.address + 2 * GUARD);
    }

    #[test]
    fn too_much_is_an_error_and_costs_nothing() {
        let space = Arc::new(Space::default());
        let held = space.allocate(8, Purpose::Buffer).unwrap();
        for size in [CAPACITY - 7, 1 << 60, u64::MAX] {
            let error = space.allocate(size, Purpose::Buffer).err().unwrap();
            assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        }
        drop(held);
        assert_eq!(space.free_bytes(), CAPACITY);
    }
}
