//! Makes sure that there is memory for a kernel's scratch (its private segment) before it starts.
//!
//! ROCr allocates scratch when the GPU reaches a packet that needs more than its queue has. No call
//! is there to fail by then, so without memory ROCr spins for ever or stops the queue. A launch
//! therefore checks for room first, and later allocations leave that room alone.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyroc_core::{Error, ErrorKind, Launch, Result};

/// ROCr sizes scratch for this many waves on each compute unit, if it can.
const WAVES_PER_UNIT: u64 = 32;
/// A wave of 32 needs half as much, so this errs on the safe side.
const LANES: u64 = 64;
/// Scratch up to this size stays with its queue. Anything larger goes back after each launch.
const LARGEST_KEPT: u64 = 140 << 20;
/// ROCr rounds a grid up to the same number of groups for each shader engine, of which MI300X has 32.
const MOST_ENGINES: u64 = 32;

/// What a launch needs in scratch memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ScratchDemand {
    /// Bytes for each work-item.
    pub per_item: u32,
    /// The fewest bytes with which it can run, which is at one group for each compute unit.
    least: u64,
    /// The bytes that ROCr asks for first, which serve any grid.
    whole: u64,
}

impl ScratchDemand {
    /// That of `launch`, whose kernel needs `per_item` bytes, on a GPU with `units` compute units.
    #[inline]
    pub fn of(per_item: u32, launch: &Launch<'_>, units: u32) -> Self {
        let count = |sizes: [u32; 3]| {
            sizes
                .into_iter()
                .map(u64::from)
                .fold(1, u64::saturating_mul)
        };
        Self::new(
            per_item,
            count(launch.groups),
            count(launch.group_size),
            units.into(),
        )
    }

    #[inline]
    fn new(per_item: u32, groups: u64, group_size: u64, units: u64) -> Self {
        let per_wave = u64::from(per_item).next_multiple_of(16) * LANES;
        let whole = per_wave * WAVES_PER_UNIT * units;
        // Only large scratch is sized by the grid.
        let groups = if whole > LARGEST_KEPT {
            groups.min(units).next_multiple_of(MOST_ENGINES).min(units)
        } else {
            units
        };
        Self {
            per_item,
            least: per_wave * group_size.div_ceil(LANES) * groups,
            whole,
        }
    }

    /// A demand that covers both, as for the launches of one batch.
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        Self {
            per_item: self.per_item.max(other.per_item),
            least: self.least.max(other.least),
            whole: self.whole.max(other.whole),
        }
    }
}

/// The room that one GPU has promised to launches.
#[derive(Default)]
pub struct ScratchBudget {
    /// The most that a launch which may not have started yet was promised.
    promised: AtomicU64,
    allocations: AtomicU64,
}

impl ScratchBudget {
    /// Call this before an allocation of device memory, if the driver can tell how much is `free`.
    /// It refuses one that might take the promised room even for a moment. The facade then waits for
    /// all queues, which ends the promise, and allocates again.
    pub fn admit_allocation(&self, size: u64, free: impl FnOnce() -> Option<u64>) -> Result<()> {
        let promised = self.promised.load(Relaxed);
        if promised == 0 || free().is_none_or(|free| free >= size.saturating_add(promised)) {
            return Ok(());
        }
        self.promised.store(0, Relaxed);
        let message = format!("out of memory: {size} bytes do not fit beside a kernel's scratch");
        Err(Error::new(ErrorKind::OutOfMemory, message))
    }

    /// Call this after each allocation of device memory. `require_room` fails unless so many bytes
    /// are free. After an error, free the allocation and pass the error on: the facade then waits
    /// for all queues, which ends the promise, and allocates again.
    pub fn note_allocation(&self, require_room: impl FnOnce(u64) -> Result<()>) -> Result<()> {
        self.allocations.fetch_add(1, Relaxed);
        match self.promised.load(Relaxed) {
            0 => Ok(()),
            bytes => require_room(bytes).inspect_err(|_| self.promised.store(0, Relaxed)),
        }
    }

    /// How many allocations there have been. A check for room holds until this changes.
    #[inline]
    pub fn allocations(&self) -> u64 {
        self.allocations.load(Relaxed)
    }
}

/// What one queue has already checked, so that a loop of launches asks the driver nothing.
#[derive(Default)]
pub struct ScratchCheck {
    /// Bytes for each work-item that ROCr keeps for the queue.
    kept_per_item: u32,
    /// Bytes that were free when the budget had counted `allocations`.
    room: u64,
    allocations: u64,
}

impl ScratchCheck {
    /// Fails with the error of `require_room` unless the launch can get its scratch.
    #[inline]
    pub fn admit(
        &mut self,
        demand: ScratchDemand,
        budget: &ScratchBudget,
        require_room: impl Fn(u64) -> Result<()>,
    ) -> Result<()> {
        let has_room = demand.least <= self.room && self.allocations == budget.allocations();
        if demand.per_item <= self.kept_per_item || has_room {
            return Ok(());
        }
        self.ask(demand, budget, &require_room)
    }

    #[cold]
    fn ask(
        &mut self,
        demand: ScratchDemand,
        budget: &ScratchBudget,
        require_room: &dyn Fn(u64) -> Result<()>,
    ) -> Result<()> {
        let allocations = budget.allocations();
        let is_kept = demand.whole <= LARGEST_KEPT && require_room(demand.whole).is_ok();
        if !is_kept {
            require_room(demand.least).map_err(|error| {
                error.context(format_args!(
                    "its {} bytes of scratch and stack for each work-item need at least {} bytes of device memory",
                    demand.per_item, demand.least
                ))
            })?;
        }
        let (kept_per_item, room, promised) = if is_kept {
            (demand.per_item, 0, demand.whole)
        } else {
            (0, demand.least, demand.least)
        };
        budget.promised.fetch_max(promised, Relaxed);
        *self = Self {
            kept_per_item,
            room,
            allocations,
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn the_driver_is_asked_again_only_when_its_answer_may_have_changed() {
        let (free, questions) = (Cell::new(u64::MAX), Cell::new(0));
        let room = |bytes| {
            questions.set(questions.get() + 1);
            let full = Error::new(ErrorKind::OutOfMemory, "full");
            (bytes <= free.get()).then_some(()).ok_or(full)
        };
        let (budget, mut check) = (ScratchBudget::default(), ScratchCheck::default());
        let [small, large] = [1024, 100_000].map(|bytes| ScratchDemand::new(bytes, 1000, 256, 8));
        assert_eq!(large.least, 100_000 * 256 * 8);
        for demand in [large, large, small, large] {
            check.admit(demand, &budget, room).unwrap();
        }
        assert_eq!(questions.get(), 1);

        free.set(large.least - 1);
        assert!(budget.note_allocation(room).is_err(), "it was promised");
        budget.note_allocation(room).unwrap();
        assert!(check.admit(large, &budget, room).is_err());

        check.admit(small, &budget, room).unwrap();
        free.set(0);
        assert!(budget.admit_allocation(1, || Some(small.least)).is_err());
        budget.admit_allocation(1, || Some(0)).unwrap();
        budget.note_allocation(room).unwrap();
        check
            .admit(small, &budget, room)
            .expect("the queue kept it");
    }
}
