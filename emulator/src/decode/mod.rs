//! Turns machine code into [`Instruction`]s.

mod lds;
mod memory;
mod packed;
mod scalar;
mod vector;

use crate::Processor;
use crate::memory::Memory;
use crate::memory::scalar::ScalarMemory;
use crate::operand::{Operand, Type};
use crate::scalar::Scalar;
use crate::scalar::control::Control;
use crate::vector::Vector;
use crate::vector::cross_lane::CrossLane;
use crate::{PRIVATE_APERTURE, SHARED_APERTURE};

/// The tag is explicit because the interpreter reads it for every instruction.
#[repr(u8)]
pub enum Instruction {
    Scalar(Scalar),
    Control(Control),
    ScalarMemory(ScalarMemory),
    Vector(Vector),
    CrossLane(CrossLane),
    Memory(Memory),
}

pub struct Decoded {
    pub instruction: Instruction,
    /// The parts of its mnemonic.
    pub name: Name,
    /// Its length in bytes.
    pub size: u8,
}

type Name = [&'static str; 4];

/// What a decoder returns: the instruction, or the description of one that is not supported.
type Decoding = Result<(Instruction, Name), String>;

fn named(name: &'static str) -> Name {
    [name, "", "", ""]
}

/// Decodes the instruction at the start of `words`, whose address is `pc`.
pub fn decode(words: [u32; 2], pc: u64, processor: Processor) -> Result<Decoded, String> {
    let mut bits = Bits {
        words,
        pc,
        processor,
        long: false,
    };
    let mut decoding = match words[0] >> 26 {
        ..0x20 => vector::short(&mut bits),
        0x20..0x30 => scalar::alu(&mut bits),
        encoding => {
            bits.long = true;
            match encoding {
                0x30 => memory::scalar(&mut bits),
                0x34 if bits.get(23, 3) == 7 => packed::decode(&mut bits),
                0x34 => vector::long(&mut bits),
                0x36 => lds::decode(&mut bits),
                0x37 => memory::flat(&mut bits),
                0x38 => memory::buffer(&mut bits),
                0x3a => Err(unknown("MTBUF (typed buffer)", bits.get(15, 4))),
                0x3c => Err(unknown("MIMG (image)", bits.get(18, 7))),
                _ => Err(format!("of encoding {encoding:#x}")),
            }
        }
    };
    if let Ok((Instruction::Vector(vector), _)) = &mut decoding {
        vector.classify();
    }
    match decoding {
        Ok((instruction, name)) => Ok(Decoded {
            instruction,
            name,
            size: if bits.long { 8 } else { 4 },
        }),
        Err(what) if bits.long => Err(format!(
            "{what} [{:08x} {:08x}] on {}",
            words[0],
            words[1],
            processor.name()
        )),
        Err(what) => Err(format!("{what} [{:08x}] on {}", words[0], processor.name())),
    }
}

fn unknown(encoding: &str, opcode: u32) -> String {
    format!("{encoding} opcode {opcode:#x}")
}

/// The bits of an instruction, numbered through both of its words.
struct Bits {
    words: [u32; 2],
    pc: u64,
    processor: Processor,
    /// Whether the second word is known to belong to it.
    long: bool,
}

const LITERAL: u32 = 255;

impl Bits {
    fn get(&self, start: usize, count: u32) -> u32 {
        self.words[start / 32] >> (start % 32) & ((1 << count) - 1)
    }

    fn signed(&self, start: usize, count: u32) -> i32 {
        (self.get(start, count) << (32 - count)) as i32 >> (32 - count)
    }

    fn flag(&self, bit: usize) -> bool {
        self.get(bit, 1) != 0
    }

    fn byte(&self, start: usize) -> u16 {
        self.get(start, 8) as u16
    }

    fn is_gfx942(&self) -> bool {
        self.processor == Processor::Gfx942
    }

    /// The meaning of an operand code for a source of type `ty`.
    fn operand(&mut self, code: u32, ty: Type) -> Result<Operand, String> {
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
    fn operand_or_literal(&mut self, code: u32, ty: Type) -> Result<Operand, String> {
        if code == LITERAL {
            Ok(self.literal(ty))
        } else {
            self.operand(code, ty)
        }
    }

    fn literal(&mut self, ty: Type) -> Operand {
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
    // The hardware's 1/2π is one place below the nearest f64.
    const INVERSE_TAU: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);
    let value = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, INVERSE_TAU][index];
    match ty {
        Type::F16 => half::f16::from_f64(value).to_bits().into(),
        _ if ty.is_wide() => value.to_bits(),
        _ => (value as f32).to_bits().into(),
    }
}
