//! Integer arithmetic.

use super::table::{Clamp, Op, vector_ops};

pub static OPS: &[Op] = vector_ops! {
    simd VOP2 52 v_add_u32(a: u32, b: u32, k: Clamp) -> u32 = add(a, b, false, k).0;
    simd VOP2 53 v_sub_u32(a: u32, b: u32, k: Clamp) -> u32 = subtract(a, b, false, k).0;
    simd VOP2 54 v_subrev_u32(a: u32, b: u32, k: Clamp) -> u32 = subtract(b, a, false, k).0;
    simd VOP2 25 v_add_co_u32(a: u32, b: u32, k: Clamp) -> (u32, bool) = add(a, b, false, k);
    simd VOP2 26 v_sub_co_u32(a: u32, b: u32, k: Clamp) -> (u32, bool) = subtract(a, b, false, k);
    simd VOP2 27 v_subrev_co_u32(a: u32, b: u32, k: Clamp) -> (u32, bool) = subtract(b, a, false, k);
    simd VOP2 28 v_addc_co_u32(a: u32, b: u32, c: bool, k: Clamp) -> (u32, bool) = add(a, b, c, k);
    simd VOP2 29 v_subb_co_u32(a: u32, b: u32, c: bool, k: Clamp) -> (u32, bool) = subtract(a, b, c, k);
    simd VOP2 30 v_subbrev_co_u32(a: u32, b: u32, c: bool, k: Clamp) -> (u32, bool) = subtract(b, a, c, k);
    lane VOP3 668 v_add_i32(a: i32, b: i32, k: Clamp) -> i32 = k.i32(wide(a) + wide(b));
    lane VOP3 669 v_sub_i32(a: i32, b: i32, k: Clamp) -> i32 = k.i32(wide(a) - wide(b));
    simd VOP3 511 v_add3_u32(a: u32, b: u32, c: u32) -> u32 = a.wrapping_add(b).wrapping_add(c);
    simd VOP3 499 v_xad_u32(a: u32, b: u32, c: u32) -> u32 = (a ^ b).wrapping_add(c);
    simd VOP3 509 v_lshl_add_u32(a: u32, b: u32, c: u32) -> u32 = a.wrapping_shl(b).wrapping_add(c);
    simd VOP3 510 v_add_lshl_u32(a: u32, b: u32, c: u32) -> u32 = a.wrapping_add(b).wrapping_shl(c);
    simd VOP3 520 v_lshl_add_u64[GFX942](a: u64, b: u32, c: u64) -> u64 = (a << (b & 7)).wrapping_add(c);

    simd VOP3 645 v_mul_lo_u32(a: u32, b: u32) -> u32 = a.wrapping_mul(b);
    simd VOP3 646 v_mul_hi_u32(a: u32, b: u32) -> u32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    simd VOP3 647 v_mul_hi_i32(a: i32, b: i32) -> i32 = ((wide(a) * wide(b)) >> 32) as i32;
    simd VOP2 6 v_mul_i32_i24(a: i32, b: i32, k: Clamp) -> i32 = k.i32(i24(a) * i24(b));
    lane VOP2 7 v_mul_hi_i32_i24(a: i32, b: i32) -> i32 = ((i24(a) * i24(b)) >> 32) as i32;
    simd VOP2 8 v_mul_u32_u24(a: u32, b: u32, k: Clamp) -> u32 = k.u32(u24(a) * u24(b));
    lane VOP2 9 v_mul_hi_u32_u24(a: u32, b: u32) -> u32 = ((u24(a) * u24(b)) >> 32) as u32;
    simd VOP3 450 v_mad_i32_i24(a: i32, b: i32, c: i32, k: Clamp) -> i32 = k.i32(i24(a) * i24(b) + wide(c));
    simd VOP3 451 v_mad_u32_u24(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(u24(a) * u24(b) + wide(c));
    simd VOP3 488 v_mad_u64_u32(a: u32, b: u32, c: u64, k: Clamp) -> (u64, bool) = {
        let sum = (u64::from(a) * u64::from(b)).wrapping_add(c);
        (if k.0 && sum < c { u64::MAX } else { sum }, sum < c)
    };
    // The mask is bit 64 of the 65-bit result.
    lane VOP3 489 v_mad_i64_i32(a: i32, b: i32, c: i64, k: Clamp) -> (i64, bool) = {
        let exact = i128::from(wide(a) * wide(b)) + i128::from(c);
        (k.i64(exact), exact < 0)
    };

    simd VOP2 12 v_min_i32(a: i32, b: i32) -> i32 = a.min(b);
    simd VOP2 13 v_max_i32(a: i32, b: i32) -> i32 = a.max(b);
    simd VOP2 14 v_min_u32(a: u32, b: u32) -> u32 = a.min(b);
    simd VOP2 15 v_max_u32(a: u32, b: u32) -> u32 = a.max(b);
    lane VOP3 465 v_min3_i32(a: i32, b: i32, c: i32) -> i32 = a.min(b).min(c);
    lane VOP3 466 v_min3_u32(a: u32, b: u32, c: u32) -> u32 = a.min(b).min(c);
    lane VOP3 468 v_max3_i32(a: i32, b: i32, c: i32) -> i32 = a.max(b).max(c);
    lane VOP3 469 v_max3_u32(a: u32, b: u32, c: u32) -> u32 = a.max(b).max(c);
    lane VOP3 471 v_med3_i32(a: i32, b: i32, c: i32) -> i32 = median(a, b, c);
    lane VOP3 472 v_med3_u32(a: u32, b: u32, c: u32) -> u32 = median(a, b, c);

    simd VOP2 38 v_add_u16(a: u16, b: u16, k: Clamp) -> u16 = if k.0 { a.saturating_add(b) } else { a.wrapping_add(b) };
    lane VOP2 39 v_sub_u16(a: u16, b: u16, k: Clamp) -> u16 = k.u16(wide(a) - wide(b));
    lane VOP2 40 v_subrev_u16(a: u16, b: u16, k: Clamp) -> u16 = k.u16(wide(b) - wide(a));
    lane VOP3 670 v_add_i16[KEEPS_HALF](a: i16, b: i16, k: Clamp) -> i16 = k.i16(wide(a) + wide(b));
    lane VOP3 671 v_sub_i16[KEEPS_HALF](a: i16, b: i16, k: Clamp) -> i16 = k.i16(wide(a) - wide(b));
    lane VOP2 41 v_mul_lo_u16(a: u16, b: u16) -> u16 = a.wrapping_mul(b);
    lane VOP3 491 v_mad_legacy_u16(a: u16, b: u16, c: u16, k: Clamp) -> u16 = k.u16(mad(a, b, c));
    lane VOP3 492 v_mad_legacy_i16(a: i16, b: i16, c: i16, k: Clamp) -> i16 = k.i16(mad(a, b, c));
    lane VOP3 516 v_mad_u16[KEEPS_HALF](a: u16, b: u16, c: u16, k: Clamp) -> u16 = k.u16(mad(a, b, c));
    lane VOP3 517 v_mad_i16[KEEPS_HALF](a: i16, b: i16, c: i16, k: Clamp) -> i16 = k.i16(mad(a, b, c));
    lane VOP3 497 v_mad_u32_u16(a: u16, b: u16, c: u32, k: Clamp) -> u32 = k.u32(mad(a, b, c));
    lane VOP3 498 v_mad_i32_i16(a: i16, b: i16, c: i32, k: Clamp) -> i32 = k.i32(mad(a, b, c));
    lane VOP2 47 v_max_u16(a: u16, b: u16) -> u16 = a.max(b);
    lane VOP2 48 v_max_i16(a: i16, b: i16) -> i16 = a.max(b);
    lane VOP2 49 v_min_u16(a: u16, b: u16) -> u16 = a.min(b);
    lane VOP2 50 v_min_i16(a: i16, b: i16) -> i16 = a.min(b);
    lane VOP3 501 v_min3_i16[KEEPS_HALF](a: i16, b: i16, c: i16) -> i16 = a.min(b).min(c);
    lane VOP3 502 v_min3_u16[KEEPS_HALF](a: u16, b: u16, c: u16) -> u16 = a.min(b).min(c);
    lane VOP3 504 v_max3_i16[KEEPS_HALF](a: i16, b: i16, c: i16) -> i16 = a.max(b).max(c);
    lane VOP3 505 v_max3_u16[KEEPS_HALF](a: u16, b: u16, c: u16) -> u16 = a.max(b).max(c);
    lane VOP3 507 v_med3_i16[KEEPS_HALF](a: i16, b: i16, c: i16) -> i16 = median(a, b, c);
    lane VOP3 508 v_med3_u16[KEEPS_HALF](a: u16, b: u16, c: u16) -> u16 = median(a, b, c);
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
