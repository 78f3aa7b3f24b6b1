//! Arithmetic in each of the four rounding modes.
//!
//! Rounding to nearest is the host's own arithmetic. The directed modes are computed in integers,
//! since Rust code may not run with the host's rounding mode changed.

use std::ops::{Add, Mul};

use crate::float::{Float, Format, power_of_two};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
}

impl Rounding {
    #[inline(always)]
    pub fn add<T: Float + Add<Output = T>>(self, a: T, b: T) -> T {
        if self == Self::NearestEven {
            a + b
        } else {
            self.scaled_fma(a, T::narrow(1.0), b, 0)
        }
    }

    #[inline(always)]
    pub fn mul<T: Float + Mul<Output = T>>(self, a: T, b: T) -> T {
        if self == Self::NearestEven {
            return a * b;
        }
        let zero = if a.is_negative() == b.is_negative() {
            0.0
        } else {
            -0.0
        };
        self.scaled_fma(a, b, T::narrow(zero), 0)
    }

    #[inline(always)]
    pub fn fma<T: Float>(self, a: T, b: T, c: T) -> T {
        if self == Self::NearestEven {
            a.fused(b, c)
        } else {
            self.scaled_fma(a, b, c, 0)
        }
    }

    #[inline(always)]
    pub fn convert<T: Float>(self, value: f64) -> T {
        T::narrow(if self == Self::NearestEven {
            value
        } else {
            self.round(value, 0, T::FORMAT)
        })
    }

    #[inline(always)]
    pub fn ldexp<T: Float>(self, value: T, exponent: i32) -> T {
        if T::FORMAT.max_exponent < 1023 {
            self.convert(value.widen() * power_of_two(exponent.clamp(-400, 400)))
        } else {
            T::narrow(self.round(value.widen(), exponent.clamp(-4000, 4000), T::FORMAT))
        }
    }

    /// `(a * b + c) * 2^scale`, rounded once.
    pub fn scaled_fma<T: Float>(self, a: T, b: T, c: T, scale: i32) -> T {
        T::narrow(self.exact_fma(a.widen(), b.widen(), c.widen(), scale, T::FORMAT))
    }

    /// `value * 2^scale`, rounded to a number that `format` holds.
    pub fn round(self, value: f64, scale: i32, format: Format) -> f64 {
        self.exact_fma(value, 1.0, 0f64.copysign(value), scale, format)
    }

    fn exact_fma(self, a: f64, b: f64, c: f64, scale: i32, format: Format) -> f64 {
        if !(a.is_finite() && b.is_finite() && c.is_finite()) {
            return a.mul_add(b, c);
        }
        let (product, addend) = (Exact::of(a).times(Exact::of(b)), Exact::of(c));
        let mut sum = product.plus(addend);
        if sum.significand == 0 {
            let cancelled = product.negative != addend.negative;
            let negative = if cancelled {
                self == Self::Down
            } else {
                addend.negative
            };
            return if negative { -0.0 } else { 0.0 };
        }
        sum.exponent += scale;
        let magnitude = self.round_magnitude(sum, format);
        if sum.negative { -magnitude } else { magnitude }
    }

    fn round_magnitude(self, value: Exact, format: Format) -> f64 {
        let away = self == if value.negative { Self::Down } else { Self::Up };
        let fraction_bits = format.fraction_bits as i32;
        let leading = value.exponent + value.significand.ilog2() as i32;
        if leading > format.max_exponent {
            let largest = (2.0 - power_of_two(-fraction_bits)) * power_of_two(format.max_exponent);
            return if away || self == Self::NearestEven {
                f64::INFINITY
            } else {
                largest
            };
        }
        let unit = leading.max(format.min_exponent) - fraction_bits;
        // Keep two more bits for rounding: the guard bit, and a sticky bit for all that lies below
        // it.
        let quarters = match unit - 2 - value.exponent {
            shift @ 0.. => shift_right_sticky(value.significand, shift),
            shift => value.significand << -shift,
        } as u64;
        let (kept, rest) = (quarters >> 2, quarters & 3);
        let increment = match self {
            Self::NearestEven => rest + (kept & 1) > 2,
            _ => away && rest != 0,
        };
        (kept + u64::from(increment)) as f64
            * power_of_two(unit / 2)
            * power_of_two(unit - unit / 2)
    }
}

/// `significand * 2^exponent`, with a sign.
#[derive(Clone, Copy)]
struct Exact {
    negative: bool,
    significand: u128,
    exponent: i32,
}

impl Exact {
    fn of(value: f64) -> Self {
        let biased = value.biased_exponent();
        let fraction = value.to_bits() & ((1 << 52) - 1);
        Self {
            negative: value.is_sign_negative(),
            significand: (fraction | u64::from(biased != 0) << 52).into(),
            exponent: biased.max(1) - 1075,
        }
    }

    fn times(self, other: Self) -> Self {
        Self {
            negative: self.negative != other.negative,
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
        }
    }

    /// Adds two numbers. Bits that do not fit set the lowest bit (a sticky bit), which lies far
    /// below any rounding point.
    fn plus(self, other: Self) -> Self {
        if self.significand == 0 || other.significand == 0 {
            return if self.significand == 0 { other } else { self };
        }
        let (a, b) = (self.normalised(), other.normalised());
        let a_is_larger = (a.exponent, a.significand) >= (b.exponent, b.significand);
        let (large, small) = if a_is_larger { (a, b) } else { (b, a) };
        let aligned = shift_right_sticky(small.significand, large.exponent - small.exponent);
        let significand = if large.negative == small.negative {
            large.significand + aligned
        } else {
            large.significand - aligned
        };
        Self {
            significand,
            ..large
        }
    }

    fn normalised(self) -> Self {
        let shift = self.significand.leading_zeros() - 2;
        Self {
            significand: self.significand << shift,
            exponent: self.exponent - shift as i32,
            ..self
        }
    }
}

fn shift_right_sticky(value: u128, shift: i32) -> u128 {
    let shift = shift.min(127);
    value >> shift | u128::from(value & ((1 << shift) - 1) != 0)
}
