//! VOP3P: packed and mixed-precision arithmetic, and dot products.

use super::bits::Bits;
use super::vector::{source_codes, sources_with_dpp};
use super::{Decoding, lanes, matrix, operation};
use crate::operand::{Operand, Type};
use crate::vector::Vector;
use crate::vector::modifiers::{Destination, Part, Source};
use crate::vector::table::{CHOOSES_SIGNS, MIXED};

/// The fields of one source. Each pair is for the low and the high half of the result.
struct Fields {
    code: u32,
    selects_high: [bool; 2],
    negates: [bool; 2],
}

impl Fields {
    fn half(&self, bits: &mut Bits, ty: Type, half: usize) -> Decoding<Source> {
        let mut source = Source::new(bits.source(self.code, ty)?, ty);
        source.set_signs(false, self.negates[half]);
        if self.selects_high[half] {
            match &mut source.operand {
                _ if ty.is_short() => source.part = Part::half(true),
                Operand::Vector(register) => *register += 1,
                Operand::Scalar(register) => *register += 1,
                Operand::Constant(value) => *value >>= 32,
                _ => {}
            }
        }
        Ok(source)
    }

    /// Here `op_sel_hi` says that the source is an f16, and `neg_hi` means `abs`.
    fn mixed(&self, bits: &mut Bits, source: &mut Source) -> Decoding {
        source.widens = self.selects_high[1];
        source.operand =
            bits.source(self.code, if source.widens { Type::F16 } else { Type::F32 })?;
        if source.widens {
            source.part = Part::half(self.selects_high[0]);
        }
        source.set_signs(self.negates[1], self.negates[0]);
        Ok(())
    }

    fn of_dot_product(&self, bits: &mut Bits, source: &mut Source) -> Decoding {
        source.operand = match source.ty {
            Type::TwoBF16 => bits.both_halves(self.code, source.ty)?,
            ty => bits.source(self.code, ty)?,
        };
        if source.ty.has_two_halves() {
            source.halves = self.selects_high;
            source.flipped = u32::from(self.negates[0]) << 15 | u32::from(self.negates[1]) << 31;
        } else if source.ty.is_float() {
            source.set_signs(false, self.negates[0]);
        }
        Ok(())
    }
}

pub fn decode(bits: &mut Bits, name: &str) -> Decoding {
    if name.starts_with("v_mfma_") || name.starts_with("v_wmma_") {
        return matrix::decode(bits, name);
    }
    let destination = bits.byte(0);
    if let Some(decoding) = lanes::decode(bits, name, destination, source_codes(bits)) {
        return decoding;
    }
    let packed_stem = name.strip_prefix("v_pk_");
    let mut vector = operation::find(
        bits,
        packed_stem.unwrap_or(operation::stem(name)),
        destination,
    )?;
    let codes = sources_with_dpp(bits, &mut vector)?;
    let fields = [0, 1, 2].map(|index| Fields {
        code: codes[index],
        selects_high: [bits.flag(11 + index), bits.flag([59, 60, 14][index])],
        negates: [bits.flag(61 + index), bits.flag(8 + index)],
    });
    vector.clamp = bits.flag(15);
    if vector.has(CHOOSES_SIGNS) {
        vector.selector = bits.get(61, 2) as u8;
    }
    if packed_stem.is_some() {
        return twice(bits, vector, &fields, name == "v_pk_mov_b32");
    }
    let is_mixed = vector.has(MIXED);
    for (source, fields) in vector.sources.iter_mut().zip(&fields) {
        if is_mixed {
            fields.mixed(bits, source)?;
        } else {
            fields.of_dot_product(bits, source)?;
        }
    }
    bits.emit_vector(vector)
}

/// Makes the operation run for each half of the result.
fn twice(bits: &mut Bits, mut vector: Vector, fields: &[Fields; 3], is_move: bool) -> Decoding {
    let op = vector.op;
    let mut sources = [[Source::NONE; 3]; 2];
    for (half, sources) in sources.iter_mut().enumerate() {
        if is_move {
            // Each half of the result comes from a source of its own.
            sources[0] = fields[half].half(bits, Type::B32, 0)?;
            continue;
        }
        for index in (0..3).filter(|index| op.source(*index) != Type::None) {
            sources[index] = fields[index].half(bits, op.source(index), half)?;
        }
    }
    vector.sources = sources[0];
    emit_halves(bits, vector, sources[1])
}

/// Finishes a packed operation in an encoding that cannot pick halves. `first` is the code of its
/// first source.
pub fn in_order(bits: &mut Bits, mut vector: Vector, first: u32) -> Decoding {
    if let Operand::Constant(_) = vector.sources[0].operand
        && let Ok(operand) = bits.both_halves(first, Type::TwoF16)
    {
        vector.sources[0].operand = operand;
    }
    let high = vector.sources.map(|source| Source {
        part: Part::half(true),
        ..source
    });
    emit_halves(bits, vector, high)
}

fn emit_halves(bits: &mut Bits, mut vector: Vector, high: [Source; 3]) -> Decoding {
    vector.high_sources = Some(Box::new(high));
    vector.destination = Destination::whole(vector.destination.register);
    bits.emit_vector(vector)
}
