//! What all encodings of a vector operation share.

use super::bits::Bits;
use super::{Decoding, Refusal};
use crate::operand::{Operand, Type};
use crate::vector::modifiers::{Destination, Part, Source};
use crate::vector::table::{ACCUMULATES, HIGH_RESULT, KEEPS_HALF, LITERAL_ADDEND, LITERAL_FACTOR};
use crate::vector::{Vector, catalog, compare};
use crate::wave::{EXEC, VCC};

/// Starts an instruction for the mnemonic that has this stem. It has no sources or modifiers yet,
/// and its lane masks are in `vcc`.
pub fn find(bits: &Bits, stem: &str, destination: u16) -> Decoding<Vector> {
    let mut selector = bits.isa.byte_floats as u8;
    let comparison = stem
        .split_once('_')
        .filter(|(verb, _)| matches!(*verb, "cmp" | "cmpx"));
    let found = match comparison {
        Some((_, rest)) => {
            let (condition, ty) = rest.split_once('_').unwrap_or_default();
            let relations = compare::relations(condition);
            selector = relations.unwrap_or(0);
            catalog::find(&["cmp_", if relations.is_some() { ty } else { rest }].concat())
        }
        None => catalog::find(stem),
    };
    let (op, flags) = found.ok_or(Refusal::default())?;
    let mut vector = Vector {
        op,
        flags,
        sources: [0, 1, 2].map(|index| Source::new(Operand::Constant(0), op.source(index))),
        high_sources: None,
        dpp: None,
        mask_source: op
            .arguments
            .contains(&Type::Mask)
            .then_some(Operand::Scalar(VCC)),
        destination: Destination::whole(destination),
        mask_destination: VCC,
        writes_exec: comparison.is_some_and(|(verb, _)| verb == "cmpx"),
        selector,
        clamp: false,
        multiplier: 0,
    };
    set_mask_destination(bits, &mut vector, VCC.into());
    set_destination(bits, &mut vector, destination, flags & HIGH_RESULT != 0);
    Ok(vector)
}

/// `high` puts a 16-bit result in the upper half of the register.
pub fn set_destination(bits: &Bits, vector: &mut Vector, register: u16, high: bool) {
    let is_short = vector.op.result.is_short();
    let keeps_half = is_short && (high || vector.has(KEEPS_HALF) || bits.isa.keeps_other_half);
    vector.destination = if keeps_half {
        Destination::within(register, Part::half(high))
    } else {
        Destination::whole(register)
    };
    if vector.has(ACCUMULATES) {
        vector.sources[2].operand = Operand::Vector(register);
        select_half(&mut vector.sources[2], high);
    }
}

pub fn set_mask_destination(bits: &Bits, vector: &mut Vector, code: u32) {
    vector.mask_destination = if vector.writes_exec && bits.isa.cmpx_writes_only_exec {
        EXEC
    } else {
        bits.scalar_destination(code)
    };
}

/// Makes a 16-bit source read the upper half of its register, if `high`.
pub fn select_half(source: &mut Source, high: bool) {
    if high && source.ty.is_short() {
        source.part = Part::half(true);
    }
}

/// Reads the literal of an operation that always has one. Returns the index of the source that the
/// encoding's second field is for.
pub fn place_literal(bits: &mut Bits, vector: &mut Vector) -> usize {
    let second = if vector.has(LITERAL_FACTOR) { 2 } else { 1 };
    if vector.has(LITERAL_FACTOR | LITERAL_ADDEND) {
        vector.sources[3 - second].operand = bits.literal(vector.op.result);
    }
    second
}

/// Reads a source that VOP3P's `op_sel` does not govern.
pub fn set_source(bits: &mut Bits, source: &mut Source, code: u32) -> Decoding {
    source.operand = if source.ty.has_two_halves() {
        bits.both_halves(code, source.ty)?
    } else {
        bits.source(code, source.ty)?
    };
    Ok(())
}

/// A copy of a whole register, or of a constant.
pub fn copy(bits: &Bits, destination: u16, source: Operand) -> Decoding<Vector> {
    let mut vector = find(bits, "mov_b32", destination)?;
    vector.sources[0].operand = source;
    Ok(vector)
}

/// The part of a mnemonic after `v_`.
pub fn stem(name: &str) -> &str {
    name.strip_prefix("v_").unwrap_or(name)
}
