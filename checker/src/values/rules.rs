//! How undefined bits pass through each operation.
//!
//! An operation that is not listed spoils all of its result. A rule is given where compilers count on
//! a part of an operand not mattering.

use std::ops::BitOr;

use anyroc_emulator::decoded::{Scalar, Vector};

use super::bits::{Bits, low, signed};

/// Three sources, and the bit of a mask or `scc`. Each is extended with zeros.
pub type Inputs = [Bits; 4];
pub const CONDITION: usize = 3;

/// The second argument is a comparison's relations.
type Function = fn(Inputs, u8) -> Bits;

/// Whether the result can still be a piece of an object that is being copied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    Moves,
    /// It moves, if whole bytes come out undefined.
    Shifts,
    Computes,
}

#[derive(Clone, Copy)]
pub struct Rule {
    pub function: Function,
    pub nature: Nature,
    pub relations: u8,
}

fn rule(nature: Nature, function: Function) -> Rule {
    Rule {
        function,
        nature,
        relations: 0,
    }
}

fn moves(function: Function) -> Rule {
    rule(Nature::Moves, function)
}

fn shifts(function: Function) -> Rule {
    rule(Nature::Shifts, function)
}

fn computes(function: Function) -> Rule {
    rule(Nature::Computes, function)
}

pub fn opaque() -> Rule {
    computes(|inputs, _| Bits::spoilt_by(0, inputs.iter().fold(0, |all, x| all | x.undefined)))
}

fn halves(low: Bits, high: Bits) -> Bits {
    low.low(16) | high.low(16).moved(|bits| bits << 16)
}

fn join(high: Bits, low: Bits) -> Bits {
    high.moved(|bits| bits << 32) | low
}

fn upper(a: Bits) -> Bits {
    a.moved(|bits| bits >> 16)
}

fn spoilt(a: Bits) -> Bits {
    Bits::spoilt_by(0, a.undefined)
}

fn permute([high, low, selectors, _]: Inputs, _: u8) -> Bits {
    let bytes = join(high, low);
    let byte = |index: u32| {
        let selector = selectors.moved(|bits| bits >> (8 * index));
        let picked = bytes.moved_by(selector, 0xff, |bytes, selector| match selector {
            0..=7 => bytes >> (8 * selector),
            8..=11 => signed(bytes >> (16 * (selector - 8) + 15), 1),
            _ => 0,
        });
        picked.low(8).moved(|bits| bits << (8 * index))
    };
    (0..4).map(byte).fold(0.into(), Bits::bitor)
}

/// An integer dot product, in which a zero hides its partner.
fn dot<const WIDTH: u32>([a, b, c, _]: Inputs, _: u8) -> Bits {
    let product = |index| {
        let [a, b] = [a, b].map(|x| x.moved(|bits| low(bits >> (WIDTH * index), WIDTH)));
        (a * b).undefined
    };
    Bits::spoilt_by(
        0,
        (0..32 / WIDTH).map(product).fold(c.undefined, u64::bitor),
    )
}

fn signed_comparison<const WIDTH: u32>([a, b, ..]: Inputs, relations: u8) -> Bits {
    a.biased(WIDTH).compare(b.biased(WIDTH), relations)
}

/// The greater or the smaller of two numbers is defined if the other cannot be it.
fn extreme(a: Bits, b: Bits, relations: u8) -> Bits {
    a.compare(b, relations).choose(a, b)
}

