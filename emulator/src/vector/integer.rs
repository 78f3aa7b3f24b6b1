//! Integer arithmetic.

use super::table::{Clamp, Op, vector_ops};

pub static OPS: &[Op] = vector_ops! {
    simd v_add_u32 | v_add_nc_u32(a: u32, b: u32, k: Clamp) -> u32 = add(a, b, false, k).0;
    simd v_sub_u32 | v_sub_nc_u32(a: u32, b: u32, k: Clamp) -> u32 = subtract(a, b, false, k).0;
    simd v_subrev_u32 | v_subrev_nc_u32(a: u32, b: u32, k: Clamp) -> u32 = subtract(b, a, false, k).0;
    simd v_add_co_u32(a: u32, b: u32, k: Clamp) -> (u32, bool) = add(a, b, false, k);
    simd v_sub_co_u32(a: u32, b: u32, k: Clamp) -> (u32, bool) = subtract(a, b, false, k);
    simd v_subrev_co_u32(a: u32, b: u32, k: Clamp) -> (u32, bool) = subtract(b, a, false, k);
    simd v_addc_co_u32 | v_add_co_ci_u32(a: u32, b: u32, c: bool, k: Clamp) -> (u32, bool) = add(a, b, c, k);
    simd v_subb_co_u32 | v_sub_co_ci_u32(a: u32, b: u32, c: bool, k: Clamp) -> (u32, bool) = subtract(a, b, c, k);
    simd v_subbrev_co_u32 | v_subrev_co_ci_u32(a: u32, b: u32, c: bool, k: Clamp) -> (u32, bool) = subtract(b, a, c, k);
    lane v_add_i32 | v_add_nc_i32(a: i32, b: i32, k: Clamp) -> i32 = k.i32(wide(a) + wide(b));
    lane v_sub_i32 | v_sub_nc_i32(a: i32, b: i32, k: Clamp) -> i32 = k.i32(wide(a) - wide(b));
    simd v_add3_u32(a: u32, b: u32, c: u32) -> u32 = a.wrapping_add(b).wrapping_add(c);
    simd v_xad_u32(a: u32, b: u32, c: u32) -> u32 = (a ^ b).wrapping_add(c);
    simd v_lshl_add_u32(a: u32, b: u32, c: u32) -> u32 = a.wrapping_shl(b).wrapping_add(c);
    simd v_add_lshl_u32(a: u32, b: u32, c: u32) -> u32 = a.wrapping_add(b).wrapping_shl(c);
    simd v_lshl_add_u64(a: u64, b: u32, c: u64) -> u64 = (a << (b & 7)).wrapping_add(c);

    simd v_mul_lo_u32(a: u32, b: u32) -> u32 = a.wrapping_mul(b);
    simd v_mul_hi_u32(a: u32, b: u32) -> u32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    simd v_mul_hi_i32(a: i32, b: i32) -> i32 = ((wide(a) * wide(b)) >> 32) as i32;
    simd v_mul_i32_i24(a: i32, b: i32, k: Clamp) -> i32 = k.i32(i24(a) * i24(b));
    lane v_mul_hi_i32_i24(a: i32, b: i32) -> i32 = ((i24(a) * i24(b)) >> 32) as i32;
    simd v_mul_u32_u24(a: u32, b: u32, k: Clamp) -> u32 = k.u32(u24(a) * u24(b));
    lane v_mul_hi_u32_u24(a: u32, b: u32) -> u32 = ((u24(a) * u24(b)) >> 32) as u32;
    simd v_mad_i32_i24(a: i32, b: i32, c: i32, k: Clamp) -> i32 = k.i32(i24(a) * i24(b) + wide(c));
    simd v_mad_u32_u24(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(u24(a) * u24(b) + wide(c));
    simd v_mad_u64_u32 | v_mad_co_u64_u32(a: u32, b: u32, c: u64, k: Clamp) -> (u64, bool) = {
        let sum = (u64::from(a) * u64::from(b)).wrapping_add(c);
        (if k.0 && sum < c { u64::MAX } else { sum }, sum < c)
    };
    // The mask is bit 64 of the 65-bit result.
    lane v_mad_i64_i32 | v_mad_co_i64_i32(a: i32, b: i32, c: i64, k: Clamp) -> (i64, bool) = {
        let exact = i128::from(wide(a) * wide(b)) + i128::from(c);
        (k.i64(exact), exact < 0)
    };

    simd v_min_i32(a: i32, b: i32) -> i32 = a.min(b);
    simd v_max_i32(a: i32, b: i32) -> i32 = a.max(b);
    simd v_min_u32(a: u32, b: u32) -> u32 = a.min(b);
    simd v_max_u32(a: u32, b: u32) -> u32 = a.max(b);
    lane v_min3_i32(a: i32, b: i32, c: i32) -> i32 = a.min(b).min(c);
    lane v_min3_u32(a: u32, b: u32, c: u32) -> u32 = a.min(b).min(c);
    lane v_max3_i32(a: i32, b: i32, c: i32) -> i32 = a.max(b).max(c);
    lane v_max3_u32(a: u32, b: u32, c: u32) -> u32 = a.max(b).max(c);
    lane v_med3_i32(a: i32, b: i32, c: i32) -> i32 = median(a, b, c);
    lane v_med3_u32(a: u32, b: u32, c: u32) -> u32 = median(a, b, c);
    lane v_minmax_i32(a: i32, b: i32, c: i32) -> i32 = a.min(b).max(c);
    lane v_minmax_u32(a: u32, b: u32, c: u32) -> u32 = a.min(b).max(c);
    lane v_maxmin_i32(a: i32, b: i32, c: i32) -> i32 = a.max(b).min(c);
    lane v_maxmin_u32(a: u32, b: u32, c: u32) -> u32 = a.max(b).min(c);

    simd v_add_u16 | v_add_nc_u16(a: u16, b: u16, k: Clamp) -> u16 = if k.0 { a.saturating_add(b) } else { a.wrapping_add(b) };
    lane v_sub_u16 | v_sub_nc_u16(a: u16, b: u16, k: Clamp) -> u16 = k.u16(wide(a) - wide(b));
    lane v_subrev_u16(a: u16, b: u16, k: Clamp) -> u16 = k.u16(wide(b) - wide(a));
    lane v_add_i16[KEEPS_HALF] | v_add_nc_i16(a: i16, b: i16, k: Clamp) -> i16 = k.i16(wide(a) + wide(b));
    lane v_sub_i16[KEEPS_HALF] | v_sub_nc_i16(a: i16, b: i16, k: Clamp) -> i16 = k.i16(wide(a) - wide(b));
    lane v_mul_lo_u16(a: u16, b: u16) -> u16 = a.wrapping_mul(b);
    lane v_mad_u16[KEEPS_HALF] | v_mad_legacy_u16(a: u16, b: u16, c: u16, k: Clamp) -> u16 = k.u16(mad(a, b, c));
    lane v_mad_i16[KEEPS_HALF] | v_mad_legacy_i16(a: i16, b: i16, c: i16, k: Clamp) -> i16 = k.i16(mad(a, b, c));
    lane v_mad_u32_u16(a: u16, b: u16, c: u32, k: Clamp) -> u32 = k.u32(mad(a, b, c));
    lane v_mad_i32_i16(a: i16, b: i16, c: i32, k: Clamp) -> i32 = k.i32(mad(a, b, c));
    lane v_max_u16(a: u16, b: u16) -> u16 = a.max(b);
    lane v_max_i16(a: i16, b: i16) -> i16 = a.max(b);
    lane v_min_u16(a: u16, b: u16) -> u16 = a.min(b);
    lane v_min_i16(a: i16, b: i16) -> i16 = a.min(b);
    lane v_min3_i16[KEEPS_HALF](a: i16, b: i16, c: i16) -> i16 = a.min(b).min(c);
    lane v_min3_u16[KEEPS_HALF](a: u16, b: u16, c: u16) -> u16 = a.min(b).min(c);
    lane v_max3_i16[KEEPS_HALF](a: i16, b: i16, c: i16) -> i16 = a.max(b).max(c);
    lane v_max3_u16[KEEPS_HALF](a: u16, b: u16, c: u16) -> u16 = a.max(b).max(c);
    lane v_med3_i16[KEEPS_HALF](a: i16, b: i16, c: i16) -> i16 = median(a, b, c);
    lane v_med3_u16[KEEPS_HALF](a: u16, b: u16, c: u16) -> u16 = median(a, b, c);
};

#[inline(always)]
fn add(a: u32, b: u32, carry_in: bool, clamp: Clamp) -> (u32, bool) {
    let partial = a.wrapping_add(b);
    let sum = partial.wrapping_add(carry_in.into());
    let carry = (partial < a) | (sum < partial);
    (if carry & clamp.0 { u32::MAX } else { sum }, carry)
}

#[inline(always)]
fn subtract(a: u32, b: u32, borrow_in: bool, clamp: Clamp) -> (u32, bool) {
    let borrow = (a < b) | ((a == b) & borrow_in);
    (
        if borrow & clamp.0 {
            0
        } else {
            a.wrapping_sub(b).wrapping_sub(borrow_in.into())
        },
        borrow,
    )
}

#[inline(always)]
fn wide(value: impl Into<i64>) -> i64 {
    value.into()
}

fn mad<T: Into<i64>>(a: T, b: T, c: impl Into<i64>) -> i64 {
    wide(a) * wide(b) + wide(c)
}

#[inline(always)]
fn i24(value: i32) -> i64 {
    wide(value << 8 >> 8)
}

#[inline(always)]
fn u24(value: u32) -> i64 {
    wide(value & 0xff_ffff)
}

fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    c.clamp(a.min(b), a.max(b))
}
