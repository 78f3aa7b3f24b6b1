//! A value for each of a wavefront's lanes, and masks over them.
//!
//! These helpers are inlined so that they are compiled with their caller's vector instructions.

use std::ops::{Deref, DerefMut};

/// The most lanes that a wavefront has.
pub const LANES: usize = 64;

/// How many lanes a wavefront has. The value is the mask of all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum WaveSize {
    Wave32 = 0xffff_ffff,
    Wave64 = u64::MAX,
}

impl WaveSize {
    pub fn with_lanes(lanes: u32) -> Self {
        if lanes == 32 {
            Self::Wave32
        } else {
            Self::Wave64
        }
    }

    #[inline(always)]
    pub fn lanes(self) -> usize {
        32 * self.halves()
    }

    #[inline(always)]
    fn halves(self) -> usize {
        1 + (self as u64 >> 63) as usize
    }

    #[inline(always)]
    pub fn all(self) -> u64 {
        self as u64
    }

    /// Visits each lane, in a loop that the compiler can vectorise. Its length must stay unknown, or
    /// the compiler unrolls it first and then fails to.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize)) {
        for lane in 0..self.lanes() {
            visit(lane);
        }
    }

    /// Visits each lane in straight code, for work that cannot be vectorised.
    #[inline(always)]
    pub fn for_each_unrolled(self, mut visit: impl FnMut(usize)) {
        for lane in 0..32 {
            visit(lane);
        }
        if self == Self::Wave64 {
            for lane in 32..64 {
                visit(lane);
            }
        }
    }
}

/// With fewer active lanes than this, handling them one by one is quicker.
pub const FEW_LANES: u32 = 4;

/// One vector register. In a wave of 32, the upper lanes mean nothing.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Row(pub [u32; LANES]);

impl Deref for Row {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Default for Row {
    fn default() -> Self {
        Self::ZERO
    }
}

/// For each byte of a mask, its eight lanes as all ones or zero.
static EXPANDED: [[u32; 8]; 256] = {
    let (mut table, mut index) = ([[0; 8]; 256], 0);
    while index < 8 * 256 {
        let (byte, bit) = (index / 8, index % 8);
        table[byte][bit] = (byte as u32 >> bit & 1).wrapping_neg();
        index += 1;
    }
    table
};

impl Row {
    pub const ZERO: Self = Self([0; LANES]);

    #[inline(always)]
    pub fn update(&mut self, size: WaveSize, change: impl Fn(u32) -> u32) {
        size.for_each(|lane| self[lane] = change(self[lane]));
    }

    #[inline(always)]
    pub fn splat(&mut self, size: WaveSize, value: u32) {
        self[..32].fill(value);
        if size == WaveSize::Wave64 {
            self[32..].fill(value);
        }
    }

    #[inline(always)]
    pub fn copy(&mut self, size: WaveSize, from: &Self) {
        self[..32].copy_from_slice(&from[..32]);
        if size == WaveSize::Wave64 {
            self[32..].copy_from_slice(&from[32..]);
        }
    }

    /// Sets the lanes of `mask` to all ones, and the others to zero.
    #[inline(always)]
    pub fn expand(&mut self, size: WaveSize, mask: u64) {
        let eights = self.as_chunks_mut::<8>().0;
        let mut expand =
            |index: usize| eights[index] = EXPANDED[usize::from((mask >> (8 * index)) as u8)];
        (0..4).for_each(&mut expand);
        if size == WaveSize::Wave64 {
            (4..8).for_each(expand);
        }
    }

    /// The inverse of [`Self::expand`].
    #[inline(always)]
    pub fn compress(&self, size: WaveSize) -> u64 {
        let halves = self.as_chunks::<32>().0;
        let high = if size == WaveSize::Wave64 {
            signs(&halves[1])
        } else {
            0
        };
        join(signs(&halves[0]), high)
    }

    /// Copies the lanes of `mask` from `new`.
    #[inline(always)]
    pub fn assign(&mut self, size: WaveSize, new: &Self, mask: u64) {
        if mask == size.all() {
            return self.copy(size, new);
        }
        let mut chosen = Self::ZERO;
        chosen.expand(size, mask);
        size.for_each(|lane| self[lane] ^= (self[lane] ^ new[lane]) & chosen[lane]);
    }
}

/// One bit for each value, all of whose bits are alike.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn signs(values: &[u32; 32]) -> u32 {
    use std::arch::x86_64::{__m128i, _mm_movemask_epi8, _mm_packs_epi16, _mm_packs_epi32};
    // SAFETY: both are 128 bytes of integers, and every x86-64 has SSE2.
    unsafe {
        let [a, b, c, d, e, f, g, h] = std::mem::transmute::<[u32; 32], [__m128i; 8]>(*values);
        let low = _mm_packs_epi16(_mm_packs_epi32(a, b), _mm_packs_epi32(c, d));
        let high = _mm_packs_epi16(_mm_packs_epi32(e, f), _mm_packs_epi32(g, h));
        (_mm_movemask_epi8(low) | _mm_movemask_epi8(high) << 16) as u32
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn signs(values: &[u32; 32]) -> u32 {
    (0..32).fold(0, |bits, lane| bits | values[lane] & 1 << lane)
}

#[inline(always)]
pub fn all_ones_if(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

#[inline(always)]
pub fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// The lanes of `mask`, lowest first.
#[inline(always)]
pub fn active(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first_lane(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lowest lane of `mask`, or lane 0 if it has none.
#[inline(always)]
pub fn first_lane(mask: u64) -> usize {
    mask.trailing_zeros() as usize % LANES
}

/// The lanes of `mask` that pass `test`.
#[inline(always)]
pub fn lanes_where(mask: u64, test: impl Fn(usize) -> bool) -> u64 {
    active(mask).fold(0, |found, lane| found | u64::from(test(lane)) << lane)
}

/// Whether the host has AVX2, and the extensions that came with it.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn has_avx2() -> bool {
    use std::is_x86_feature_detected as has;
    static ANSWER: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| has!("avx2") && has!("fma") && has!("bmi1") && has!("popcnt"));
    *ANSWER
}
