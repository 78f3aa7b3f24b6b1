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
        match self {
            Self::Wave32 => 32,
            Self::Wave64 => 64,
        }
    }

    #[inline(always)]
    pub fn all(self) -> u64 {
        self as u64
    }

    /// Visits each lane, in loops of a fixed length that the compiler can vectorise.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize)) {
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

/// Each lane's bit in its half of a mask.
static LANE_BITS: Row = {
    let mut row = Row::ZERO;
    let mut lane = 0;
    while lane < LANES {
        row.0[lane] = 1 << (lane % 32);
        lane += 1;
    }
    row
};

impl Row {
    pub const ZERO: Self = Self([0; LANES]);

    #[inline(always)]
    pub fn update(&mut self, size: WaveSize, change: impl Fn(u32) -> u32) {
        size.for_each(|lane| self[lane] = change(self[lane]));
    }

    #[inline(always)]
    pub fn splat(&mut self, size: WaveSize, value: u32) {
        size.for_each(|lane| self[lane] = value);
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
        size.for_each(|lane| self[lane] = lane_of(mask, lane));
    }

    /// The inverse of [`Self::expand`].
    #[inline(always)]
    pub fn compress(&self, size: WaveSize) -> u64 {
        let mut halves = [0; 2];
        size.for_each(|lane| halves[lane / 32] |= self[lane] & LANE_BITS[lane]);
        join(halves[0], halves[1])
    }

    /// Copies the lanes of `mask` from `new`.
    #[inline(always)]
    pub fn assign(&mut self, size: WaveSize, new: &Self, mask: u64) {
        if mask == size.all() {
            return self.copy(size, new);
        }
        size.for_each(|lane| self[lane] ^= (self[lane] ^ new[lane]) & lane_of(mask, lane));
    }
}

#[inline(always)]
fn lane_of(mask: u64, lane: usize) -> u32 {
    all_ones_if((mask >> (lane & 32)) as u32 & LANE_BITS[lane] != 0)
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
    has!("avx2") && has!("fma") && has!("bmi1") && has!("popcnt")
}
