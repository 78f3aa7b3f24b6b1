//! The instructions with which a kernel orders its memory accesses, in the same terms on every
//! processor.

/// A count of a wave's accesses that are under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// `vmcnt` or `loadcnt`: vector loads and, before RDNA, vector stores.
    Load,
    /// `vscnt` or `storecnt`: vector stores, on RDNA.
    Store,
    /// `lgkmcnt` or `dscnt`: LDS accesses and, before RDNA 4, scalar accesses and messages.
    Lds,
    /// `kmcnt`: scalar accesses and messages, on RDNA 4.
    Scalar,
}

/// The values to which counters must fall before a wave goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wait([Option<u8>; 4]);

impl Wait {
    pub(crate) const FOR_ALL: Self = Self([Some(0); 4]);

    pub(crate) fn with(mut self, counter: Counter, count: u32) -> Self {
        self.0[counter as usize] = Some(count as u8);
        self
    }

    /// How many accesses may still be under way, if the instruction waits for this counter.
    pub fn count(self, counter: Counter) -> Option<u8> {
        self.0[counter as usize]
    }
}

/// The waves with which an access or a cache operation is coherent.
///
/// Where a processor's encoding cannot tell two scopes apart, this is the wider one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// An ordinary access, which any cache may serve.
    Wave,
    /// The waves of one group.
    Group,
    /// All waves on the GPU.
    Device,
    /// Also the host and other GPUs.
    System,
}

/// An instruction that orders accesses and makes none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Synchronisation {
    /// Waits for the wave's own accesses.
    Wait(Wait),
    /// Writes back or invalidates caches.
    Cache {
        /// Earlier stores become visible in `scope`.
        writes_back: bool,
        /// Later loads see what is visible in `scope`.
        invalidates: bool,
        /// How far it reaches.
        scope: Scope,
    },
    /// The group's barrier. RDNA 4 has one instruction for each of its two steps.
    Barrier {
        /// The wave arrives.
        signals: bool,
        /// The wave waits until all have arrived.
        waits: bool,
    },
}
