//! The scalar ALU's encodings.

use super::bits::Bits;
use super::{Decoding, Instruction, Refusal, control, operation};
use crate::isa::bits as field;
use crate::isa::formats::Encoding::{self, Sop1, Sopc, Sopk, Sopp};
use crate::operand::{Operand, Type};
use crate::scalar::Scalar;
use crate::scalar::table::{self, Form};
use crate::vector::modifiers::Part;
use crate::vector::table::{ACCUMULATES, HIGH_SOURCE};
use crate::vector::uniform::Uniform;

pub fn decode(bits: &mut Bits, name: &str, encoding: Encoding) -> Decoding {
    let Some(op) = table::find(name) else {
        return if name.contains("_f32") || name.contains("_f16") {
            float(bits, name, encoding)
        } else {
            control::decode(bits, name)
        };
    };
    let (register, constant) = (bits.get(16, 7), field(15, 0));
    let number = |code| Operand::Constant(bits.scalar_destination(code).into());
    let numbers = [number(bits.get(0, 8)), number(register)];
    let mut sources = [Operand::Constant(0); 2];
    for (index, &ty) in op.arguments.iter().enumerate() {
        let code = bits.get(8 * index, 8);
        sources[index] = match (op.form, encoding, index) {
            (Form::Branch, ..) => {
                let distance = 4 + 4 * i64::from(bits.signed(constant));
                Operand::Constant(bits.pc.wrapping_add_signed(distance))
            }
            (Form::IndexedSource | Form::IndexedBoth, _, 0) if code >= 128 => {
                return Err(Refusal::with("a source that is no register"));
            }
            (Form::IndexedSource | Form::IndexedBoth, ..) | (Form::IndexedDestination, _, 1) => {
                numbers[index]
            }
            (Form::RawSecond, _, 1) => Operand::Constant(code.into()),
            (_, Sopk | Sopp, 0) => Operand::Constant(bits.field(constant).into()),
            (_, Sopk | Sop1, 1) => bits.operand(register, ty)?,
            _ => bits.source(code, ty)?,
        };
    }
    let destination = bits.scalar_destination(register);
    bits.emit(Instruction::Scalar(Scalar {
        op,
        sources,
        destination,
    }))
}

/// An operation on floats, which means what the vector operation of the same name does.
fn float(bits: &mut Bits, name: &str, encoding: Encoding) -> Decoding {
    let register = bits.get(16, 7);
    let mut vector = operation::find(bits, name.strip_prefix("s_").ok_or(Refusal::default())?, 0)?;
    let second = operation::place_literal(bits, &mut vector);
    for (index, start) in [(0, 0), (second, 8)] {
        let source = &mut vector.sources[index];
        if source.ty != Type::None {
            source.operand = bits.source(bits.get(start, 8), source.ty)?;
        }
    }
    if vector.has(ACCUMULATES) {
        vector.sources[2].operand = bits.operand(register, Type::B32)?;
    }
    if vector.has(HIGH_SOURCE) {
        vector.sources[0].part = Part::half(true);
    }
    let destination = (encoding != Sopc).then(|| bits.scalar_destination(register));
    bits.emit(Instruction::Uniform(Box::new(Uniform {
        vector,
        destination,
    })))
}
