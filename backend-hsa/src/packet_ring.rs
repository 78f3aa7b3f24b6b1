//! The ring of packets that the host writes and the GPU's command processor reads.
//!
//! **Threads.** One thread writes at a time. A fault handler may read at any moment, so every access
//! is atomic.
//!
//! **Memory order.** A free slot has an invalid header. The body is written with relaxed stores, and
//! then the header and the setup with one 32-bit release store, which also publishes the kernel's
//! arguments. The device may take the packet from that moment, before any doorbell.
//!
//! **Ownership.** Indices only grow. A slot is free once its packet has completed *and* the read
//! index has passed it: a running kernel reads its sizes from the slot, and the device may
//! invalidate the header after it has signalled completion.

use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::host::prefetch;
use crate::packet::Packet;

#[derive(Default)]
#[repr(C, align(64))]
pub struct Slot {
    header: AtomicU32,
    after_header: AtomicU32,
    rest: [AtomicU64; 7],
}

#[derive(Clone, Copy)]
pub struct PacketRing {
    slots: NonNull<Slot>,
    mask: u64,
}

// SAFETY: the pointer leads only to atomics, which `new`'s caller keeps alive.
unsafe impl Send for PacketRing {}
// SAFETY: as above.
unsafe impl Sync for PacketRing {}

impl PacketRing {
    /// # Safety
    /// `size` is a power of two, and that many slots stay valid while any copy of the ring is used.
    pub unsafe fn new(slots: NonNull<Slot>, size: u32) -> Self {
        Self {
            slots,
            mask: u64::from(size) - 1,
        }
    }

    pub fn size(&self) -> u64 {
        self.mask + 1
    }

    /// Every index below this has a free slot.
    pub fn free_below(&self, completed: u64, read_index: u64) -> u64 {
        completed.min(read_index) + self.size()
    }

    /// Hands `packet` to the device. The slot of `index` must be free.
    #[inline]
    pub fn publish(&self, index: u64, packet: &Packet) {
        const AHEAD: u64 = 8;
        prefetch(
            std::ptr::from_ref(self.slot(index + AHEAD)).addr() as u64,
            1,
        );
        let slot = self.slot(index);
        slot.after_header.store((packet.0[0] >> 32) as u32, Relaxed);
        for (word, &value) in slot.rest.iter().zip(&packet.0[1..]) {
            word.store(value, Relaxed);
        }
        slot.header.store(packet.0[0] as u32, Release);
    }

    /// What the slot of `index` holds now, which may be a mix of two packets.
    pub fn peek(&self, index: u64) -> Packet {
        let slot = self.slot(index);
        Packet(std::array::from_fn(|word| match word {
            0 => {
                u64::from(slot.header.load(Relaxed))
                    | u64::from(slot.after_header.load(Relaxed)) << 32
            }
            _ => slot.rest[word - 1].load(Relaxed),
        }))
    }

    #[inline]
    fn slot(&self, index: u64) -> &Slot {
        // SAFETY: the mask keeps it among the slots that `new` was given.
        unsafe { self.slots.add((index & self.mask) as usize).as_ref() }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::Acquire;
    use std::thread;

    use super::*;

    fn with_ring(test: impl FnOnce(PacketRing)) {
        let slots: [Slot; 64] = std::array::from_fn(|_| Slot::default());
        // SAFETY: the slots outlive the test.
        test(unsafe { PacketRing::new(NonNull::from(&slots).cast(), 64) });
    }

    #[test]
    fn a_slot_is_free_only_when_completed_and_read() {
        with_ring(|ring| {
            assert_eq!(ring.free_below(0, 0), 64);
            assert_eq!(ring.free_below(10, 70), 74);
            assert_eq!(ring.free_below(70, 69), 133);
        });
    }

    #[test]
    fn a_reader_that_sees_a_header_sees_its_body_on_every_lap() {
        const PACKETS: u64 = 4000;
        let packet =
            |index: u64| Packet(std::array::from_fn(|word| index << 32 | (word as u64 + 2)));
        let read_index = AtomicU64::new(0);
        with_ring(|ring| {
            thread::scope(|scope| {
                let reader = scope.spawn(|| {
                    let take = |index| {
                        while ring.slot(index).header.load(Acquire) == 0 {
                            thread::yield_now();
                        }
                        let seen = ring.peek(index);
                        ring.slot(index).header.store(0, Relaxed);
                        read_index.store(index + 1, Release);
                        seen
                    };
                    (0..PACKETS).map(take).collect::<Vec<_>>()
                });
                for index in 0..PACKETS {
                    while index >= ring.free_below(u64::MAX, read_index.load(Acquire)) {
                        thread::yield_now();
                    }
                    ring.publish(index, &packet(index));
                }
                assert!(
                    reader
                        .join()
                        .unwrap()
                        .into_iter()
                        .eq((0..PACKETS).map(packet))
                );
            });
        });
    }
}
