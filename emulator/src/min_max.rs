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

/// IEEE 754's `minimumNumber`: a NaN of either kind loses, and two give a quiet one.
#[inline(always)]
pub fn min_number<T: Float>(a: T, b: T) -> T {
    unless_both_nan(a, b, min(a, b, Mode(0)))
}

/// The counterpart of [`min_number`].
#[inline(always)]
pub fn max_number<T: Float>(a: T, b: T) -> T {
    unless_both_nan(a, b, max(a, b, Mode(0)))
}

/// IEEE 754's `minimum`: a NaN wins.
pub fn minimum<T: Float>(a: T, b: T) -> T {
    first_nan(a, b).unwrap_or(min(a, b, Mode(0)))
}

/// The counterpart of [`minimum`].
pub fn maximum<T: Float>(a: T, b: T) -> T {
    first_nan(a, b).unwrap_or(max(a, b, Mode(0)))
}

#[inline(always)]
fn unless_both_nan<T: Float>(a: T, b: T, number: T) -> T {
    if a.nan() && b.nan() {
        a.quieted()
    } else {
        number
    }
}

/// Prefers a signalling one, and makes it quiet.
fn first_nan<T: Float>(a: T, b: T) -> Option<T> {
    let signalling = [a, b].into_iter().find(|value| value.signals());
    signalling
        .or([a, b].into_iter().find(|value| value.nan()))
        .map(T::quieted)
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
