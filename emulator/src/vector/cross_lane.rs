//! Moving values between lanes: DPP, the lane instructions, and the LDS unit's permutations.

use crate::lanes::{LANES, Row, active, first_lane};
use crate::operand::Operand;
use crate::wave::Wave;

/// A permutation of an operation's first source.
#[derive(Clone)]
pub struct Dpp {
    /// The lane from which each lane reads, if there is one.
    sources: [Option<u8>; LANES],
    /// The lanes that the row and bank masks let through.
    enabled: u64,
    /// Whether a lane with no active source reads 0, or is left out.
    reads_zero: bool,
}

impl Dpp {
    /// `None` if `control` is reserved.
    pub fn new(control: u32, row_mask: u32, bank_mask: u32, reads_zero: bool) -> Option<Self> {
        let mut dpp = Self {
            sources: [None; LANES],
            enabled: 0,
            reads_zero,
        };
        for lane in 0..LANES as u32 {
            let (row, column, count) = (lane & !15, lane & 15, control & 15);
            let source = match control {
                0..=0xff => Some(within_quad(lane, control)),
                0x101..=0x10f => (column + count < 16).then_some(lane + count),
                0x111..=0x11f => column.checked_sub(count).map(|column| row + column),
                0x121..=0x12f => Some(row + (column + 16 - count) % 16),
                0x130 => (lane < 63).then_some(lane + 1),
                0x134 => Some((lane + 1) % 64),
                0x138 => lane.checked_sub(1),
                0x13c => Some((lane + 63) % 64),
                0x140 => Some(lane ^ 15),
                0x141 => Some(lane ^ 7),
                0x142 => row.checked_sub(1),
                0x143 => (lane >= 32).then_some(31),
                0x150..=0x15f => Some(row + count),
                _ => return None,
            };
            dpp.sources[lane as usize] = source.map(|source| source as u8);
            dpp.enabled |=
                u64::from(row_mask >> (lane / 16) & bank_mask >> (column / 4) & 1) << lane;
        }
        Some(dpp)
    }

    /// Gathers a pair of registers into `rows`, and returns the lanes that take part.
    pub fn gather(&self, wave: &Wave, operand: Operand, rows: &mut [Row; 2]) -> u64 {
        let exec = wave.exec();
        let mut mask = exec & self.enabled;
        for lane in active(mask) {
            let source = self.sources[lane].filter(|source| exec >> source & 1 != 0);
            let value = source.map_or(0, |source| wave.read(operand, source.into()));
            (rows[0][lane], rows[1][lane]) = (value as u32, (value >> 32) as u32);
            if source.is_none() && !self.reads_zero {
                mask &= !(1 << lane);
            }
        }
        mask
    }
}

fn within_quad(lane: u32, selectors: u32) -> u32 {
    lane & !3 | selectors >> (2 * (lane & 3)) & 3
}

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
    Swap(u16, u16),
    Swizzle {
        destination: u16,
        source: u16,
        pattern: u16,
    },
    /// Each lane sends its value to, or fetches one from, the lane at a byte address.
    Permute {
        destination: u16,
        source: u16,
        address: u16,
        offset: u16,
        fetches: bool,
    },
}

impl CrossLane {
    pub fn execute(&self, wave: &mut Wave) {
        let exec = wave.exec();
        match *self {
            Self::Read {
                destination,
                source,
                lane,
            } => {
                let lane = lane.map_or(first_lane(exec), |lane| wave.uniform(lane) as usize);
                wave.set_sgpr(destination, wave.read(source, lane) as u32);
            }
            Self::Write {
                destination,
                source,
                lane,
            } => {
                let (value, lane) = (wave.uniform(source) as u32, wave.uniform(lane) as usize);
                wave.vgpr_mut(destination)[lane % LANES] = value;
            }
            Self::Swap(a, b) => {
                let (old_a, old_b) = (*wave.vgpr(a), *wave.vgpr(b));
                wave.vgpr_mut(a).assign(&old_b, exec);
                wave.vgpr_mut(b).assign(&old_a, exec);
            }
            Self::Swizzle {
                destination,
                source,
                pattern,
            } => {
                permute(wave, destination, source, |lane| {
                    (swizzled(lane as u32, pattern.into()) as usize, lane)
                });
            }
            Self::Permute {
                destination,
                source,
                address,
                offset,
                fetches,
            } => {
                let addresses = *wave.vgpr(address);
                permute(wave, destination, source, |lane| {
                    let other = (addresses[lane].wrapping_add(offset.into()) / 4) as usize % LANES;
                    if fetches {
                        (other, lane)
                    } else {
                        (lane, other)
                    }
                });
            }
        }
    }
}

/// Moves one value for each active lane, between the two lanes that `route` gives for it. An
/// inactive source lane supplies 0. If several lanes send to the same one, the highest wins.
fn permute(
    wave: &mut Wave,
    destination: u16,
    source: u16,
    route: impl Fn(usize) -> (usize, usize),
) {
    let exec = wave.exec();
    let mut result = Row::ZERO;
    for (from, to) in active(exec).map(route) {
        result[to] = if exec >> from & 1 != 0 {
            wave.vgpr(source)[from]
        } else {
            0
        };
    }
    wave.vgpr_mut(destination).assign(&result, exec);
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
