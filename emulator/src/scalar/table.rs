//! Scalar operations and what they compute.

use std::mem::replace;

use crate::mode::Mode;
use crate::operand::{Type, Value};
use crate::wave::{EXEC, M0, VCC, Wave};

// Each of the five scalar encodings gets an offset, so that one number identifies any operation.
pub const SOP2: u16 = 0;
/// The second argument, if any, is the destination's old value.
pub const SOP1: u16 = 0x100;
/// The first argument is the 16-bit constant, and the second the register.
pub const SOPK: u16 = 0x200;
pub const SOPC: u16 = 0x300;
pub const SOPP: u16 = 0x400;

/// How an operation departs from its encoding's usual form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// It reads or writes the program counter.
    UsesPc,
    /// As `UsesPc`, and its first argument is the address that its constant leads to.
    Branch,
    /// Its argument is the source register's number.
    IndexedSource,
    /// Its second argument is the destination register's number.
    IndexedDestination,
    /// Its second argument is the field itself, not an operand.
    RawSecond,
}

pub struct Op {
    pub code: u16,
    pub name: &'static str,
    pub form: Form,
    pub arguments: &'static [Type],
    pub result: Type,
    pub run: fn(&mut Wave, u64, u64) -> u64,
}

pub fn find(code: u16) -> Option<&'static Op> {
    OPS.iter().find(|op| op.code == code)
}

macro_rules! scalar_ops {
    (@form) => { Form::Plain };
    (@form $form:ident) => { Form::$form };
    (|$wave:ident| $(
        $base:ident $code:literal $name:ident $([$form:ident])?
        ($($a:ident: $ta:ty $(, $b:ident: $tb:ty)?)?) -> $result:ty = $body:expr;
    )*) => {
        &[$(Op {
            code: $base + $code,
            name: stringify!($name),
            form: scalar_ops!(@form $($form)?),
            arguments: &[$(<$ta>::TYPE $(, <$tb>::TYPE)?)?],
            result: <$result>::TYPE,
            run: |$wave, _a, _b| {
                let _ = &$wave;
                $(let $a = <$ta>::from_raw(_a); $(let $b = <$tb>::from_raw(_b);)?)?
                <$result>::to_raw($body)
            },
        }),*]
    };
}

