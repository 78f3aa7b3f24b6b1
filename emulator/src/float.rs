//! What the three floating-point formats share.

use half::f16;

use crate::operand::Value;

/// The shape of a binary floating-point format.
#[derive(Clone, Copy)]
pub struct Format {
    pub fraction_bits: u32,
    /// The exponent of the smallest normal number.
    pub min_exponent: i32,
    /// The exponent of the largest finite number.
    pub max_exponent: i32,
}

pub trait Float: Value + PartialOrd + std::ops::Neg<Output = Self> {
    const FORMAT: Format;
    const SIGN: u64;
    const INFINITE: u64 = Self::SIGN - (1 << Self::FORMAT.fraction_bits);
    const QUIET: u64 = 1 << (Self::FORMAT.fraction_bits - 1);

    fn widen(self) -> f64;

    /// The nearest value, ties to even.
    fn narrow(value: f64) -> Self;

    /// `self * b + c`, rounded once, to nearest.
    fn fused(self, b: Self, c: Self) -> Self;

    #[inline(always)]
    fn magnitude(self) -> u64 {
        self.to_raw() & !Self::SIGN
    }

    #[inline(always)]
    fn is_negative(self) -> bool {
        self.to_raw() & Self::SIGN != 0
    }

    #[inline(always)]
    fn nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    #[inline(always)]
    fn signals(self) -> bool {
        self.nan() && self.to_raw() & Self::QUIET == 0
    }

    #[inline(always)]
    fn quieted(self) -> Self {
        Self::from_raw(self.to_raw() | Self::QUIET)
    }

    #[inline(always)]
    fn biased_exponent(self) -> i32 {
        (self.magnitude() >> Self::FORMAT.fraction_bits) as i32
    }

    /// A zero of the same sign in place of a denormal.
    #[inline(always)]
    fn flushed(self) -> Self {
        let bits = self.to_raw();
        Self::from_raw(if bits & Self::INFINITE == 0 {
            bits & Self::SIGN
        } else {
            bits
        })
    }
}

impl Float for f16 {
    const FORMAT: Format = Format {
        fraction_bits: 10,
        min_exponent: -14,
        max_exponent: 15,
    };
    const SIGN: u64 = 1 << 15;

    fn widen(self) -> f64 {
        self.to_f32().into()
    }

    fn narrow(value: f64) -> Self {
        // `f16::from_f64` rounds twice.
        Self::from_f32(round_to_odd(value))
    }

    fn fused(self, b: Self, c: Self) -> Self {
        // The sum is inexact only where the product is far too small to reach a tie.
        Self::narrow(self.widen() * b.widen() + c.widen())
    }
}

impl Float for f32 {
    const FORMAT: Format = Format {
        fraction_bits: 23,
        min_exponent: -126,
        max_exponent: 127,
    };
    const SIGN: u64 = 1 << 31;

    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn fused(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }
}

impl Float for f64 {
    const FORMAT: Format = Format {
        fraction_bits: 52,
        min_exponent: -1022,
        max_exponent: 1023,
    };
    const SIGN: u64 = 1 << 63;

    #[inline(always)]
    fn widen(self) -> f64 {
        self
    }

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn fused(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }
}

/// Narrows `value` so that rounding the result to a still shorter format is rounding once.
pub fn round_to_odd(value: f64) -> f32 {
    let single = value as f32;
    if f64::from(single) == value || !single.is_finite() {
        return single;
    }
    let truncated = single.to_bits() - u32::from(f64::from(single).abs() > value.abs());
    f32::from_bits(truncated | 1)
}

/// 2 to a power between -1022 and 1023.
#[inline(always)]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
