//! The caller's side of device memory.

use std::ops::Range;

use crate::memory::spaces::Global;

/// Base of the 4 GiB of flat addresses that lead to a group's LDS.
pub const SHARED_APERTURE: u64 = 1 << 48;
/// Base of the 4 GiB of flat addresses that lead to a work-item's scratch memory.
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// Which atomic instructions take effect in a [`Region`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Atomics {
    /// All of them, as in a GPU's own memory.
    All,
    /// Integer add, swap and compare-and-swap, which are all that PCIe carries.
    Pcie,
    /// None, as across a link without PCIe atomics.
    None,
}

/// A range of device addresses and the host memory behind it.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub(crate) base: u64,
    pub(crate) len: u64,
    pub(crate) host: *mut u8,
    pub(crate) writable: bool,
    pub(crate) atomics: Atomics,
}

// SAFETY: a region only describes memory. `AddressSpace` vouches for its use from any thread.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

impl Region {
    /// `len` bytes at device address `base`, which the host sees at `host`.
    ///
    /// Atomic instructions need `host` and `base` to agree modulo 8.
    pub fn new(base: u64, len: u64, host: *mut u8, writable: bool) -> Self {
        Self {
            base,
            len,
            host,
            writable,
            atomics: Atomics::All,
        }
    }

    /// Makes any other atomic instruction a [`FaultKind::DroppedAtomic`](crate::FaultKind::DroppedAtomic).
    #[must_use]
    pub fn with_atomics(self, atomics: Atomics) -> Self {
        Self { atomics, ..self }
    }

    /// Its device addresses.
    pub fn range(&self) -> Range<u64> {
        self.base..self.base.saturating_add(self.len)
    }
}

/// Translates device addresses, which must lie below 2^47, to host memory.
///
/// # Safety
///
/// A region that is handed out must stay valid for reads, and for writes if it says so, from any
/// thread, until the [`Emulator::run`](crate::Emulator::run) that asked for it returns. No Rust
/// reference to its bytes may be in use meanwhile, other than to atomics.
pub unsafe trait AddressSpace: Sync {
    /// The region that holds `address`, if there is one.
    ///
    /// Answers are remembered for the length of one dispatch, so this may be slow.
    fn region(&self, address: u64) -> Option<Region>;
}

/// Reads dwords as a kernel would. Those past the end of the region, or in none, are zeros.
pub fn read_words(memory: &dyn AddressSpace, address: u64, words: &mut [u32]) {
    Global::new(memory).read(address, words);
}
