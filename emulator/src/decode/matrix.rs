//! The operands of MFMA and WMMA.

use super::bits::Bits;
use super::instruction::Matrix;
use super::lanes::vector_register;
use super::vector::source_codes;
use super::{Decoding, Instruction, Refusal};
use crate::matrix::{self, Accumulator, Operands};
use crate::operand::Operand;
use crate::wave::FIRST_AGPR;

pub fn decode(bits: &mut Bits, name: &str) -> Decoding {
    let op = bits
        .isa
        .matrix
        .and_then(|generation| matrix::find(name, generation));
    let op = op.ok_or(Refusal::default())?;
    let codes = source_codes(bits);
    // The two kinds give other meanings to the same bits.
    let is_mfma = name.starts_with("v_mfma_");
    let mfma = |start, count| {
        if is_mfma {
            bits.get(start, count) as u8
        } else {
            0
        }
    };
    let wmma = |start, count| {
        if is_mfma {
            0
        } else {
            bits.get(start, count) as u8
        }
    };
    let file = |flag| FIRST_AGPR * u16::from(mfma(flag, 1));
    let operands = Operands {
        a: file(59) + vector_register(codes[0])?,
        b: file(60) + vector_register(codes[1])?,
        c: match bits.operand(codes[2], op.accumulator_type())? {
            Operand::Vector(register) => Accumulator::Registers(file(15) + register),
            Operand::Constant(value) => Accumulator::Constant(value),
            _ => return Err(Refusal::with("a scalar register as its accumulator")),
        },
        d: file(15) + bits.byte(0),
        cbsz: mfma(8, 3),
        abid: mfma(11, 4),
        blgp: mfma(61, 3),
        neg: wmma(61, 3),
        neg_hi: wmma(8, 3),
        op_sel: wmma(11, 3),
        clamp: wmma(15, 1) != 0,
    };
    if let Some(modifier) = op.undefined_modifier(&operands) {
        return Err(Refusal::with(modifier));
    }
    let matrix = Matrix { op, operands };
    let mut registers = matrix.registers(bits.dialect.wave_size).into_iter();
    if registers.any(|(first, count)| first % FIRST_AGPR + count > FIRST_AGPR) {
        return Err(Refusal::with("registers past the last"));
    }
    bits.emit(Instruction::Matrix(matrix))
}
