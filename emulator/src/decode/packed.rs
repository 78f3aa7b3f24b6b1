//! VOP3P: packed and mixed-precision arithmetic, dot products and accumulation registers.

use super::bits::Bits;
use super::instruction::{Decoding, Instruction, named, unknown};
use super::vector::{bare, move_register};
use crate::operand::{Operand, Type};
use crate::vector::modifiers::{Destination, Part, Source};
use crate::vector::table::{VOP1, VOP2, VOP3P};
use crate::vector::{Vector, catalog};
use crate::wave::FIRST_AGPR;

/// The mnemonic of a packed operation, and the operation that it applies to each half.
fn halves(opcode: u32, is_gfx942: bool) -> Option<(&'static str, u16)> {
    Some(match opcode {
        0 => ("v_pk_mad_i16", 517),
        1 => ("v_pk_mul_lo_u16", VOP2 + 41),
        2 => ("v_pk_add_i16", 670),
        3 => ("v_pk_sub_i16", 671),
        4 => ("v_pk_lshlrev_b16", VOP2 + 42),
        5 => ("v_pk_lshrrev_b16", VOP2 + 43),
        6 => ("v_pk_ashrrev_i16", VOP2 + 44),
        7 => ("v_pk_max_i16", VOP2 + 48),
        8 => ("v_pk_min_i16", VOP2 + 50),
        9 => ("v_pk_mad_u16", 516),
        10 => ("v_pk_add_u16", VOP2 + 38),
        11 => ("v_pk_sub_u16", VOP2 + 39),
        12 => ("v_pk_max_u16", VOP2 + 47),
        13 => ("v_pk_min_u16", VOP2 + 49),
        FMA_F16 => ("v_pk_fma_f16", 518),
        15 => ("v_pk_add_f16", VOP2 + 31),
        16 => ("v_pk_mul_f16", VOP2 + 34),
        17 => ("v_pk_min_f16", VOP2 + 46),
        18 => ("v_pk_max_f16", VOP2 + 45),
        48 if is_gfx942 => ("v_pk_fma_f32", 459),
        49 if is_gfx942 => ("v_pk_mul_f32", VOP2 + 5),
        50 if is_gfx942 => ("v_pk_add_f32", VOP2 + 1),
        MOVE if is_gfx942 => ("v_pk_mov_b32", VOP1 + 1),
        _ => return None,
    })
}

const FMA_F16: u32 = 14;
const MIX_HIGH: u32 = 34;
const MOVE: u32 = 51;

/// The fields of one source. Each pair is for the low and the high half of the result.
struct Fields {
    code: u32,
    selects_high: [bool; 2],
    negates: [bool; 2],
}

impl Fields {
    fn of(bits: &Bits, index: usize) -> Self {
        Self {
            code: bits.get(32 + 9 * index, 9),
            selects_high: [bits.flag(11 + index), bits.flag([59, 60, 14][index])],
            negates: [bits.flag(61 + index), bits.flag(8 + index)],
        }
    }

