//! The address of each lane.

use crate::Segment;
use crate::isa::memory::DescriptorRules;
use crate::lanes::{LANES, Row, WaveSize, join};
use crate::operand::Operand;
use crate::wave::{M0, Wave};

pub type Addresses = [u64; LANES];

#[inline(always)]
pub fn for_each_lane(size: WaveSize, address: impl Fn(usize) -> u64) -> Addresses {
    let mut addresses = [0; LANES];
    size.for_each(|lane| addresses[lane] = address(lane));
    addresses
}

/// The distances of consecutive dwords.
static LANE_OFFSETS: Row = {
    let (mut row, mut lane) = (Row::ZERO, 0);
    while lane < LANES {
        row.0[lane] = 4 * lane as u32;
        lane += 1;
    }
    row
};

/// The addressing of a buffer instruction.
pub struct Buffer {
    pub descriptor: u8,
    pub rules: DescriptorRules,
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
    /// Consecutive dwords from a pointer in two scalar registers.
    GlobalByLane {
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
    /// Consecutive dwords from `m0`.
    LdsByLane {
        offset: u32,
    },
}

impl Address {
    /// The segment that one access at the computed addresses reaches, if it is that simple.
    #[inline(always)]
    pub fn segment(&self) -> Option<Segment> {
        match self {
            Self::Global { .. } | Self::GlobalByLane { .. } => Some(Segment::Global),
            Self::Scratch { .. } => Some(Segment::Private),
            Self::Lds { .. } | Self::LdsByLane { .. } => Some(Segment::Group),
            Self::Flat { .. } | Self::Buffer(_) => None,
        }
    }

    /// For a buffer, the offsets within it.
    #[inline(always)]
    pub fn compute(&self, wave: &Wave, addresses: &mut Addresses) {
        let row = |vector: Option<u16>| vector.map_or(&Row::ZERO, |vector| wave.vgpr(vector));
        // `base + (row + offset)`, where the inner sum wraps at 32 bits.
        let (base, row, offset) = match *self {
            Self::Flat { vector, offset }
            | Self::Global {
                vector,
                base: None,
                offset,
            } => {
                let (low, high) = (wave.vgpr(vector), wave.vgpr(vector + 1));
                return wave.size.for_each(|lane| {
                    addresses[lane] =
                        join(low[lane], high[lane]).wrapping_add_signed(offset.into());
                });
            }
            Self::LdsByLane { offset } => (0, &LANE_OFFSETS, (wave.sgpr(M0) & 0xffff) + offset),
            Self::GlobalByLane { base, offset } => {
                let base = base.map_or(0, |base| wave.pair(base));
                (base.wrapping_add_signed(offset.into()), &LANE_OFFSETS, 0)
            }
            Self::Global {
                vector,
                base: Some(base),
                offset,
            } => (
                wave.pair(base).wrapping_add_signed(offset.into()),
                wave.vgpr(vector),
                0,
            ),
            Self::Scratch {
                vector,
                base,
                offset,
            } => (
                0,
                row(vector),
                base.map_or(0, |base| wave.sgpr(base))
                    .wrapping_add_signed(offset),
            ),
            Self::Buffer(ref buffer) => (0, row(buffer.vector_offset), buffer.offset),
            Self::Lds { vector, offset } => (0, wave.vgpr(vector), offset),
        };
        wave.size.for_each(|lane| {
            addresses[lane] = base.wrapping_add(row[lane].wrapping_add(offset).into())
        });
    }
}
