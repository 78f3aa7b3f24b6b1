//! The vector ALU's encodings: VOP1, VOP2 and VOPC, their SDWA and DPP forms, and VOP3.

use super::bits::Bits;
use super::instruction::{Decoding, Instruction, Name, named, unknown};
use crate::operand::{Operand, Type};
use crate::scalar::control::Control;
use crate::vector::compare::Comparison;
use crate::vector::cross_lane::{CrossLane, Dpp};
use crate::vector::modifiers::{Destination, Part, Rest, Source};
use crate::vector::table::{
    ACCUMULATES, KEEPS_HALF, LITERAL_ADDEND, LITERAL_FACTOR, Op, VOP1, VOP2, VOPC,
};
use crate::vector::{Vector, catalog};
use crate::wave::{FIRST_AGPR, VCC};

const SDWA: u32 = 249;
const DPP: u32 = 250;
const FIRST_VOP3_ONLY: u16 = 0x1c0;

/// Starts an instruction for an operation. It has no sources or modifiers yet, and its lane mask is
/// in `vcc`.
pub fn bare(op: &'static Op, destination: u16) -> Vector {
    let mut vector = Vector {
        op,
        sources: [0, 1, 2].map(|index| Source::new(Operand::Constant(0), op.source(index))),
        high_sources: None,
        dpp: None,
        mask_source: op
            .arguments
            .contains(&Type::Mask)
            .then_some(Operand::Scalar(VCC)),
        destination: Destination::whole(destination),
        mask_destination: VCC,
        writes_exec: false,
        condition: 0,
        clamp: false,
        multiplier: 0,
        plain_unless: None,
    };
    if op.has(KEEPS_HALF) {
        vector.destination = Destination {
            register: destination,
            part: Part::half(false),
            rest: Rest::Kept,
        };
    }
    if op.has(ACCUMULATES) {
        vector.sources[2].operand = Operand::Vector(destination);
    }
    vector
}

fn look_up(bits: &Bits, code: u16, destination: u16) -> Option<(Vector, Name)> {
    if code >= VOP2 {
        return catalog::find(code, bits.processor)
            .map(|op| (bare(op, destination), named(op.name)));
    }
    let Comparison {
        code,
        condition,
        infix,
        writes_exec,
    } = Comparison::of(code);
    let op = catalog::find(code, bits.processor)?;
    let prefix = if writes_exec { "v_cmpx_" } else { "v_cmp_" };
    Some((
        Vector {
            condition,
            writes_exec,
            ..bare(op, destination)
        },
        [prefix, infix, op.name, ""],
    ))
}

/// VOP1, VOP2 and VOPC.
pub fn short(bits: &mut Bits) -> Decoding {
    let (encoding, base, opcode) = match bits.get(25, 6) {
        0x3f => ("VOP1", VOP1, bits.get(9, 8)),
        0x3e => ("VOPC", VOPC, bits.get(17, 8)),
        opcode => ("VOP2", VOP2, opcode),
    };
    let (code, destination, first) = (base + opcode as u16, bits.byte(17), bits.get(0, 9));
    if base == VOP1 && code >= FIRST_VOP3_ONLY {
        return Err(unknown(encoding, opcode));
    }
    if let Some(decoding) = irregular(bits, code, destination, [first, 0]) {
        return decoding;
    }
    let (mut vector, name) =
        look_up(bits, code, destination).ok_or_else(|| unknown(encoding, opcode))?;
    if base != VOP1 {
        let index = if vector.op.has(LITERAL_FACTOR) { 2 } else { 1 };
        vector.sources[index].operand = Operand::Vector(bits.byte(9));
        if vector.op.has(LITERAL_FACTOR | LITERAL_ADDEND) {
            vector.sources[3 - index].operand = bits.literal(vector.op.result);
        }
    }
    match first {
        SDWA => sdwa(bits, &mut vector)?,
        DPP => dpp(bits, &mut vector)?,
        _ => vector.sources[0].operand = bits.operand_or_literal(first, vector.sources[0].ty)?,
    }
    Ok((Instruction::Vector(vector), name))
}

fn sdwa(bits: &mut Bits, vector: &mut Vector) -> Result<(), String> {
    bits.long = true;
    let part = |selector: u32| match selector {
        0..=3 => Ok(Part {
            shift: 8 * selector as u8,
            bits: 8,
        }),
        4 | 5 => Ok(Part::half(selector == 5)),
        6 => Ok(Part::WHOLE),
        _ => Err("with a reserved SDWA selector".to_owned()),
    };
    for (source, (register, modifiers)) in vector.sources.iter_mut().zip([(32, 48), (9, 56)]) {
        if source.ty != Type::None {
            let is_scalar = bits.flag(modifiers + 7);
            source.operand = bits.operand(
                bits.get(register, 8) + if is_scalar { 0 } else { 256 },
                source.ty,
            )?;
            source.part = part(bits.get(modifiers, 3))?;
            source.sign_extends = bits.flag(modifiers + 3);
            source.set_signs(bits.flag(modifiers + 5), bits.flag(modifiers + 4));
        }
    }
    if vector.op.result == Type::None {
        if bits.flag(47) {
            vector.mask_destination = bits.get(40, 7) as u8;
        }
    } else if !vector.op.result.is_wide() {
        vector.destination.part = part(bits.get(40, 3))?;
        vector.destination.rest =
            [Rest::Cleared, Rest::SignExtended, Rest::Kept, Rest::Kept][bits.get(43, 2) as usize];
        vector.clamp = bits.flag(45);
        vector.multiplier = bits.get(46, 2) as u8;
    }
    Ok(())
}

