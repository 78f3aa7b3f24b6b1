//! Accesses through a buffer descriptor: range checks, swizzling, and gfx900's scratch memory.

use super::access::access;
use super::addressing::{Addresses, Buffer, for_each_lane};
use super::spaces::Spaces;
use super::transfer::{Action, Transfer};
use crate::Segment;
use crate::fault::Step;
use crate::lanes::{LANES, Row, lanes_where};
use crate::wave::Wave;

/// The address at which every wavefront sees its own scratch memory. It lies above the caller's
/// addresses, and fits in the 48 bits of a buffer descriptor.
pub const SCRATCH_BASE: u64 = 0xff00_0000_0000;

const SWIZZLE: u32 = 1 << 31;
const ADD_LANE: u32 = 1 << 23;

/// The descriptor of scratch memory: swizzled dwords, 64 lanes apart.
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
    swizzled: bool,
    adds_lane: bool,
    index_stride: u64,
}

impl Descriptor {
    pub fn read(wave: &Wave, register: u8) -> Self {
        let (high, flags) = (wave.sgpr(register + 1), wave.sgpr(register + 3));
        Self {
            base: wave.pair(register) & ((1 << 48) - 1),
            stride: (high >> 16 & 0x3fff).into(),
            records: wave.sgpr(register + 2).into(),
            swizzled: high & SWIZZLE != 0,
            adds_lane: flags & ADD_LANE != 0,
            index_stride: 8 << (flags >> 21 & 3),
        }
    }

    /// How far from the base a byte of a record lies.
    fn place(&self, index: u64, offset: u64) -> u64 {
        if !self.swizzled {
            return index * self.stride + offset;
        }
        let (block, within) = (index / self.index_stride, index % self.index_stride);
        (block * self.stride + (offset & !3)) * self.index_stride + 4 * within + offset % 4
    }
}

impl Buffer {
    #[inline(always)]
    pub fn access(
        &self,
        wave: &mut Wave,
        spaces: &mut Spaces<'_>,
        transfer: &Transfer,
        offsets: &mut Addresses,
        exec: u64,
    ) -> Step {
        let descriptor = Descriptor::read(wave, self.descriptor);
        let scalar_offset = u64::from(wave.uniform(self.scalar_offset) as u32);
        let base = descriptor.base + scalar_offset;

        if descriptor.base >= SCRATCH_BASE && descriptor.swizzled && descriptor.adds_lane {
            // On hardware, the base and the scalar offset count the bytes of all 64 lanes, which
            // swizzling interleaves. No instruction can observe the interleaving, so each lane's
            // bytes are stored together here.
            let frame = ((base - SCRATCH_BASE) / LANES as u64) as u32;
            offsets
                .iter_mut()
                .for_each(|offset| *offset = frame.wrapping_add(*offset as u32).into());
            return access(wave, spaces, transfer, Segment::Private, offsets, exec);
        }

        let is_raw = !descriptor.swizzled
            && !descriptor.adds_lane
            && (self.vector_index.is_none() || descriptor.stride == 0);
        let room = is_raw.then(|| descriptor.records.saturating_sub(scalar_offset));
        if let Some(room) = room
            && let Some(last) = room.checked_sub(transfer.size.into())
            && offsets
                .iter()
                .fold(0, |signs, offset| signs | last.wrapping_sub(*offset))
                >> 63
                == 0
        {
            offsets.iter_mut().for_each(|offset| *offset += base);
            return access(wave, spaces, transfer, Segment::Global, offsets, exec);
        }
        self.access_by_dwords(wave, spaces, transfer, offsets, base, room)
    }

    /// Checks and places each dword on its own. `room` is the number of bytes in a raw buffer.
    fn access_by_dwords(
        &self,
        wave: &mut Wave,
        spaces: &mut Spaces<'_>,
        transfer: &Transfer,
        offsets: &Addresses,
        base: u64,
        room: Option<u64>,
    ) -> Step {
        let (descriptor, exec) = (Descriptor::read(wave, self.descriptor), wave.exec());
        let indexes = self
            .vector_index
            .map_or(Row::ZERO, |register| *wave.vgpr(register));
        let index = |lane: usize| {
            u64::from(indexes[lane]) + if descriptor.adds_lane { lane as u64 } else { 0 }
        };
        let whole = transfer.size <= 4 || matches!(transfer.action, Action::Atomic { .. });
        for dword in 0..if whole { 1 } else { transfer.dwords() } {
            let piece = if whole {
                *transfer
            } else {
                transfer.dword(dword)
            };
            let offset = |lane: usize| offsets[lane] + 4 * u64::from(dword);
            let in_range = lanes_where(exec, |lane| match (room, self.vector_index) {
                (Some(room), _) => offset(lane) + u64::from(piece.size) <= room,
                (_, Some(_)) if !descriptor.adds_lane => index(lane) < descriptor.records,
                _ => true,
            });
            let addresses =
                &mut for_each_lane(|lane| base + descriptor.place(index(lane), offset(lane)));
            access(wave, spaces, &piece, Segment::Global, addresses, in_range)?;
            piece.give_zeros(wave, exec & !in_range);
        }
        Ok(())
    }
}
