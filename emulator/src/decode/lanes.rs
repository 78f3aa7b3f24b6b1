//! The vector instructions that are not a function of one lane's values.

use super::bits::{Bits, FIRST_VGPR};
use super::{Decoding, Instruction, Refusal, operation};
use crate::lanes::WaveSize;
use crate::operand::{Operand, Type};
use crate::vector::cross_lane::{CrossLane, Inactive, Partner};
use crate::vector::table::{
    HIGH_INDEX_ON_RESULT, HIGH_INDEX_ON_SOURCE, LOW_INDEX_ON_RESULT, LOW_INDEX_ON_SOURCE,
};
use crate::wave::{FIRST_AGPR, SPARE_VGPR};

/// `None` if `name` is an ordinary operation.
pub fn decode(bits: &mut Bits, name: &str, destination: u16, codes: [u32; 3]) -> Option<Decoding> {
    Some(match name {
        "v_nop" | "v_pipeflush" | "v_clrexcp" => Ok(()),
        "v_readfirstlane_b32" | "v_readlane_b32" | "v_writelane_b32" => {
            one_lane(bits, name, destination, codes)
        }
        "v_swap_b32" | "v_swap_b16" | "v_swaprel_b32" => swap(bits, name, destination, codes[0]),
        "v_accvgpr_mov_b32" | "v_accvgpr_read_b32" | "v_accvgpr_write_b32" => {
            move_accumulator(bits, name, destination, codes[0])
        }
        _ if name.starts_with("v_permlane") => permute(bits, name, destination, codes),
        _ => return None,
    })
}

pub fn vector_register(code: u32) -> Decoding<u16> {
    let register = code.checked_sub(FIRST_VGPR).map(|register| register as u16);
    register.ok_or_else(|| Refusal::with("a source that is no vector register"))
}

fn one_lane(bits: &mut Bits, name: &str, destination: u16, codes: [u32; 3]) -> Decoding {
    let source = bits.source(codes[0], Type::B32)?;
    let lane = (name != "v_readfirstlane_b32")
        .then(|| bits.source(codes[1], Type::B32))
        .transpose()?;
    bits.emit(Instruction::CrossLane(match lane {
        Some(lane) if name == "v_writelane_b32" => CrossLane::Write {
            destination,
            source,
            lane,
        },
        _ => CrossLane::Read {
            destination: bits.scalar_destination(destination.into()),
            source,
            lane,
        },
    }))
}

/// Three moves, by way of a spare register.
fn swap(bits: &mut Bits, name: &str, destination: u16, source: u32) -> Decoding {
    let (is_short, is_relative) = (name == "v_swap_b16", name == "v_swaprel_b32");
    // Each register, whether its upper half is meant, and the flags that index it.
    let place = |register: u16, indexes| {
        let high = is_short && register >= 128;
        (
            register - 128 * u16::from(high),
            high,
            if is_relative { indexes } else { [0; 2] },
        )
    };
    let a = place(
        vector_register(source)?,
        [LOW_INDEX_ON_SOURCE, LOW_INDEX_ON_RESULT],
    );
    let b = place(destination, [HIGH_INDEX_ON_SOURCE, HIGH_INDEX_ON_RESULT]);
    let spare = (SPARE_VGPR + 1, false, [0; 2]);
    for (from, to) in [(a, spare), (b, a), (spare, b)] {
        let mut vector = operation::find(bits, if is_short { "mov_b16" } else { "mov_b32" }, to.0)?;
        vector.flags = from.2[0] | to.2[1];
        vector.sources[0].operand = Operand::Vector(from.0);
        operation::select_half(&mut vector.sources[0], from.1);
        operation::set_destination(bits, &mut vector, to.0, to.1);
        bits.emit_vector(vector)?;
    }
    Ok(())
}

fn move_accumulator(bits: &mut Bits, name: &str, destination: u16, code: u32) -> Decoding {
    let source = match name {
        "v_accvgpr_write_b32" => bits.source(code, Type::B32)?,
        _ => Operand::Vector(FIRST_AGPR + vector_register(code)?),
    };
    let file = if name == "v_accvgpr_read_b32" {
        0
    } else {
        FIRST_AGPR
    };
    bits.emit_vector(operation::copy(bits, file + destination, source)?)
}

fn permute(bits: &mut Bits, name: &str, destination: u16, codes: [u32; 3]) -> Decoding {
    let source = vector_register(codes[0])?;
    let other_row = name.starts_with("v_permlanex");
    // `op_sel` holds what DPP calls `fi` and `bound_ctrl`.
    let by_flags = match (bits.flag(11), bits.flag(12)) {
        (true, _) => Inactive::ItsValue,
        (_, true) => Inactive::Zero,
        _ => Inactive::Nothing,
    };
    let (partner, inactive) = match name {
        "v_permlane64_b32" if bits.dialect.wave_size == WaveSize::Wave32 => return Ok(()),
        "v_permlane64_b32" => (Partner::OtherHalf, Inactive::ItsValue),
        "v_permlane16_b32" | "v_permlanex16_b32" => {
            let halves = [
                bits.source(codes[1], Type::B32)?,
                bits.source(codes[2], Type::B32)?,
            ];
            (Partner::Table { halves, other_row }, by_flags)
        }
        "v_permlane16_var_b32" | "v_permlanex16_var_b32" => {
            let column = bits.source(codes[1], Type::B32)?;
            (Partner::Column { column, other_row }, by_flags)
        }
        _ => return Err(Refusal::default()),
    };
    bits.emit(Instruction::CrossLane(CrossLane::Gather {
        destination,
        source,
        partner,
        inactive,
    }))
}