/// A carry, or the result of a comparison, is the bit above the result.
#[rustfmt::skip]
pub fn of_vector(vector: &Vector) -> Rule {
    let name = &vector.op.names[0].0["v_".len()..];
    let [a, b, _] = &vector.sources;
    let is_same = a.operand == b.operand && !a.is_modified() && !b.is_modified()
        && vector.dpp.is_none() && vector.high_sources.is_none();
    let rule = match name {
        _ if vector.clamp => opaque(),
        "xor_b32" | "sub_u32" | "sub_co_u32" | "cmp_u32" | "cmp_i32" if is_same => moves(|_, _| 0.into()),
        "subb_co_u32" | "subbrev_co_u32" if is_same => computes(|[.., k], _| Bits::from(0) - k),

        "mov_b32" | "mov_b16" | "mov_b64" | "cvt_u32_u16" => moves(|[a, ..], _| a),
        "cvt_i32_i16" => moves(|[a, ..], _| a.signed(16)),
        "cndmask_b32" | "cndmask_b16" => moves(|[a, b, _, k], _| k.choose(b, a)),
        "and_b32" | "and_b16" => moves(|[a, b, ..], _| a & b),
        "or_b32" | "or_b16" | "or3_b32" => moves(|[a, b, c, _], _| a | b | c),
        "and_or_b32" => moves(|[a, b, c, _], _| a & b | c),
        "bfi_b32" => moves(|[mask, a, b, _], _| a & mask | b & !mask),
        "perm_b32" => moves(permute),
        "pack_b32_f16" => moves(|[a, b, ..], _| halves(a, b)),
        "not_b32" | "not_b16" | "xor_b32" | "xor_b16" | "xnor_b32" | "xor3_b32" => computes(|[a, b, c, _], _| a ^ b ^ c),

        "lshlrev_b16" => shifts(|[n, a, ..], _| a.left(n, 16)),
        "lshlrev_b32" => shifts(|[n, a, ..], _| a.left(n, 32)),
        "lshlrev_b64" => shifts(|[n, a, ..], _| a.left(n, 64)),
        "lshrrev_b16" => shifts(|[n, a, ..], _| a.right(n, 16)),
        "lshrrev_b32" => shifts(|[n, a, ..], _| a.right(n, 32)),
        "lshrrev_b64" => shifts(|[n, a, ..], _| a.right(n, 64)),
        "ashrrev_i16" => shifts(|[n, a, ..], _| a.right_signed(n, 16)),
        "ashrrev_i32" => shifts(|[n, a, ..], _| a.right_signed(n, 32)),
        "ashrrev_i64" => shifts(|[n, a, ..], _| a.right_signed(n, 64)),
        "lshl_or_b32" => shifts(|[a, n, c, _], _| a.left(n, 32) | c),
        "alignbit_b32" => shifts(|[high, low, n, _], _| join(high, low).right(n, 32)),
        "alignbyte_b32" => moves(|[high, low, n, _], _| join(high, low).moved_by(n, 3, |bits, n| bits >> (8 * n))),
        "bfe_u32" => shifts(|[a, start, width, _], _| a.right(start, 32).moved_by(width, 31, low)),
        "bfe_i32" => shifts(|[a, start, width, _], _| a.right_signed(start, 32).moved_by(width, 31, signed)),
        "bfrev_b32" => computes(|[a, ..], _| a.moved(|bits| bits.reverse_bits() >> 32)),

        "add_u16" | "add_i16" | "add_u32" | "add_i32" | "add3_u32" | "add_co_u32" | "addc_co_u32" => computes(|[a, b, c, k], _| a + b + c + k),
        "sub_u16" | "sub_i16" | "sub_u32" | "sub_i32" | "sub_co_u32" | "subb_co_u32" => computes(|[a, b, _, k], _| a - b - k),
        "subrev_u16" | "subrev_u32" | "subrev_co_u32" | "subbrev_co_u32" => computes(|[a, b, _, k], _| b - a - k),
        "xad_u32" => computes(|[a, b, c, _], _| (a ^ b) + c),
        "lshl_add_u32" => computes(|[a, n, c, _], _| a.left(n, 32) + c),
        "lshl_add_u64" => computes(|[a, n, c, _], _| a.left(n, 8) + c),
        "add_lshl_u32" => computes(|[a, b, n, _], _| (a + b).left(n, 32)),
        "mul_lo_u16" | "mul_lo_u32" | "mad_u16" | "mad_i16" | "mad_u32_u16" | "mad_u64_u32" => computes(|[a, b, c, _], _| a * b + c),
        "mad_i32_i16" => computes(|[a, b, c, _], _| a.signed(16) * b.signed(16) + c),
        "mad_i64_i32" => computes(|[a, b, c, _], _| a.signed(32) * b.signed(32) + c),
        "mul_u32_u24" | "mad_u32_u24" => computes(|[a, b, c, _], _| a.low(24) * b.low(24) + c),
        "mul_i32_i24" | "mad_i32_i24" => computes(|[a, b, c, _], _| a.signed(24) * b.signed(24) + c),
        "mul_hi_u32" => computes(|[a, b, ..], _| (a * b).moved(|bits| bits >> 32)),
        "mul_hi_i32" => computes(|[a, b, ..], _| spoilt(a * b)),
        "mul_hi_u32_u24" | "mul_hi_i32_i24" => computes(|[a, b, ..], _| spoilt(a.low(24) * b.low(24))),
        "dot2_i32_i16" | "dot2_u32_u16" => computes(dot::<16>),
        "dot4_i32_i8" | "dot4_u32_u8" | "dot4_i32_iu8" => computes(dot::<8>),
        "dot8_i32_i4" | "dot8_u32_u4" | "dot8_i32_iu4" => computes(dot::<4>),
        "min_u16" | "min_u32" => computes(|[a, b, ..], _| extreme(a, b, 3)),
        "max_u16" | "max_u32" => computes(|[a, b, ..], _| extreme(a, b, 6)),

        "cmp_u16" | "cmp_u32" | "cmp_u64" => computes(|[a, b, ..], relations| a.compare(b, relations)),
        "cmp_i16" => computes(signed_comparison::<16>),
        "cmp_i32" => computes(signed_comparison::<32>),
        "cmp_i64" => computes(signed_comparison::<64>),

        "cvt_f32_ubyte0" | "cvt_f32_fp8" | "cvt_f32_bf8" => computes(|[a, ..], _| spoilt(a.low(8))),
        "cvt_f32_ubyte1" => computes(|[a, ..], _| spoilt(a & 0xff00.into())),
        "cvt_f32_ubyte2" => computes(|[a, ..], _| spoilt(a & 0xff_0000.into())),
        "cvt_f32_ubyte3" => computes(|[a, ..], _| spoilt(a & 0xff00_0000.into())),
        "cvt_pk_u8_f32" => computes(|[a, n, c, _], _| {
            let place = |byte: Bits| byte.low(8).moved_by(n, 3, |bits, n| bits << (8 * n));
            c & !place(0xff.into()) | place(spoilt(a))
        }),
        "cvt_pk_fp8_f32" | "cvt_pk_bf8_f32" => computes(|[a, b, ..], _| spoilt(a).low(8) | spoilt(b).moved(|bits| bits << 8)),
        "cvt_pk_f32_fp8" | "cvt_pk_f32_bf8" => computes(|[a, ..], _| join(spoilt(a & 0xff00.into()), spoilt(a.low(8)).low(32))),
        "sat_pk_u8_i16" => computes(|[a, ..], _| spoilt(a.low(16)).low(8) | spoilt(upper(a)).moved(|bits| bits << 8)),
        _ if name.starts_with("cvt_pk") => computes(|[a, b, ..], _| halves(spoilt(a), spoilt(b))),
        _ => opaque(),
    };
    Rule { relations: vector.selector & 7, ..rule }
}

