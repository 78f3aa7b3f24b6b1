//! The bookkeeping of a ring of host memory, for kernel arguments and for staged copies.
//!
//! **Threads.** It belongs to one queue, which has one user at a time.
//!
//! **Memory order.** A block is filled with plain stores, and published by the release store of the
//! packet or copy that names it. It is reused only after an acquire load has seen a completion signal
//! behind that packet. The read index would not do: it may pass a kernel that is still running.
//!
//! **Ownership.** Positions only grow. Those from `tail` to `head` are the device's. A block is never
//! split: one that would cross the end of the memory starts at its beginning.

use std::ops::Range;

pub struct ByteRing {
    capacity: u64,
    head: u64,
    tail: u64,
}

impl ByteRing {
    /// An empty ring. `capacity` must be a power of two.
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity: capacity as u64,
            head: 0,
            tail: 0,
        }
    }

    /// A quarter of the capacity, which is the largest size and the largest alignment that a block
    /// may have.
    pub fn quarter(&self) -> u64 {
        self.capacity / 4
    }

    /// The position after the last block that was claimed.
    #[inline]
    pub fn head(&self) -> u64 {
        self.head
    }

    /// A block that ends at or below this position can be claimed without overwriting one that is
    /// in use.
    pub fn free_below(&self) -> u64 {
        self.tail + self.capacity
    }

    /// Where the next block would go. `align` is a power of two.
    #[inline]
    pub fn place(&self, size: usize, align: usize) -> Range<u64> {
        let round_up = |position: u64, unit: u64| (position + unit - 1) & !(unit - 1);
        let mut start = round_up(self.head, align as u64);
        if (start & (self.capacity - 1)) + size as u64 > self.capacity {
            start = round_up(start, self.capacity);
        }
        start..start + size as u64
    }

    /// Takes a block from [`place`](Self::place), which must be free, and returns its offset in the memory.
    #[inline]
    pub fn claim(&mut self, block: Range<u64>) -> u64 {
        debug_assert!(self.head <= block.start && block.end <= self.free_below());
        self.head = block.end;
        block.start & (self.capacity - 1)
    }

    /// Frees all that was claimed when the head was at `position`.
    pub fn release(&mut self, position: u64) {
        self.tail = position;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    #[test]
    fn a_block_skips_the_end_rather_than_split() {
        let mut ring = ByteRing::new(1024);
        let offsets = [256, 200, 256, 200].map(|size| ring.claim(ring.place(size, 128)));
        assert_eq!(offsets, [0, 256, 512, 768]);
        assert_eq!(ring.place(56, 8), 968..1024);
        assert_eq!(ring.place(57, 8), 1024..1081);
        assert_eq!(ring.free_below(), 1024);
        ring.release(256);
        assert_eq!(ring.claim(ring.place(57, 8)), 0);
    }

    #[test]
    fn live_blocks_never_overlap_and_an_empty_ring_takes_any_block() {
        let (mut ring, mut live) = (ByteRing::new(4096), VecDeque::<(Range<u64>, u64)>::new());
        for step in 0..10_000 {
            let (size, align) = (step * 7919 % 1025, 1 << (step * 31 % 11));
            let block = ring.place(size, align);
            while block.end > ring.free_below() {
                ring.release(live.pop_front().expect("an empty ring has room").1);
            }
            let offset = ring.claim(block);
            let bytes = offset..offset + size as u64;
            assert!(offset.is_multiple_of(align as u64) && bytes.end <= 4096);
            assert!(
                live.iter()
                    .all(|(other, _)| other.start.max(bytes.start) >= other.end.min(bytes.end))
            );
            live.push_back((bytes, ring.head()));
        }
    }
}
