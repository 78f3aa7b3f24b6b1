//! DPP, which permutes the lanes of an operation's first source.

use crate::isa::Isa;
use crate::lanes::{LANES, Row, active};
use crate::operand::Operand;
use crate::wave::Wave;

#[derive(Clone)]
pub struct Dpp {
    /// The lane from which each lane reads, if there is one.
    sources: [Option<u8>; LANES],
    /// The lanes that the row and bank masks let through.
    enabled: u64,
    /// Whether a lane with no source reads 0, or is left out.
    reads_zero: bool,
    /// Whether an inactive lane can be a source.
    reads_inactive: bool,
}

impl Dpp {
    /// Decodes the word of DPP16. `None` if its control is reserved on this processor.
    pub fn within_rows(word: u32, isa: &Isa) -> Option<Self> {
        let (control, bank_mask, row_mask) = (word >> 8 & 0x1ff, word >> 24, word >> 28);
        let mut dpp = Self {
            sources: [None; LANES],
            enabled: 0,
            reads_zero: word >> 19 & 1 != 0,
            reads_inactive: isa.has_dpp8 && word >> 18 & 1 != 0,
        };
        for lane in 0..LANES as u32 {
            let (row, column, count) = (lane & !15, lane & 15, control & 15);
            let source = match control {
                0..=0xff => Some(within_quad(lane, control)),
                0x101..=0x10f => (column + count < 16).then_some(lane + count),
                0x111..=0x11f => column.checked_sub(count).map(|column| row + column),
                0x121..=0x12f => Some(row + (column + 16 - count) % 16),
                0x140 => Some(lane ^ 15),
                0x141 => Some(lane ^ 7),
                0x150..=0x15f => Some(row + count),
                0x160..=0x16f if isa.has_dpp8 => Some(lane ^ count),
                0x130 if isa.has_wave_dpp => (lane < 63).then_some(lane + 1),
                0x134 if isa.has_wave_dpp => Some((lane + 1) % 64),
                0x138 if isa.has_wave_dpp => lane.checked_sub(1),
                0x13c if isa.has_wave_dpp => Some((lane + 63) % 64),
                0x142 if isa.has_wave_dpp => row.checked_sub(1),
                0x143 if isa.has_wave_dpp => (lane >= 32).then_some(31),
                _ => return None,
            };
            dpp.sources[lane as usize] = source.map(|source| source as u8);
            dpp.enabled |=
                u64::from(row_mask >> (lane / 16) & bank_mask >> (column / 4) & 1) << lane;
        }
        Some(dpp)
    }

    /// Decodes the word of DPP8, which picks a source for each of eight lanes.
    pub fn within_eights(word: u32, reads_inactive: bool) -> Self {
        let source = |lane: usize| lane & !7 | (word as usize) >> (8 + 3 * (lane & 7)) & 7;
        Self {
            sources: std::array::from_fn(|lane| Some(source(lane) as u8)),
            enabled: u64::MAX,
            reads_zero: true,
            reads_inactive,
        }
    }

    /// The lane that `lane` reads, if it reads one. `None` if it takes no part.
    pub fn source(&self, lane: usize, exec: u64) -> Option<Option<usize>> {
        let readable = if self.reads_inactive { u64::MAX } else { exec };
        let source = self.sources[lane].filter(|source| readable >> source & 1 != 0);
        let takes_part = (exec & self.enabled) >> lane & 1 != 0;
        (takes_part && (source.is_some() || self.reads_zero)).then(|| source.map(usize::from))
    }

    /// Gathers a pair of registers into `rows`, and returns the lanes that take part.
    pub fn gather(&self, wave: &Wave, operand: Operand, rows: &mut [Row; 2]) -> u64 {
        let (exec, mut mask) = (wave.exec(), 0);
        for lane in active(exec) {
            if let Some(source) = self.source(lane, exec) {
                let value = source.map_or(0, |source| wave.read(operand, source));
                (rows[0][lane], rows[1][lane]) = (value as u32, (value >> 32) as u32);
                mask |= 1 << lane;
            }
        }
        mask
    }
}

pub fn within_quad(lane: u32, selectors: u32) -> u32 {
    lane & !3 | selectors >> (2 * (lane & 3)) & 3
}
