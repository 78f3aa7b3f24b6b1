//! Scalar operations on integers, and what they compute. Those on floats are vector operations,
//! which run for one lane.
//!
//! In SOP1, a second argument is the destination's old value. In SOPK, the first argument is the
//! 16-bit constant, and the second the register.

use std::collections::BTreeMap;
use std::mem::replace;
use std::sync::LazyLock;

use crate::mode::Mode;
use crate::operand::{Type, Value};
use crate::wave::{EXEC, M0, VCC, Wave};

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
    /// Its arguments are the numbers of the source and the destination register.
    IndexedBoth,
    /// Its second argument is the field itself, not an operand.
    RawSecond,
}

pub struct Op {
    pub names: &'static [&'static str],
    pub form: Form,
    pub arguments: &'static [Type],
    pub result: Type,
    pub run: fn(&mut Wave, u64, u64) -> u64,
}

pub fn find(name: &str) -> Option<&'static Op> {
    static BY_NAME: LazyLock<BTreeMap<&str, &Op>> = LazyLock::new(|| {
        let entries = |op: &'static Op| op.names.iter().map(move |name| (*name, op));
        OPS.iter().flat_map(entries).collect()
    });
    BY_NAME.get(name).copied()
}

macro_rules! scalar_ops {
    (@form) => { Form::Plain };
    (@form $form:ident) => { Form::$form };
    (|$wave:ident| $(
        $($name:ident)|+ $([$form:ident])?
        ($($a:ident: $ta:ty $(, $b:ident: $tb:ty)?)?) -> $result:ty = $body:expr;
    )*) => {
        &[$(Op {
            names: &[$(stringify!($name)),+],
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
    s_add_u32 | s_add_co_u32(a: u32, b: u32) -> u32 = flag(w, a.overflowing_add(b));
    s_sub_u32 | s_sub_co_u32(a: u32, b: u32) -> u32 = flag(w, a.overflowing_sub(b));
    s_add_i32 | s_add_co_i32(a: i32, b: i32) -> i32 = flag(w, a.overflowing_add(b));
    s_sub_i32 | s_sub_co_i32(a: i32, b: i32) -> i32 = flag(w, a.overflowing_sub(b));
    s_addc_u32 | s_add_co_ci_u32(a: u32, b: u32) -> u32 = carry(w, i64::from(a) + i64::from(b) + i64::from(w.scc));
    s_subb_u32 | s_sub_co_ci_u32(a: u32, b: u32) -> u32 = carry(w, i64::from(a) - i64::from(b) - i64::from(w.scc));
    s_add_nc_u64(a: u64, b: u64) -> u64 = a.wrapping_add(b);
    s_sub_nc_u64(a: u64, b: u64) -> u64 = a.wrapping_sub(b);
    s_min_i32(a: i32, b: i32) -> i32 = flag(w, (a.min(b), a < b));
    s_min_u32(a: u32, b: u32) -> u32 = flag(w, (a.min(b), a < b));
    s_max_i32(a: i32, b: i32) -> i32 = flag(w, (a.max(b), a > b));
    s_max_u32(a: u32, b: u32) -> u32 = flag(w, (a.max(b), a > b));
    s_cselect_b32(a: u32, b: u32) -> u32 = if w.scc { a } else { b };
    s_cselect_b64(a: u64, b: u64) -> u64 = if w.scc { a } else { b };
    s_and_b32(a: u32, b: u32) -> u32 = nonzero(w, a & b);
    s_and_b64(a: u64, b: u64) -> u64 = nonzero(w, a & b);
    s_or_b32(a: u32, b: u32) -> u32 = nonzero(w, a | b);
    s_or_b64(a: u64, b: u64) -> u64 = nonzero(w, a | b);
    s_xor_b32(a: u32, b: u32) -> u32 = nonzero(w, a ^ b);
    s_xor_b64(a: u64, b: u64) -> u64 = nonzero(w, a ^ b);
    s_andn2_b32 | s_and_not1_b32(a: u32, b: u32) -> u32 = nonzero(w, a & !b);
    s_andn2_b64 | s_and_not1_b64(a: u64, b: u64) -> u64 = nonzero(w, a & !b);
    s_orn2_b32 | s_or_not1_b32(a: u32, b: u32) -> u32 = nonzero(w, a | !b);
    s_orn2_b64 | s_or_not1_b64(a: u64, b: u64) -> u64 = nonzero(w, a | !b);
    s_nand_b32(a: u32, b: u32) -> u32 = nonzero(w, !(a & b));
    s_nand_b64(a: u64, b: u64) -> u64 = nonzero(w, !(a & b));
    s_nor_b32(a: u32, b: u32) -> u32 = nonzero(w, !(a | b));
    s_nor_b64(a: u64, b: u64) -> u64 = nonzero(w, !(a | b));
    s_xnor_b32(a: u32, b: u32) -> u32 = nonzero(w, !(a ^ b));
    s_xnor_b64(a: u64, b: u64) -> u64 = nonzero(w, !(a ^ b));
    s_lshl_b32(a: u32, b: u32) -> u32 = nonzero(w, a.wrapping_shl(b));
    s_lshl_b64(a: u64, b: u32) -> u64 = nonzero(w, a.wrapping_shl(b));
    s_lshr_b32(a: u32, b: u32) -> u32 = nonzero(w, a.wrapping_shr(b));
    s_lshr_b64(a: u64, b: u32) -> u64 = nonzero(w, a.wrapping_shr(b));
    s_ashr_i32(a: i32, b: u32) -> i32 = nonzero(w, a.wrapping_shr(b));
    s_ashr_i64(a: i64, b: u32) -> i64 = nonzero(w, a.wrapping_shr(b));
    s_bfm_b32(a: u32, b: u32) -> u32 = (1u32.wrapping_shl(a) - 1).wrapping_shl(b);
    s_bfm_b64(a: u32, b: u32) -> u64 = (1u64.wrapping_shl(a) - 1).wrapping_shl(b);
    s_mul_i32(a: u32, b: u32) -> u32 = a.wrapping_mul(b);
    s_mul_u64(a: u64, b: u64) -> u64 = a.wrapping_mul(b);
    s_bfe_u32(a: u32, b: u32) -> u32 = nonzero(w, low_bits(a.wrapping_shr(b).into(), b) as u32);
    s_bfe_i32(a: i32, b: u32) -> i32 = nonzero(w, signed_low_bits(a.wrapping_shr(b).into(), b) as i32);
    s_bfe_u64(a: u64, b: u32) -> u64 = nonzero(w, low_bits(a.wrapping_shr(b), b));
    s_bfe_i64(a: i64, b: u32) -> i64 = nonzero(w, signed_low_bits(a.wrapping_shr(b), b));
    s_absdiff_i32(a: i32, b: i32) -> i32 = nonzero(w, a.wrapping_sub(b).wrapping_abs());
    s_mul_hi_u32(a: u32, b: u32) -> u32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    s_mul_hi_i32(a: i32, b: i32) -> i32 = ((i64::from(a) * i64::from(b)) >> 32) as i32;
    s_lshl1_add_u32(a: u32, b: u32) -> u32 = carry(w, (i64::from(a) << 1) + i64::from(b));
    s_lshl2_add_u32(a: u32, b: u32) -> u32 = carry(w, (i64::from(a) << 2) + i64::from(b));
    s_lshl3_add_u32(a: u32, b: u32) -> u32 = carry(w, (i64::from(a) << 3) + i64::from(b));
    s_lshl4_add_u32(a: u32, b: u32) -> u32 = carry(w, (i64::from(a) << 4) + i64::from(b));
    s_pack_ll_b32_b16(a: u32, b: u32) -> u32 = a & 0xffff | b << 16;
    s_pack_lh_b32_b16(a: u32, b: u32) -> u32 = a & 0xffff | b & 0xffff_0000;
    s_pack_hl_b32_b16(a: u32, b: u32) -> u32 = a >> 16 | b << 16;
    s_pack_hh_b32_b16(a: u32, b: u32) -> u32 = a >> 16 | b & 0xffff_0000;

    s_mov_b32(a: u32) -> u32 = a;
    s_mov_b64(a: u64) -> u64 = a;
    s_cmov_b32(a: u32, old: u32) -> u32 = if w.scc { a } else { old };
    s_cmov_b64(a: u64, old: u64) -> u64 = if w.scc { a } else { old };
    s_not_b32(a: u32) -> u32 = nonzero(w, !a);
    s_not_b64(a: u64) -> u64 = nonzero(w, !a);
    s_wqm_b32(a: u32) -> u32 = nonzero(w, repeat_bits(busy_quads(a.into()), 4) as u32);
    s_wqm_b64(a: u64) -> u64 = nonzero(w, repeat_bits(busy_quads(a), 4));
    s_brev_b32(a: u32) -> u32 = a.reverse_bits();
    s_brev_b64(a: u64) -> u64 = a.reverse_bits();
    s_bcnt0_i32_b32(a: u32) -> u32 = nonzero(w, a.count_zeros());
    s_bcnt0_i32_b64(a: u64) -> u32 = nonzero(w, a.count_zeros());
    s_bcnt1_i32_b32(a: u32) -> u32 = nonzero(w, a.count_ones());
    s_bcnt1_i32_b64(a: u64) -> u32 = nonzero(w, a.count_ones());
    s_ff0_i32_b32(a: u32) -> u32 = position(a.trailing_ones(), 32);
    s_ff0_i32_b64(a: u64) -> u32 = position(a.trailing_ones(), 64);
    s_ff1_i32_b32 | s_ctz_i32_b32(a: u32) -> u32 = position(a.trailing_zeros(), 32);
    s_ff1_i32_b64 | s_ctz_i32_b64(a: u64) -> u32 = position(a.trailing_zeros(), 64);
    s_flbit_i32_b32 | s_clz_i32_u32(a: u32) -> u32 = position(a.leading_zeros(), 32);
    s_flbit_i32_b64 | s_clz_i32_u64(a: u64) -> u32 = position(a.leading_zeros(), 64);
    s_flbit_i32 | s_cls_i32(a: i32) -> u32 = position((a ^ a >> 31).leading_zeros(), 32);
    s_flbit_i32_i64 | s_cls_i32_i64(a: i64) -> u32 = position((a ^ a >> 63).leading_zeros(), 64);
    s_sext_i32_i8(a: u32) -> i32 = (a as i8).into();
    s_sext_i32_i16(a: u32) -> i32 = (a as i16).into();
    s_bitset0_b32(a: u32, old: u32) -> u32 = old & !1u32.wrapping_shl(a);
    s_bitset0_b64(a: u32, old: u64) -> u64 = old & !1u64.wrapping_shl(a);
    s_bitset1_b32(a: u32, old: u32) -> u32 = old | 1u32.wrapping_shl(a);
    s_bitset1_b64(a: u32, old: u64) -> u64 = old | 1u64.wrapping_shl(a);
    s_getpc_b64[UsesPc]() -> u64 = w.pc;
    s_setpc_b64[UsesPc](target: u64) -> () = w.pc = target;
    s_swappc_b64[UsesPc](target: u64) -> u64 = replace(&mut w.pc, target);
    s_quadmask_b32(a: u32) -> u32 = nonzero(w, busy_quads(a.into()));
    s_quadmask_b64(a: u64) -> u64 = nonzero(w, busy_quads(a).into());
    s_movrels_b32[IndexedSource](register: u32) -> u32 = w.sgpr(indexed(w, register));
    s_movrels_b64[IndexedSource](register: u64) -> u64 = w.pair(indexed(w, register as u32));
    s_movreld_b32[IndexedDestination](a: u32, register: u32) -> () = w.set_sgpr(indexed(w, register), a);
    s_movreld_b64[IndexedDestination](a: u64, register: u64) -> () = w.set_pair(indexed(w, register as u32), a);
    s_movrelsd_2_b32[IndexedBoth](from: u32, to: u32) -> () = {
        let m0 = w.sgpr(M0);
        w.set_sgpr((to + (m0 >> 16)) as u8, w.sgpr(from.wrapping_add(m0) as u8));
    };
    s_abs_i32(a: i32) -> i32 = nonzero(w, a.wrapping_abs());
    s_set_gpr_idx_idx(index: u32) -> () = set_m0_bits(w, 0xff, index);
    s_bitreplicate_b64_b32(a: u32) -> u64 = repeat_bits(a, 2);

    s_and_saveexec_b32(a: u32) -> u32 = change_exec(w, |e: u32| a & e).0;
    s_or_saveexec_b32(a: u32) -> u32 = change_exec(w, |e: u32| a | e).0;
    s_xor_saveexec_b32(a: u32) -> u32 = change_exec(w, |e: u32| a ^ e).0;
    s_nand_saveexec_b32(a: u32) -> u32 = change_exec(w, |e: u32| !(a & e)).0;
    s_nor_saveexec_b32(a: u32) -> u32 = change_exec(w, |e: u32| !(a | e)).0;
    s_xnor_saveexec_b32(a: u32) -> u32 = change_exec(w, |e: u32| !(a ^ e)).0;
    s_andn1_saveexec_b32 | s_and_not0_saveexec_b32(a: u32) -> u32 = change_exec(w, |e: u32| !a & e).0;
    s_andn2_saveexec_b32 | s_and_not1_saveexec_b32(a: u32) -> u32 = change_exec(w, |e: u32| a & !e).0;
    s_orn1_saveexec_b32 | s_or_not0_saveexec_b32(a: u32) -> u32 = change_exec(w, |e: u32| !a | e).0;
    s_orn2_saveexec_b32 | s_or_not1_saveexec_b32(a: u32) -> u32 = change_exec(w, |e: u32| a | !e).0;
    s_andn1_wrexec_b32 | s_and_not0_wrexec_b32(a: u32) -> u32 = change_exec(w, |e: u32| !a & e).1;
    s_andn2_wrexec_b32 | s_and_not1_wrexec_b32(a: u32) -> u32 = change_exec(w, |e: u32| a & !e).1;
    s_and_saveexec_b64(a: u64) -> u64 = change_exec(w, |e: u64| a & e).0;
    s_or_saveexec_b64(a: u64) -> u64 = change_exec(w, |e: u64| a | e).0;
    s_xor_saveexec_b64(a: u64) -> u64 = change_exec(w, |e: u64| a ^ e).0;
    s_nand_saveexec_b64(a: u64) -> u64 = change_exec(w, |e: u64| !(a & e)).0;
    s_nor_saveexec_b64(a: u64) -> u64 = change_exec(w, |e: u64| !(a | e)).0;
    s_xnor_saveexec_b64(a: u64) -> u64 = change_exec(w, |e: u64| !(a ^ e)).0;
    s_andn1_saveexec_b64 | s_and_not0_saveexec_b64(a: u64) -> u64 = change_exec(w, |e: u64| !a & e).0;
    s_andn2_saveexec_b64 | s_and_not1_saveexec_b64(a: u64) -> u64 = change_exec(w, |e: u64| a & !e).0;
    s_orn1_saveexec_b64 | s_or_not0_saveexec_b64(a: u64) -> u64 = change_exec(w, |e: u64| !a | e).0;
    s_orn2_saveexec_b64 | s_or_not1_saveexec_b64(a: u64) -> u64 = change_exec(w, |e: u64| a | !e).0;
    s_andn1_wrexec_b64 | s_and_not0_wrexec_b64(a: u64) -> u64 = change_exec(w, |e: u64| !a & e).1;
    s_andn2_wrexec_b64 | s_and_not1_wrexec_b64(a: u64) -> u64 = change_exec(w, |e: u64| a & !e).1;

    s_movk_i32(k: i16) -> i32 = k.into();
    s_cmovk_i32(k: i16, old: i32) -> i32 = if w.scc { k.into() } else { old };
    s_cmpk_eq_i32(k: i16, a: i32) -> () = w.scc = a == k.into();
    s_cmpk_lg_i32(k: i16, a: i32) -> () = w.scc = a != k.into();
    s_cmpk_gt_i32(k: i16, a: i32) -> () = w.scc = a > k.into();
    s_cmpk_ge_i32(k: i16, a: i32) -> () = w.scc = a >= k.into();
    s_cmpk_lt_i32(k: i16, a: i32) -> () = w.scc = a < k.into();
    s_cmpk_le_i32(k: i16, a: i32) -> () = w.scc = a <= k.into();
    s_cmpk_eq_u32(k: u16, a: u32) -> () = w.scc = a == k.into();
    s_cmpk_lg_u32(k: u16, a: u32) -> () = w.scc = a != k.into();
    s_cmpk_gt_u32(k: u16, a: u32) -> () = w.scc = a > k.into();
    s_cmpk_ge_u32(k: u16, a: u32) -> () = w.scc = a >= k.into();
    s_cmpk_lt_u32(k: u16, a: u32) -> () = w.scc = a < k.into();
    s_cmpk_le_u32(k: u16, a: u32) -> () = w.scc = a <= k.into();
    s_addk_i32 | s_addk_co_i32(k: i16, a: i32) -> i32 = flag(w, a.overflowing_add(k.into()));
    s_mulk_i32(k: i16, a: i32) -> i32 = a.wrapping_mul(k.into());
    s_call_b64[Branch](target: u64) -> u64 = replace(&mut w.pc, target);

    s_cmp_eq_i32(a: i32, b: i32) -> () = w.scc = a == b;
    s_cmp_lg_i32(a: i32, b: i32) -> () = w.scc = a != b;
    s_cmp_gt_i32(a: i32, b: i32) -> () = w.scc = a > b;
    s_cmp_ge_i32(a: i32, b: i32) -> () = w.scc = a >= b;
    s_cmp_lt_i32(a: i32, b: i32) -> () = w.scc = a < b;
    s_cmp_le_i32(a: i32, b: i32) -> () = w.scc = a <= b;
    s_cmp_eq_u32(a: u32, b: u32) -> () = w.scc = a == b;
    s_cmp_lg_u32(a: u32, b: u32) -> () = w.scc = a != b;
    s_cmp_gt_u32(a: u32, b: u32) -> () = w.scc = a > b;
    s_cmp_ge_u32(a: u32, b: u32) -> () = w.scc = a >= b;
    s_cmp_lt_u32(a: u32, b: u32) -> () = w.scc = a < b;
    s_cmp_le_u32(a: u32, b: u32) -> () = w.scc = a <= b;
    s_bitcmp0_b32(a: u32, b: u32) -> () = w.scc = a.wrapping_shr(b) & 1 == 0;
    s_bitcmp1_b32(a: u32, b: u32) -> () = w.scc = a.wrapping_shr(b) & 1 == 1;
    s_bitcmp0_b64(a: u64, b: u32) -> () = w.scc = a.wrapping_shr(b) & 1 == 0;
    s_bitcmp1_b64(a: u64, b: u32) -> () = w.scc = a.wrapping_shr(b) & 1 == 1;
    s_set_gpr_idx_on[RawSecond](index: u32, operands: u32) -> () = {
        w.mode.0 |= Mode::GPR_INDEXING;
        set_m0_bits(w, 0xf0ff, operands << 12 | index & 0xff);
    };
    s_cmp_eq_u64(a: u64, b: u64) -> () = w.scc = a == b;
    s_cmp_lg_u64(a: u64, b: u64) -> () = w.scc = a != b;

    s_branch[Branch](target: u64) -> () = w.pc = target;
    s_cbranch_scc0[Branch](target: u64) -> () = if !w.scc { w.pc = target };
    s_cbranch_scc1[Branch](target: u64) -> () = if w.scc { w.pc = target };
    s_cbranch_vccz[Branch](target: u64) -> () = if w.mask(VCC) == 0 { w.pc = target };
    s_cbranch_vccnz[Branch](target: u64) -> () = if w.mask(VCC) != 0 { w.pc = target };
    s_cbranch_execz[Branch](target: u64) -> () = if w.exec() == 0 { w.pc = target };
    s_cbranch_execnz[Branch](target: u64) -> () = if w.exec() != 0 { w.pc = target };
    s_round_mode(bits: u32) -> () = set_mode_bits(w, Mode::ROUNDING, bits);
    s_denorm_mode(bits: u32) -> () = set_mode_bits(w, Mode::DENORMALS, bits << 4);
    s_set_gpr_idx_off() -> () = w.mode.0 &= !Mode::GPR_INDEXING;
    s_set_gpr_idx_mode(operands: u32) -> () = set_m0_bits(w, 0xf000, operands << 12);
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

/// Changes as much of `exec` as `T` holds. Returns the old value and the new one.
fn change_exec<T: Value>(wave: &mut Wave, change: impl Fn(T) -> T) -> (T, T) {
    let old = T::from_raw(wave.pair(EXEC));
    let new = nonzero(wave, change(old));
    if T::TYPE.is_wide() {
        wave.set_pair(EXEC, new.to_raw());
    } else {
        wave.set_sgpr(EXEC, new.to_raw() as u32);
    }
    (old, new)
}

fn set_mode_bits(wave: &mut Wave, mask: u32, bits: u32) {
    wave.mode.0 = wave.mode.0 & !mask | bits & mask;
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
