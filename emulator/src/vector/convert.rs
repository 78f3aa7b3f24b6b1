//! Conversions between number formats. Those to integers saturate and turn NaN into 0, as `as` does.

use half::f16;

use super::table::{Op, vector_ops};
use crate::byte_float::{ByteFloat, ByteFloats};
use crate::float::Float;
use crate::mode::Mode;
use crate::rounding::Rounding;

pub static OPS: &[Op] = vector_ops! {
    lane v_cvt_i32_f64(a: f64) -> i32 = a as i32;
    lane v_cvt_u32_f64(a: f64) -> u32 = a as u32;
    lane v_cvt_i32_f32(a: f32) -> i32 = a as i32;
    lane v_cvt_u32_f32(a: f32) -> u32 = a as u32;
    lane v_cvt_i16_f16(a: f16) -> i16 = a.to_f32() as i16;
    lane v_cvt_u16_f16(a: f16) -> u16 = a.to_f32() as u16;
    lane v_cvt_rpi_i32_f32 | v_cvt_nearest_i32_f32(a: f32) -> i32 = (a.widen() + 0.5).floor() as i32;
    lane v_cvt_flr_i32_f32 | v_cvt_floor_i32_f32(a: f32) -> i32 = a.floor() as i32;
    simd v_cvt_i32_i16(a: i16) -> i32 = a.into();
    simd v_cvt_u32_u16(a: u16) -> u32 = a.into();

    simd v_cvt_f64_i32(a: i32) -> f64 = a.into();
    simd v_cvt_f64_u32(a: u32) -> f64 = a.into();
    simd v_cvt_f32_i32(a: i32, r: Rounding) -> f32 = r.convert(a.into());
    simd v_cvt_f32_u32(a: u32, r: Rounding) -> f32 = r.convert(a.into());
    lane v_cvt_f16_i16(a: i16, r: Rounding) -> f16 = r.convert(a.into());
    lane v_cvt_f16_u16(a: u16, r: Rounding) -> f16 = r.convert(a.into());
    lane v_cvt_off_f32_i4(a: i32) -> f32 = (a << 28 >> 28) as f32 / 16.0;
    lane v_cvt_f32_ubyte0(a: u32) -> f32 = (a as u8).into();
    lane v_cvt_f32_ubyte1(a: u32) -> f32 = ((a >> 8) as u8).into();
    lane v_cvt_f32_ubyte2(a: u32) -> f32 = ((a >> 16) as u8).into();
    lane v_cvt_f32_ubyte3(a: u32) -> f32 = ((a >> 24) as u8).into();

    lane v_cvt_f16_f32(a: f32, r: Rounding) -> f16 = r.convert(a.into());
    lane v_cvt_f32_f16 | s_cvt_hi_f32_f16[HIGH_SOURCE](a: f16) -> f32 = a.to_f32();
    simd v_cvt_f32_f64(a: f64, r: Rounding) -> f32 = r.convert(a);
    simd v_cvt_f64_f32(a: f32) -> f64 = a.into();

    lane v_pack_b32_f16(a: f16, b: f16) -> u32 = pack([a, b], f16::to_bits);
    lane v_cvt_pkrtz_f16_f32 | v_cvt_pk_rtz_f16_f32(a: f32, b: f32) -> u32 = pack([a, b], |x| Rounding::TowardZero.convert::<f16>(x.into()).to_bits());
    lane v_cvt_pk_u16_u32(a: u32, b: u32) -> u32 = pack([a, b], |x| x.min(0xffff) as u16);
    lane v_cvt_pk_i16_i32(a: i32, b: i32) -> u32 = pack([a, b], |x| x.clamp(-0x8000, 0x7fff) as u16);
    lane v_cvt_pk_u16_f32(a: f32, b: f32) -> u32 = pack([a, b], |x| x as u16);
    lane v_cvt_pk_i16_f32(a: f32, b: f32) -> u32 = pack([a, b], |x| x as i16 as u16);
    lane v_cvt_norm_i16_f16(a: f16) -> u16 = signed_norm(a);
    lane v_cvt_norm_u16_f16(a: f16) -> u16 = unsigned_norm(a);
    lane v_cvt_pknorm_i16_f32 | v_cvt_pk_norm_i16_f32(a: f32, b: f32) -> u32 = pack([a, b], signed_norm);
    lane v_cvt_pknorm_u16_f32 | v_cvt_pk_norm_u16_f32(a: f32, b: f32) -> u32 = pack([a, b], unsigned_norm);
    lane v_cvt_pknorm_i16_f16 | v_cvt_pk_norm_i16_f16(a: f16, b: f16) -> u32 = pack([a, b], signed_norm);
    lane v_cvt_pknorm_u16_f16 | v_cvt_pk_norm_u16_f16(a: f16, b: f16) -> u32 = pack([a, b], unsigned_norm);
    lane v_cvt_pk_u8_f32 | v_cvt_pkaccum_u8_f32[ACCUMULATES](a: f32, byte: u32, rest: u32) -> u32 = insert_byte(a, byte, rest);
    lane v_sat_pk_u8_i16(a: u32) -> u16 = u16::from_le_bytes([a, a >> 16].map(|x| (x as i16).clamp(0, 255) as u8));

    lane v_cvt_f32_fp8[BYTE_SOURCE](a: u32, f: ByteFloats) -> f32 = f.fp8().decode(a as u8);
    lane v_cvt_pk_f32_fp8(a: u16, f: ByteFloats) -> u64 = from_two_bytes(a, f.fp8());
    lane v_cvt_pk_fp8_f32[KEEPS_HALF](a: f32, b: f32, f: ByteFloats, m: Mode) -> u16 = to_two_bytes([a, b], f.fp8(), m);
    lane v_cvt_sr_fp8_f32[BYTE_RESULT](a: f32, random: u32, f: ByteFloats, m: Mode) -> u32 = {
        f.fp8().encode_stochastically(a, random, m.has(Mode::FP16_OVERFLOW)).into()
    };
    lane v_cvt_f32_bf8[BYTE_SOURCE](a: u32, f: ByteFloats) -> f32 = f.bf8().decode(a as u8);
    lane v_cvt_pk_f32_bf8(a: u16, f: ByteFloats) -> u64 = from_two_bytes(a, f.bf8());
    lane v_cvt_pk_bf8_f32[KEEPS_HALF](a: f32, b: f32, f: ByteFloats, m: Mode) -> u16 = to_two_bytes([a, b], f.bf8(), m);
    lane v_cvt_sr_bf8_f32[BYTE_RESULT](a: f32, random: u32, f: ByteFloats, m: Mode) -> u32 = {
        f.bf8().encode_stochastically(a, random, m.has(Mode::FP16_OVERFLOW)).into()
    };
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

fn from_two_bytes(bytes: u16, format: ByteFloat) -> u64 {
    let [low, high] = bytes
        .to_le_bytes()
        .map(|byte| format.decode(byte).to_bits());
    crate::lanes::join(low, high)
}

fn to_two_bytes(values: [f32; 2], format: ByteFloat, mode: Mode) -> u16 {
    let saturates = mode.has(Mode::FP16_OVERFLOW);
    u16::from_le_bytes(values.map(|value| format.encode(value, Rounding::NearestEven, saturates)))
}
