//! Comparisons. One operation serves all the conditions of a type, because the low bits of the
//! opcode list the relations (less, equal, greater, unordered) for which the result is true.

use half::f16;

use super::table::{Condition, Op, vector_ops};
use crate::float::Float;

pub static OPS: &[Op] = vector_ops! {
    simd VOPC 16 class_f32[OWN_DENORMALS](a: f32, classes: u32) -> bool = classes >> class(a) & 1 != 0;
    lane VOPC 18 class_f64[OWN_DENORMALS](a: f64, classes: u32) -> bool = classes >> class(a) & 1 != 0;
    lane VOPC 20 class_f16[OWN_DENORMALS](a: f16, classes: u32) -> bool = classes >> class(a) & 1 != 0;
    lane VOPC 32 f16(a: f16, b: f16, condition: Condition) -> bool = holds(a, b, condition);
    simd VOPC 64 f32(a: f32, b: f32, condition: Condition) -> bool = holds(a, b, condition);
    simd VOPC 96 f64(a: f64, b: f64, condition: Condition) -> bool = holds(a, b, condition);
    lane VOPC 160 i16(a: i16, b: i16, condition: Condition) -> bool = holds(a, b, condition);
    simd VOPC 168 u16(a: u16, b: u16, condition: Condition) -> bool = holds(a, b, condition);
    simd VOPC 192 i32(a: i32, b: i32, condition: Condition) -> bool = holds(a, b, condition);
    simd VOPC 200 u32(a: u32, b: u32, condition: Condition) -> bool = holds(a, b, condition);
    simd VOPC 224 i64(a: i64, b: i64, condition: Condition) -> bool = holds(a, b, condition);
    simd VOPC 232 u64(a: u64, b: u64, condition: Condition) -> bool = holds(a, b, condition);
};

/// What the opcode of a comparison says.
pub struct Comparison {
    /// The opcode of its entry in [`OPS`].
    pub code: u16,
    pub condition: u8,
    /// The condition's part of the mnemonic.
    pub infix: &'static str,
    pub writes_exec: bool,
}

impl Comparison {
    pub fn of(opcode: u16) -> Self {
        const FLOAT: [&str; 16] = [
            "f_", "lt_", "eq_", "le_", "gt_", "lg_", "ge_", "o_", "u_", "nge_", "nlg_", "ngt_",
            "nle_", "neq_", "nlt_", "tru_",
        ];
        const INTEGER: [&str; 8] = ["f_", "lt_", "eq_", "le_", "gt_", "ne_", "ge_", "t_"];
        let (names, exec_bit): (&[&str], u16) = match opcode {
            ..32 => (&[""], 1),
            32..128 => (&FLOAT, 16),
            _ => (&INTEGER, 16),
        };
        let condition = opcode % names.len() as u16;
        Self {
            code: (opcode - condition) & !exec_bit,
            condition: condition as u8,
            infix: names[usize::from(condition)],
            writes_exec: opcode & exec_bit != 0,
        }
    }
}

#[inline(always)]
fn holds<T: PartialOrd>(a: T, b: T, condition: Condition) -> bool {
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