    fn half(&self, bits: &mut Bits, ty: Type, half: usize) -> Result<Source, String> {
        let mut source = Source::new(bits.operand(self.code, ty)?, ty);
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
}

pub fn decode(bits: &mut Bits) -> Decoding {
    let (opcode, destination) = (bits.get(16, 7), bits.byte(0));
    let fields = [0, 1, 2].map(|index| Fields::of(bits, index));
    if halves(opcode, bits.is_gfx942()).is_some() {
        let (vector, name) = twice(bits, opcode, destination, &fields)?;
        return Ok((
            Instruction::Vector(Vector {
                clamp: bits.flag(15),
                ..vector
            }),
            named(name),
        ));
    }
    match (opcode, fields[0].code) {
        (88, code @ 256..) if bits.is_gfx942() => {
            return move_register(
                bits,
                "v_accvgpr_read_b32",
                destination,
                Operand::Vector(FIRST_AGPR + code as u16 - 256),
            );
        }
        (89, code) if bits.is_gfx942() => {
            let source = bits.operand(code, Type::B32)?;
            return move_register(
                bits,
                "v_accvgpr_write_b32",
                FIRST_AGPR + destination,
                source,
            );
        }
        (62.., _) => return Err(unknown("VOP3P (matrix)", opcode)),
        _ => {}
    }

    let op = catalog::find(VOP3P + opcode as u16, bits.processor)
        .ok_or_else(|| unknown("VOP3P", opcode))?;
    let mut vector = Vector {
        clamp: bits.flag(15),
        ..bare(op, destination)
    };
    for (source, fields) in vector.sources.iter_mut().zip(&fields) {
        if opcode <= MIX_HIGH {
            // In these instructions, `op_sel_hi` says that the source is an f16, and `neg_hi` means
            // `abs`.
            source.widens = fields.selects_high[1];
            source.operand = bits.operand(
                fields.code,
                if source.widens { Type::F16 } else { Type::F32 },
            )?;
            source.part = if source.widens {
                Part::half(fields.selects_high[0])
            } else {
                Part::WHOLE
            };
            source.set_signs(fields.negates[1], fields.negates[0]);
        } else if fields.selects_high[0] {
            return Err(format!("{} with op_sel", op.name));
        } else {
            let holds_halves = op.result == Type::F32 && source.ty == Type::B32;
            source.operand = bits.operand(
                fields.code,
                if holds_halves { Type::F16 } else { source.ty },
            )?;
            source.set_signs(false, fields.negates[0]);
            if holds_halves {
                source.flipped =
                    u32::from(fields.negates[0]) << 15 | u32::from(fields.negates[1]) << 31;
            }
        }
    }
    if opcode == MIX_HIGH {
        vector.destination.part = Part::half(true);
    }
    Ok((Instruction::Vector(vector), named(op.name)))
}

fn twice(
    bits: &mut Bits,
    opcode: u32,
    destination: u16,
    fields: &[Fields; 3],
) -> Result<(Vector, &'static str), String> {
    let (name, op) = halves(opcode, bits.is_gfx942())
        .and_then(|(name, code)| Some((name, catalog::find(code, bits.processor)?)))
        .ok_or_else(|| unknown("VOP3P", opcode))?;
    let mut sources = [[Source::NONE; 3]; 2];
    for (half, sources) in sources.iter_mut().enumerate() {
        if opcode == MOVE {
            // Each half of the result comes from a source of its own.
            sources[0] = fields[half].half(bits, Type::B32, 0)?;
            continue;
        }
        for index in (0..3).filter(|index| op.source(*index) != Type::None) {
            sources[index] = fields[index].half(bits, op.source(index), half)?;
        }
    }
    let destination = Destination::whole(destination);
    Ok((
        Vector {
            sources: sources[0],
            high_sources: Some(Box::new(sources[1])),
            destination,
            ..bare(op, 0)
        },
        name,
    ))
}

/// Whether a 32-bit vector instruction is `v_pk_fmac_f16`, the only packed operation in those
/// encodings.
pub fn is_accumulating(bits: &Bits) -> bool {
    bits.get(25, 6) == 60 && bits.is_gfx942()
}

/// `v_pk_fmac_f16`.
pub fn accumulating(bits: &mut Bits) -> Decoding {
    let destination = bits.byte(17);
    let first = bits.operand_or_literal(bits.get(0, 9), Type::F16)?;
    let fields = [0, 256 + bits.get(9, 8), 256 + u32::from(destination)].map(|code| Fields {
        code,
        selects_high: [false, true],
        negates: [false; 2],
    });
    let (mut vector, _) = twice(bits, FMA_F16, destination, &fields)?;
    for sources in [&mut vector.sources]
        .into_iter()
        .chain(vector.high_sources.as_deref_mut())
    {
        sources[0].operand = first;
    }
    Ok((Instruction::Vector(vector), named("v_pk_fmac_f16")))
}
