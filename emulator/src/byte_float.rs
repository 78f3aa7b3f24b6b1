//! The 8-bit floating-point formats.

use crate::float::{Format, power_of_two};
use crate::rounding::Rounding;

/// The two conventions for 8-bit floats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ByteFloats {
    /// CDNA 3's, with no infinities, and one NaN in the place of -0.
    UnsignedZero,
    /// The Open Compute Project's, in which only the format with five exponent bits has infinities.
    OpenCompute,
}

#[derive(Clone, Copy)]
pub struct ByteFloat {
    convention: ByteFloats,
    fraction_bits: u32,
    bias: i32,
    /// The code of the largest finite number.
    largest: u8,
    infinity: Option<u8>,
}

const SIGN: u8 = 0x80;

impl ByteFloats {
    /// Four exponent bits and three fraction bits.
    pub fn fp8(self) -> ByteFloat {
        match self {
            Self::UnsignedZero => self.format(3, 8, 0x7f, None),
            Self::OpenCompute => self.format(3, 7, 0x7e, None),
        }
    }

    /// Five exponent bits and two fraction bits.
    pub fn bf8(self) -> ByteFloat {
        match self {
            Self::UnsignedZero => self.format(2, 16, 0x7f, None),
            Self::OpenCompute => self.format(2, 15, 0x7b, Some(0x7c)),
        }
    }

    fn format(self, fraction_bits: u32, bias: i32, largest: u8, infinity: Option<u8>) -> ByteFloat {
        ByteFloat {
            convention: self,
            fraction_bits,
            bias,
            largest,
            infinity,
        }
    }
}

impl ByteFloat {
    pub fn decode(self, byte: u8) -> f32 {
        let code = byte & !SIGN;
        let magnitude = if self.infinity == Some(code) {
            f32::INFINITY
        } else if code > self.largest || byte == self.nan(SIGN) {
            return f32::NAN;
        } else {
            let exponent = (code >> self.fraction_bits).saturating_sub(1);
            let significand = code - (exponent << self.fraction_bits);
            (f64::from(significand) * power_of_two(self.smallest_unit() + i32::from(exponent)))
                as f32
        };
        if byte == code { magnitude } else { -magnitude }
    }

    /// With `saturates`, a finite value that is too large becomes the largest number.
    pub fn encode(self, value: f32, rounding: Rounding, saturates: bool) -> u8 {
        let sign = SIGN * u8::from(value.is_sign_negative());
        if value.is_nan() {
            return self.nan(sign);
        }
        let unlimited = Format {
            fraction_bits: self.fraction_bits,
            min_exponent: 1 - self.bias,
            max_exponent: f32::MAX_EXP,
        };
        let rounded = rounding.round(value.abs().into(), 0, unlimited);
        if rounded > self.decode(self.largest).into() {
            return match self.infinity {
                _ if saturates && value.is_finite() => sign | self.largest,
                Some(infinity) => sign | infinity,
                None => self.nan(sign),
            };
        }
        let units = (rounded * power_of_two(-self.smallest_unit())) as u64;
        let exponent = units.max(1).ilog2().saturating_sub(self.fraction_bits);
        match (exponent << self.fraction_bits) as u8 + (units >> exponent) as u8 {
            0 if self.convention == ByteFloats::UnsignedZero => 0,
            code => sign | code,
        }
    }

    /// Rounds away from zero with a probability that grows with the part that is cut off.
    pub fn encode_stochastically(self, value: f32, random: u32, saturates: bool) -> u8 {
        if !value.is_finite() {
            return self.encode(value, Rounding::TowardZero, saturates);
        }
        let exponent = (value.abs().to_bits() >> 23) as i32 - 127;
        let unit = (exponent - self.fraction_bits as i32).max(self.smallest_unit());
        // Only as many random bits count as the f32 has beyond the format's.
        let random = random & u32::MAX << (9 + self.fraction_bits);
        let raised = f64::from(value.abs()) + f64::from(random) * power_of_two(unit - 32);
        let cut = (raised * power_of_two(-unit)).floor() * power_of_two(unit);
        let cut = (cut as f32).min(f32::MAX).copysign(value);
        self.encode(cut, Rounding::TowardZero, saturates)
    }

    /// The exponent of the smallest denormal.
    fn smallest_unit(self) -> i32 {
        1 - self.bias - self.fraction_bits as i32
    }

    fn nan(self, sign: u8) -> u8 {
        match self.convention {
            ByteFloats::UnsignedZero => SIGN,
            ByteFloats::OpenCompute => sign | 0x7f,
        }
    }
}
