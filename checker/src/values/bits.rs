//! Arithmetic on numbers some of whose bits are undefined.
//!
//! A bit of a result is undefined if it may depend on an undefined bit.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Sub};

/// `value` has what the emulator holds, also in the bits that are undefined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    pub value: u64,
    pub undefined: u64,
}

impl From<u64> for Bits {
    fn from(value: u64) -> Self {
        Self::new(value, 0)
    }
}

impl Bits {
    pub const UNDEFINED: Self = Self::new(0, !0);

    pub const fn new(value: u64, undefined: u64) -> Self {
        Self { value, undefined }
    }

    /// `value`, which is wholly undefined if any of `undefined` is set.
    pub fn spoilt_by(value: u64, undefined: u64) -> Self {
        Self::new(value, if undefined == 0 { 0 } else { !0 })
    }

    /// Applies an operation that only moves bits, repeats them or brings in zeros.
    pub fn moved(self, by: impl Fn(u64) -> u64) -> Self {
        Self::new(by(self.value), by(self.undefined))
    }

    /// The same, where the `used` bits of `control` say how they move.
    pub fn moved_by(self, control: Self, used: u64, by: impl Fn(u64, u32) -> u64) -> Self {
        match control.undefined & used {
            0 => self.moved(|bits| by(bits, (control.value & used) as u32)),
            _ => Self::UNDEFINED,
        }
    }

    /// The lowest `count` bits.
    pub fn low(self, count: u32) -> Self {
        self.moved(|bits| low(bits, count))
    }

    /// The lowest `count` bits, extended with their sign.
    pub fn signed(self, count: u32) -> Self {
        self.moved(|bits| signed(bits, count))
    }

    /// A shift of a number of `width` bits.
    pub fn left(self, by: Self, width: u64) -> Self {
        self.moved_by(by, width - 1, |bits, by| bits << by)
    }

    pub fn right(self, by: Self, width: u64) -> Self {
        self.moved_by(by, width - 1, |bits, by| bits >> by)
    }

    pub fn right_signed(self, by: Self, width: u64) -> Self {
        (self.signed(width as u32)).moved_by(by, width - 1, |bits, by| (bits as i64 >> by) as u64)
    }

    fn least(self) -> u64 {
        self.value & !self.undefined
    }

    fn greatest(self) -> u64 {
        self.value | self.undefined
    }

    /// One bit, which says whether any is set.
    pub fn any(self) -> Self {
        let is_open = self.least() == 0 && self.undefined != 0;
        Self::new(u64::from(self.value != 0), is_open.into())
    }

    /// `if_set` or `if_clear`, by the lowest bit.
    pub fn choose(self, if_set: Self, if_clear: Self) -> Self {
        let chosen = if self.value & 1 != 0 {
            if_set
        } else {
            if_clear
        };
        let differences = (if_set ^ if_clear).greatest();
        match self.undefined & 1 {
            0 => chosen,
            _ => Self::new(chosen.value, differences),
        }
    }

    /// One bit, which says whether the two have one of the `relations`: 1 less, 2 equal, 4 greater.
    pub fn compare(self, other: Self, relations: u8) -> Self {
        let possible = u8::from(self.least() < other.greatest())
            | u8::from((self ^ other).least() == 0) << 1
            | u8::from(self.greatest() > other.least()) << 2;
        let actual = 1 << (1 + self.value.cmp(&other.value) as i8);
        let is_open = possible & relations != 0 && possible & !relations != 0;
        Self::new(u64::from(actual & relations != 0), is_open.into())
    }

    /// A signed number of `width` bits, as an unsigned one that has the same order.
    pub fn biased(self, width: u32) -> Self {
        self ^ Self::from(1 << (width - 1))
    }

    /// The result of a carry chain, whose extremes are given.
    fn chained(self, other: Self, value: u64, extremes: [u64; 2]) -> Self {
        let carried = extremes[0] ^ extremes[1];
        Self::new(value, carried | self.undefined | other.undefined)
    }
}

pub fn low(bits: u64, count: u32) -> u64 {
    bits & u64::MAX.unbounded_shr(64u32.saturating_sub(count))
}

