//! A value for each of a wavefront's 64 lanes, and masks over them.
//!
//! These helpers are inlined so that they are compiled with their caller's vector instructions.

use std::ops::{Deref, DerefMut};

pub const LANES: usize = 64;

/// With fewer active lanes than this, handling them one by one is quicker.
pub const FEW_LANES: u32 = 4;

/// One vector register.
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
    pub fn update(&mut self, change: impl Fn(u32) -> u32) {
        for value in &mut self.0 {
            *value = change(*value);
        }
    }

    /// Sets the lanes of `mask` to all ones, and the others to zero.
    #[inline(always)]
    pub fn expand(&mut self, mask: u64) {
        for (start, bits) in [(0, mask as u32), (32, (mask >> 32) as u32)] {
            for lane in start..start + 32 {
                self[lane] = all_ones_if(bits & LANE_BITS[lane] != 0);
            }
        }
    }

    /// The inverse of [`Self::expand`].
    #[inline(always)]
    pub fn compress(&self) -> u64 {
        let (mut low, mut high) = (0, 0);
        for lane in 0..32 {
            low |= self[lane] & LANE_BITS[lane];
            high |= self[lane + 32] & LANE_BITS[lane];
        }
        join(low, high)
    }

    /// Copies the lanes of `mask` from `new`.
    #[inline(always)]
    pub fn assign(&mut self, new: &Self, mask: u64) {
        if mask == u64::MAX {
            *self = *new;
            return;
        }
        for (start, bits) in [(0, mask as u32), (32, (mask >> 32) as u32)] {
            for lane in start..start + 32 {
                self[lane] ^= (self[lane] ^ new[lane]) & all_ones_if(bits & LANE_BITS[lane] != 0);
            }
        }
    }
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
