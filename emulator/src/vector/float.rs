//! Floating-point arithmetic.
//!
//! Where the hardware approximates (reciprocals, roots, logarithms, sines), the result here is the
//! nearest value, which lies within the hardware's documented error.

use std::f64::consts::TAU;
use std::ops::{Add, Mul};

use half::f16;

use super::table::{Op, vector_ops};
use crate::float::{Float, power_of_two};
use crate::min_max::{max, min};
use crate::mode::Mode;
use crate::rounding::Rounding;

pub static OPS: &[Op] = vector_ops! {
    simd VOP2 1 v_add_f32(a: f32, b: f32, r: Rounding) -> f32 = r.add(a, b);
    simd VOP2 2 v_sub_f32(a: f32, b: f32, r: Rounding) -> f32 = r.add(a, -b);
    simd VOP2 3 v_subrev_f32(a: f32, b: f32, r: Rounding) -> f32 = r.add(b, -a);
    simd VOP2 5 v_mul_f32(a: f32, b: f32, r: Rounding) -> f32 = r.mul(a, b);
    lane VOP2 4 v_mul_legacy_f32[GFX900](a: f32, b: f32, r: Rounding) -> f32 = legacy_mul(a, b, r);
    lane VOP3 673 v_mul_legacy_f32[GFX942](a: f32, b: f32, r: Rounding) -> f32 = legacy_mul(a, b, r);
    simd VOP3 449 v_mad_f32[GFX900, OWN_DENORMALS](a: f32, b: f32, c: f32, r: Rounding) -> f32 = mad(a, b, c, r);
    simd VOP2 22 v_mac_f32[GFX900, OWN_DENORMALS, ACCUMULATES](a: f32, b: f32, c: f32, r: Rounding) -> f32 = mad(a, b, c, r);
    simd VOP2 23 v_madmk_f32[GFX900, OWN_DENORMALS, LITERAL_FACTOR](a: f32, b: f32, c: f32, r: Rounding) -> f32 = mad(a, b, c, r);
    simd VOP2 24 v_madak_f32[GFX900, OWN_DENORMALS, LITERAL_ADDEND](a: f32, b: f32, c: f32, r: Rounding) -> f32 = mad(a, b, c, r);
    lane VOP3 448 v_mad_legacy_f32[GFX900](a: f32, b: f32, c: f32, r: Rounding) -> f32 = mad(legacy_mul(a.flushed(), b.flushed(), r), 1.0, c, r);
    simd VOP3 459 v_fma_f32(a: f32, b: f32, c: f32, r: Rounding) -> f32 = r.fma(a, b, c);
    simd VOP2 59 v_fmac_f32[GFX942, ACCUMULATES](a: f32, b: f32, c: f32, r: Rounding) -> f32 = r.fma(a, b, c);
    simd VOP2 23 v_fmamk_f32[GFX942, LITERAL_FACTOR](a: f32, b: f32, c: f32, r: Rounding) -> f32 = r.fma(a, b, c);
    simd VOP2 24 v_fmaak_f32[GFX942, LITERAL_ADDEND](a: f32, b: f32, c: f32, r: Rounding) -> f32 = r.fma(a, b, c);
    simd VOP2 10 v_min_f32(a: f32, b: f32, m: Mode) -> f32 = min(a, b, m);
    simd VOP2 11 v_max_f32(a: f32, b: f32, m: Mode) -> f32 = max(a, b, m);
    lane VOP3 464 v_min3_f32(a: f32, b: f32, c: f32, m: Mode) -> f32 = min(min(a, b, m), c, m);
    lane VOP3 467 v_max3_f32(a: f32, b: f32, c: f32, m: Mode) -> f32 = max(max(a, b, m), c, m);
    lane VOP3 470 v_med3_f32(a: f32, b: f32, c: f32, m: Mode) -> f32 = median(a, b, c, m);
    lane VOP1 27 v_fract_f32(a: f32) -> f32 = fract(a);
    simd VOP1 28 v_trunc_f32(a: f32) -> f32 = a.trunc();
    simd VOP1 29 v_ceil_f32(a: f32) -> f32 = a.ceil();
    simd VOP1 30 v_rndne_f32(a: f32) -> f32 = a.round_ties_even();
    simd VOP1 31 v_floor_f32(a: f32) -> f32 = a.floor();
    simd VOP3 648 v_ldexp_f32(a: f32, exponent: i32, r: Rounding) -> f32 = r.ldexp(a, exponent);
    lane VOP1 51 v_frexp_exp_i32_f32(a: f32) -> i32 = frexp(a).1;
    lane VOP1 52 v_frexp_mant_f32(a: f32) -> f32 = frexp(a).0;

    // These flush f32 denormals in every mode.
    lane VOP1 32 v_exp_f32(a: f32) -> f32 = in_f64(a, f64::exp2).flushed();
    lane VOP1 75 v_exp_legacy_f32(a: f32) -> f32 = in_f64(a, f64::exp2).flushed();
    lane VOP1 33 v_log_f32(a: f32) -> f32 = in_f64(a.flushed(), f64::log2);
    lane VOP1 76 v_log_legacy_f32(a: f32) -> f32 = in_f64(a.flushed(), f64::log2);
    simd VOP1 34 v_rcp_f32(a: f32) -> f32 = a.flushed().recip().flushed();
    simd VOP1 35 v_rcp_iflag_f32(a: f32) -> f32 = a.flushed().recip().flushed();
    simd VOP1 36 v_rsq_f32(a: f32) -> f32 = a.flushed().widen().sqrt().recip() as f32;
    simd VOP1 39 v_sqrt_f32(a: f32) -> f32 = a.flushed().sqrt();

    lane VOP1 41 v_sin_f32(a: f32) -> f32 = in_f64(a, sin_of_turns);
    lane VOP1 42 v_cos_f32(a: f32) -> f32 = in_f64(a, cos_of_turns);

    simd VOP3 640 v_add_f64(a: f64, b: f64, r: Rounding) -> f64 = r.add(a, b);
    simd VOP3 641 v_mul_f64(a: f64, b: f64, r: Rounding) -> f64 = r.mul(a, b);
    simd VOP3 460 v_fma_f64(a: f64, b: f64, c: f64, r: Rounding) -> f64 = r.fma(a, b, c);
    simd VOP2 4 v_fmac_f64[GFX942, ACCUMULATES](a: f64, b: f64, c: f64, r: Rounding) -> f64 = r.fma(a, b, c);
    lane VOP3 642 v_min_f64(a: f64, b: f64, m: Mode) -> f64 = min(a, b, m);
    lane VOP3 643 v_max_f64(a: f64, b: f64, m: Mode) -> f64 = max(a, b, m);
    lane VOP1 50 v_fract_f64(a: f64) -> f64 = fract(a);
    lane VOP1 23 v_trunc_f64(a: f64) -> f64 = a.trunc();
    lane VOP1 24 v_ceil_f64(a: f64) -> f64 = a.ceil();
    lane VOP1 25 v_rndne_f64(a: f64) -> f64 = a.round_ties_even();
    lane VOP1 26 v_floor_f64(a: f64) -> f64 = a.floor();
    lane VOP3 644 v_ldexp_f64(a: f64, exponent: i32, r: Rounding) -> f64 = r.ldexp(a, exponent);
    lane VOP1 48 v_frexp_exp_i32_f64(a: f64) -> i32 = frexp(a).1;
    lane VOP1 49 v_frexp_mant_f64(a: f64) -> f64 = frexp(a).0;
    simd VOP1 37 v_rcp_f64(a: f64) -> f64 = a.recip();
    simd VOP1 38 v_rsq_f64(a: f64) -> f64 = a.sqrt().recip();
    lane VOP1 40 v_sqrt_f64(a: f64) -> f64 = a.sqrt();

    lane VOP2 31 v_add_f16(a: f16, b: f16, r: Rounding) -> f16 = r.add(a, b);
    lane VOP2 32 v_sub_f16(a: f16, b: f16, r: Rounding) -> f16 = r.add(a, -b);
    lane VOP2 33 v_subrev_f16(a: f16, b: f16, r: Rounding) -> f16 = r.add(b, -a);
    lane VOP2 34 v_mul_f16(a: f16, b: f16, r: Rounding) -> f16 = r.mul(a, b);
    lane VOP2 35 v_mac_f16[KEEPS_HALF, ACCUMULATES](a: f16, b: f16, c: f16, r: Rounding) -> f16 = mad(a, b, c, r);
    lane VOP2 36 v_madmk_f16[KEEPS_HALF, LITERAL_FACTOR](a: f16, b: f16, c: f16, r: Rounding) -> f16 = mad(a, b, c, r);
    lane VOP2 37 v_madak_f16[KEEPS_HALF, LITERAL_ADDEND](a: f16, b: f16, c: f16, r: Rounding) -> f16 = mad(a, b, c, r);
    lane VOP3 490 v_mad_legacy_f16(a: f16, b: f16, c: f16, r: Rounding) -> f16 = mad(a, b, c, r);
    lane VOP3 515 v_mad_f16[KEEPS_HALF](a: f16, b: f16, c: f16, r: Rounding) -> f16 = mad(a, b, c, r);
    lane VOP3 494 v_fma_legacy_f16(a: f16, b: f16, c: f16, r: Rounding) -> f16 = r.fma(a, b, c);
    lane VOP3 518 v_fma_f16[KEEPS_HALF](a: f16, b: f16, c: f16, r: Rounding) -> f16 = r.fma(a, b, c);
    lane VOP2 45 v_max_f16(a: f16, b: f16, m: Mode) -> f16 = max(a, b, m);
    lane VOP2 46 v_min_f16(a: f16, b: f16, m: Mode) -> f16 = min(a, b, m);
    lane VOP3 500 v_min3_f16[KEEPS_HALF](a: f16, b: f16, c: f16, m: Mode) -> f16 = min(min(a, b, m), c, m);
    lane VOP3 503 v_max3_f16[KEEPS_HALF](a: f16, b: f16, c: f16, m: Mode) -> f16 = max(max(a, b, m), c, m);
    lane VOP3 506 v_med3_f16[KEEPS_HALF](a: f16, b: f16, c: f16, m: Mode) -> f16 = median(a, b, c, m);
    lane VOP1 72 v_fract_f16(a: f16) -> f16 = fract(a);
    lane VOP1 70 v_trunc_f16(a: f16) -> f16 = in_f64(a, f64::trunc);
    lane VOP1 69 v_ceil_f16(a: f16) -> f16 = in_f64(a, f64::ceil);
    lane VOP1 71 v_rndne_f16(a: f16) -> f16 = in_f64(a, f64::round_ties_even);
    lane VOP1 68 v_floor_f16(a: f16) -> f16 = in_f64(a, f64::floor);
    lane VOP2 51 v_ldexp_f16(a: f16, exponent: i16, r: Rounding) -> f16 = r.ldexp(a, exponent.into());
    lane VOP1 67 v_frexp_exp_i16_f16(a: f16) -> i16 = frexp(a).1 as i16;
    lane VOP1 66 v_frexp_mant_f16(a: f16) -> f16 = frexp(a).0;
    lane VOP1 65 v_exp_f16(a: f16) -> f16 = in_f64(a, f64::exp2);
    lane VOP1 64 v_log_f16(a: f16) -> f16 = in_f64(a, f64::log2);
    lane VOP1 61 v_rcp_f16(a: f16) -> f16 = in_f64(a, f64::recip);
    lane VOP1 63 v_rsq_f16(a: f16) -> f16 = in_f64(a, |a| a.sqrt().recip());
    lane VOP1 62 v_sqrt_f16(a: f16) -> f16 = in_f64(a, f64::sqrt);
    lane VOP1 73 v_sin_f16(a: f16) -> f16 = in_f64(a, sin_of_turns);
    lane VOP1 74 v_cos_f16(a: f16) -> f16 = in_f64(a, cos_of_turns);

    // The decoder widens the sources of these that are f16.
    simd VOP3P 32 v_mad_mix_f32[GFX900](a: f32, b: f32, c: f32, r: Rounding) -> f32 = mad(a, b, c, r);
    lane VOP3P 33 v_mad_mixlo_f16[GFX900, KEEPS_HALF](a: f32, b: f32, c: f32, r: Rounding) -> f16 = r.convert(mad(a, b, c, r).into());
    lane VOP3P 34 v_mad_mixhi_f16[GFX900, KEEPS_HALF](a: f32, b: f32, c: f32, r: Rounding) -> f16 = r.convert(mad(a, b, c, r).into());
    simd VOP3P 32 v_fma_mix_f32[GFX942](a: f32, b: f32, c: f32, r: Rounding) -> f32 = r.fma(a, b, c);
    lane VOP3P 33 v_fma_mixlo_f16[GFX942, KEEPS_HALF](a: f32, b: f32, c: f32, r: Rounding) -> f16 = r.convert(r.fma(a, b, c).into());
    lane VOP3P 34 v_fma_mixhi_f16[GFX942, KEEPS_HALF](a: f32, b: f32, c: f32, r: Rounding) -> f16 = r.convert(r.fma(a, b, c).into());
};

