//! Conversions between number formats. Those to integers saturate and turn NaN into 0, as `as` does.

use half::f16;

use super::table::{Op, vector_ops};
use crate::float::{Float, Format, power_of_two};
use crate::rounding::Rounding;

pub static OPS: &[Op] = vector_ops! {
    lane VOP1 3 v_cvt_i32_f64(a: f64) -> i32 = a as i32;
    lane VOP1 21 v_cvt_u32_f64(a: f64) -> u32 = a as u32;
    lane VOP1 8 v_cvt_i32_f32(a: f32) -> i32 = a as i32;
    lane VOP1 7 v_cvt_u32_f32(a: f32) -> u32 = a as u32;
    lane VOP1 60 v_cvt_i16_f16(a: f16) -> i16 = a.to_f32() as i16;
    lane VOP1 59 v_cvt_u16_f16(a: f16) -> u16 = a.to_f32() as u16;
    lane VOP1 12 v_cvt_rpi_i32_f32(a: f32) -> i32 = (a.widen() + 0.5).floor() as i32;
    lane VOP1 13 v_cvt_flr_i32_f32(a: f32) -> i32 = a.floor() as i32;

    simd VOP1 4 v_cvt_f64_i32(a: i32) -> f64 = a.into();
    simd VOP1 22 v_cvt_f64_u32(a: u32) -> f64 = a.into();
    simd VOP1 5 v_cvt_f32_i32(a: i32, r: Rounding) -> f32 = r.convert(a.into());
    simd VOP1 6 v_cvt_f32_u32(a: u32, r: Rounding) -> f32 = r.convert(a.into());
    lane VOP1 58 v_cvt_f16_i16(a: i16, r: Rounding) -> f16 = r.convert(a.into());
    lane VOP1 57 v_cvt_f16_u16(a: u16, r: Rounding) -> f16 = r.convert(a.into());
    lane VOP1 14 v_cvt_off_f32_i4(a: i32) -> f32 = (a << 28 >> 28) as f32 / 16.0;
    lane VOP1 17 v_cvt_f32_ubyte0(a: u32) -> f32 = (a as u8).into();
    lane VOP1 18 v_cvt_f32_ubyte1(a: u32) -> f32 = ((a >> 8) as u8).into();
    lane VOP1 19 v_cvt_f32_ubyte2(a: u32) -> f32 = ((a >> 16) as u8).into();
    lane VOP1 20 v_cvt_f32_ubyte3(a: u32) -> f32 = ((a >> 24) as u8).into();

    lane VOP1 10 v_cvt_f16_f32(a: f32, r: Rounding) -> f16 = r.convert(a.into());
    lane VOP1 11 v_cvt_f32_f16(a: f16) -> f32 = a.to_f32();
    simd VOP1 15 v_cvt_f32_f64(a: f64, r: Rounding) -> f32 = r.convert(a);
    simd VOP1 16 v_cvt_f64_f32(a: f32) -> f64 = a.into();

    lane VOP3 672 v_pack_b32_f16(a: f16, b: f16) -> u32 = pack([a, b], f16::to_bits);
    lane VOP3 662 v_cvt_pkrtz_f16_f32(a: f32, b: f32) -> u32 = pack([a, b], |x| Rounding::TowardZero.convert::<f16>(x.into()).to_bits());
    lane VOP3 663 v_cvt_pk_u16_u32(a: u32, b: u32) -> u32 = pack([a, b], |x| x.min(0xffff) as u16);
    lane VOP3 664 v_cvt_pk_i16_i32(a: i32, b: i32) -> u32 = pack([a, b], |x| x.clamp(-0x8000, 0x7fff) as u16);
    lane VOP1 77 v_cvt_norm_i16_f16(a: f16) -> u16 = signed_norm(a);
    lane VOP1 78 v_cvt_norm_u16_f16(a: f16) -> u16 = unsigned_norm(a);
    lane VOP3 660 v_cvt_pknorm_i16_f32(a: f32, b: f32) -> u32 = pack([a, b], signed_norm);
    lane VOP3 661 v_cvt_pknorm_u16_f32(a: f32, b: f32) -> u32 = pack([a, b], unsigned_norm);
    lane VOP3 665 v_cvt_pknorm_i16_f16(a: f16, b: f16) -> u32 = pack([a, b], signed_norm);
    lane VOP3 666 v_cvt_pknorm_u16_f16(a: f16, b: f16) -> u32 = pack([a, b], unsigned_norm);
    lane VOP3 477 v_cvt_pk_u8_f32(a: f32, byte: u32, rest: u32) -> u32 = insert_byte(a, byte, rest);
    lane VOP3 496 v_cvt_pkaccum_u8_f32[ACCUMULATES](a: f32, byte: u32, rest: u32) -> u32 = insert_byte(a, byte, rest);
    lane VOP1 79 v_sat_pk_u8_i16(a: u32) -> u16 = u16::from_le_bytes([a, a >> 16].map(|x| (x as i16).clamp(0, 255) as u8));

    lane VOP1 84 v_cvt_f32_fp8[GFX942](a: u32) -> f32 = from_byte(a as u8, FP8);
    lane VOP1 85 v_cvt_f32_bf8[GFX942](a: u32) -> f32 = from_byte(a as u8, BF8);
    lane VOP1 86 v_cvt_pk_f32_fp8[GFX942](a: u16) -> u64 = from_two_bytes(a, FP8);
    lane VOP1 87 v_cvt_pk_f32_bf8[GFX942](a: u16) -> u64 = from_two_bytes(a, BF8);
    lane VOP3 674 v_cvt_pk_fp8_f32[GFX942, KEEPS_HALF](a: f32, b: f32) -> u16 = u16::from_le_bytes([a, b].map(|x| to_byte(x, FP8)));
    lane VOP3 675 v_cvt_pk_bf8_f32[GFX942, KEEPS_HALF](a: f32, b: f32) -> u16 = u16::from_le_bytes([a, b].map(|x| to_byte(x, BF8)));
};

