//! The same choices in every run.

use std::ops::Range;

pub(super) struct Random(pub u32);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        // The high bits, since the low ones repeat soon.
        ((u64::from(self.0) * limit as u64) >> 32) as usize
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn word(&mut self) -> u32 {
        self.below(1 << 24) as u32
    }

    pub fn words(&mut self, len: usize) -> Vec<u32> {
        (0..len).map(|_| self.word()).collect()
    }

    /// Some `len` elements of `whole`.
    pub fn place(&mut self, len: usize, whole: usize) -> Range<usize> {
        let start = self.below(whole - len + 1);
        start..start + len
    }

    /// Some elements of `whole`, and at least one.
    pub fn range(&mut self, whole: usize) -> Range<usize> {
        let len = 1 + self.below(whole);
        self.place(len, whole)
    }
}
