//! The instructions with which a kernel orders its memory accesses, in the same terms on every
//! processor.

use crate::Processor;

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
    #[inline]
    pub fn count(self, counter: Counter) -> Option<u8> {
        self.0[counter as usize]
    }
}

/// How a processor counts the accesses that are under way.
#[derive(Clone, Copy, Debug)]
pub struct WaitRules {
    /// By [`Counter`], the most that it can hold. A wave stalls before it would exceed that.
    pub limits: [u8; 4],
    /// The counter of vector stores.
    pub stores: Counter,
    /// Whether a flat access keeps its place among the others, in both of its counters.
    pub orders_flat: bool,
    /// Whether two vector loads write one register in the order in which they were issued.
    pub orders_results: bool,
    has_named_waits: bool,
}

impl WaitRules {
    pub fn of(processor: Processor) -> Self {
        let isa = processor.isa;
        let mut limits = [63, 63, 63, 31];
        for (counter, fields) in isa.waitcnt {
            limits[*counter as usize] = (1 << fields.iter().map(|f| f.count).sum::<u32>()) - 1;
        }
        Self {
            limits,
            stores: isa.store_counter,
            orders_flat: isa.store_counter == Counter::Store,
            orders_results: !isa.waitcnt.is_empty(),
            has_named_waits: isa.waitcnt.is_empty(),
        }
    }

    /// The instruction that waits until `counter` has fallen to `count`, as the assembler takes it.
    pub fn spell(self, counter: Counter, count: u64) -> String {
        match (counter, self.has_named_waits) {
            (Counter::Load, false) => format!("s_waitcnt vmcnt({count})"),
            (Counter::Store, false) => format!("s_waitcnt_vscnt null, {count}"),
            (_, false) => format!("s_waitcnt lgkmcnt({count})"),
            (Counter::Load, true) => format!("s_wait_loadcnt {count}"),
            (Counter::Store, true) => format!("s_wait_storecnt {count}"),
            (Counter::Lds, true) => format!("s_wait_dscnt {count}"),
            (Counter::Scalar, true) => format!("s_wait_kmcnt {count}"),
        }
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