fn dpp(bits: &mut Bits, vector: &mut Vector) -> Result<(), String> {
    bits.long = true;
    let control = bits.get(40, 9);
    let dpp = Dpp::new(control, bits.get(60, 4), bits.get(56, 4), bits.flag(51));
    vector.dpp = Some(Box::new(
        dpp.ok_or_else(|| format!("with DPP control {control:#x}"))?,
    ));
    vector.sources[0].operand = Operand::Vector(bits.byte(32));
    vector.sources[0].set_signs(bits.flag(53), bits.flag(52));
    vector.sources[1].set_signs(bits.flag(55), bits.flag(54));
    Ok(())
}

/// VOP3.
pub fn long(bits: &mut Bits) -> Decoding {
    let (opcode, destination) = (bits.get(16, 10), bits.byte(0));
    let codes = [32, 41, 50].map(|start| bits.get(start, 9));
    if let Some(decoding) = irregular(bits, opcode as u16, destination, [codes[0], codes[1]]) {
        return decoding;
    }
    let (mut vector, name) =
        look_up(bits, opcode as u16, destination).ok_or_else(|| unknown("VOP3", opcode))?;
    let op = vector.op;
    // An operation with two results (VOP3B) encodes the second destination in the bits of `abs` and
    // `op_sel`.
    let two_results = op.gives_mask && op.result != Type::None;
    let selects_halves = op.code >= FIRST_VOP3_ONLY && !two_results;

    for (index, source) in vector.sources.iter_mut().enumerate() {
        if source.ty == Type::None || (index == 2 && op.has(ACCUMULATES)) {
            break;
        }
        source.operand = bits.operand(codes[index], source.ty)?;
        source.set_signs(!two_results && bits.flag(8 + index), bits.flag(61 + index));
        if selects_halves && source.ty.is_short() && bits.flag(11 + index) {
            source.part = Part::half(true);
        }
    }
    if op.arguments.get(2) == Some(&Type::Mask) {
        vector.mask_source = Some(bits.operand(codes[2], Type::Mask)?);
    }
    if selects_halves && op.result.is_short() && bits.flag(14) {
        vector.destination = Destination {
            register: destination,
            part: Part::half(true),
            rest: Rest::Kept,
        };
    }
    vector.mask_destination = bits.get(if two_results { 8 } else { 0 }, 7) as u8;
    vector.clamp = bits.flag(15);
    vector.multiplier = bits.get(59, 2) as u8;
    Ok((Instruction::Vector(vector), name))
}

/// Decodes the instructions that cannot be written as a function of one lane's values.
fn irregular(
    bits: &mut Bits,
    code: u16,
    destination: u16,
    [first, second]: [u32; 2],
) -> Option<Decoding> {
    let is_short = !bits.long;
    let mut operand = |code| {
        if is_short {
            bits.operand_or_literal(code, Type::B32)
        } else {
            bits.operand(code, Type::B32)
        }
    };
    let cross_lane = |name, result: Result<CrossLane, String>| {
        Some(result.map(|op| (Instruction::CrossLane(op), named(name))))
    };
    let scalar = destination as u8;
    match code {
        VOP1 if first != SDWA && first != DPP => {
            Some(Ok((Instruction::Control(Control::Hint), named("v_nop"))))
        }
        0x142 => cross_lane(
            "v_readfirstlane_b32",
            operand(first).map(|source| CrossLane::Read {
                destination: scalar,
                source,
                lane: None,
            }),
        ),
        0x289 => cross_lane(
            "v_readlane_b32",
            operand(first).and_then(|source| {
                Ok(CrossLane::Read {
                    destination: scalar,
                    source,
                    lane: Some(operand(second)?),
                })
            }),
        ),
        0x28a => cross_lane(
            "v_writelane_b32",
            operand(first).and_then(|source| {
                Ok(CrossLane::Write {
                    destination,
                    source,
                    lane: operand(second)?,
                })
            }),
        ),
        0x191 if first >= 256 => cross_lane(
            "v_swap_b32",
            Ok(CrossLane::Swap(destination, first as u16 - 256)),
        ),
        0x192 if first >= 256 && bits.is_gfx942() => Some(move_register(
            bits,
            "v_accvgpr_mov_b32",
            FIRST_AGPR + destination,
            Operand::Vector(FIRST_AGPR + first as u16 - 256),
        )),
        _ => None,
    }
}

pub fn move_register(
    bits: &Bits,
    name: &'static str,
    destination: u16,
    source: Operand,
) -> Decoding {
    let (mut vector, _) = look_up(bits, VOP1 + 1, destination).ok_or(name)?;
    vector.sources[0].operand = source;
    Ok((Instruction::Vector(vector), named(name)))
}
