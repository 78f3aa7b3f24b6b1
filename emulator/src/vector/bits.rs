//! Moves, logic, shifts and bit fields.

use super::table::{Lane, Op, vector_ops};
use crate::lanes::join;
use crate::scalar::table::position;

pub static OPS: &[Op] = vector_ops! {
    simd v_mov_b32 | v_movrels_b32[INDEX_ON_SOURCE] | v_movreld_b32[INDEX_ON_RESULT] | v_movrelsd_b32[INDEX_ON_SOURCE, INDEX_ON_RESULT] | v_movrelsd_2_b32[LOW_INDEX_ON_SOURCE, HIGH_INDEX_ON_RESULT](a: u32) -> u32 = a;
    simd v_mov_b16(a: u16) -> u16 = a;
    simd v_mov_b64(a: u64) -> u64 = a;
    simd v_cndmask_b32(a: u32, b: u32, second: bool) -> u32 = if second { b } else { a };
    simd v_cndmask_b16(a: u16, b: u16, second: bool) -> u16 = if second { b } else { a };

    simd v_not_b32(a: u32) -> u32 = !a;
    simd v_and_b32(a: u32, b: u32) -> u32 = a & b;
    simd v_or_b32(a: u32, b: u32) -> u32 = a | b;
    simd v_xor_b32(a: u32, b: u32) -> u32 = a ^ b;
    simd v_xnor_b32(a: u32, b: u32) -> u32 = !(a ^ b);
    simd v_lshl_or_b32(a: u32, b: u32, c: u32) -> u32 = a.wrapping_shl(b) | c;
    simd v_and_or_b32(a: u32, b: u32, c: u32) -> u32 = a & b | c;
    simd v_or3_b32(a: u32, b: u32, c: u32) -> u32 = a | b | c;
    simd v_xor3_b32(a: u32, b: u32, c: u32) -> u32 = a ^ b ^ c;
    lane v_not_b16(a: u16) -> u16 = !a;
    simd v_and_b16(a: u16, b: u16) -> u16 = a & b;
    simd v_or_b16(a: u16, b: u16) -> u16 = a | b;
    lane v_xor_b16(a: u16, b: u16) -> u16 = a ^ b;

    simd v_lshrrev_b32(shift: u32, a: u32) -> u32 = a.wrapping_shr(shift);
    simd v_ashrrev_i32(shift: u32, a: i32) -> i32 = a.wrapping_shr(shift);
    simd v_lshlrev_b32(shift: u32, a: u32) -> u32 = a.wrapping_shl(shift);
    simd v_lshlrev_b16(shift: u16, a: u16) -> u16 = (u32::from(a) << (shift & 15)) as u16;
    simd v_lshrrev_b16(shift: u16, a: u16) -> u16 = a >> (shift & 15);
    lane v_ashrrev_i16(shift: u16, a: i16) -> i16 = a >> (shift & 15);
    simd v_lshlrev_b64(shift: u32, a: u64) -> u64 = a.wrapping_shl(shift);
    simd v_lshrrev_b64(shift: u32, a: u64) -> u64 = a.wrapping_shr(shift);
    simd v_ashrrev_i64(shift: u32, a: i64) -> i64 = a.wrapping_shr(shift);
    simd v_alignbit_b32(high: u32, low: u32, shift: u16) -> u32 = (join(low, high) >> (shift & 31)) as u32;
    lane v_alignbyte_b32(high: u32, low: u32, shift: u16) -> u32 = (join(low, high) >> (8 * (shift & 3))) as u32;

    simd v_bfe_u32(a: u32, start: u32, width: u32) -> u32 = a.wrapping_shr(start) & ones(width);
    simd v_bfe_i32(a: i32, start: u32, width: u32) -> i32 = {
        let above = width.wrapping_neg();
        if width & 31 == 0 { 0 } else { a.wrapping_shr(start).wrapping_shl(above).wrapping_shr(above) }
    };
    simd v_bfi_b32(mask: u32, a: u32, b: u32) -> u32 = a & mask | b & !mask;
    lane v_bfm_b32(width: u32, start: u32) -> u32 = ones(width).wrapping_shl(start);
    lane v_perm_b32(high: u32, low: u32, selectors: u32) -> u32 = {
        u32::from_le_bytes(selectors.to_le_bytes().map(|selector| select_byte(join(low, high), selector)))
    };

    lane v_bfrev_b32(a: u32) -> u32 = a.reverse_bits();
    lane v_ffbh_u32 | v_clz_i32_u32(a: u32) -> u32 = position(a.leading_zeros(), 32);
    lane v_ffbl_b32 | v_ctz_i32_b32(a: u32) -> u32 = position(a.trailing_zeros(), 32);
    lane v_ffbh_i32 | v_cls_i32(a: i32) -> u32 = position((a ^ a >> 31).leading_zeros(), 32);
    lane v_bcnt_u32_b32(a: u32, b: u32) -> u32 = a.count_ones().wrapping_add(b);
    lane v_mbcnt_lo_u32_b32(a: u32, b: u32, lane: Lane) -> u32 = count_below(join(a, 0), lane).wrapping_add(b);
    lane v_mbcnt_hi_u32_b32(a: u32, b: u32, lane: Lane) -> u32 = count_below(join(0, a), lane).wrapping_add(b);
};

#[inline(always)]
fn ones(width: u32) -> u32 {
    1u32.wrapping_shl(width) - 1
}

fn count_below(mask: u64, lane: Lane) -> u32 {
    (mask & ((1 << lane.0) - 1)).count_ones()
}

fn select_byte(bytes: u64, selector: u8) -> u8 {
    match selector {
        0..=7 => (bytes >> (8 * selector)) as u8,
        // The sign of one of the four 16-bit words.
        8..=11 => ((bytes >> (16 * (selector - 8))) as i16 >> 15) as u8,
        12 => 0,
        _ => 0xff,
    }
}
