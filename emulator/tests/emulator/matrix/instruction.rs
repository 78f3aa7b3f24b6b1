//! One matrix instruction with its operands and modifiers, and the product that the host expects.

use std::collections::HashMap;

use super::format::Format;
use super::forms::{Family, Form, Position};
use super::machine::{ACCUMULATION, Registers};
use crate::tools::Random;

#[derive(Clone)]
pub struct Instruction {
    pub form: Form,
    /// The first registers of A, B, C and D. Those from [`ACCUMULATION`] on are AccVGPRs.
    pub firsts: [usize; 4],
    /// An inline constant in place of C.
    pub constant: Option<i8>,
    pub cbsz: usize,
    pub abid: usize,
    pub blgp: usize,
    /// These have a bit for each source. With integers, `neg` means signed.
    pub neg: usize,
    pub neg_hi: usize,
    pub high_half: bool,
    pub clamp: bool,
}

impl Instruction {
    pub fn new(form: &Form) -> Self {
        Self {
            form: form.clone(),
            firsts: [8, 16, 24, 64],
            constant: None,
            cbsz: 0,
            abid: 0,
            blgp: 0,
            neg: 0,
            neg_hi: 0,
            high_half: false,
            clamp: false,
        }
    }

    /// For each operand, the number of its elements in a lane, and the bits from one to the next.
    fn extent(&self, operand: usize) -> (usize, usize) {
        match operand {
            0 | 1 => (self.form.inputs_per_lane(), self.form.inputs[0].bits()),
            _ => (self.form.results_per_lane(), self.form.result_pitch()),
        }
    }

    fn format(&self, operand: usize) -> Format {
        *self.form.inputs.get(operand).unwrap_or(&self.form.result)
    }

    /// Each element of an operand: its lane, its number there, and its first bit in that lane.
    pub fn elements(&self, operand: usize) -> impl Iterator<Item = [usize; 3]> + use<> {
        let (count, pitch) = self.extent(operand);
        let start = 32 * self.firsts[operand] + 16 * usize::from(self.high_half && operand >= 2);
        let lanes = 0..self.form.hardware.lanes;
        lanes
            .flat_map(move |lane| (0..count).map(move |index| [lane, index, start + index * pitch]))
    }

    pub fn text(&self) -> String {
        let range = |operand: usize| {
            let (count, pitch) = self.extent(operand);
            let file = ["v", "a"][self.firsts[operand] / ACCUMULATION];
            let first = self.firsts[operand] % ACCUMULATION;
            format!("{file}[{first}:{}]", first + count * pitch / 32 - 1)
        };
        let c = match self.constant {
            None => range(2),
            Some(value) if self.form.result.is_integer() => value.to_string(),
            Some(value) => format!("{value}.0"),
        };
        let flags = |bits: usize| format!("[{},{},{}]", bits & 1, bits >> 1 & 1, bits >> 2);
        let neg = if self.form.hardware.has_mfma() {
            "neg"
        } else {
            "neg_lo"
        };
        let modifiers = [
            (self.cbsz, format!("cbsz:{}", self.cbsz)),
            (self.abid, format!("abid:{}", self.abid)),
            (self.blgp, format!("blgp:{}", self.blgp)),
            (self.high_half.into(), "op_sel:[0,0,1]".into()),
            (self.neg, format!("{neg}:{}", flags(self.neg))),
            (self.neg_hi, format!("neg_hi:{}", flags(self.neg_hi))),
            (self.clamp.into(), "clamp".into()),
        ];
        let set = modifiers.into_iter().filter(|(value, _)| *value != 0);
        let line = format!(
            "{} {}, {}, {}, {c}",
            self.form.name,
            range(3),
            range(0),
            range(1)
        );
        set.fold(line, |line, (_, modifier)| format!("{line} {modifier}"))
    }

    /// Gives each element of A, B and C the bits that `choose` has for that operand.
    pub fn fill(&self, registers: &mut Registers, mut choose: impl FnMut(usize) -> u64) {
        for operand in 0..3 {
            let width = self.format(operand).bits();
            let is_repeated = self.form.hardware.family == Family::Gfx11 && operand < 2;
            for [lane, _, bit] in self.elements(operand) {
                let bits = match lane {
                    16.. if is_repeated => registers.get(lane % 16, bit, width),
                    _ => choose(operand),
                };
                registers.set(lane, bit, width, bits);
            }
        }
    }

