//! Dot products, sums of differences and cube-map coordinates.

use half::f16;

use super::table::{Clamp, Op, vector_ops};
use crate::float::Float;

pub static OPS: &[Op] = vector_ops! {
    lane VOP3P 35 v_dot2_f32_f16[GFX942](a: u32, b: u32, c: f32) -> f32 = dot_of_halves(a, b, c);
    lane VOP3P 38 v_dot2_i32_i16[GFX942](a: u32, b: u32, c: i32, k: Clamp) -> i32 = k.i32(dot(a, b, 16, signed) + i64::from(c));
    lane VOP3P 39 v_dot2_u32_u16[GFX942](a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(dot(a, b, 16, unsigned) + i64::from(c));
    lane VOP3P 40 v_dot4_i32_i8[GFX942](a: u32, b: u32, c: i32, k: Clamp) -> i32 = k.i32(dot(a, b, 8, signed) + i64::from(c));
    lane VOP3P 41 v_dot4_u32_u8[GFX942](a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(dot(a, b, 8, unsigned) + i64::from(c));
    lane VOP3P 42 v_dot8_i32_i4[GFX942](a: u32, b: u32, c: i32, k: Clamp) -> i32 = k.i32(dot(a, b, 4, signed) + i64::from(c));
    lane VOP3P 43 v_dot8_u32_u4[GFX942](a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(dot(a, b, 4, unsigned) + i64::from(c));
    lane VOP2 55 v_dot2c_f32_f16[GFX942, ACCUMULATES](a: u32, b: u32, c: f32) -> f32 = dot_of_halves(a, b, c);
    lane VOP2 56 v_dot2c_i32_i16[GFX942, ACCUMULATES](a: u32, b: u32, c: i32) -> i32 = c.wrapping_add(dot(a, b, 16, signed) as i32);
    lane VOP2 57 v_dot4c_i32_i8[GFX942, ACCUMULATES](a: u32, b: u32, c: i32) -> i32 = c.wrapping_add(dot(a, b, 8, signed) as i32);
    lane VOP2 58 v_dot8c_i32_i4[GFX942, ACCUMULATES](a: u32, b: u32, c: i32) -> i32 = c.wrapping_add(dot(a, b, 4, signed) as i32);

    lane VOP3 461 v_lerp_u8(a: u32, b: u32, round_up: u32) -> u32 = {
        let average = |i| (unsigned(a, i, 8) + unsigned(b, i, 8) + (unsigned(round_up, i, 8) & 1)) / 2;
        u32::from_le_bytes([0, 1, 2, 3].map(|i| average(i) as u8))
    };
    lane VOP3 473 v_sad_u8(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(differences(a, b, 8) + i64::from(c));
    lane VOP3 474 v_sad_hi_u8(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32((differences(a, b, 8) << 16) + i64::from(c));
    lane VOP3 475 v_sad_u16(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(differences(a, b, 16) + i64::from(c));
    lane VOP3 476 v_sad_u32(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(differences(a, b, 32) + i64::from(c));
    lane VOP3 484 v_msad_u8(a: u32, b: u32, c: u32, k: Clamp) -> u32 = k.u32(masked_differences(a, b) + i64::from(c));
    lane VOP3 485 v_qsad_pk_u16_u8(a: u64, b: u32, c: u64, k: Clamp) -> u64 = slide(a, c, k, |window| differences(window, b, 8));
    lane VOP3 486 v_mqsad_pk_u16_u8(a: u64, b: u32, c: u64, k: Clamp) -> u64 = slide(a, c, k, |window| masked_differences(window, b));

    lane VOP3 452 v_cubeid_f32(x: f32, y: f32, z: f32) -> f32 = cube(x, y, z)[0];
    lane VOP3 453 v_cubesc_f32(x: f32, y: f32, z: f32) -> f32 = cube(x, y, z)[1];
    lane VOP3 454 v_cubetc_f32(x: f32, y: f32, z: f32) -> f32 = cube(x, y, z)[2];
    lane VOP3 455 v_cubema_f32(x: f32, y: f32, z: f32) -> f32 = 2.0 * cube(x, y, z)[3];
};

fn unsigned(packed: u32, index: u32, bits: u32) -> i64 {
    (packed << (32 - bits * (index + 1)) >> (32 - bits)).into()
}

fn signed(packed: u32, index: u32, bits: u32) -> i64 {
    ((packed as i32) << (32 - bits * (index + 1)) >> (32 - bits)).into()
}

fn dot(a: u32, b: u32, bits: u32, element: impl Fn(u32, u32, u32) -> i64) -> i64 {
    (0..32 / bits)
        .map(|i| element(a, i, bits) * element(b, i, bits))
        .sum()
}

fn dot_of_halves(a: u32, b: u32, c: f32) -> f32 {
    let product = |shift: u32| {
        f16::from_bits((a >> shift) as u16).widen() * f16::from_bits((b >> shift) as u16).widen()
    };
    (product(0) + product(16) + c.widen()) as f32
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
