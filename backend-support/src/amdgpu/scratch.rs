//! Makes sure that there is memory for a kernel's scratch (its private segment) before it starts.
//!
//! ROCr allocates scratch when the GPU reaches a packet that needs more than its queue has. No call
//! is there to fail by then, so without memory ROCr spins for ever or stops the queue. A launch
//! therefore checks for room first, and later allocations leave that room alone.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyroc_core::{DeviceInfo, Error, ErrorKind, Launch, Result};

use super::family_of;

/// ROCr sizes scratch for this many waves on each of the hardware's compute units, if it can.
const WAVES_PER_UNIT: u64 = 32;
/// A wave's scratch is a multiple of this many bytes, or from gfx11 on of fewer.
const WAVE_GRANULE: u64 = 1024;
/// Scratch up to this size stays with its queue. Anything larger goes back after each launch.
const LARGEST_KEPT: u64 = 140 << 20;
/// ROCr rounds a grid up to the same number of groups for each shader engine, of which MI300X has 32.
const MOST_ENGINES: u64 = 32;
/// On RDNA, which has fewer engines, each also gets at least 256 work-items or 16 groups.
const MOST_RDNA_ENGINES: u64 = 8;

/// The properties of a GPU by which ROCr sizes scratch.
#[derive(Clone, Copy, Debug)]
pub struct ScratchSlots {
    /// The hardware's compute units, of which RDNA has two in each of ours.
    units: u64,
    is_rdna: bool,
}

impl ScratchSlots {
    /// Those of `device`.
    pub fn of(device: &DeviceInfo) -> Self {
        let family = device.target.as_deref().and_then(family_of);
        let is_rdna = family.is_some_and(|family| family.simds_per_compute_unit == 2);
        Self {
            units: u64::from(device.compute_units) << u32::from(is_rdna),
            is_rdna,
        }
    }

    /// The most groups for which ROCr needs room to run a grid of `groups`.
    fn groups_at_once(self, groups: u64, group_size: u64) -> u64 {
        let step = if self.is_rdna {
            (MOST_RDNA_ENGINES * 256_u64.div_ceil(group_size).min(16)).max(MOST_ENGINES)
        } else {
            MOST_ENGINES
        };
        groups
            .min(self.units)
            .next_multiple_of(step)
            .min(self.units)
    }
}

/// What a launch needs in scratch memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ScratchDemand {
    /// Bytes for each work-item.
    pub per_item: u32,
    /// Bytes for each wave. One queue can run kernels of both wave sizes.
    per_wave: u64,
    /// The fewest bytes with which it can run, which is at one group for each compute unit.
    least: u64,
    /// The bytes that ROCr asks for first, which serve any grid.
    whole: u64,
}

impl ScratchDemand {
    /// That of `launch`, whose kernel needs `per_item` bytes.
    #[inline]
    pub fn of(per_item: u32, launch: &Launch<'_>, slots: ScratchSlots) -> Self {
        let count = |sizes: [u32; 3]| {
            sizes
                .into_iter()
                .map(u64::from)
                .fold(1, u64::saturating_mul)
        };
        let lanes = match launch.kernel.properties().wave_size {
            Some(32) => 32,
            _ => 64,
        };
        let (groups, group_size) = (count(launch.groups), count(launch.group_size));
        Self::new(per_item, lanes, groups, group_size, slots)
    }

    #[inline]
    fn new(per_item: u32, lanes: u64, groups: u64, group_size: u64, slots: ScratchSlots) -> Self {
        let per_wave = (u64::from(per_item) * lanes).next_multiple_of(WAVE_GRANULE);
        let whole = per_wave * WAVES_PER_UNIT * slots.units;
        // Only large scratch is sized by the grid.
        let groups = if whole > LARGEST_KEPT {
            slots.groups_at_once(groups, group_size)
        } else {
            slots.units
        };
        Self {
            per_item,
            per_wave,
            least: per_wave * group_size.div_ceil(lanes) * groups,
            whole,
        }
    }

    /// A demand that covers both, as for the launches of one batch.
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        Self {
            per_item: self.per_item.max(other.per_item),
            per_wave: self.per_wave.max(other.per_wave),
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
    /// Bytes for each wave that ROCr keeps for the queue.
    kept_per_wave: u64,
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
        if demand.per_wave <= self.kept_per_wave || has_room {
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
        let (kept_per_wave, room, promised) = if is_kept {
            (demand.per_wave, 0, demand.whole)
        } else {
            (0, demand.least, demand.least)
        };
        budget.promised.fetch_max(promised, Relaxed);
        *self = Self {
            kept_per_wave,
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

    fn slots_of(target: &str, compute_units: u32) -> ScratchSlots {
        let mut info = DeviceInfo::new(target, anyroc_core::DeviceKind::Gpu);
        (info.target, info.compute_units) = (Some(target.into()), compute_units);
        ScratchSlots::of(&info)
    }

    #[test]
    fn scratch_that_was_kept_for_32_lanes_does_not_serve_64() {
        let slots = slots_of("gfx1100", 48);
        let [narrow, wide] = [32, 64].map(|lanes| ScratchDemand::new(512, lanes, 1, 64, slots));
        assert_eq!([narrow.whole, wide.whole], [48 << 20, 96 << 20]);
        let (budget, mut check) = (ScratchBudget::default(), ScratchCheck::default());
        let full = |_| Err(Error::new(ErrorKind::OutOfMemory, "full"));
        check.admit(narrow, &budget, |_| Ok(())).unwrap();
        check.admit(narrow, &budget, full).unwrap();
        assert!(check.admit(wide, &budget, full).is_err());
    }

    #[test]
    fn one_small_group_takes_16_slots_of_each_engine_on_rdna() {
        let demand = ScratchDemand::new(65536, 64, 1, 1, slots_of("gfx1100", 48));
        assert_eq!(demand.least, 65536 * 64 * 16 * 6);
    }

    #[test]
    fn the_driver_is_asked_again_only_when_its_answer_may_have_changed() {
        let (free, questions) = (Cell::new(u64::MAX), Cell::new(0));
        let room = |bytes| {
            questions.set(questions.get() + 1);
            let full = Error::new(ErrorKind::OutOfMemory, "full");
            (bytes <= free.get()).then_some(()).ok_or(full)
        };
        let (budget, mut check) = (ScratchBudget::default(), ScratchCheck::default());
        let slots = slots_of("gfx900", 8);
        let [small, large] =
            [1024, 100_000].map(|bytes| ScratchDemand::new(bytes, 64, 1000, 256, slots));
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
