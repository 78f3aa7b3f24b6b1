//! How many groups of a kernel a compute unit holds at once.

use anyroc_code_object::Processor;

use crate::agent::Limits;

/// The resources that a kernel takes from a compute unit.
#[derive(Clone, Copy)]
pub struct Demand {
    pub wave_size: u32,
    pub vector_registers: u32,
    pub scalar_registers: u32,
}

/// `None` for a processor whose registers are not known.
pub fn groups_per_unit(
    limits: &Limits,
    demand: Demand,
    group_size: u32,
    group_memory: u32,
) -> Option<u32> {
    let processor = Processor::by_name(&limits.processor)?;
    let wave_size = demand.wave_size;
    let mut waves_per_simd = processor.vgprs(wave_size)?.waves(demand.vector_registers);
    if let Some(sgprs) = processor.family.shared_sgprs {
        waves_per_simd = waves_per_simd.min(sgprs.waves(demand.scalar_registers));
    }
    let waves = (waves_per_simd * limits.simds_per_unit).min(limits.waves_per_unit);
    // From gfx10 on, a group that is too large for one unit runs on a pair.
    let by_waves = (waves / group_size.div_ceil(wave_size).max(1)).max(1);
    Some(
        by_waves.min(
            limits
                .group_memory
                .checked_div(group_memory)
                .unwrap_or(u32::MAX),
        ),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn groups(
        processor: &str,
        wave_size: u32,
        vector_registers: u32,
        group_memory: u32,
    ) -> Option<u32> {
        let (waves_per_unit, simds_per_unit) = match processor {
            "gfx900" => (40, 4),
            "gfx942" => (32, 4),
            _ => (32, 2),
        };
        let limits = Limits {
            processor: processor.into(),
            cache_line: 64,
            waves_per_unit,
            simds_per_unit,
            group_memory: 65536,
        };
        groups_per_unit(
            &limits,
            Demand {
                wave_size,
                vector_registers,
                scalar_registers: 20,
            },
            256,
            group_memory,
        )
    }

    #[test]
    fn the_scarcest_of_slots_registers_and_group_memory_decides() {
        assert_eq!(groups("gfx900", 64, 8, 0), Some(10));
        assert_eq!(groups("gfx900", 64, 65, 0), Some(3));
        assert_eq!(groups("gfx942", 64, 65, 0), Some(7));
        assert_eq!(groups("gfx900", 64, 8, 20_000), Some(3));
        assert_eq!(groups("gfx900", 64, 8, 70_000), Some(0));
    }

    #[test]
    fn wave32_has_twice_the_waves_with_twice_the_registers() {
        assert_eq!(groups("gfx1100", 32, 96, 0), Some(4));
        assert_eq!(groups("gfx1100", 32, 97, 0), Some(3));
        assert_eq!(groups("gfx1100", 64, 96, 0), Some(4));
        assert_eq!(groups("gfx1030", 32, 97, 0), Some(2));
        assert_eq!(groups("gfx1300", 32, 8, 0), None);
    }
}
