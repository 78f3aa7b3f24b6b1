//! The host's side of `malloc` and `free` in AMD kernels.
//!
//! ROCm's device library does the bookkeeping, in a table that the hidden argument `hidden_heap_v1`
//! points to. It asks the host, by hostcall, for slabs of 2 MiB and for each large allocation.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::lock;

/// Bytes in the device library's table. All zeros stand for an empty heap.
pub const HEAP_TABLE_SIZE: usize = 128 << 10;

/// `free` finds the slab of a small allocation by clearing the low bits of its address.
const SLAB_ALIGNMENT: u64 = 2 << 20;
/// `free` recognises a large allocation by its starting on a page.
const PAGE_ALIGNMENT: u64 = 4096;

/// The address of some device memory, and a value that frees it when dropped.
pub type HeapBlock = (u64, Box<dyn Send>);

/// The memory that one device's kernels have asked for. What they do not free is freed with it.
pub struct Heap {
    allocate: Box<dyn Fn(u64) -> Option<HeapBlock> + Send + Sync>,
    blocks: Mutex<HashMap<u64, Box<dyn Send>>>,
}

impl Heap {
    /// `allocate` provides that many bytes of device memory. It is called while a kernel runs.
    pub fn new(allocate: impl Fn(u64) -> Option<HeapBlock> + Send + Sync + 'static) -> Self {
        Self {
            allocate: Box::new(allocate),
            blocks: Mutex::default(),
        }
    }

    /// Frees the block at `address`, or allocates `size` bytes if that is null. Returns the address
    /// of a new block, or null if there is no memory.
    pub(crate) fn serve(&self, address: u64, size: u64) -> u64 {
        if address != 0 {
            lock(&self.blocks).remove(&address);
            return 0;
        }
        self.allocate_aligned(size).map_or(0, |(address, owner)| {
            lock(&self.blocks).insert(address, owner);
            address
        })
    }

    fn allocate_aligned(&self, size: u64) -> Option<HeapBlock> {
        let alignment = match size {
            0 => return None,
            SLAB_ALIGNMENT => SLAB_ALIGNMENT,
            _ => PAGE_ALIGNMENT,
        };
        let block = (self.allocate)(size)?;
        if block.0.is_multiple_of(alignment) {
            return Some(block);
        }
        drop(block);
        let (address, owner) = (self.allocate)(size.checked_add(alignment)?)?;
        Some((address.next_multiple_of(alignment), owner))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn blocks_are_aligned_and_live_until_freed() {
        let live = Arc::new(());
        let owner = Arc::downgrade(&live);
        let heap = Heap::new(move |size| {
            (size < 1 << 30).then(|| (0x10_0100, Box::new(owner.upgrade()) as Box<dyn Send>))
        });
        assert_eq!(heap.serve(0, SLAB_ALIGNMENT), 0x20_0000);
        assert_eq!(heap.serve(0, 5000), 0x10_1000);
        assert_eq!([heap.serve(0, 1 << 30), heap.serve(0, 0)], [0, 0]);
        assert_eq!(Arc::strong_count(&live), 3);
        heap.serve(0x10_1000, 0);
        assert_eq!(Arc::strong_count(&live), 2);
    }
}
