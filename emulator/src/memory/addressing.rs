//! The address of each lane.

use crate::lanes::{LANES, Row, join};
use crate::operand::Operand;
use crate::wave::{M0, Wave};

pub type Addresses = [u64; LANES];

#[inline(always)]
pub fn for_each_lane(address: impl Fn(usize) -> u64) -> Addresses {
    let mut addresses = [0; LANES];
    for (lane, slot) in addresses.iter_mut().enumerate() {
        *slot = address(lane);
    }
    addresses
}

/// The addressing of a buffer instruction.
pub struct Buffer {
    pub descriptor: u8,
    pub vector_index: Option<u16>,
    pub vector_offset: Option<u16>,
    pub scalar_offset: Operand,
    pub offset: u32,
}

pub enum Address {
    /// A pointer in two vector registers, which may lead to any segment.
    Flat {
        vector: u16,
        offset: i32,
    },
    /// A pointer in two vector registers, or one in two scalar registers plus one vector register.
    Global {
        vector: u16,
        base: Option<u8>,
        offset: i32,
    },
    Scratch {
        vector: Option<u16>,
        base: Option<u8>,
        offset: i32,
    },
    Buffer(Buffer),
    Lds {
        vector: u16,
        offset: u32,
    },
    /// Two accesses in one instruction.
    LdsPair {
        vector: u16,
        offsets: [u32; 2],
    },
    /// Consecutive dwords from `m0`.
    LdsByLane {
        offset: u32,
    },
}

impl Address {
    /// For a buffer, the offsets within it; for a pair, the first addresses.
    #[inline(always)]
    pub fn compute(&self, wave: &Wave) -> Addresses {
        // `base + (row + offset)`, where the inner sum wraps at 32 bits.
        let (base, vector, offset) = match *self {
            Self::Flat { vector, offset }
            | Self::Global {
                vector,
                base: None,
                offset,
            } => {
                let (low, high) = (wave.vgpr(vector), wave.vgpr(vector + 1));
                return for_each_lane(|lane| {
                    join(low[lane], high[lane]).wrapping_add_signed(offset.into())
                });
            }
            Self::LdsByLane { offset } => {
                let start = u64::from((wave.sgpr(M0) & 0xffff) + offset);
                return for_each_lane(|lane| start + 4 * lane as u64);
            }
            Self::Global {
                vector,
                base: Some(base),
                offset,
            } => (
                wave.pair(base).wrapping_add_signed(offset.into()),
                Some(vector),
                0,
            ),
            Self::Scratch {
                vector,
                base,
                offset,
            } => (
                0,
                vector,
                base.map_or(0, |base| wave.sgpr(base))
                    .wrapping_add_signed(offset),
            ),
            Self::Buffer(ref buffer) => (0, buffer.vector_offset, buffer.offset),
            Self::Lds { vector, offset }
            | Self::LdsPair {
                vector,
                offsets: [offset, _],
            } => (0, Some(vector), offset),
        };
        let row = vector.map_or(&Row::ZERO, |vector| wave.vgpr(vector));
        for_each_lane(|lane| base.wrapping_add(row[lane].wrapping_add(offset).into()))
    }
}
