//! Accesses through a buffer descriptor: range checks, swizzling, and the scratch memory of the
//! processors that reach it this way.

use super::access::access;
use super::addressing::{Addresses, Buffer, for_each_lane};
use super::spaces::Spaces;
use super::transfer::{Action, Transfer};
use crate::Segment;
use crate::fault::Step;
use crate::isa::memory::{DescriptorRules, FormatCodes};
use crate::lanes::{Row, lanes_where};
use crate::wave::Wave;

/// The address at which every wavefront sees its own scratch memory. It lies above the caller's
/// addresses, and fits in the 48 bits of a buffer descriptor.
pub const SCRATCH_BASE: u64 = 0xff00_0000_0000;

const SWIZZLE: u32 = 1 << 31;
const ADD_LANE: u32 = 1 << 23;

/// The descriptor of scratch memory: swizzled dwords, with an index that is the lane's number.
pub const SCRATCH_DESCRIPTOR: [u32; 4] = [
    SCRATCH_BASE as u32,
    (SCRATCH_BASE >> 32) as u32 | SWIZZLE,
    u32::MAX,
    0x00ea_4fac,
];

pub struct Descriptor {
    pub base: u64,
    pub stride: u64,
    pub records: u64,
    /// The second and the fourth dword.
    high: u32,
    flags: u32,
}

/// Which accesses a descriptor lets through.
#[derive(Clone, Copy)]
enum Range {
    /// Those that end at this offset or before.
    Bytes(u64),
    /// Those whose index names a record, and that end at this offset in it or before.
    Records(u64),
}

const EVERYTHING: Range = Range::Bytes(1 << 40);

impl Descriptor {
    pub fn read(wave: &Wave, register: u8) -> Self {
        let high = wave.sgpr(register + 1);
        Self {
            base: wave.pair(register) & ((1 << 48) - 1),
            stride: (high >> 16 & 0x3fff).into(),
            records: wave.sgpr(register + 2).into(),
            high,
            flags: wave.sgpr(register + 3),
        }
    }

    /// The format of its elements, as a `tbuffer` instruction would give it.
    pub fn format_code(&self, rules: DescriptorRules) -> u8 {
        let field = (self.flags >> 12) as u8 & 0x7f;
        match rules.formats {
            FormatCodes::Separate => field >> 3 | (field & 7) << 4,
            FormatCodes::Combined => field,
            FormatCodes::Trimmed => field & 0x3f,
        }
    }

    /// Where a formatted load gets a component of its result.
    pub fn source_of(&self, component: u8) -> usize {
        (self.flags >> (3 * component) & 7) as usize
    }

    fn adds_lane(&self) -> bool {
        self.flags & ADD_LANE != 0
    }

    /// The size of the pieces in which records are interleaved, if they are.
    fn swizzle(&self, rules: DescriptorRules) -> Option<u64> {
        match (self.high >> 30, rules.selects_element_size) {
            (0, _) | (1, false) => None,
            (3, true) => Some(16),
            _ => Some(4),
        }
    }

    fn range(&self, buffer: &Buffer, scalar_offset: u64) -> Range {
        let (rules, bytes) = (buffer.rules, self.records.saturating_sub(scalar_offset));
        let is_swizzled = self.swizzle(rules).is_some();
        let format = self.format_code(rules);
        // A descriptor with no format is unbound.
        if rules.selects_range_check {
            return match self.flags >> 28 & 3 {
                _ if format == 0 => Range::Bytes(0),
                0 if self.stride != 0 || rules.selects_element_size => Range::Records(self.stride),
                1 => Range::Records(u64::MAX),
                2 if self.records != 0 => EVERYTHING,
                3 if is_swizzled && self.stride != 0 => Range::Records(self.stride),
                _ => Range::Bytes(bytes),
            };
        }
        match buffer.vector_index {
            _ if self.adds_lane() => EVERYTHING,
            _ if format & 15 == 0 => Range::Bytes(0),
            Some(_) if is_swizzled || self.stride != 0 => Range::Records(u64::MAX),
            _ if is_swizzled => EVERYTHING,
            _ => Range::Bytes(bytes),
        }
    }

