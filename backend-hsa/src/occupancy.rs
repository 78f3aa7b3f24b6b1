//! How many groups of a kernel a compute unit holds at once.

use crate::agent::Limits;

/// What a kernel takes of a compute unit.
#[derive(Clone, Copy)]
pub struct Demand {
    pub wave_size: u32,
    pub vector_registers: u32,
    pub scalar_registers: u32,
}

/// Vector registers for each lane of a SIMD, and the step in which waves get them.
fn register_file(processor: &str, wave_size: u32) -> Option<(u32, u32)> {
    let rdna =
        |registers: u32, step: u32| Some((registers * 32 / wave_size, step * 32 / wave_size));
    match processor.strip_prefix("gfx")? {
        "90a" | "940" | "941" | "942" | "950" => Some((512, 8)),
        "1100" | "1101" | "1151" | "1200" | "1201" => rdna(1536, 24),
        "1102" | "1103" | "1150" | "1152" | "1153" => rdna(1024, 16),
        number => match number.as_bytes() {
            [b'8' | b'9', b'0', _] => Some((256, 4)),
            [b'1', b'0', b'1', _] => rdna(1024, 8),
            [b'1', b'0', b'3', _] => rdna(1024, 16),
            _ => None,
        },
    }
}

/// `None` for a processor whose registers are not known.
pub fn groups_per_unit(
    limits: &Limits,
    demand: Demand,
    group_size: u32,
    group_memory: u32,
) -> Option<u32> {
    /// Before gfx10 the waves of a SIMD share this many scalar registers.
    const SCALAR_REGISTERS: u32 = 800;
    let wave_size = demand.wave_size.max(1);
    let (registers, step) = register_file(&limits.processor, wave_size)?;
    let mut waves_per_simd = registers
        / demand
            .vector_registers
            .max(1)
            .checked_next_multiple_of(step)?;
    if limits.processor.len() == "gfx900".len() {
        waves_per_simd = waves_per_simd.min(
            SCALAR_REGISTERS
                / demand
                    .scalar_registers
                    .max(1)
                    .checked_next_multiple_of(16)?,
        );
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
