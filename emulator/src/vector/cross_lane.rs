//! Moving values between lanes: the lane instructions, and the LDS unit's permutations.

use super::dpp::within_quad;
use crate::lanes::{Row, active, first_lane, join};
use crate::operand::Operand;
use crate::wave::Wave;

pub enum CrossLane {
    /// Reads the given lane, or else the first active one.
    Read {
        destination: u8,
        source: Operand,
        lane: Option<Operand>,
    },
    Write {
        destination: u16,
        source: Operand,
        lane: Operand,
    },
    /// Each active lane fetches the value of its partner.
    Gather {
        destination: u16,
        source: u16,
        partner: Partner,
        inactive: Inactive,
    },
    /// Each active lane sends its value to its partner. Of several senders, the highest wins.
    Scatter {
        destination: u16,
        source: u16,
        partner: Partner,
    },
}

/// How a lane finds the one that it exchanges with.
#[derive(Clone, Copy)]
pub enum Partner {
    Swizzle(u16),
    /// By a byte address, within its block of `span` lanes.
    Address {
        register: u16,
        offset: u16,
        span: u8,
    },
    /// By a table of 16 nibbles, within its row or the neighbouring one.
    Table {
        halves: [Operand; 2],
        other_row: bool,
    },
    /// By a value of its own, within its row or the neighbouring one.
    Column {
        column: Operand,
        other_row: bool,
    },
    OtherHalf,
}

/// What a lane gets from a partner that is inactive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inactive {
    Zero,
    ItsValue,
    Nothing,
}

impl Partner {
    pub fn of(self, lane: usize, wave: &Wave) -> usize {
        let in_row = |column: u64, other_row| {
            lane & !15 ^ (16 * usize::from(other_row)) | column as usize & 15
        };
        match self {
            Self::Swizzle(pattern) => swizzled(lane as u32, pattern.into()) as usize,
            Self::Address {
                register,
                offset,
                span,
            } => {
                let wanted = wave.vgpr(register)[lane].wrapping_add(offset.into()) as usize / 4;
                let within = usize::from(span) - 1;
                lane & !within | wanted & within
            }
            Self::Table { halves, other_row } => {
                let [low, high] = halves.map(|half| wave.uniform(&half) as u32);
                in_row(join(low, high) >> (4 * (lane & 15)), other_row)
            }
            Self::Column { column, other_row } => in_row(wave.read(column, lane), other_row),
            Self::OtherHalf => lane ^ 32,
        }
    }
}

impl CrossLane {
    pub fn execute(&self, wave: &mut Wave) {
        let (exec, size) = (wave.exec(), wave.size);
        match *self {
            Self::Read {
                destination,
                source,
                lane,
            } => {
                let lane = lane.map_or(first_lane(exec), |lane| wave.uniform(&lane) as usize);
                wave.set_sgpr(destination, wave.read(source, lane) as u32);
            }
            Self::Write {
                destination,
                source,
                lane,
            } => {
                let (value, lane) = (wave.uniform(&source) as u32, wave.uniform(&lane) as usize);
                wave.vgpr_mut(destination)[lane % size.lanes()] = value;
            }
            Self::Gather {
                destination,
                source,
                partner,
                inactive,
            } => {
                let (mut result, mut mask) = (Row::ZERO, exec);
                for lane in active(exec) {
                    let from = partner.of(lane, wave);
                    if exec >> from & 1 != 0 || inactive == Inactive::ItsValue {
                        result[lane] = wave.vgpr(source)[from];
                    } else if inactive == Inactive::Nothing {
                        mask &= !(1 << lane);
                    }
                }
                wave.vgpr_mut(destination).assign(size, &result, mask);
            }
            Self::Scatter {
                destination,
                source,
                partner,
            } => {
                let mut result = Row::ZERO;
                for lane in active(exec) {
                    result[partner.of(lane, wave)] = wave.vgpr(source)[lane];
                }
                wave.vgpr_mut(destination).assign(size, &result, exec);
            }
        }
    }
}

/// The lane from which `ds_swizzle_b32` reads. It stays within its half of the wavefront.
fn swizzled(lane: u32, pattern: u32) -> u32 {
    let (low, middle, high) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
    let source = match pattern {
        // The FFT mode reverses the bits of the lane's number, except for those in the mask.
        0xe000.. => (lane & 31).reverse_bits() >> 27 >> low.count_ones() | lane & low,
        0xc000.. => {
            let rotation = if pattern & 0x400 == 0 {
                middle
            } else {
                32 - middle
            };
            lane & low | (lane + rotation) & !low
        }
        0x8000.. => within_quad(lane, pattern),
        _ => (lane & low | middle) ^ high,
    };
    lane & 32 | source & 31
}