/// Multiplies and adds with two roundings, flushing denormals in every mode.
#[inline(always)]
fn mad<T: Float + Add<Output = T> + Mul<Output = T>>(a: T, b: T, c: T, rounding: Rounding) -> T {
    rounding
        .add(
            rounding.mul(a.flushed(), b.flushed()).flushed(),
            c.flushed(),
        )
        .flushed()
}

/// Zero times anything, even a NaN, is zero.
fn legacy_mul(a: f32, b: f32, rounding: Rounding) -> f32 {
    if a == 0.0 || b == 0.0 {
        0.0
    } else {
        rounding.mul(a, b)
    }
}

fn median<T: Float>(a: T, b: T, c: T, mode: Mode) -> T {
    if a.nan() || b.nan() || c.nan() {
        return min(min(a, b, mode), c, mode);
    }
    max(min(a, b, mode), min(max(a, b, mode), c, mode), mode)
}

fn in_f64<T: Float>(value: T, function: impl Fn(f64) -> f64) -> T {
    T::narrow(function(value.widen()))
}

/// The fractional part, `x - floor(x)`. If that would round to 1, the result is the largest value
/// below 1.
fn fract<T: Float>(value: T) -> T {
    let fraction = in_f64(value, |value| value - value.floor());
    T::from_raw(fraction.to_raw() - u64::from(fraction.widen() == 1.0))
}

fn frexp<T: Float>(value: T) -> (T, i32) {
    let wide = value.widen();
    if wide == 0.0 || !wide.is_finite() {
        return (if value.nan() { value.quieted() } else { value }, 0);
    }
    let (normal, scaled_by) = if wide.is_normal() {
        (wide, 0)
    } else {
        (wide * power_of_two(64), 64)
    };
    let mantissa = f64::from_bits(normal.to_bits() & !<f64 as Float>::INFINITE | 0.5f64.to_bits());
    (
        T::narrow(mantissa),
        normal.biased_exponent() - 1022 - scaled_by,
    )
}

/// Reduces the angle exactly, so that whole quarter turns give 0 and 1.
fn sin_of_turns(turns: f64) -> f64 {
    let angle = if turns.abs() <= 0.5 {
        turns
    } else {
        turns - turns.round()
    };
    let folded = if angle.abs() > 0.25 {
        0.5f64.copysign(angle) - angle
    } else {
        angle
    };
    (folded * TAU).sin()
}

fn cos_of_turns(turns: f64) -> f64 {
    sin_of_turns(0.25 - (turns - turns.round()).abs())
}