#[allow(clippy::unit_arg, reason = "operations without a result give `()`")]
static OPS: &[Op] = scalar_ops! { |w|
    SOP2 0 s_add_u32(a: u32, b: u32) -> u32 = flag(w, a.overflowing_add(b));
    SOP2 1 s_sub_u32(a: u32, b: u32) -> u32 = flag(w, a.overflowing_sub(b));
    SOP2 2 s_add_i32(a: i32, b: i32) -> i32 = flag(w, a.overflowing_add(b));
    SOP2 3 s_sub_i32(a: i32, b: i32) -> i32 = flag(w, a.overflowing_sub(b));
    SOP2 4 s_addc_u32(a: u32, b: u32) -> u32 = carry(w, i64::from(a) + i64::from(b) + i64::from(w.scc));
    SOP2 5 s_subb_u32(a: u32, b: u32) -> u32 = carry(w, i64::from(a) - i64::from(b) - i64::from(w.scc));
    SOP2 6 s_min_i32(a: i32, b: i32) -> i32 = flag(w, (a.min(b), a < b));
    SOP2 7 s_min_u32(a: u32, b: u32) -> u32 = flag(w, (a.min(b), a < b));
    SOP2 8 s_max_i32(a: i32, b: i32) -> i32 = flag(w, (a.max(b), a > b));
    SOP2 9 s_max_u32(a: u32, b: u32) -> u32 = flag(w, (a.max(b), a > b));
    SOP2 10 s_cselect_b32(a: u32, b: u32) -> u32 = if w.scc { a } else { b };
    SOP2 11 s_cselect_b64(a: u64, b: u64) -> u64 = if w.scc { a } else { b };
    SOP2 12 s_and_b32(a: u32, b: u32) -> u32 = nonzero(w, a & b);
    SOP2 13 s_and_b64(a: u64, b: u64) -> u64 = nonzero(w, a & b);
    SOP2 14 s_or_b32(a: u32, b: u32) -> u32 = nonzero(w, a | b);
    SOP2 15 s_or_b64(a: u64, b: u64) -> u64 = nonzero(w, a | b);
    SOP2 16 s_xor_b32(a: u32, b: u32) -> u32 = nonzero(w, a ^ b);
    SOP2 17 s_xor_b64(a: u64, b: u64) -> u64 = nonzero(w, a ^ b);
    SOP2 18 s_andn2_b32(a: u32, b: u32) -> u32 = nonzero(w, a & !b);
    SOP2 19 s_andn2_b64(a: u64, b: u64) -> u64 = nonzero(w, a & !b);
    SOP2 20 s_orn2_b32(a: u32, b: u32) -> u32 = nonzero(w, a | !b);
    SOP2 21 s_orn2_b64(a: u64, b: u64) -> u64 = nonzero(w, a | !b);
    SOP2 22 s_nand_b32(a: u32, b: u32) -> u32 = nonzero(w, !(a & b));
    SOP2 23 s_nand_b64(a: u64, b: u64) -> u64 = nonzero(w, !(a & b));
    SOP2 24 s_nor_b32(a: u32, b: u32) -> u32 = nonzero(w, !(a | b));
    SOP2 25 s_nor_b64(a: u64, b: u64) -> u64 = nonzero(w, !(a | b));
    SOP2 26 s_xnor_b32(a: u32, b: u32) -> u32 = nonzero(w, !(a ^ b));
    SOP2 27 s_xnor_b64(a: u64, b: u64) -> u64 = nonzero(w, !(a ^ b));
    SOP2 28 s_lshl_b32(a: u32, b: u32) -> u32 = nonzero(w, a.wrapping_shl(b));
    SOP2 29 s_lshl_b64(a: u64, b: u32) -> u64 = nonzero(w, a.wrapping_shl(b));
    SOP2 30 s_lshr_b32(a: u32, b: u32) -> u32 = nonzero(w, a.wrapping_shr(b));
    SOP2 31 s_lshr_b64(a: u64, b: u32) -> u64 = nonzero(w, a.wrapping_shr(b));
    SOP2 32 s_ashr_i32(a: i32, b: u32) -> i32 = nonzero(w, a.wrapping_shr(b));
    SOP2 33 s_ashr_i64(a: i64, b: u32) -> i64 = nonzero(w, a.wrapping_shr(b));
    SOP2 34 s_bfm_b32(a: u32, b: u32) -> u32 = (1u32.wrapping_shl(a) - 1).wrapping_shl(b);
    SOP2 35 s_bfm_b64(a: u32, b: u32) -> u64 = (1u64.wrapping_shl(a) - 1).wrapping_shl(b);
    SOP2 36 s_mul_i32(a: u32, b: u32) -> u32 = a.wrapping_mul(b);
    SOP2 37 s_bfe_u32(a: u32, b: u32) -> u32 = nonzero(w, low_bits(a.wrapping_shr(b).into(), b) as u32);
    SOP2 38 s_bfe_i32(a: i32, b: u32) -> i32 = nonzero(w, signed_low_bits(a.wrapping_shr(b).into(), b) as i32);
    SOP2 39 s_bfe_u64(a: u64, b: u32) -> u64 = nonzero(w, low_bits(a.wrapping_shr(b), b));
    SOP2 40 s_bfe_i64(a: i64, b: u32) -> i64 = nonzero(w, signed_low_bits(a.wrapping_shr(b), b));
    SOP2 42 s_absdiff_i32(a: i32, b: i32) -> i32 = nonzero(w, a.wrapping_sub(b).wrapping_abs());
    SOP2 44 s_mul_hi_u32(a: u32, b: u32) -> u32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    SOP2 45 s_mul_hi_i32(a: i32, b: i32) -> i32 = ((i64::from(a) * i64::from(b)) >> 32) as i32;
    SOP2 46 s_lshl1_add_u32(a: u32, b: u32) -> u32 = carry(w, (i64::from(a) << 1) + i64::from(b));
    SOP2 47 s_lshl2_add_u32(a: u32, b: u32) -> u32 = carry(w, (i64::from(a) << 2) + i64::from(b));
    SOP2 48 s_lshl3_add_u32(a: u32, b: u32) -> u32 = carry(w, (i64::from(a) << 3) + i64::from(b));
    SOP2 49 s_lshl4_add_u32(a: u32, b: u32) -> u32 = carry(w, (i64::from(a) << 4) + i64::from(b));
    SOP2 50 s_pack_ll_b32_b16(a: u32, b: u32) -> u32 = a & 0xffff | b << 16;
    SOP2 51 s_pack_lh_b32_b16(a: u32, b: u32) -> u32 = a & 0xffff | b & 0xffff_0000;
    SOP2 52 s_pack_hh_b32_b16(a: u32, b: u32) -> u32 = a >> 16 | b & 0xffff_0000;

    SOP1 0 s_mov_b32(a: u32) -> u32 = a;
    SOP1 1 s_mov_b64(a: u64) -> u64 = a;
    SOP1 2 s_cmov_b32(a: u32, old: u32) -> u32 = if w.scc { a } else { old };
    SOP1 3 s_cmov_b64(a: u64, old: u64) -> u64 = if w.scc { a } else { old };
    SOP1 4 s_not_b32(a: u32) -> u32 = nonzero(w, !a);
    SOP1 5 s_not_b64(a: u64) -> u64 = nonzero(w, !a);
    SOP1 6 s_wqm_b32(a: u32) -> u32 = nonzero(w, repeat_bits(busy_quads(a.into()), 4) as u32);
    SOP1 7 s_wqm_b64(a: u64) -> u64 = nonzero(w, repeat_bits(busy_quads(a), 4));
    SOP1 8 s_brev_b32(a: u32) -> u32 = a.reverse_bits();
    SOP1 9 s_brev_b64(a: u64) -> u64 = a.reverse_bits();
    SOP1 10 s_bcnt0_i32_b32(a: u32) -> u32 = nonzero(w, a.count_zeros());
    SOP1 11 s_bcnt0_i32_b64(a: u64) -> u32 = nonzero(w, a.count_zeros());
    SOP1 12 s_bcnt1_i32_b32(a: u32) -> u32 = nonzero(w, a.count_ones());
    SOP1 13 s_bcnt1_i32_b64(a: u64) -> u32 = nonzero(w, a.count_ones());
    SOP1 14 s_ff0_i32_b32(a: u32) -> u32 = position(a.trailing_ones(), 32);
    SOP1 15 s_ff0_i32_b64(a: u64) -> u32 = position(a.trailing_ones(), 64);
    SOP1 16 s_ff1_i32_b32(a: u32) -> u32 = position(a.trailing_zeros(), 32);
    SOP1 17 s_ff1_i32_b64(a: u64) -> u32 = position(a.trailing_zeros(), 64);
    SOP1 18 s_flbit_i32_b32(a: u32) -> u32 = position(a.leading_zeros(), 32);
    SOP1 19 s_flbit_i32_b64(a: u64) -> u32 = position(a.leading_zeros(), 64);
    SOP1 20 s_flbit_i32(a: i32) -> u32 = position((a ^ a >> 31).leading_zeros(), 32);
    SOP1 21 s_flbit_i32_i64(a: i64) -> u32 = position((a ^ a >> 63).leading_zeros(), 64);
    SOP1 22 s_sext_i32_i8(a: u32) -> i32 = (a as i8).into();
    SOP1 23 s_sext_i32_i16(a: u32) -> i32 = (a as i16).into();
    SOP1 24 s_bitset0_b32(a: u32, old: u32) -> u32 = old & !1u32.wrapping_shl(a);
    SOP1 25 s_bitset0_b64(a: u32, old: u64) -> u64 = old & !1u64.wrapping_shl(a);
    SOP1 26 s_bitset1_b32(a: u32, old: u32) -> u32 = old | 1u32.wrapping_shl(a);
    SOP1 27 s_bitset1_b64(a: u32, old: u64) -> u64 = old | 1u64.wrapping_shl(a);
    SOP1 28 s_getpc_b64[UsesPc]() -> u64 = w.pc;
    SOP1 29 s_setpc_b64[UsesPc](target: u64) -> () = w.pc = target;
    SOP1 30 s_swappc_b64[UsesPc](target: u64) -> u64 = replace(&mut w.pc, target);
    SOP1 32 s_and_saveexec_b64(a: u64) -> u64 = swap_exec(w, a & w.exec());
    SOP1 33 s_or_saveexec_b64(a: u64) -> u64 = swap_exec(w, a | w.exec());
    SOP1 34 s_xor_saveexec_b64(a: u64) -> u64 = swap_exec(w, a ^ w.exec());
    SOP1 35 s_andn2_saveexec_b64(a: u64) -> u64 = swap_exec(w, a & !w.exec());
    SOP1 36 s_orn2_saveexec_b64(a: u64) -> u64 = swap_exec(w, a | !w.exec());
    SOP1 37 s_nand_saveexec_b64(a: u64) -> u64 = swap_exec(w, !(a & w.exec()));
    SOP1 38 s_nor_saveexec_b64(a: u64) -> u64 = swap_exec(w, !(a | w.exec()));
    SOP1 39 s_xnor_saveexec_b64(a: u64) -> u64 = swap_exec(w, !(a ^ w.exec()));
    SOP1 40 s_quadmask_b32(a: u32) -> u32 = nonzero(w, busy_quads(a.into()));
    SOP1 41 s_quadmask_b64(a: u64) -> u64 = nonzero(w, busy_quads(a).into());
    SOP1 42 s_movrels_b32[IndexedSource](register: u32) -> u32 = w.sgpr(indexed(w, register));
    SOP1 43 s_movrels_b64[IndexedSource](register: u64) -> u64 = w.pair(indexed(w, register as u32));
    SOP1 44 s_movreld_b32[IndexedDestination](a: u32, register: u32) -> () = w.set_sgpr(indexed(w, register), a);
    SOP1 45 s_movreld_b64[IndexedDestination](a: u64, register: u64) -> () = w.set_pair(indexed(w, register as u32), a);
    SOP1 48 s_abs_i32(a: i32) -> i32 = nonzero(w, a.wrapping_abs());
    SOP1 50 s_set_gpr_idx_idx(index: u32) -> () = set_m0_bits(w, 0xff, index);
    SOP1 51 s_andn1_saveexec_b64(a: u64) -> u64 = swap_exec(w, !a & w.exec());
    SOP1 52 s_orn1_saveexec_b64(a: u64) -> u64 = swap_exec(w, !a | w.exec());
    SOP1 53 s_andn1_wrexec_b64(a: u64) -> u64 = { swap_exec(w, !a & w.exec()); w.exec() };
    SOP1 54 s_andn2_wrexec_b64(a: u64) -> u64 = { swap_exec(w, a & !w.exec()); w.exec() };
    SOP1 55 s_bitreplicate_b64_b32(a: u32) -> u64 = repeat_bits(a, 2);

    SOPK 0 s_movk_i32(k: i16) -> i32 = k.into();
    SOPK 1 s_cmovk_i32(k: i16, old: i32) -> i32 = if w.scc { k.into() } else { old };
    SOPK 2 s_cmpk_eq_i32(k: i16, a: i32) -> () = w.scc = a == k.into();
    SOPK 3 s_cmpk_lg_i32(k: i16, a: i32) -> () = w.scc = a != k.into();
    SOPK 4 s_cmpk_gt_i32(k: i16, a: i32) -> () = w.scc = a > k.into();
    SOPK 5 s_cmpk_ge_i32(k: i16, a: i32) -> () = w.scc = a >= k.into();
    SOPK 6 s_cmpk_lt_i32(k: i16, a: i32) -> () = w.scc = a < k.into();
    SOPK 7 s_cmpk_le_i32(k: i16, a: i32) -> () = w.scc = a <= k.into();
    SOPK 8 s_cmpk_eq_u32(k: u16, a: u32) -> () = w.scc = a == k.into();
    SOPK 9 s_cmpk_lg_u32(k: u16, a: u32) -> () = w.scc = a != k.into();
    SOPK 10 s_cmpk_gt_u32(k: u16, a: u32) -> () = w.scc = a > k.into();
    SOPK 11 s_cmpk_ge_u32(k: u16, a: u32) -> () = w.scc = a >= k.into();
    SOPK 12 s_cmpk_lt_u32(k: u16, a: u32) -> () = w.scc = a < k.into();
    SOPK 13 s_cmpk_le_u32(k: u16, a: u32) -> () = w.scc = a <= k.into();
    SOPK 14 s_addk_i32(k: i16, a: i32) -> i32 = flag(w, a.overflowing_add(k.into()));
    SOPK 15 s_mulk_i32(k: i16, a: i32) -> i32 = a.wrapping_mul(k.into());
    SOPK 21 s_call_b64[Branch](target: u64) -> u64 = replace(&mut w.pc, target);

    SOPC 0 s_cmp_eq_i32(a: i32, b: i32) -> () = w.scc = a == b;
    SOPC 1 s_cmp_lg_i32(a: i32, b: i32) -> () = w.scc = a != b;
    SOPC 2 s_cmp_gt_i32(a: i32, b: i32) -> () = w.scc = a > b;
    SOPC 3 s_cmp_ge_i32(a: i32, b: i32) -> () = w.scc = a >= b;
    SOPC 4 s_cmp_lt_i32(a: i32, b: i32) -> () = w.scc = a < b;
    SOPC 5 s_cmp_le_i32(a: i32, b: i32) -> () = w.scc = a <= b;
    SOPC 6 s_cmp_eq_u32(a: u32, b: u32) -> () = w.scc = a == b;
    SOPC 7 s_cmp_lg_u32(a: u32, b: u32) -> () = w.scc = a != b;
    SOPC 8 s_cmp_gt_u32(a: u32, b: u32) -> () = w.scc = a > b;
    SOPC 9 s_cmp_ge_u32(a: u32, b: u32) -> () = w.scc = a >= b;
    SOPC 10 s_cmp_lt_u32(a: u32, b: u32) -> () = w.scc = a < b;
    SOPC 11 s_cmp_le_u32(a: u32, b: u32) -> () = w.scc = a <= b;
    SOPC 12 s_bitcmp0_b32(a: u32, b: u32) -> () = w.scc = a.wrapping_shr(b) & 1 == 0;
    SOPC 13 s_bitcmp1_b32(a: u32, b: u32) -> () = w.scc = a.wrapping_shr(b) & 1 == 1;
    SOPC 14 s_bitcmp0_b64(a: u64, b: u32) -> () = w.scc = a.wrapping_shr(b) & 1 == 0;
    SOPC 15 s_bitcmp1_b64(a: u64, b: u32) -> () = w.scc = a.wrapping_shr(b) & 1 == 1;
    SOPC 17 s_set_gpr_idx_on[RawSecond](index: u32, operands: u32) -> () = {
        w.mode.0 |= Mode::GPR_INDEXING;
        set_m0_bits(w, 0xf0ff, operands << 12 | index & 0xff);
    };
    SOPC 18 s_cmp_eq_u64(a: u64, b: u64) -> () = w.scc = a == b;
    SOPC 19 s_cmp_lg_u64(a: u64, b: u64) -> () = w.scc = a != b;

    SOPP 2 s_branch[Branch](target: u64) -> () = w.pc = target;
    SOPP 4 s_cbranch_scc0[Branch](target: u64) -> () = if !w.scc { w.pc = target };
    SOPP 5 s_cbranch_scc1[Branch](target: u64) -> () = if w.scc { w.pc = target };
    SOPP 6 s_cbranch_vccz[Branch](target: u64) -> () = if w.pair(VCC) == 0 { w.pc = target };
    SOPP 7 s_cbranch_vccnz[Branch](target: u64) -> () = if w.pair(VCC) != 0 { w.pc = target };
    SOPP 8 s_cbranch_execz[Branch](target: u64) -> () = if w.exec() == 0 { w.pc = target };
    SOPP 9 s_cbranch_execnz[Branch](target: u64) -> () = if w.exec() != 0 { w.pc = target };
    SOPP 28 s_set_gpr_idx_off() -> () = w.mode.0 &= !Mode::GPR_INDEXING;
    SOPP 29 s_set_gpr_idx_mode(operands: u32) -> () = set_m0_bits(w, 0xf000, operands << 12);
};