/// What a scalar operation leaves in `scc`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flag {
    Kept,
    /// Whether the result has a bit set.
    NonZero,
    /// The bit above the result.
    Above,
    /// Something that depends on all its operands.
    Opaque,
}

#[derive(Clone, Copy)]
pub struct ScalarRule {
    pub rule: Rule,
    pub flag: Flag,
    pub reads_scc: bool,
    pub effect: Effect,
}

/// What a scalar operation does, besides giving its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    None,
    /// The result goes to `exec`, whose old value is the second input. It also goes to the
    /// destination, unless that `saves` the old value.
    Exec {
        saves: bool,
    },
    /// The result decides where the wave goes.
    Branch,
    /// The same, with `vcc` as the first input.
    BranchOnVcc,
    Call,
    Return,
}

/// The operations that also exist with `exec` as their second operand.
#[rustfmt::skip]
fn logic(stem: &str) -> Option<Rule> {
    Some(match stem {
        "and" => moves(|[a, b, ..], _| a & b),
        "or" => moves(|[a, b, ..], _| a | b),
        "andn1" => moves(|[a, b, ..], _| !a & b),
        "andn2" => moves(|[a, b, ..], _| a & !b),
        "orn1" => moves(|[a, b, ..], _| !a | b),
        "orn2" => moves(|[a, b, ..], _| a | !b),
        "nand" => computes(|[a, b, ..], _| !(a & b)),
        "nor" => computes(|[a, b, ..], _| !(a | b)),
        "xor" => computes(|[a, b, ..], _| a ^ b),
        "xnor" | "not" => computes(|[a, b, ..], _| !(a ^ b)),
        _ => return None,
    })
}

