//! Scalar loads, stores and atomics.

use super::atomic;
use super::buffer::Descriptor;
use super::host::store;
use super::spaces::{Spaces, bad_address};
use super::transfer::{Action, Transfer};
use crate::fault::{Step, Stop};
use crate::wave::Wave;
use crate::{Scope, Segment};

pub struct ScalarMemory {
    /// Its registers are scalar ones.
    pub transfer: Transfer,
    /// The registers that hold a pointer, or a buffer descriptor.
    pub base: u8,
    pub through_descriptor: bool,
    pub offset_register: Option<u8>,
    pub offset: i32,
}

impl ScalarMemory {
    pub(crate) fn execute(&self, wave: &mut Wave, spaces: &mut Spaces<'_>) -> Step {
        if self.transfer.scope > Scope::Wave {
            spaces.poll();
        }
        let transfer = &self.transfer;
        let offset = u64::from(
            self.offset_register
                .map_or(0, |register| wave.sgpr(register)),
        )
        .wrapping_add_signed(self.offset.into());
        // A byte or a short counts as one dword, and is aligned to its own size.
        let (dwords, unit) = (usize::from(transfer.dwords()), transfer.size.min(4));
        let (base, in_range) = if self.through_descriptor {
            let descriptor = Descriptor::read(wave, self.base);
            let room = (descriptor.records * descriptor.stride.max(1)).saturating_sub(offset);
            (
                descriptor.base,
                (room / u64::from(unit)).min(dwords as u64) as usize,
            )
        } else {
            (wave.pair(self.base), dwords)
        };
        let address = base.wrapping_add(offset) & !u64::from(unit - 1);
        if spaces.watch.is_some() && in_range > 0 {
            let size = unit * in_range as u8;
            spaces.report(
                wave,
                &Transfer { size, ..*transfer },
                Segment::Global,
                &[address],
                1,
            );
        }
        let (registers, global) = (usize::from(transfer.result), &mut spaces.global);

        match transfer.action {
            Action::Load { .. } => {
                let (loaded, zeros) = wave.sgprs[registers..][..dwords].split_at_mut(in_range);
                zeros.fill(0);
                // Compilers widen scalar loads past the end of their data, so only the start is checked.
                if in_range > 0 && global.read(address, loaded) == 0 {
                    return Err(Stop::new(bad_address(address, transfer, Segment::Global)));
                }
                wave.sgprs[registers] = transfer.merge(wave.sgprs[registers], 0);
            }
            Action::Store { .. } => {
                for (dword, value) in wave.sgprs[registers..][..in_range].iter().enumerate() {
                    let host = global
                        .translate(address.wrapping_add(4 * dword as u64), &transfer.dword(0))
                        .map_err(Stop::new)?;
                    // SAFETY: translation checked these four bytes.
                    unsafe { store(host, 4, *value) };
                }
            }
            Action::Atomic {
                update, returns, ..
            } => {
                let mut old = 0;
                if in_range == dwords {
                    let host = global.translate(address, transfer).map_err(Stop::new)?;
                    let operands = transfer.data.map(|register| wave.pair(register as u8));
                    // SAFETY: translation checked the location and its alignment.
                    old = unsafe { atomic::apply(host, transfer.size, update, operands) };
                }
                if returns {
                    wave.sgprs[registers..][..dwords]
                        .copy_from_slice(&[old as u32, (old >> 32) as u32][..dwords]);
                }
            }
        }
        Ok(())
    }
}