fn flag<T>(wave: &mut Wave, (value, scc): (T, bool)) -> T {
    wave.scc = scc;
    value
}

fn nonzero<T: Value>(wave: &mut Wave, value: T) -> T {
    flag(wave, (value, value.to_raw() != 0))
}

fn carry(wave: &mut Wave, exact: i64) -> u32 {
    flag(wave, (exact as u32, exact >> 32 != 0))
}

/// Sets `exec` and returns its old value.
fn swap_exec(wave: &mut Wave, exec: u64) -> u64 {
    let old = wave.exec();
    wave.set_pair(EXEC, exec);
    flag(wave, (old, exec != 0))
}

fn set_m0_bits(wave: &mut Wave, mask: u32, bits: u32) {
    wave.set_sgpr(M0, wave.sgpr(M0) & !mask | bits & mask);
}

fn indexed(wave: &Wave, register: u32) -> u8 {
    register.wrapping_add(wave.sgpr(M0)) as u8
}

/// The result of a search for a bit, which is -1 if it ran through the whole `width`.
#[inline(always)]
pub fn position(skipped: u32, width: u32) -> u32 {
    if skipped == width { u32::MAX } else { skipped }
}

/// The number of bits that lie above a bit field in a 64-bit value. Bits 16 to 22 of `field` hold
/// its width.
fn bits_above(field: u32) -> u32 {
    64u32.saturating_sub(field >> 16 & 0x7f)
}

fn low_bits(value: u64, field: u32) -> u64 {
    value & u64::MAX.unbounded_shr(bits_above(field))
}

fn signed_low_bits(value: i64, field: u32) -> i64 {
    value
        .unbounded_shl(bits_above(field))
        .unbounded_shr(bits_above(field))
}

/// Reduces each group of four bits in `mask` to one bit, which is set if any of the four is.
fn busy_quads(mask: u64) -> u32 {
    (0..16).fold(0, |quads, quad| {
        quads | u32::from(mask >> (4 * quad) & 0xf != 0) << quad
    })
}

fn repeat_bits(bits: u32, times: u32) -> u64 {
    (0..64).fold(0, |repeated, bit| {
        repeated | u64::from(bits >> (bit / times) & 1) << bit
    })
}
