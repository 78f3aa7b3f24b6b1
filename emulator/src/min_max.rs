//! The minimum and maximum of floats, whose treatment of NaN depends on the mode.

use crate::float::Float;
use crate::mode::Mode;

/// Returns the smaller number, with -0 below +0. If one operand is a NaN it returns the other,
/// except for a signalling NaN in IEEE mode.
#[inline(always)]
pub fn min<T: Float>(a: T, b: T, mode: Mode) -> T {
    choose(a, b, a < b || (a == b && a.is_negative()), mode)
}

/// The counterpart of [`min`].
#[inline(always)]
pub fn max<T: Float>(a: T, b: T, mode: Mode) -> T {
    choose(a, b, a > b || (a == b && b.is_negative()), mode)
}

#[inline(always)]
fn choose<T: Float>(a: T, b: T, a_wins: bool, mode: Mode) -> T {
    if mode.has(Mode::IEEE) && a.signals() {
        a.quieted()
    } else if mode.has(Mode::IEEE) && b.signals() {
        b.quieted()
    } else if a_wins || (b.nan() && !a.nan()) {
        a
    } else {
        b
    }
}
