//! Positions on a timeline, and each allocation's record of its last use.

use std::sync::atomic::{AtomicU64, Ordering};

const SERIAL_BITS: u32 = 48;
pub(super) const MAX_TIMELINES: usize = 1 << (u64::BITS - SERIAL_BITS);

/// A timeline and a serial number on it, packed into one word. Serial 0 comes before all work.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Position(u64);

impl Position {
    #[inline]
    pub(super) fn new(timeline: usize, serial: u64) -> Self {
        Self((timeline as u64) << SERIAL_BITS | serial)
    }

    #[inline]
    pub fn timeline(self) -> usize {
        (self.0 >> SERIAL_BITS) as usize
    }

    #[inline]
    pub(super) fn serial(self) -> u64 {
        self.0 & ((1 << SERIAL_BITS) - 1)
    }
}

/// The position of the last work that uses an allocation.
pub(crate) struct LastUse(AtomicU64);

impl LastUse {
    pub fn new(position: Position) -> Self {
        Self(AtomicU64::new(position.0))
    }

    #[inline]
    pub fn get(&self) -> Position {
        Position(self.0.load(Ordering::Acquire))
    }

    #[inline]
    pub(super) fn replace(&self, old: Position, new: Position) -> bool {
        self.0
            .compare_exchange(old.0, new.0, Ordering::AcqRel, Ordering::Relaxed)
            .is_ok()
    }
}

/// The allocations that one submission uses.
pub(crate) trait Uses {
    fn each(&self, visit: impl FnMut(&LastUse));
}

impl<const N: usize> Uses for [&LastUse; N] {
    #[inline]
    fn each(&self, visit: impl FnMut(&LastUse)) {
        self.iter().copied().for_each(visit);
    }
}