    pub fn fill_at_random(&self, registers: &mut Registers, random: &mut Random) {
        self.fill(registers, |operand| match self.format(operand) {
            // Near the ends of the range, so that sums wrap or saturate.
            Format::Integer { bits: 32 } => 0x7fff_ff00 + random.bits() % 0x200,
            format => format.random(random),
        });
    }

    /// A or B, after the modifiers.
    fn input(&self, operand: usize, registers: &Registers) -> HashMap<Position, f64> {
        let (format, has_mfma) = (self.format(operand), self.form.hardware.has_mfma());
        let element = |[lane, index, bit]: [usize; 3]| {
            let groups = match self.blgp * operand {
                0 => [0, 1, 2, 3],
                1 => [0, 1, 0, 1],
                2 => [2, 3, 2, 3],
                3 => [1, 2, 3, 0],
                pattern => [pattern - 4; 4],
            };
            let bits = registers.get(16 * groups[lane / 16] + lane % 16, bit, format.bits());
            let flags = if bit % 32 == 16 && !format.is_integer() {
                self.neg_hi
            } else {
                self.neg
            };
            let value = match (format.is_integer(), flags >> operand & 1 != 0) {
                (true, false) if !has_mfma => bits as f64,
                (false, true) => -format.value(bits),
                _ => format.value(bits),
            };
            Some((self.form.input_at(lane, index)?, value))
        };
        self.elements(operand).filter_map(element).collect()
    }

    /// Panics unless D is within the promised tolerance of the product, and nothing else changed.
    pub fn check(&self, before: &Registers, after: &Registers) {
        let [a, b] = [0, 1].map(|operand| self.input(operand, before));
        let (result, width) = (self.form.result, self.form.result.bits());
        let mut untouched = after.clone();
        for ([lane, index, c_bit], [.., d_bit]) in self.elements(2).zip(self.elements(3)) {
            let mut c = self
                .constant
                .map_or(result.value(before.get(lane, c_bit, width)), f64::from);
            c = if self.neg_hi & 4 != 0 { c.abs() } else { c };
            c = if self.neg & 4 != 0 && !result.is_integer() {
                -c
            } else {
                c
            };
            let [block, row, column] = self.form.result_at(lane, index);
            let broadcaster = (block >> self.cbsz << self.cbsz) + self.abid;
            let factors =
                (0..self.form.depth).map(|k| (a[&[broadcaster, row, k]], b[&[block, column, k]]));
            let (expected, tolerance) = self.sum(factors, c);
            let found = result.value(after.get(lane, d_bit, width));
            assert!(
                (found - expected).abs() <= tolerance,
                "{}: row {row}, column {column} of block {block} is {found}, not {expected}",
                self.text()
            );
            untouched.set(lane, d_bit, width, before.get(lane, d_bit, width));
        }
        assert!(untouched == *before, "{} changed other bits", self.text());
    }

    /// An element of D, and how far from it the emulator may be.
    fn sum(&self, factors: impl Iterator<Item = (f64, f64)> + Clone, c: f64) -> (f64, f64) {
        let sum = factors.clone().fold(c, |sum, (a, b)| a.mul_add(b, sum));
        let magnitude = factors
            .clone()
            .fold(c.abs(), |sum, (a, b)| sum + (a * b).abs());
        let tolerance = (self.form.depth + 1) as f64 * 2f64.powi(-24) * magnitude;
        match (self.form.inputs[0], self.form.result) {
            (Format::Integer { .. }, _) if self.clamp => ((sum as i32).into(), 0.0),
            (Format::Integer { .. }, _) => ((sum as i64 as i32).into(), 0.0),
            (Format::F64, _) => (sum, 0.0),
            (Format::F32, _) => {
                let chain = factors.fold(c as f32, |sum, (a, b)| (a as f32).mul_add(b as f32, sum));
                (chain.into(), 0.0)
            }
            (_, Format::F16) => (sum, tolerance + sum.abs() * 2f64.powi(-11) + 2f64.powi(-25)),
            (_, Format::Bf16) => (sum, tolerance + sum.abs() * 2f64.powi(-8)),
            _ => (sum, tolerance),
        }
    }
}
