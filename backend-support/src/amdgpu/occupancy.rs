//! What a compute unit is, and how many groups of a kernel it holds at once.
//!
//! To anyroc a unit is the four SIMDs over which one group can spread. That is a compute unit of GCN
//! or CDNA, and a pair of RDNA's (a WGP). The vendor's libraries disagree here, so every backend
//! converts to this.

use anyroc_code_object::{KernelInfo, Processor};

const SIMDS_PER_UNIT: u32 = 4;
/// HIP counts on no more than this many lanes of default waves in a SIMD, even where there are
/// more slots. A count that is too high would hang groups that wait for each other.
const MOST_LANES_PER_SIMD: u32 = 512;

/// The number of units on a GPU whose driver counts `count` parts of `simds_each` SIMDs.
pub fn compute_units(count: u32, simds_each: u32) -> u32 {
    (count * simds_each / SIMDS_PER_UNIT).max(1)
}

/// The room that a unit has for one kernel.
#[derive(Clone, Copy, Debug)]
pub struct Occupancy {
    /// The parts of a unit that no group crosses: two for RDNA code in CU mode, and otherwise one.
    parts: u32,
    waves_per_part: u32,
    lds_per_part: u32,
    lds_granule: u32,
    wave_size: u32,
    fixed_lds: u32,
}

/// What a kernel takes from a unit.
#[derive(Clone, Copy)]
struct Demand {
    wave_size: u32,
    vgprs: u32,
    sgprs: u32,
    lds: u32,
    uses_wgp_mode: bool,
}

impl Occupancy {
    /// `target` is the device's, since generic code runs on register files of several sizes.
    /// Gives `None` for a processor whose registers are not known.
    pub fn of(target: &str, kernel: &KernelInfo) -> Option<Self> {
        let descriptor = kernel.descriptor().copied().unwrap_or_default();
        let demand = Demand {
            wave_size: kernel.wave_size(),
            vgprs: kernel.vgprs(),
            sgprs: kernel.sgprs(),
            lds: kernel.group_bytes().max(descriptor.group_bytes),
            uses_wgp_mode: descriptor.uses_wgp_mode(),
        };
        Self::new(Processor::by_name(target.split(':').next()?)?, demand)
    }

    fn new(processor: &Processor, demand: Demand) -> Option<Self> {
        let family = processor.family;
        if !family.wave_sizes.contains(&demand.wave_size) {
            return None;
        }
        let by_vgprs = processor.vgprs(demand.wave_size)?.waves(demand.vgprs);
        let by_sgprs = (family.shared_sgprs).map_or(u32::MAX, |file| file.waves(demand.sgprs));
        let slots =
            (MOST_LANES_PER_SIMD / family.default_wave_size()).min(family.max_waves_per_simd);
        let simds = if demand.uses_wgp_mode {
            SIMDS_PER_UNIT
        } else {
            family.simds_per_compute_unit
        };
        Some(Self {
            parts: SIMDS_PER_UNIT / simds,
            waves_per_part: by_vgprs.min(by_sgprs).min(slots) * simds,
            lds_per_part: family.max_lds_bytes * simds / family.simds_per_compute_unit,
            lds_granule: family.lds_granule,
            wave_size: demand.wave_size,
            fixed_lds: demand.lds,
        })
    }

    /// How many groups of this size, with this much dynamic group memory, a unit runs at once.
    pub fn groups(self, group_size: u32, dynamic_group_memory: u32) -> u32 {
        let by_waves = self.waves_per_part / group_size.div_ceil(self.wave_size).max(1);
        let lds = self.fixed_lds.saturating_add(dynamic_group_memory);
        let by_lds = (self.lds_per_part / self.lds_granule)
            .checked_div(lds.div_ceil(self.lds_granule))
            .unwrap_or(u32::MAX);
        self.parts * by_waves.min(by_lds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WGP: bool = true;
    const CU: bool = false;

    fn room(name: &str, wave_size: u32, vgprs: u32, uses_wgp_mode: bool) -> Option<Occupancy> {
        let demand = Demand {
            wave_size,
            vgprs,
            sgprs: 20,
            lds: 0,
            uses_wgp_mode,
        };
        Occupancy::new(Processor::named(name), demand)
    }

    #[test]
    fn the_scarcest_of_slots_registers_and_group_memory_decides() {
        for (name, wave_size, vgprs, mode, group_size, lds, expected) in [
            ("gfx900", 64, 8, CU, 256, 0, 8),
            ("gfx900", 64, 65, CU, 256, 0, 3),
            ("gfx942", 64, 65, CU, 256, 0, 7),
            ("gfx900", 64, 8, CU, 256, 20_000, 3),
            ("gfx900", 64, 8, CU, 256, 21_845, 2),
            ("gfx900", 64, 8, CU, 256, 70_000, 0),
            ("gfx1100", 32, 96, WGP, 256, 0, 8),
            ("gfx1100", 32, 97, WGP, 256, 0, 6),
            ("gfx1100", 64, 96, WGP, 256, 0, 8),
            ("gfx1100", 64, 8, WGP, 256, 0, 16),
            ("gfx1030", 32, 97, WGP, 256, 0, 4),
            ("gfx1030", 32, 128, WGP, 1024, 0, 1),
            ("gfx1201", 32, 8, WGP, 64, 40_000, 3),
            ("gfx1201", 32, 8, CU, 64, 40_000, 2),
            ("gfx1201", 32, 8, WGP, 384, 0, 5),
            ("gfx1201", 32, 8, CU, 384, 0, 4),
        ] {
            let found = room(name, wave_size, vgprs, mode).unwrap();
            assert_eq!(
                found.groups(group_size, lds),
                expected,
                "{name}, groups of {group_size} with {lds} bytes: {found:?}"
            );
        }
    }

    #[test]
    fn unknown_registers_and_wave_sizes_give_no_answer() {
        assert!(room("gfx1170", 32, 8, WGP).is_none());
        assert!(room("gfx900", 32, 8, CU).is_none());
        assert!(room("gfx1100", 0, 8, WGP).is_none());
    }
}
