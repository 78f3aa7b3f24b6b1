//! The memory instructions whose data passes through the emulator's spare registers.

use anyroc_emulator::MemoryAccess;
use anyroc_emulator::decoded::{Form, M0, SPARE_VGPR, Wave};

use super::origin::Cell;
use super::plan::Transit;
use super::registers::Registers;
use crate::scene::lanes_of;

const SPARES: u16 = 4;

impl Registers {
    /// Prepares the registers that the instruction's accesses will name.
    #[cold]
    pub fn stage(&mut self, transit: &Transit, is_store: bool, wave: &Wave) {
        for spare in SPARE_VGPR..SPARE_VGPR + SPARES {
            self.vectors.row_mut(spare.into()).define(!0);
        }
        match transit.form {
            Some(Form::Block) if !is_store => {
                for dword in lanes_of(wave.sgpr(M0).into()) {
                    (self.vectors.row_mut(usize::from(transit.result) + dword)).define(wave.exec());
                }
            }
            Some(Form::Formatted(format)) if is_store => {
                for lane in lanes_of(wave.exec()) {
                    let component = |(distance, shift): (u16, Option<u8>)| {
                        let bits = shift.map_or(!0, |shift| 0xffff << shift);
                        self.vector(transit.data + distance, lane).map(|x| x & bits)
                    };
                    let places = (0..format.components).map(|index| format.place(index));
                    let all = places.map(component).fold(Cell::DEFINED, Cell::union);
                    self.vectors
                        .row_mut(SPARE_VGPR.into())
                        .set(lane, all.spoilt());
                }
            }
            _ => {}
        }
    }

    /// Moves what a load has left in the spare registers to the instruction's results.
    #[cold]
    pub fn unstage(&mut self, transit: &Transit, access: &MemoryAccess<'_>, wave: &Wave) {
        match transit.form {
            // The components of an element are not told apart.
            Some(Form::Formatted(format)) => {
                for lane in lanes_of(access.lanes) {
                    let spares = (0..SPARES).map(|dword| self.vector(SPARE_VGPR + dword, lane));
                    let all = spares.fold(Cell::DEFINED, Cell::union).spoilt();
                    for (distance, shift) in (0..format.components).map(|index| format.place(index))
                    {
                        let row = self.vectors.row_mut((transit.result + distance).into());
                        row.put(lane, shift.map_or(!0, |shift| 0xffff << shift), all);
                    }
                }
            }
            Some(form @ Form::Transposed) => {
                // Eight elements fill the access, so each has as many bits as that has bytes.
                let bits = access.size as usize;
                let per_lane = 32 * usize::from(form.registers(access.transfer, wave.size)) / bits;
                let mask = (1 << bits) - 1;
                for (lane, element) in (0..32).flat_map(|lane| (0..8).map(move |at| (lane, at))) {
                    let (from, to) = (element * bits, lane % 8 % per_lane * bits);
                    let cell = self.vector(SPARE_VGPR + from as u16 / 32, lane);
                    let row = self.vectors.row_mut(usize::from(transit.result) + to / 32);
                    row.put(
                        lane / 8 * 8 + element + lane % 8 / per_lane * 32,
                        mask << (to % 32),
                        cell.map(|undefined| undefined >> (from % 32) << (to % 32)),
                    );
                }
            }
            _ => {}
        }
    }
}