    /// How far from the base a byte of a record lies.
    fn place(&self, rules: DescriptorRules, index: u64, offset: u64) -> u64 {
        let Some(piece) = self.swizzle(rules) else {
            return index * self.stride + offset;
        };
        let interleaved = 8 << (self.flags >> 21 & 3);
        let (block, within) = (index / interleaved, index % interleaved);
        (block * self.stride + offset / piece * piece) * interleaved
            + piece * within
            + offset % piece
    }
}

impl Buffer {
    /// The range check treats each dword on its own, unless the access is atomic or `is_element`.
    pub(crate) fn access(
        &self,
        wave: &mut Wave,
        spaces: &mut Spaces<'_>,
        transfer: &Transfer,
        offsets: &mut Addresses,
        is_element: bool,
    ) -> Step {
        let (exec, size) = (wave.exec(), wave.size);
        let descriptor = Descriptor::read(wave, self.descriptor);
        let scalar_offset = u64::from(wave.uniform(&self.scalar_offset) as u32);
        let base = descriptor.base + scalar_offset;
        let is_swizzled = descriptor.swizzle(self.rules).is_some();

        if descriptor.base >= SCRATCH_BASE && is_swizzled && descriptor.adds_lane() {
            // On hardware, the base and the scalar offset count the bytes of all lanes, which
            // swizzling interleaves. No instruction can observe the interleaving, so each lane's
            // bytes are stored together here.
            let frame = ((base - SCRATCH_BASE) / size.lanes() as u64) as u32;
            size.for_each(|lane| offsets[lane] = frame.wrapping_add(offsets[lane] as u32).into());
            return access(wave, spaces, transfer, Segment::Private, offsets, exec);
        }

        let range = descriptor.range(self, scalar_offset);
        let has_index = self.vector_index.is_some() || descriptor.adds_lane();
        if let Range::Bytes(room) = range
            && !is_swizzled
            && !(has_index && descriptor.stride != 0)
        {
            // An offset that ends past the room makes the difference negative.
            let (last, mut signs) = (room.wrapping_sub(transfer.size.into()), 0);
            size.for_each(|lane| signs |= last.wrapping_sub(offsets[lane]));
            let outside = match signs >> 63 {
                0 => 0,
                _ => lanes_where(exec, |lane| last.wrapping_sub(offsets[lane]) >> 63 != 0),
            };
            if lanes_where(outside, |lane| offsets[lane] < room) == 0 {
                size.for_each(|lane| offsets[lane] += base);
                access(
                    wave,
                    spaces,
                    transfer,
                    Segment::Global,
                    offsets,
                    exec & !outside,
                )?;
                transfer.give_zeros(wave, outside);
                return Ok(());
            }
        }

        let indexes = self
            .vector_index
            .map_or(Row::ZERO, |register| *wave.vgpr(register));
        let index = |lane: usize| {
            u64::from(indexes[lane]) + u64::from(descriptor.adds_lane()) * lane as u64
        };
        let whole =
            is_element || transfer.size <= 4 || matches!(transfer.action, Action::Atomic { .. });
        for dword in 0..if whole { 1 } else { transfer.dwords() } {
            let piece = if whole {
                *transfer
            } else {
                transfer.dword(dword)
            };
            let offset = |lane: usize| offsets[lane] + 4 * u64::from(dword);
            let in_range = lanes_where(exec, |lane| {
                let end = offset(lane) + u64::from(piece.size);
                match range {
                    Range::Bytes(room) => end <= room,
                    Range::Records(room) => index(lane) < descriptor.records && end <= room,
                }
            });
            let place = |lane| base + descriptor.place(self.rules, index(lane), offset(lane));
            let addresses = &mut for_each_lane(size, place);
            access(wave, spaces, &piece, Segment::Global, addresses, in_range)?;
            piece.give_zeros(wave, exec & !in_range);
        }
        Ok(())
    }
}