/// `s_bfe`, whose second operand holds the start and the width.
fn field(shifted: Bits, field: Bits, cut: fn(u64, u32) -> u64) -> Bits {
    shifted.moved_by(upper(field), 0x7f, cut)
}

fn scalar_comparison(words: &[&str]) -> Rule {
    let conditions = ["", "lt", "eq", "le", "gt", "lg", "ge"];
    let relations = conditions.iter().position(|name| *name == words[1]);
    let function: Function = match (words[0], words[2]) {
        ("cmp", "i32") => signed_comparison::<32>,
        ("cmp", _) => |[a, b, ..], relations| a.compare(b, relations),
        (_, "i32") => |[k, a, ..], relations| {
            (a.biased(32)).compare(k.signed(16).low(32).biased(32), relations)
        },
        _ => |[k, a, ..], relations| a.compare(k, relations),
    };
    Rule {
        relations: relations.unwrap_or(0) as u8,
        ..computes(function)
    }
}

#[rustfmt::skip]
pub fn of_scalar(scalar: &Scalar) -> ScalarRule {
    use Flag::{Above, Kept, NonZero, Opaque};
    let name = &scalar.op.names[0]["s_".len()..];
    let words: Vec<_> = name.split('_').collect();
    let effect = match words[..] {
        [_, "saveexec", _] => Effect::Exec { saves: true },
        [_, "wrexec", _] => Effect::Exec { saves: false },
        ["cbranch", "vccz" | "vccnz"] => Effect::BranchOnVcc,
        ["cbranch", _] => Effect::Branch,
        ["swappc", _] => Effect::Call,
        ["setpc", _] => Effect::Return,
        _ => Effect::None,
    };
    let is_same = scalar.sources[0] == scalar.sources[1] && effect == Effect::None;
    let (rule, flag) = match (words[0], name) {
        ("xor" | "sub", _) if is_same && name != "sub_nc_u64" => (moves(|_, _| 0.into()), NonZero),
        ("cmp", _) if is_same => (moves(|_, _| 0.into()), Above),
        ("cmp" | "cmpk", _) => (scalar_comparison(&words), Above),
        (_, "bitcmp0_b32" | "bitcmp1_b32") => (computes(|[a, n, ..], _| a.right(n, 32).low(1)), Above),
        (_, "bitcmp0_b64" | "bitcmp1_b64") => (computes(|[a, n, ..], _| a.right(n, 64).low(1)), Above),
        ("cbranch", _) => (computes(|[a, .., k], _| Bits::new(0, a.any().undefined | k.undefined)), Kept),

        ("mov", _) => (moves(|[a, ..], _| a), Kept),
        ("cselect" | "cmov", _) => (moves(|[a, b, _, k], _| k.choose(a, b)), Kept),
        ("cmovk", _) => (moves(|[a, b, _, k], _| k.choose(a.signed(16), b)), Kept),
        (_, "sext_i32_i8") => (moves(|[a, ..], _| a.signed(8)), Kept),
        (_, "sext_i32_i16") => (moves(|[a, ..], _| a.signed(16)), Kept),
        (_, "pack_ll_b32_b16") => (moves(|[a, b, ..], _| halves(a, b)), Kept),
        (_, "pack_lh_b32_b16") => (moves(|[a, b, ..], _| halves(a, upper(b))), Kept),
        (_, "pack_hl_b32_b16") => (moves(|[a, b, ..], _| halves(upper(a), b)), Kept),
        (_, "pack_hh_b32_b16") => (moves(|[a, b, ..], _| halves(upper(a), upper(b))), Kept),
        (_, "bitset0_b32" | "bitset1_b32") => (moves(|[n, a, ..], _| a & !Bits::from(1).left(n, 32)), Kept),
        (_, "bitset0_b64" | "bitset1_b64") => (moves(|[n, a, ..], _| a & !Bits::from(1).left(n, 64)), Kept),
        (_, "brev_b32") => (computes(|[a, ..], _| a.moved(|bits| bits.reverse_bits() >> 32)), Kept),
        (_, "brev_b64") => (computes(|[a, ..], _| a.moved(u64::reverse_bits)), Kept),

        (_, "lshl_b32") => (shifts(|[a, n, ..], _| a.left(n, 32)), NonZero),
        (_, "lshl_b64") => (shifts(|[a, n, ..], _| a.left(n, 64)), NonZero),
        (_, "lshr_b32") => (shifts(|[a, n, ..], _| a.right(n, 32)), NonZero),
        (_, "lshr_b64") => (shifts(|[a, n, ..], _| a.right(n, 64)), NonZero),
        (_, "ashr_i32") => (shifts(|[a, n, ..], _| a.right_signed(n, 32)), NonZero),
        (_, "ashr_i64") => (shifts(|[a, n, ..], _| a.right_signed(n, 64)), NonZero),
        (_, "bfe_u32") => (shifts(|[a, n, ..], _| field(a.right(n, 32), n, low)), NonZero),
        (_, "bfe_u64") => (shifts(|[a, n, ..], _| field(a.right(n, 64), n, low)), NonZero),
        (_, "bfe_i32") => (shifts(|[a, n, ..], _| field(a.right_signed(n, 32), n, signed)), NonZero),
        (_, "bfe_i64") => (shifts(|[a, n, ..], _| field(a.right_signed(n, 64), n, signed)), NonZero),

        (_, "add_u32" | "addc_u32") => (computes(|[a, b, _, k], _| a + b + k), Above),
        (_, "sub_u32" | "subb_u32") => (computes(|[a, b, _, k], _| a - b - k), Above),
        (_, "add_i32") => (computes(|[a, b, ..], _| a + b), Opaque),
        (_, "addk_i32") => (computes(|[k, a, ..], _| k.signed(16) + a), Opaque),
        (_, "sub_i32") => (computes(|[a, b, ..], _| a - b), Opaque),
        (_, "add_nc_u64") => (computes(|[a, b, ..], _| a + b), Kept),
        (_, "sub_nc_u64") => (computes(|[a, b, ..], _| a - b), Kept),
        (_, "mul_i32" | "mul_u64") => (computes(|[a, b, ..], _| a * b), Kept),
        (_, "mulk_i32") => (computes(|[k, a, ..], _| k.signed(16) * a), Kept),
        ("mul", _) => (computes(|[a, b, ..], _| spoilt(a * b)), Kept),
        ("lshl1" | "lshl2" | "lshl3" | "lshl4" | "min" | "max" | "abs" | "absdiff" | "bcnt0" | "bcnt1" | "wqm" | "quadmask", _) => (opaque(), Opaque),
        (stem, _) => logic(stem).map_or((opaque(), Kept), |rule| (rule, NonZero)),
    };
    let reads_scc = matches!(words[0], "addc" | "subb" | "cselect" | "cmov" | "cmovk")
        || name.starts_with("cbranch_scc");
    ScalarRule { rule, flag, reads_scc, effect }
}
