//! An instruction's fields and operand codes.

use crate::operand::{Operand, Type};
use crate::{PRIVATE_APERTURE, Processor, SHARED_APERTURE};

/// The bits of an instruction, numbered through both of its words.
pub struct Bits {
    pub words: [u32; 2],
    pub pc: u64,
    pub processor: Processor,
    /// Whether decoding has found that the second word is part of this instruction.
    pub long: bool,
}

pub const LITERAL: u32 = 255;

impl Bits {
    pub fn get(&self, start: usize, count: u32) -> u32 {
        self.words[start / 32] >> (start % 32) & ((1 << count) - 1)
    }

    pub fn signed(&self, start: usize, count: u32) -> i32 {
        (self.get(start, count) << (32 - count)) as i32 >> (32 - count)
    }

    pub fn flag(&self, bit: usize) -> bool {
        self.get(bit, 1) != 0
    }

    pub fn byte(&self, start: usize) -> u16 {
        self.get(start, 8) as u16
    }

    pub fn is_gfx942(&self) -> bool {
        self.processor == Processor::Gfx942
    }

    /// The meaning of an operand code for a source of type `ty`.
    pub fn operand(&mut self, code: u32, ty: Type) -> Result<Operand, String> {
        Ok(match code {
            ..128 => Operand::Scalar(code as u8),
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
            256.. => Operand::Vector(code as u16 - 256),
            _ => return Err(format!("with operand code {code}")),
        })
    }

    /// Like [`Self::operand`], in the encodings whose sources may all share one literal.
    pub fn operand_or_literal(&mut self, code: u32, ty: Type) -> Result<Operand, String> {
        if code == LITERAL {
            Ok(self.literal(ty))
        } else {
            self.operand(code, ty)
        }
    }

    pub fn literal(&mut self, ty: Type) -> Operand {
        self.long = true;
        let word = self.words[1];
        Operand::Constant(match ty {
            Type::F64 => u64::from(word) << 32,
            Type::I64 => i64::from(word as i32) as u64,
            _ => word.into(),
        })
    }
}

fn inline_float(index: usize, ty: Type) -> u64 {
    // The hardware's constant 1/2π is one unit in the last place below the nearest f64.
    const INVERSE_TAU: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);
    let value = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, INVERSE_TAU][index];
    match ty {
        Type::F16 => half::f16::from_f64(value).to_bits().into(),
        _ if ty.is_wide() => value.to_bits(),
        _ => (value as f32).to_bits().into(),
    }
}
