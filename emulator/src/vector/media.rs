//! Dot products, sums of differences and cube-map coordinates.

use half::{bf16, f16};

use super::table::{Clamp, Op, Selector, vector_ops};
use crate::byte_float::{ByteFloat, ByteFloats};
use crate::float::{Float, round_to_odd};

pub static OPS: &[Op] = vector_ops! {
    lane v_dot2_f32_f16 | v_dot2c_f32_f16[ACCUMULATES] | v_dot2acc_f32_f16[ACCUMULATES](a: [f16; 2], b: [f16; 2], c: f32) -> f32 = float_dot(a, b, c) as f32;
    lane v_dot2_f32_bf16 | v_dot2acc_f32_bf16[ACCUMULATES](a: [bf16; 2], b: [bf16; 2], c: f32) -> f32 = float_dot(a, b, c) as f32;
    lane v_dot2_f16_f16(a: [f16; 2], b: [f16; 2], c: f16) -> f16 = f16::narrow(float_dot(a, b, c));
    lane v_dot2_bf16_bf16(a: [bf16; 2], b: [bf16; 2], c: bf16) -> bf16 = bf16::from_f32(round_to_odd(float_dot(a, b, c)));
    lane v_dot4_f32_fp8_fp8(a: u32, b: u32, c: f32, f: ByteFloats) -> f32 = byte_dot((a, f.fp8()), (b, f.fp8()), c);
    lane v_dot4_f32_fp8_bf8(a: u32, b: u32, c: f32, f: ByteFloats) -> f32 = byte_dot((a, f.fp8()), (b, f.bf8()), c);
    lane v_dot4_f32_bf8_fp8(a: u32, b: u32, c: f32, f: ByteFloats) -> f32 = byte_dot((a, f.bf8()), (b, f.fp8()), c);
    lane v_dot4_f32_bf8_bf8(a: u32, b: u32, c: f32, f: ByteFloats) -> f32 = byte_dot((a, f.bf8()), (b, f.bf8()), c);

    lane v_dot2_i32_i16 | v_dot2c_i32_i16[ACCUMULATES](a: [i16; 2], b: [i16; 2], c: i32, k: Clamp) -> i32 = k.i32(short_dot(a, b) + i64::from(c));
    lane v_dot2_u32_u16(a: [u16; 2], b: [u16; 2], c: u32, k: Clamp) -> u32 = k.u32(short_dot(a, b) + i64::from(c));
    lane v_dot4_i32_i8 | v_dot4c_i32_i8[ACCUMULATES](a: u32, b: u32, c: i32, k: Clamp) -> i32 = k.i32(dot(a, b, 8, [true; 2]) + i64::from(c));
    lane v_dot4_u32_u8(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(dot(a, b, 8, [false; 2]) + i64::from(c));
    lane v_dot4_i32_iu8[CHOOSES_SIGNS](a: u32, b: u32, c: i32, s: Selector, k: Clamp) -> i32 = k.i32(dot(a, b, 8, s.signs()) + i64::from(c));
    lane v_dot8_i32_i4 | v_dot8c_i32_i4[ACCUMULATES](a: u32, b: u32, c: i32, k: Clamp) -> i32 = k.i32(dot(a, b, 4, [true; 2]) + i64::from(c));
    lane v_dot8_u32_u4(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(dot(a, b, 4, [false; 2]) + i64::from(c));
    lane v_dot8_i32_iu4[CHOOSES_SIGNS](a: u32, b: u32, c: i32, s: Selector, k: Clamp) -> i32 = k.i32(dot(a, b, 4, s.signs()) + i64::from(c));

    lane v_lerp_u8(a: u32, b: u32, round_up: u32) -> u32 = {
        let average = |i| (unsigned(a, i, 8) + unsigned(b, i, 8) + (unsigned(round_up, i, 8) & 1)) / 2;
        u32::from_le_bytes([0, 1, 2, 3].map(|i| average(i) as u8))
    };
    lane v_sad_u8(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(differences(a, b, 8) + i64::from(c));
    lane v_sad_hi_u8(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32((differences(a, b, 8) << 16) + i64::from(c));
    lane v_sad_u16(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(differences(a, b, 16) + i64::from(c));
    lane v_sad_u32(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(differences(a, b, 32) + i64::from(c));
    lane v_msad_u8(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(masked_differences(a, b) + i64::from(c));
    lane v_qsad_pk_u16_u8(a: u64, b: u32, c: u64, k: Clamp) -> u64 = slide(a, c, k, |window| differences(window, b, 8));
    lane v_mqsad_pk_u16_u8(a: u64, b: u32, c: u64, k: Clamp) -> u64 = slide(a, c, k, |window| masked_differences(window, b));
    lane v_mqsad_u32_u8[FOUR_RESULTS](a: u64, b: u32, c: u32, window: Selector, k: Clamp) -> u32 = {
        k.u32(masked_differences((a >> (8 * window.0)) as u32, b) + i64::from(c))
    };

    lane v_cubeid_f32(x: f32, y: f32, z: f32) -> f32 = cube(x, y, z)[0];
    lane v_cubesc_f32(x: f32, y: f32, z: f32) -> f32 = cube(x, y, z)[1];
    lane v_cubetc_f32(x: f32, y: f32, z: f32) -> f32 = cube(x, y, z)[2];
    lane v_cubema_f32(x: f32, y: f32, z: f32) -> f32 = 2.0 * cube(x, y, z)[3];
};

fn unsigned(packed: u32, index: u32, bits: u32) -> i64 {
    (packed << (32 - bits * (index + 1)) >> (32 - bits)).into()
}

#[inline(always)]
fn dot(a: u32, b: u32, bits: u32, are_signed: [bool; 2]) -> i64 {
    let element = |packed: u32, index: u32, is_signed: bool| {
        let value = unsigned(packed, index, bits);
        value
            - if is_signed {
                value >> (bits - 1) << bits
            } else {
                0
            }
    };
    (0..32 / bits)
        .map(|i| element(a, i, are_signed[0]) * element(b, i, are_signed[1]))
        .sum()
}

fn short_dot<T: Into<i64>>(a: [T; 2], b: [T; 2]) -> i64 {
    let ([a0, a1], [b0, b1]) = (a.map(T::into), b.map(T::into));
    a0 * b0 + a1 * b1
}

fn float_dot<T: Into<f32>>(a: [T; 2], b: [T; 2], c: impl Into<f32>) -> f64 {
    let [[a0, a1], [b0, b1]] = [a, b].map(|halves| halves.map(|half| f64::from(half.into())));
    a0 * b0 + a1 * b1 + f64::from(c.into())
}

fn byte_dot(a: (u32, ByteFloat), b: (u32, ByteFloat), c: f32) -> f32 {
    let [a, b] = [a, b].map(|(bytes, format)| bytes.to_le_bytes().map(|byte| format.decode(byte)));
    (0..4).fold(c.widen(), |sum, i| sum + a[i].widen() * b[i].widen()) as f32
}

fn differences(a: u32, b: u32, bits: u32) -> i64 {
    (0..32 / bits)
        .map(|i| (unsigned(a, i, bits) - unsigned(b, i, bits)).abs())
        .sum()
}

/// Leaves out the bytes in which `reference` is zero.
fn masked_differences(a: u32, reference: u32) -> i64 {
    let counted = reference
        .to_le_bytes()
        .map(|byte| if byte == 0 { 0 } else { 0xff });
    differences(a & u32::from_le_bytes(counted), reference, 8)
}

/// Applies a sum of differences to four overlapping windows of `bytes`, and adds each result to one
/// of four 16-bit sums.
fn slide(bytes: u64, sums: u64, clamp: Clamp, measure: impl Fn(u32) -> i64) -> u64 {
    (0..4).fold(0, |result, i| {
        let sum = measure((bytes >> (8 * i)) as u32) + i64::from((sums >> (16 * i)) as u16);
        result | u64::from(clamp.u16(sum)) << (16 * i)
    })
}

/// The face that a direction points at, the two coordinates on it, and the major axis.
fn cube(x: f32, y: f32, z: f32) -> [f32; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 {
            [5.0, -x, -y, z]
        } else {
            [4.0, x, -y, z]
        }
    } else if y.abs() >= x.abs() {
        if y < 0.0 {
            [3.0, x, -z, y]
        } else {
            [2.0, x, z, y]
        }
    } else if x < 0.0 {
        [1.0, z, -y, x]
    } else {
        [0.0, -z, -y, x]
    }
}
