//! Floating-point arithmetic.
//!
//! Where the hardware approximates (reciprocals, roots, logarithms, sines), the result here is the
//! nearest value, which lies within the hardware's documented error.

use std::f64::consts::TAU;
use std::ops::{Add, Mul};

use half::f16;

use super::table::{Op, vector_ops};
use crate::float::{Float, power_of_two};
use crate::rounding::Rounding;

pub static OPS: &[Op] = vector_ops! {
    simd v_add_f32(a: f32, b: f32, r: Rounding) -> f32 = r.add(a, b);
    simd v_sub_f32(a: f32, b: f32, r: Rounding) -> f32 = r.add(a, -b);
    simd v_subrev_f32(a: f32, b: f32, r: Rounding) -> f32 = r.add(b, -a);
    simd v_mul_f32(a: f32, b: f32, r: Rounding) -> f32 = r.mul(a, b);
    lane v_mul_legacy_f32 | v_mul_dx9_zero_f32(a: f32, b: f32, r: Rounding) -> f32 = legacy_mul(a, b, r);
    simd v_mad_f32[OWN_DENORMALS] | v_mac_f32[OWN_DENORMALS, ACCUMULATES] | v_madmk_f32[OWN_DENORMALS, LITERAL_FACTOR] | v_madak_f32[OWN_DENORMALS, LITERAL_ADDEND] | v_mad_mix_f32[MIXED](a: f32, b: f32, c: f32, r: Rounding) -> f32 = mad(a, b, c, r);
    lane v_mad_legacy_f32(a: f32, b: f32, c: f32, r: Rounding) -> f32 = mad(legacy_mul(a.flushed(), b.flushed(), r), 1.0, c, r);
    simd v_fma_f32 | v_fmac_f32[ACCUMULATES] | v_fmamk_f32[LITERAL_FACTOR] | v_fmaak_f32[LITERAL_ADDEND] | v_fma_mix_f32[MIXED](a: f32, b: f32, c: f32, r: Rounding) -> f32 = r.fma(a, b, c);
    lane v_fma_dx9_zero_f32 | v_fmac_dx9_zero_f32[ACCUMULATES] | v_fma_legacy_f32 | v_fmac_legacy_f32[ACCUMULATES](a: f32, b: f32, c: f32, r: Rounding) -> f32 = {
        if a == 0.0 || b == 0.0 { r.add(0.0, c) } else { r.fma(a, b, c) }
    };
    lane v_mullit_f32(a: f32, b: f32, c: f32, r: Rounding) -> f32 = if b > f32::MIN && c > 0.0 { legacy_mul(a, b, r) } else { f32::MIN };
    lane v_fract_f32(a: f32) -> f32 = fract(a);
    simd v_trunc_f32(a: f32) -> f32 = a.trunc();
    simd v_ceil_f32(a: f32) -> f32 = a.ceil();
    simd v_rndne_f32(a: f32) -> f32 = a.round_ties_even();
    simd v_floor_f32(a: f32) -> f32 = a.floor();
    simd v_ldexp_f32(a: f32, exponent: i32, r: Rounding) -> f32 = r.ldexp(a, exponent);
    lane v_frexp_exp_i32_f32(a: f32) -> i32 = frexp(a).1;
    lane v_frexp_mant_f32(a: f32) -> f32 = frexp(a).0;

    // These flush f32 denormals in every mode.
    lane v_exp_f32 | v_exp_legacy_f32(a: f32) -> f32 = in_f64(a, f64::exp2).flushed();
    lane v_log_f32 | v_log_legacy_f32(a: f32) -> f32 = in_f64(a.flushed(), f64::log2);
    simd v_rcp_f32 | v_rcp_iflag_f32(a: f32) -> f32 = a.flushed().recip().flushed();
    simd v_rsq_f32(a: f32) -> f32 = a.flushed().widen().sqrt().recip() as f32;
    simd v_sqrt_f32(a: f32) -> f32 = a.flushed().sqrt();

    lane v_sin_f32(a: f32) -> f32 = in_f64(a, sin_of_turns);
    lane v_cos_f32(a: f32) -> f32 = in_f64(a, cos_of_turns);

    simd v_add_f64(a: f64, b: f64, r: Rounding) -> f64 = r.add(a, b);
    simd v_mul_f64(a: f64, b: f64, r: Rounding) -> f64 = r.mul(a, b);
    simd v_fma_f64 | v_fmac_f64[ACCUMULATES](a: f64, b: f64, c: f64, r: Rounding) -> f64 = r.fma(a, b, c);
    lane v_fract_f64(a: f64) -> f64 = fract(a);
    lane v_trunc_f64(a: f64) -> f64 = a.trunc();
    lane v_ceil_f64(a: f64) -> f64 = a.ceil();
    lane v_rndne_f64(a: f64) -> f64 = a.round_ties_even();
    lane v_floor_f64(a: f64) -> f64 = a.floor();
    lane v_ldexp_f64(a: f64, exponent: i32, r: Rounding) -> f64 = r.ldexp(a, exponent);
    lane v_frexp_exp_i32_f64(a: f64) -> i32 = frexp(a).1;
    lane v_frexp_mant_f64(a: f64) -> f64 = frexp(a).0;
    simd v_rcp_f64(a: f64) -> f64 = a.recip();
    simd v_rsq_f64(a: f64) -> f64 = a.sqrt().recip();
    lane v_sqrt_f64(a: f64) -> f64 = a.sqrt();

    lane v_add_f16(a: f16, b: f16, r: Rounding) -> f16 = r.add(a, b);
    lane v_sub_f16(a: f16, b: f16, r: Rounding) -> f16 = r.add(a, -b);
    lane v_subrev_f16(a: f16, b: f16, r: Rounding) -> f16 = r.add(b, -a);
    lane v_mul_f16(a: f16, b: f16, r: Rounding) -> f16 = r.mul(a, b);
    lane v_mad_f16[KEEPS_HALF] | v_mac_f16[KEEPS_HALF, ACCUMULATES] | v_madmk_f16[KEEPS_HALF, LITERAL_FACTOR] | v_madak_f16[KEEPS_HALF, LITERAL_ADDEND] | v_mad_legacy_f16(a: f16, b: f16, c: f16, r: Rounding) -> f16 = mad(a, b, c, r);
    lane v_fma_f16[KEEPS_HALF] | v_fma_legacy_f16 | v_fmac_f16[ACCUMULATES] | v_fmamk_f16[LITERAL_FACTOR] | v_fmaak_f16[LITERAL_ADDEND](a: f16, b: f16, c: f16, r: Rounding) -> f16 = r.fma(a, b, c);
    lane v_fract_f16(a: f16) -> f16 = fract(a);
    lane v_trunc_f16(a: f16) -> f16 = in_f64(a, f64::trunc);
    lane v_ceil_f16(a: f16) -> f16 = in_f64(a, f64::ceil);
    lane v_rndne_f16(a: f16) -> f16 = in_f64(a, f64::round_ties_even);
    lane v_floor_f16(a: f16) -> f16 = in_f64(a, f64::floor);
    lane v_ldexp_f16(a: f16, exponent: i16, r: Rounding) -> f16 = r.ldexp(a, exponent.into());
    lane v_frexp_exp_i16_f16(a: f16) -> i16 = frexp(a).1 as i16;
    lane v_frexp_mant_f16(a: f16) -> f16 = frexp(a).0;
    lane v_exp_f16(a: f16) -> f16 = in_f64(a, f64::exp2);
    lane v_log_f16[HAS_POLE](a: f16) -> f16 = in_f64(a, f64::log2);
    lane v_rcp_f16[HAS_POLE](a: f16) -> f16 = in_f64(a, f64::recip);
    lane v_rsq_f16[HAS_POLE](a: f16) -> f16 = in_f64(a, |a| a.sqrt().recip());
    lane v_sqrt_f16(a: f16) -> f16 = in_f64(a, f64::sqrt);
    lane v_sin_f16(a: f16) -> f16 = in_f64(a, sin_of_turns);
    lane v_cos_f16(a: f16) -> f16 = in_f64(a, cos_of_turns);

    lane v_mad_mixlo_f16[MIXED, KEEPS_HALF] | v_mad_mixhi_f16[MIXED, HIGH_RESULT](a: f32, b: f32, c: f32, r: Rounding) -> f16 = r.convert(mad(a, b, c, r).into());
    lane v_fma_mixlo_f16[MIXED, KEEPS_HALF] | v_fma_mixhi_f16[MIXED, HIGH_RESULT](a: f32, b: f32, c: f32, r: Rounding) -> f16 = r.convert(r.fma(a, b, c).into());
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
