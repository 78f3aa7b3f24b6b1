//! VOP1, VOP2, VOPC and VOP3, and the words of SDWA and DPP that can follow them.

use super::bits::{Bits, FIRST_VGPR};
use super::operation::{
    self, select_half, set_destination, set_mask_destination, set_source, stem,
};
use super::{Decoding, Instruction, Refusal, lanes, packed};
use crate::isa::formats::Encoding;
use crate::operand::{Operand, Type};
use crate::vector::Vector;
use crate::vector::dpp::Dpp;
use crate::vector::modifiers::{Destination, Part, Rest};
use crate::vector::table::{ACCUMULATES, BYTE_RESULT, BYTE_SOURCE, FOUR_RESULTS};
use crate::vector::uniform::Uniform;

// Codes of the first source that announce a further word.
const DPP8: u32 = 233;
const DPP8_WITH_INACTIVE: u32 = 234;
const SDWA: u32 = 249;
const DPP16: u32 = 250;

/// VOP1, VOP2 and VOPC.
pub fn short(bits: &mut Bits, name: &str, encoding: Encoding) -> Decoding {
    let (destination, mut first) = (bits.byte(17), bits.get(0, 9));
    if name == "v_nop" && matches!(first, SDWA | DPP16 | DPP8 | DPP8_WITH_INACTIVE) {
        return Err(Refusal::with("a source"));
    }
    if let Some(decoding) = lanes::decode(bits, name, destination, [first, 0, 0]) {
        return decoding;
    }
    let packed_stem = name.strip_prefix("v_pk_");
    let mut vector = operation::find(bits, packed_stem.unwrap_or(stem(name)), destination)?;
    let second = operation::place_literal(bits, &mut vector);
    if encoding != Encoding::Vop1 {
        vector.sources[second].operand = Operand::Vector(bits.byte(9));
    }
    if first == SDWA && bits.isa.has_sdwa {
        sdwa(bits, &mut vector)?;
    } else {
        if first == DPP16 {
            vector.sources[0].set_signs(bits.flag(53), bits.flag(52));
            vector.sources[1].set_signs(bits.flag(55), bits.flag(54));
        }
        first = dpp(bits, &mut vector, first)?;
        set_source(bits, &mut vector.sources[0], first)?;
    }
    if packed_stem.is_some() {
        return packed::in_order(bits, vector, first);
    }
    if bits.isa.has_true16 {
        select_halves_by_register(bits, &mut vector, destination);
    }
    bits.emit_vector(vector)
}

fn select_halves_by_register(bits: &Bits, vector: &mut Vector, destination: u16) {
    for source in &mut vector.sources {
        if let Operand::Vector(register @ 128..) = source.operand
            && source.ty.is_short()
        {
            source.operand = Operand::Vector(register - 128);
            select_half(source, true);
        }
    }
    if vector.op.result.is_short() {
        set_destination(bits, vector, destination % 128, destination >= 128);
    }
}