fn pack<T>(halves: [T; 2], convert: impl Fn(T) -> u16) -> u32 {
    let [low, high] = halves.map(convert);
    u32::from(low) | u32::from(high) << 16
}

fn signed_norm<T: Float>(value: T) -> u16 {
    (value.widen().clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16 as u16
}

fn unsigned_norm<T: Float>(value: T) -> u16 {
    (value.widen() * 65535.0).round_ties_even() as u16
}

fn insert_byte(value: f32, byte: u32, rest: u32) -> u32 {
    let mut bytes = rest.to_le_bytes();
    bytes[byte as usize % 4] = value.round_ties_even() as u8;
    u32::from_le_bytes(bytes)
}

// The 8-bit formats of gfx942 have no infinities, and their one NaN takes the place of -0.
const FP8: Format = Format {
    fraction_bits: 3,
    min_exponent: -7,
    max_exponent: 7,
};
const BF8: Format = Format {
    fraction_bits: 2,
    min_exponent: -15,
    max_exponent: 15,
};
const BYTE_NAN: u8 = 0x80;

fn from_byte(byte: u8, format: Format) -> f32 {
    if byte == BYTE_NAN {
        return f32::NAN;
    }
    let exponent = ((byte & 0x7f) >> format.fraction_bits).saturating_sub(1);
    let significand = (byte & 0x7f) - (exponent << format.fraction_bits);
    let unit = format.min_exponent + i32::from(exponent) - format.fraction_bits as i32;
    let magnitude = (f64::from(significand) * power_of_two(unit)) as f32;
    if byte > BYTE_NAN {
        -magnitude
    } else {
        magnitude
    }
}

fn from_two_bytes(bytes: u16, format: Format) -> u64 {
    let [low, high] = bytes
        .to_le_bytes()
        .map(|byte| from_byte(byte, format).to_bits());
    crate::lanes::join(low, high)
}

fn to_byte(value: f32, format: Format) -> u8 {
    let rounded = Rounding::NearestEven.round(value.abs().into(), 0, format) as f32;
    match (0..BYTE_NAN).find(|byte| from_byte(*byte, format) == rounded) {
        Some(byte @ 1..) if value < 0.0 => byte | 0x80,
        found => found.unwrap_or(BYTE_NAN),
    }
}
