//! What the bits of a matrix's elements mean.

use half::{bf16, f16};

use crate::tools::Random;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    F64,
    F32,
    Xf32,
    F16,
    Bf16,
    /// An 8-bit float. Those of gfx942 have a NaN in place of -0, and no other special value.
    Byte {
        fraction_bits: u32,
        of_gfx942: bool,
    },
    Integer {
        bits: usize,
    },
}

impl Format {
    pub fn named(name: &str, of_gfx942: bool) -> Self {
        let byte = |fraction_bits| Self::Byte {
            fraction_bits,
            of_gfx942,
        };
        match name {
            "f64" => Self::F64,
            "f32" => Self::F32,
            "xf32" => Self::Xf32,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "fp8" => byte(3),
            "bf8" => byte(2),
            _ => Self::Integer {
                bits: name.trim_start_matches(['i', 'u']).parse().unwrap(),
            },
        }
    }

    pub fn bits(self) -> usize {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::Xf32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Byte { .. } => 8,
            Self::Integer { bits } => bits,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Integer { .. })
    }

    /// Integers count as signed here.
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::F64 => f64::from_bits(bits),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::Xf32 => f32::from_bits(bits as u32 >> 13 << 13).into(),
            Self::F16 => f16::from_bits(bits as u16).into(),
            Self::Bf16 => bf16::from_bits(bits as u16).into(),
            Self::Byte {
                fraction_bits,
                of_gfx942,
            } => byte_value(bits as u8, fraction_bits, of_gfx942),
            Self::Integer { bits: width } => ((bits as i64) << (64 - width) >> (64 - width)) as f64,
        }
    }

    /// Any integer, or a normal float of moderate size.
    pub fn random(self, random: &mut Random) -> u64 {
        loop {
            let bits = random.bits() >> (64 - self.bits());
            let bits = match self {
                Self::F64 => bits & !(0x7fc << 52) | 0x3fc << 52,
                Self::F32 | Self::Xf32 => bits & !(0xfc << 23) | 0x7c << 23,
                _ => bits,
            };
            if self.is_integer() || (0.1..8.0).contains(&self.value(bits).abs()) {
                return bits;
            }
        }
    }
}

fn byte_value(byte: u8, fraction_bits: u32, of_gfx942: bool) -> f64 {
    let (exponent, fraction) = ((byte & 0x7f) >> fraction_bits, byte % (1 << fraction_bits));
    let bias = (1 << (6 - fraction_bits)) - 1 + i32::from(of_gfx942);
    let fraction = f64::from(fraction) / f64::from(1 << fraction_bits);
    let magnitude = match (of_gfx942, fraction_bits, byte & 0x7f) {
        (true, ..) if byte == 0x80 => f64::NAN,
        (false, 2, 0x7c) => f64::INFINITY,
        (false, 2, 0x7d..) | (false, 3, 0x7f) => f64::NAN,
        _ if exponent == 0 => fraction * 2f64.powi(1 - bias),
        _ => (1.0 + fraction) * 2f64.powi(i32::from(exponent) - bias),
    };
    if byte < 0x80 { magnitude } else { -magnitude }
}