fn sdwa(bits: &mut Bits, vector: &mut Vector) -> Decoding {
    bits.extension();
    let part = |selector: u32| match selector {
        0..=3 => Ok(Part::byte(selector)),
        4 | 5 => Ok(Part::half(selector == 5)),
        6 => Ok(Part::WHOLE),
        _ => Err(Refusal::with("a reserved SDWA selector")),
    };
    for (source, (register, modifiers)) in vector.sources.iter_mut().zip([(32, 48), (9, 56)]) {
        if source.ty != Type::None {
            let file = if bits.flag(modifiers + 7) {
                0
            } else {
                FIRST_VGPR
            };
            source.operand = bits.operand(file + bits.get(register, 8), source.ty)?;
            source.part = part(bits.get(modifiers, 3))?;
            source.sign_extends = bits.flag(modifiers + 3);
            source.set_signs(bits.flag(modifiers + 5), bits.flag(modifiers + 4));
        }
    }
    if vector.op.result == Type::None {
        if bits.flag(47) {
            set_mask_destination(bits, vector, bits.get(40, 7));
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

/// Reads the word of DPP if `first` announces one. Returns the first source's real code.
fn dpp(bits: &mut Bits, vector: &mut Vector, first: u32) -> Decoding<u32> {
    let is_dpp8 = bits.isa.has_dpp8 && matches!(first, DPP8 | DPP8_WITH_INACTIVE);
    if first != DPP16 && !is_dpp8 {
        return Ok(first);
    }
    let word = bits.extension();
    let dpp = if is_dpp8 {
        Dpp::within_eights(word, first == DPP8_WITH_INACTIVE)
    } else {
        Dpp::within_rows(word, bits.isa)
            .ok_or_else(|| Refusal::with(format_args!("DPP control {:#x}", word >> 8 & 0x1ff)))?
    };
    vector.dpp = Some(Box::new(dpp));
    Ok(FIRST_VGPR + (word & 0xff))
}

/// The fields of the three sources of VOP3 or VOP3P.
pub fn source_codes(bits: &Bits) -> [u32; 3] {
    [32, 41, 50].map(|start| bits.get(start, 9))
}

/// Like [`source_codes`], but it also reads the word of DPP that may follow.
pub fn sources_with_dpp(bits: &mut Bits, vector: &mut Vector) -> Decoding<[u32; 3]> {
    let mut codes = source_codes(bits);
    if bits.isa.has_long_dpp {
        codes[0] = dpp(bits, vector, codes[0])?;
    }
    Ok(codes)
}

/// VOP3.
pub fn long(bits: &mut Bits, name: &str) -> Decoding {
    let destination = bits.byte(0);
    if let Some(decoding) = lanes::decode(bits, name, destination, source_codes(bits)) {
        return decoding;
    }
    let (packed_stem, uniform_stem) = (name.strip_prefix("v_pk_"), name.strip_prefix("v_s_"));
    let stem = packed_stem.or(uniform_stem).unwrap_or(stem(name));
    let mut vector = operation::find(bits, stem, destination)?;
    let (op, codes) = (vector.op, sources_with_dpp(bits, &mut vector)?);
    // An operation with two results (VOP3B) encodes the second destination in the bits of `abs` and
    // `op_sel`.
    let two_results = op.gives_mask && op.result != Type::None;
    let (abs, op_sel) = if two_results {
        (0, 0)
    } else {
        (bits.get(8, 3), bits.get(11, 4))
    };

    let encoded = if vector.has(ACCUMULATES) { 2 } else { 3 };
    for (index, source) in vector.sources[..encoded].iter_mut().enumerate() {
        if source.ty != Type::None {
            set_source(bits, source, codes[index])?;
            source.set_signs(abs >> index & 1 != 0, bits.flag(61 + index));
            select_half(source, op_sel >> index & 1 != 0);
        }
    }
    if op.arguments.get(2) == Some(&Type::Mask) {
        vector.mask_source = Some(bits.source(codes[2], Type::Mask)?);
    }
    set_destination(bits, &mut vector, destination, op_sel & 8 != 0);
    set_mask_destination(
        bits,
        &mut vector,
        bits.get(if two_results { 8 } else { 0 }, 7),
    );
    vector.clamp = bits.flag(15);
    vector.multiplier = bits.get(59, 2) as u8;

    if vector.has(BYTE_SOURCE) {
        // The first bit of `op_sel` is the higher one of the byte's number.
        vector.sources[0].part = Part::byte((op_sel & 1) << 1 | op_sel >> 1 & 1);
    } else if vector.has(BYTE_RESULT) {
        vector.destination = Destination::within(destination, Part::byte(op_sel >> 2));
    } else if vector.has(FOUR_RESULTS) {
        return four_times(bits, &vector);
    } else if packed_stem.is_some() {
        return packed::in_order(bits, vector, codes[0]);
    } else if uniform_stem.is_some() {
        let destination = Some(bits.scalar_destination(destination.into()));
        return bits.emit(Instruction::Uniform(Box::new(Uniform {
            vector,
            destination,
        })));
    }
    bits.emit_vector(vector)
}

fn four_times(bits: &mut Bits, first: &Vector) -> Decoding {
    let Operand::Vector(sums) = first.sources[2].operand else {
        return Err(Refusal::with("sums that are not in VGPRs"));
    };
    (0..4).try_for_each(|index| {
        let mut vector = first.clone();
        vector.selector = index as u8;
        vector.sources[2].operand = Operand::Vector(sums + index);
        vector.destination.register += index;
        bits.emit_vector(vector)
    })
}
