//! An instruction's fields and operand codes, and the steps that have been made of it.

use super::{Decoding, Instruction, LONGEST_INSTRUCTION, Refusal};
use crate::code::Dialect;
use crate::isa::{Field, Isa};
use crate::operand::{Operand, Type};
use crate::scalar::control::Control;
use crate::vector::Vector;
use crate::vector::plain::Plain;
use crate::wave::{EXEC, FIRST_AGPR, M0, SPARE_SGPR};
use crate::{PRIVATE_APERTURE, SHARED_APERTURE};

/// The bits of an instruction, numbered through all of its words.
pub struct Bits {
    words: u128,
    /// The words of its format, after which a literal or a word of SDWA or DPP may follow.
    fixed_length: usize,
    /// The words that decoding has found to be part of it.
    pub length: usize,
    pub pc: u64,
    pub dialect: Dialect,
    pub isa: &'static Isa,
    pub steps: Vec<Instruction>,
}

const LITERAL: u32 = 255;
/// The operand code of `v0`.
pub const FIRST_VGPR: u32 = 256;

impl Bits {
    pub fn new(
        words: [u32; LONGEST_INSTRUCTION],
        length: usize,
        pc: u64,
        dialect: Dialect,
    ) -> Self {
        Self {
            words: words
                .iter()
                .rev()
                .fold(0, |bits, word| bits << 32 | u128::from(*word)),
            fixed_length: length,
            length,
            pc,
            dialect,
            isa: dialect.processor.isa,
            steps: Vec::new(),
        }
    }

    pub fn get(&self, start: usize, count: u32) -> u32 {
        (self.words >> start & ((1 << count) - 1)) as u32
    }

    pub fn field(&self, field: Field) -> u32 {
        self.get(field.start, field.count)
    }

    pub fn signed(&self, field: Field) -> i32 {
        (self.field(field) << (32 - field.count)) as i32 >> (32 - field.count)
    }

    pub fn flag(&self, bit: usize) -> bool {
        self.get(bit, 1) != 0
    }

    /// A flag that not every processor has.
    pub fn optional(&self, bit: Option<usize>) -> bool {
        bit.is_some_and(|bit| self.flag(bit))
    }

    pub fn byte(&self, start: usize) -> u16 {
        self.get(start, 8) as u16
    }

    /// A VGPR, or an accumulation register if that flag is set.
    pub fn data_register(&self, start: usize, accumulation: Option<usize>) -> u16 {
        self.byte(start) + FIRST_AGPR * u16::from(self.optional(accumulation))
    }

    /// Makes the word after the format's own a part of the instruction.
    pub fn extension(&mut self) -> u32 {
        self.length = self.fixed_length + 1;
        self.get(32 * self.fixed_length, 32)
    }

    /// The scalar register with this code, or `None` for `null`.
    pub fn scalar_register(&self, code: u32) -> Option<u8> {
        match code & 0x7f {
            code if code == self.isa.null_code => None,
            code if code == self.isa.m0_code => Some(M0),
            code => Some(code as u8),
        }
    }

    pub fn scalar_destination(&self, code: u32) -> u8 {
        self.scalar_register(code).unwrap_or(SPARE_SGPR)
    }

    /// The meaning of an operand code for a source of type `ty`, where no literal can follow.
    pub fn operand(&self, code: u32, ty: Type) -> Decoding<Operand> {
        Ok(match code {
            ..128 => self
                .scalar_register(code)
                .map_or(Operand::Constant(0), Operand::Scalar),
            128..=192 => Operand::Constant(u64::from(code) - 128),
            193..=208 => Operand::Constant(192u64.wrapping_sub(code.into())),
            235 => Operand::Constant(SHARED_APERTURE),
            236 => Operand::Constant(SHARED_APERTURE | 0xffff_ffff),
            237 => Operand::Constant(PRIVATE_APERTURE),
            238 => Operand::Constant(PRIVATE_APERTURE | 0xffff_ffff),
            240..=248 => Operand::Constant(inline_float(code as usize - 240, ty)),
            251 => Operand::VccIsZero,
            252 => Operand::ExecIsZero,
            253 => Operand::Scc,
            FIRST_VGPR.. => Operand::Vector((code - FIRST_VGPR) as u16),
            _ => return Err(Refusal::with(format_args!("operand code {code}"))),
        })
    }

    /// Like [`Self::operand`], for the sources of arithmetic, which may all share one literal.
    pub fn source(&mut self, code: u32, ty: Type) -> Decoding<Operand> {
        if code == LITERAL && (self.fixed_length == 1 || self.isa.has_long_literals) {
            Ok(self.literal(ty))
        } else {
            self.operand(code, ty)
        }
    }

    /// Like [`Self::source`], for a packed source whose halves no `op_sel` picks.
    pub fn both_halves(&mut self, code: u32, ty: Type) -> Decoding<Operand> {
        Ok(match self.source(code, ty)? {
            Operand::Constant(value) if code != LITERAL && self.isa.repeats_packed_constants => {
                Operand::Constant((value & 0xffff) * 0x1_0001)
            }
            operand => operand,
        })
    }

    pub fn literal(&mut self, ty: Type) -> Operand {
        let word = self.extension();
        Operand::Constant(match ty {
            Type::F64 => u64::from(word) << 32,
            Type::I64 => i64::from(word as i32) as u64,
            _ => word.into(),
        })
    }

    pub fn emit(&mut self, step: Instruction) -> Decoding {
        self.steps.push(step);
        Ok(())
    }

    pub fn emit_control(&mut self, control: Control) -> Decoding {
        self.emit(Instruction::Control(control))
    }

    pub fn emit_vector(&mut self, mut vector: Vector) -> Decoding {
        // A comparison whose destination is `exec` need not write that twice.
        vector.writes_exec &= vector.mask_destination != EXEC;
        self.emit(Plain::new(Box::new(vector)).map_or_else(Instruction::Vector, Instruction::Plain))
    }
}

fn inline_float(index: usize, ty: Type) -> u64 {
    // The hardware's constant 1/2π is one unit in the last place below the nearest f64.
    const INVERSE_TAU: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);
    let value = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, INVERSE_TAU][index];
    let single = u64::from((value as f32).to_bits());
    match ty {
        Type::F16 | Type::TwoF16 => half::f16::from_f64(value).to_bits().into(),
        Type::BF16 | Type::TwoBF16 => single >> 16,
        _ if ty.is_wide() => value.to_bits(),
        _ => single,
    }
}
