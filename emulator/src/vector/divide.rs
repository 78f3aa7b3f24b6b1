//! The steps from which compilers build correctly rounded division and trigonometric reduction.

use half::f16;

use super::table::{Op, vector_ops};
use crate::float::{Float, power_of_two};
use crate::mode::Mode;
use crate::rounding::Rounding;

pub static OPS: &[Op] = vector_ops! {
    lane v_div_scale_f32(a: f32, denominator: f32, numerator: f32) -> (f32, bool) = scale(a, denominator, numerator);
    lane v_div_scale_f64(a: f64, denominator: f64, numerator: f64) -> (f64, bool) = scale(a, denominator, numerator);
    lane v_div_fmas_f32[OWN_DENORMALS](a: f32, b: f32, c: f32, scaled: bool, r: Rounding, m: Mode) -> f32 = unscale(a, b, c, scaled, r, m);
    lane v_div_fmas_f64[OWN_DENORMALS](a: f64, b: f64, c: f64, scaled: bool, r: Rounding, m: Mode) -> f64 = unscale(a, b, c, scaled, r, m);
    lane v_div_fixup_f32(quotient: f32, denominator: f32, numerator: f32) -> f32 = fix_up(quotient, denominator, numerator);
    lane v_div_fixup_f64(quotient: f64, denominator: f64, numerator: f64) -> f64 = fix_up(quotient, denominator, numerator);
    lane v_div_fixup_f16[KEEPS_HALF, HAS_POLE] | v_div_fixup_legacy_f16[HAS_POLE](quotient: f16, denominator: f16, numerator: f16) -> f16 = fix_up(quotient, denominator, numerator);
    lane v_trig_preop_f64(a: f64, segment: u32) -> f64 = two_over_pi_segment(a, segment);
};

trait Divisible: Float {
    /// The power of two by which operands are moved away from the ends of the range.
    const SCALE: i32;
    /// The difference of exponents from which a quotient counts as near overflow.
    const LARGE_QUOTIENT: i32;
    /// The largest biased exponent of a numerator whose remainder could be denormal.
    const TINY_NUMERATOR: i32;
}

impl Divisible for f32 {
    const SCALE: i32 = 64;
    const LARGE_QUOTIENT: i32 = 96;
    const TINY_NUMERATOR: i32 = 23;
}

impl Divisible for f64 {
    const SCALE: i32 = 128;
    const LARGE_QUOTIENT: i32 = 768;
    const TINY_NUMERATOR: i32 = 53;
}

/// Scales `value`, one of the two operands, so that Newton's iteration meets no denormal. The flag
/// says that only one of them is scaled, which [`unscale`] must undo.
fn scale<T: Divisible>(value: T, denominator: T, numerator: T) -> (T, bool) {
    let times = |exponent| T::narrow(value.widen() * power_of_two(exponent));
    let only = |operand: T, exponent| {
        (
            if value == operand {
                times(exponent)
            } else {
                value
            },
            true,
        )
    };
    let is_tiny = |quotient: f64| quotient.abs() < power_of_two(T::FORMAT.min_exponent);
    if numerator.magnitude() == 0 || denominator.magnitude() == 0 {
        return (T::narrow(f64::NAN), false);
    }
    if numerator.biased_exponent() - denominator.biased_exponent() >= T::LARGE_QUOTIENT {
        return only(denominator, T::SCALE);
    }
    if denominator.biased_exponent() == 0 {
        return (times(T::SCALE), false);
    }
    match (
        is_tiny(denominator.widen().recip()),
        is_tiny(numerator.widen() / denominator.widen()),
    ) {
        (true, true) => only(denominator, -T::SCALE),
        (true, false) => (times(-T::SCALE), false),
        (false, true) => only(numerator, T::SCALE),
        _ if numerator.biased_exponent() <= T::TINY_NUMERATOR => (times(T::SCALE), false),
        _ => (value, false),
    }
}

/// Performs the last step of the iteration and undoes the scaling. The quotient's size shows in
/// which direction it was scaled.
fn unscale<T: Divisible>(
    a: T,
    b: T,
    quotient: T,
    scaled: bool,
    rounding: Rounding,
    mode: Mode,
) -> T {
    let result = if scaled {
        let exponent = if quotient.widen().abs() >= 1.0 {
            T::SCALE
        } else {
            -T::SCALE
        };
        rounding.scaled_fma(a, b, quotient, exponent)
    } else {
        rounding.fma(a, b, quotient)
    };
    if mode.flushes_output(T::TYPE) {
        result.flushed()
    } else {
        result
    }
}

/// Gives the quotient its sign, and replaces it where the iteration does not apply.
fn fix_up<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    if let Some(nan) = [numerator, denominator]
        .into_iter()
        .find(|operand| operand.nan())
    {
        return nan.quieted();
    }
    let (above, below) = (numerator.magnitude(), denominator.magnitude());
    if above == below && (above == 0 || above == T::INFINITE) {
        return T::from_raw(T::SIGN | T::INFINITE | T::QUIET);
    }
    let underflow = -(T::FORMAT.max_exponent + T::FORMAT.fraction_bits as i32);
    let magnitude = if below == 0 || above == T::INFINITE {
        T::INFINITE
    } else if below == T::INFINITE
        || above == 0
        || numerator.biased_exponent() - denominator.biased_exponent() < underflow
    {
        0
    } else {
        // An iteration that overflowed ends in a NaN.
        quotient.magnitude().min(T::INFINITE)
    };
    T::from_raw(magnitude | (numerator.to_raw() ^ denominator.to_raw()) & T::SIGN)
}

/// The first 1201 bits of the fraction of 2/π.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// 53 bits of 2/π, counted from the first that matters to the fraction of `value * 2/π`.
fn two_over_pi_segment(value: f64, segment: u32) -> f64 {
    let exponent = value.biased_exponent();
    let start = 53 * (segment & 31) as i32 + (exponent - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let bits = (word(start / 64) << 64 | word(start / 64 + 1)) << (start % 64) >> (128 - 53);
    let headroom = if exponent >= 1968 { 128 } else { 0 };
    Rounding::TowardZero.ldexp(bits as f64, headroom - 53 - start)
}
