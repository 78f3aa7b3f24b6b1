//! Follows undefined bits through the scalar unit.

use anyroc_emulator::decoded::{EXEC, M0, Operand, Scalar, ScalarForm, VCC, Wave};

use super::origin::Cell;
use super::registers::{Registers, SCC, Value};
use super::report::{Usage, Use};
use super::rules::{Effect, Flag, ScalarRule, opaque};

impl Registers {
    pub fn run_scalar(&mut self, scalar: &Scalar, rule: &ScalarRule, wave: &Wave) -> Option<Use> {
        let op = scalar.op;
        if let ScalarForm::IndexedSource
        | ScalarForm::IndexedDestination
        | ScalarForm::IndexedBoth = op.form
        {
            return self.move_indexed(scalar, wave);
        }
        let mut inputs = [Value::default(); 4];
        for (input, (source, ty)) in inputs
            .iter_mut()
            .zip(scalar.sources.iter().zip(op.arguments))
        {
            *input = self.read(wave, *source, ty.registers(), 0);
        }
        if rule.reads_scc {
            inputs[3] = self.read(wave, Operand::Scc, 1, 0);
        }
        let count = op.result.registers();
        match rule.effect {
            Effect::Exec { .. } => inputs[1] = self.read(wave, Operand::Scalar(EXEC), count, 0),
            Effect::BranchOnVcc => inputs[0] = self.mask(wave, Operand::Scalar(VCC)),
            _ => {}
        }
        let whole = rule.rule.apply(&inputs);
        let result = whole.map(|bits| bits.low(32 * u32::from(count)));
        let flag = match rule.flag {
            Flag::Kept => self.scalar(SCC),
            Flag::NonZero => (result.summary()).map(|_| result.bits.any().undefined as u32),
            Flag::Above => whole.bit(32 * usize::from(count.min(1))).summary(),
            Flag::Opaque => opaque().apply(&inputs).summary(),
        };
        self.set_scalar(SCC, flag);
        match rule.effect {
            Effect::None => self.set_scalars(scalar.destination, count, &result),
            Effect::Exec { .. } => {
                // The change of `exec` is reported, and counts as defined from then on.
                self.set_scalars(scalar.destination, count, &Value::default());
                self.set_scalars(EXEC, count, &result);
            }
            _ => {
                self.set_scalars(scalar.destination, count, &Value::default());
                return Use::of_wave(Usage::Branch, whole.summary(), wave);
            }
        }
        None
    }

    fn move_indexed(&mut self, scalar: &Scalar, wave: &Wave) -> Option<Use> {
        let (op, m0) = (scalar.op, wave.sgpr(M0));
        let count = op.arguments[0].registers();
        let indexed = |which: usize, index: u32| {
            (wave.uniform(&scalar.sources[which]) as u32).wrapping_add(index) as u8
        };
        let (from, to) = match op.form {
            ScalarForm::IndexedSource => (Operand::Scalar(indexed(0, m0)), scalar.destination),
            ScalarForm::IndexedDestination => (scalar.sources[0], indexed(1, m0)),
            _ => (Operand::Scalar(indexed(0, m0)), indexed(1, m0 >> 16)),
        };
        let index = self.take_index(wave);
        self.set_scalars(to, count, &self.read(wave, from, count, 0));
        index
    }

    /// The use of `m0` as the index of a register.
    pub fn take_index(&mut self, wave: &Wave) -> Option<Use> {
        let index = self.scalar(M0.into());
        self.set_scalar(M0.into(), Cell::DEFINED);
        Use::of_wave(Usage::Index, index, wave)
    }

    /// The use of undefined bits that have come into `exec`.
    pub fn take_exec(&mut self, wave: &Wave) -> Option<Use> {
        if self.scalars[EXEC.into()..][..2] == [0; 2] {
            return None;
        }
        let exec = self.mask(wave, Operand::Scalar(EXEC));
        self.scalars[EXEC.into()..][..2].fill(0);
        // Scalar branches on the new mask would only say the same again.
        self.scalars[SCC] = 0;
        let lanes = exec.bits.undefined;
        Use::of_lanes(Usage::Branch, lanes, |lane| exec.origins[lane / 32])
    }
}
