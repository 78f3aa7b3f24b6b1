//! Minima, maxima and medians of floats.

use half::f16;

use super::table::{Op, vector_ops};
use crate::float::Float;
use crate::min_max::{max, max_number, maximum, min, min_number, minimum};
use crate::mode::Mode;

pub static OPS: &[Op] = vector_ops! {
    simd v_min_f32(a: f32, b: f32, m: Mode) -> f32 = min(a, b, m);
    simd v_max_f32(a: f32, b: f32, m: Mode) -> f32 = max(a, b, m);
    simd v_min_num_f32(a: f32, b: f32) -> f32 = min_number(a, b);
    simd v_max_num_f32(a: f32, b: f32) -> f32 = max_number(a, b);
    lane v_minimum_f32(a: f32, b: f32) -> f32 = minimum(a, b);
    lane v_maximum_f32(a: f32, b: f32) -> f32 = maximum(a, b);
    lane v_min3_f32(a: f32, b: f32, c: f32, m: Mode) -> f32 = min(min(a, b, m), c, m);
    lane v_max3_f32(a: f32, b: f32, c: f32, m: Mode) -> f32 = max(max(a, b, m), c, m);
    lane v_minmax_f32(a: f32, b: f32, c: f32, m: Mode) -> f32 = max(min(a, b, m), c, m);
    lane v_maxmin_f32(a: f32, b: f32, c: f32, m: Mode) -> f32 = min(max(a, b, m), c, m);
    lane v_min3_num_f32(a: f32, b: f32, c: f32) -> f32 = min_number(min_number(a, b), c);
    lane v_max3_num_f32(a: f32, b: f32, c: f32) -> f32 = max_number(max_number(a, b), c);
    lane v_minmax_num_f32(a: f32, b: f32, c: f32) -> f32 = max_number(min_number(a, b), c);
    lane v_maxmin_num_f32(a: f32, b: f32, c: f32) -> f32 = min_number(max_number(a, b), c);
    lane v_minimum3_f32(a: f32, b: f32, c: f32) -> f32 = minimum(minimum(a, b), c);
    lane v_maximum3_f32(a: f32, b: f32, c: f32) -> f32 = maximum(maximum(a, b), c);
    lane v_minimummaximum_f32(a: f32, b: f32, c: f32) -> f32 = maximum(minimum(a, b), c);
    lane v_maximumminimum_f32(a: f32, b: f32, c: f32) -> f32 = minimum(maximum(a, b), c);
    lane v_med3_f32 | v_med3_num_f32(a: f32, b: f32, c: f32, m: Mode) -> f32 = median(a, b, c, m);

    lane v_min_f64(a: f64, b: f64, m: Mode) -> f64 = min(a, b, m);
    lane v_max_f64(a: f64, b: f64, m: Mode) -> f64 = max(a, b, m);
    lane v_min_num_f64(a: f64, b: f64) -> f64 = min_number(a, b);
    lane v_max_num_f64(a: f64, b: f64) -> f64 = max_number(a, b);
    lane v_minimum_f64(a: f64, b: f64) -> f64 = minimum(a, b);
    lane v_maximum_f64(a: f64, b: f64) -> f64 = maximum(a, b);

    lane v_min_f16(a: f16, b: f16, m: Mode) -> f16 = min(a, b, m);
    lane v_max_f16(a: f16, b: f16, m: Mode) -> f16 = max(a, b, m);
    lane v_min_num_f16(a: f16, b: f16) -> f16 = min_number(a, b);
    lane v_max_num_f16(a: f16, b: f16) -> f16 = max_number(a, b);
    lane v_minimum_f16(a: f16, b: f16) -> f16 = minimum(a, b);
    lane v_maximum_f16(a: f16, b: f16) -> f16 = maximum(a, b);
    lane v_min3_f16[KEEPS_HALF](a: f16, b: f16, c: f16, m: Mode) -> f16 = min(min(a, b, m), c, m);
    lane v_max3_f16[KEEPS_HALF](a: f16, b: f16, c: f16, m: Mode) -> f16 = max(max(a, b, m), c, m);
    lane v_minmax_f16(a: f16, b: f16, c: f16, m: Mode) -> f16 = max(min(a, b, m), c, m);
    lane v_maxmin_f16(a: f16, b: f16, c: f16, m: Mode) -> f16 = min(max(a, b, m), c, m);
    lane v_min3_num_f16(a: f16, b: f16, c: f16) -> f16 = min_number(min_number(a, b), c);
    lane v_max3_num_f16(a: f16, b: f16, c: f16) -> f16 = max_number(max_number(a, b), c);
    lane v_minmax_num_f16(a: f16, b: f16, c: f16) -> f16 = max_number(min_number(a, b), c);
    lane v_maxmin_num_f16(a: f16, b: f16, c: f16) -> f16 = min_number(max_number(a, b), c);
    lane v_minimum3_f16(a: f16, b: f16, c: f16) -> f16 = minimum(minimum(a, b), c);
    lane v_maximum3_f16(a: f16, b: f16, c: f16) -> f16 = maximum(maximum(a, b), c);
    lane v_minimummaximum_f16(a: f16, b: f16, c: f16) -> f16 = maximum(minimum(a, b), c);
    lane v_maximumminimum_f16(a: f16, b: f16, c: f16) -> f16 = minimum(maximum(a, b), c);
    lane v_med3_f16[KEEPS_HALF] | v_med3_num_f16(a: f16, b: f16, c: f16, m: Mode) -> f16 = median(a, b, c, m);
};

fn median<T: Float>(a: T, b: T, c: T, mode: Mode) -> T {
    if a.nan() || b.nan() || c.nan() {
        return min(min(a, b, mode), c, mode);
    }
    max(min(a, b, mode), min(max(a, b, mode), c, mode), mode)
}