pub fn signed(bits: u64, count: u32) -> u64 {
    match 64u32.saturating_sub(count) {
        64 => 0,
        above => ((bits << above) as i64 >> above) as u64,
    }
}

impl Not for Bits {
    type Output = Self;

    fn not(self) -> Self {
        Self::new(!self.value, self.undefined)
    }
}

impl BitAnd for Bits {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        let may_be_set = self.greatest() & other.greatest();
        let undefined = (self.undefined | other.undefined) & may_be_set;
        Self::new(self.value & other.value, undefined)
    }
}

impl BitOr for Bits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        !(!self & !other)
    }
}

impl BitXor for Bits {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        Self::new(self.value ^ other.value, self.undefined | other.undefined)
    }
}

impl Add for Bits {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let least = self.least().wrapping_add(other.least());
        let greatest = self.greatest().wrapping_add(other.greatest());
        let value = self.value.wrapping_add(other.value);
        self.chained(other, value, [least, greatest])
    }
}

impl Sub for Bits {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        let least = self.least().wrapping_sub(other.greatest());
        let greatest = self.greatest().wrapping_sub(other.least());
        let value = self.value.wrapping_sub(other.value);
        self.chained(other, value, [least, greatest])
    }
}

impl Mul for Bits {
    type Output = Self;

    /// Undefined bits spoil those above them, up to the length of the greatest product.
    #[allow(clippy::suspicious_arithmetic_impl, reason = "it works on masks too")]
    fn mul(self, other: Self) -> Self {
        let first = |a: Self, b: Self| a.undefined.trailing_zeros() + b.greatest().trailing_zeros();
        let from = u64::MAX.unbounded_shl(first(self, other).min(first(other, self)));
        let greatest = self.greatest().saturating_mul(other.greatest());
        let up_to = u64::MAX.unbounded_shr(greatest.leading_zeros());
        Self::new(self.value.wrapping_mul(other.value), from & up_to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every number of four bits with every choice of undefined ones.
    fn all() -> impl Iterator<Item = Bits> {
        (0..256).map(|index| Bits::new(index % 16, index / 16))
    }

    fn fillings(bits: Bits) -> impl Iterator<Item = u64> {
        (0..16).filter(move |value| (value ^ bits.value) & !bits.undefined == 0)
    }

    /// Holds an operation against all values that its operands could have.
    fn judge(is_exact: bool, ours: fn(Bits, Bits) -> Bits, real: fn(u64, u64) -> u64) {
        for (a, b) in all().flat_map(|a| all().map(move |b| (a, b))) {
            let (result, actual) = (ours(a, b), real(a.value, b.value));
            let results = fillings(a).flat_map(|a| fillings(b).map(move |b| real(a, b)));
            let varying = results.fold(0, |varying, other| varying | other ^ actual);
            assert_eq!(result.value, actual, "{a:?} {b:?}");
            assert_eq!(varying & !result.undefined, 0, "{a:?} {b:?}");
            assert!(!is_exact || varying == result.undefined, "{a:?} {b:?}");
        }
    }

    #[test]
    fn a_bit_is_undefined_if_it_can_vary() {
        judge(true, |a, b| a & b, |a, b| a & b);
        judge(true, |a, b| a | b, |a, b| a | b);
        judge(true, |a, b| a ^ b, |a, b| a ^ b);
        judge(true, |a, b| a + b, |a, b| a + b);
        judge(true, |a, b| a - b, u64::wrapping_sub);
        judge(false, |a, b| a * b, |a, b| a * b);
        judge(true, |a, _| a.any(), |a, _| (a != 0).into());
        judge(true, |a, b| a.compare(b, 1), |a, b| (a < b).into());
        judge(true, |a, b| a.compare(b, 2), |a, b| (a == b).into());
        judge(true, |a, b| a.compare(b, 6), |a, b| (a >= b).into());
        let choose = |a: Bits, b| a.choose(b, 5.into());
        judge(true, choose, |a, b| if a & 1 != 0 { b } else { 5 });
    }
}
