//! The fast path: a vectorised operation with no modifiers, in the usual floating-point mode.

use super::table::{ANY_INDEX, AllLanes, OWN_DENORMALS, Settings};
use super::{OperandScratch, Vector};
use crate::mode::Mode;
use crate::operand::Operand;
use crate::vector::modifiers::{Part, Source};
use crate::wave::{FIRST_STAGING_VGPR, Wave};

pub struct Plain {
    all_lanes: AllLanes,
    /// The first register of each source. Those that are no VGPRs are staged in spare ones.
    rows: [u16; 3],
    staged: Box<[Staged]>,
    mask_source: Option<u8>,
    settings: Settings,
    /// The bits of `MODE` that must have their usual values.
    mode_bits: u32,
    destination: u16,
    result_registers: u16,
    mask_destination: Option<u8>,
    /// The same instruction, for any other mode.
    pub general: Box<Vector>,
}

/// A dword to spread over the lanes of a spare register.
struct Staged {
    row: u16,
    /// It is this scalar register if there is one, and otherwise `constant`.
    register: Option<u8>,
    constant: u32,
}

impl Plain {
    /// Gives the instruction back if it needs the general path.
    pub fn new(vector: Box<Vector>) -> Result<Self, Box<Vector>> {
        let op = vector.op;
        let mut rows = [0; 3];
        let mut staged = Vec::new();
        for (index, source) in vector.sources.iter().enumerate() {
            let spare = FIRST_STAGING_VGPR + 2 * index as u16;
            rows[index] = spare;
            let (register, constant) = match source.operand {
                Operand::Vector(register) => {
                    rows[index] = register;
                    continue;
                }
                Operand::Scalar(register) => (Some(register), 0),
                Operand::Constant(value) => (None, value),
                _ => return Err(vector),
            };
            staged.extend((0..source.ty.registers()).map(|dword| Staged {
                row: spare + dword,
                register: register.map(|register| register + dword as u8),
                constant: (constant >> (32 * dword)) as u32,
            }));
        }
        let mask_source = match vector.mask_source {
            Some(Operand::Scalar(register)) => Some(register),
            Some(_) => return Err(vector),
            None => None,
        };
        let is_modified = vector.sources.iter().any(Source::is_modified)
            || vector.high_sources.is_some()
            || vector.dpp.is_some()
            || vector.destination.part != Part::WHOLE
            || (op.result.is_float() && (vector.clamp || vector.multiplier != 0));
        let is_unusual = vector.has(ANY_INDEX) || vector.writes_exec;
        let Some(all_lanes) = op.all_lanes.filter(|_| !is_modified && !is_unusual) else {
            return Err(vector);
        };
        let flag = |is_set: bool, bits: u32| if is_set { bits } else { 0 };
        Ok(Self {
            all_lanes,
            rows,
            staged: staged.into(),
            mask_source,
            settings: vector.settings(Mode(0)),
            mode_bits: Mode::GPR_INDEXING
                | flag(op.has_floats(), Mode::ROUNDING | Mode::FP16_OVERFLOW)
                | flag(
                    op.has_floats() && !vector.has(OWN_DENORMALS),
                    Mode::DENORMALS,
                ),
            destination: vector.destination.register,
            result_registers: op.result.registers(),
            mask_destination: op.gives_mask.then_some(vector.mask_destination),
            general: vector,
        })
    }

    /// # Safety
    ///
    /// `SIMD` may be true only if the host has the features that [`AllLanes`] needs.
    #[inline(always)]
    pub unsafe fn execute<const SIMD: bool>(&self, wave: &mut Wave, scratch: &mut OperandScratch) {
        let (mode, size) = (wave.mode, wave.size);
        if !SIMD || (mode.0 ^ Mode::DENORMALS) & self.mode_bits != 0 {
            return self.general.execute(wave, scratch);
        }
        for staged in &self.staged {
            let value = staged
                .register
                .map_or(staged.constant, |register| wave.sgpr(register));
            wave.vgpr_mut(staged.row).splat(size, value);
        }
        if let Some(register) = self.mask_source {
            let mask = wave.pair(register);
            wave.vgpr_mut(self.rows[2]).expand(size, mask);
        }

        let [a, b, c] = self.rows;
        let (a, b, c) = (wave.vgpr_pair(a), wave.vgpr_pair(b), wave.vgpr_pair(c));
        let (outputs, settings) = (
            &mut scratch.outputs,
            Settings {
                mode,
                ..self.settings
            },
        );
        // SAFETY: the caller's promise.
        unsafe { (self.all_lanes)(outputs, a, b, c, settings, size) };

        let exec = wave.exec();
        if self.result_registers > 0 {
            wave.vgpr_mut(self.destination)
                .assign(size, &outputs.value[0], exec);
            if self.result_registers > 1 {
                wave.vgpr_mut(self.destination + 1)
                    .assign(size, &outputs.value[1], exec);
            }
        }
        if let Some(register) = self.mask_destination {
            wave.set_mask(register, outputs.mask.compress(size) & exec);
        }
    }
}
