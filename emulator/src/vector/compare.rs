//! Comparisons. One operation serves all the conditions of a type, because a condition is the set
//! of relations (less, equal, greater, unordered) for which the result is true.

use half::f16;

use super::table::{Op, Selector, vector_ops};
use crate::float::Float;

pub static OPS: &[Op] = vector_ops! {
    simd v_cmp_class_f32[OWN_DENORMALS](a: f32, classes: u32) -> bool = classes >> class(a) & 1 != 0;
    lane v_cmp_class_f64[OWN_DENORMALS](a: f64, classes: u32) -> bool = classes >> class(a) & 1 != 0;
    lane v_cmp_class_f16[OWN_DENORMALS](a: f16, classes: u16) -> bool = classes >> class(a) & 1 != 0;
    lane v_cmp_f16(a: f16, b: f16, condition: Selector) -> bool = holds(a, b, condition);
    simd v_cmp_f32(a: f32, b: f32, condition: Selector) -> bool = holds(a, b, condition);
    simd v_cmp_f64(a: f64, b: f64, condition: Selector) -> bool = holds(a, b, condition);
    lane v_cmp_i16(a: i16, b: i16, condition: Selector) -> bool = holds(a, b, condition);
    simd v_cmp_u16(a: u16, b: u16, condition: Selector) -> bool = holds(a, b, condition);
    simd v_cmp_i32(a: i32, b: i32, condition: Selector) -> bool = holds(a, b, condition);
    simd v_cmp_u32(a: u32, b: u32, condition: Selector) -> bool = holds(a, b, condition);
    simd v_cmp_i64(a: i64, b: i64, condition: Selector) -> bool = holds(a, b, condition);
    simd v_cmp_u64(a: u64, b: u64, condition: Selector) -> bool = holds(a, b, condition);
};

/// The relations that a condition's part of a mnemonic stands for: 1 less, 2 equal, 4 greater and
/// 8 unordered.
pub fn relations(condition: &str) -> Option<u8> {
    const BY_RELATIONS: [&str; 16] = [
        "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq",
        "nlt", "tru",
    ];
    let condition = match condition {
        "ne" => "lg",
        "t" => "tru",
        other => other,
    };
    let relations = BY_RELATIONS.iter().position(|name| *name == condition)?;
    Some(relations as u8)
}

#[inline(always)]
fn holds<T: PartialOrd>(a: T, b: T, condition: Selector) -> bool {
    let (less, equal, greater) = (a < b, a == b, a > b);
    let wanted = |relation: u32| condition.0 & relation != 0;
    (less & wanted(1))
        | (equal & wanted(2))
        | (greater & wanted(4))
        | (!(less | equal | greater) & wanted(8))
}

/// The class that `v_cmp_class` tests: 0 and 1 for signalling and quiet NaNs, then 2 to 9 from
/// negative to positive infinity.
#[inline(always)]
fn class<T: Float>(value: T) -> u32 {
    let magnitude = value.magnitude();
    let size = u32::from(magnitude != 0)
        + u32::from(value.biased_exponent() != 0)
        + u32::from(magnitude == T::INFINITE);
    if value.nan() {
        u32::from(!value.signals())
    } else if value.is_negative() {
        5 - size
    } else {
        6 + size
    }
}
