//! The memory instructions that do more than move each lane's data.

use super::Memory;
use super::access::access;
use super::addressing::{Address, Addresses, for_each_lane};
use super::formats::Formatted;
use super::spaces::Spaces;
use super::transfer::{Action, Transfer};
use crate::fault::Step;
use crate::lanes::{Row, WaveSize, active};
use crate::wave::{M0, SPARE_VGPR, Wave};
use crate::{Scope, Segment};

#[derive(Clone, Copy)]
pub enum Form {
    /// The loaded dwords go to LDS, at this offset from `m0`.
    ToLds(u32),
    /// Each run of eight lanes loads eight rows of eight elements, and receives their columns.
    Transposed,
    /// Moves those of 32 dwords whose bit is set in `m0`.
    Block,
    /// One atomic operation with the number of active lanes, whose result they all receive.
    Count,
    Formatted(Formatted),
}

impl Form {
    /// How many registers hold the data or the result.
    pub fn registers(self, transfer: &Transfer, size: WaveSize) -> u16 {
        match self {
            Self::ToLds(_) => 0,
            Self::Transposed => transfer.dwords() * 32 / size.lanes() as u16,
            Self::Block => 32,
            Self::Count => 1,
            Self::Formatted(formatted) => formatted.registers(),
        }
    }

    #[inline(never)]
    pub(crate) fn execute(
        self,
        memory: &Memory,
        wave: &mut Wave,
        spaces: &mut Spaces<'_>,
        addresses: &mut Addresses,
    ) -> Step {
        let (transfer, exec, size) = (&memory.transfer, wave.exec(), wave.size);
        let staged = &transfer.in_spare_registers();
        match (self, &memory.address) {
            (Self::ToLds(offset), _) => {
                memory.route(wave, spaces, staged, addresses, exec)?;
                let start = (wave.sgpr(M0) & 0xffff).wrapping_add(offset);
                *addresses = for_each_lane(size, |lane| start.wrapping_add(4 * lane as u32).into());
                let store = &Transfer {
                    action: Action::Store { high: false },
                    size: 4,
                    scope: Scope::Wave,
                    ..*staged
                };
                access(wave, spaces, store, Segment::Group, addresses, exec)?;
            }
            (Self::Transposed, _) => {
                memory.route(wave, spaces, staged, addresses, WaveSize::Wave32.all())?;
                transpose(wave, transfer, self.registers(transfer, size));
            }
            (Self::Block, _) => {
                for dword in active(wave.sgpr(M0).into()) {
                    let step = 4 * dword as u64;
                    let moved = &mut for_each_lane(size, |lane| addresses[lane].wrapping_add(step));
                    memory.route(wave, spaces, &transfer.dword(dword as u16), moved, exec)?;
                }
            }
            (Self::Count, _) => {
                wave.vgpr_mut(SPARE_VGPR)[0] = exec.count_ones();
                memory.route(wave, spaces, staged, addresses, 1)?;
                let old = Row([wave.vgpr(SPARE_VGPR)[0]; _]);
                wave.vgpr_mut(transfer.result).assign(size, &old, exec);
            }
            (Self::Formatted(formatted), Address::Buffer(buffer)) => {
                formatted.execute(buffer, transfer, wave, spaces, addresses)?;
            }
            (Self::Formatted(_), _) => unreachable!("only buffer instructions have formats"),
        }
        Ok(())
    }
}

/// Moves the spare registers' elements to the result. In a wave of 64, the upper lanes receive the
/// second half of each column.
fn transpose(wave: &mut Wave, transfer: &Transfer, registers: u16) {
    // Eight elements fill the transfer, so each has as many bits as that has bytes.
    let bits = usize::from(transfer.size);
    let per_lane = 32 * usize::from(registers) / bits;
    let mut columns = [Row::ZERO; 4];
    for (lane, element) in (0..32).flat_map(|lane| (0..8).map(move |element| (lane, element))) {
        let (from, to) = (element * bits, lane % 8 % per_lane * bits);
        let value =
            wave.vgpr(SPARE_VGPR + from as u16 / 32)[lane] >> (from % 32) & ((1 << bits) - 1);
        columns[to / 32][lane / 8 * 8 + element + lane % 8 / per_lane * 32] |= value << (to % 32);
    }
    for (register, column) in (0..registers).zip(columns) {
        *wave.vgpr_mut(transfer.result + register) = column;
    }
}
