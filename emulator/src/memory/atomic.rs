//! Atomic operations. They are atomic on the host too, so a kernel can talk to a host thread.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use half::{bf16, f16};

use super::host::cell;
use crate::min_max::{max, max_number, min, min_number};
use crate::mode::Mode;
use crate::operand::Value;

/// The new value of a location, from its old one and the instruction's two operands.
pub type Update = fn(u64, u64, u64) -> u64;

/// The same operation on 32 and on 64 bits.
pub type Updates = [Update; 2];

macro_rules! update {
    ($ty:ty, |$old:pat_param, $a:pat_param, $b:pat_param| $body:expr) => {
        |old, a, b| {
            let ($old, $a, $b) = (<$ty>::from_raw(old), <$ty>::from_raw(a), <$ty>::from_raw(b));
            <$ty>::to_raw($body)
        }
    };
}

macro_rules! updates {
    ($($name:ident: $narrow:ty, $wide:ty = |$old:pat_param, $a:pat_param, $b:pat_param| $body:expr;)*) => {$(
        pub const $name: Updates = [update!($narrow, |$old, $a, $b| $body), update!($wide, |$old, $a, $b| $body)];
    )*};
}

updates! {
    SWAP: u32, u64 = |_, new, _| new;
    COMPARE_SWAP: u32, u64 = |old, new, expected| if old == expected { new } else { old };
    COMPARE_STORE: u32, u64 = |old, expected, new| if old == expected { new } else { old };
    ADD: u32, u64 = |old, a, _| old.wrapping_add(a);
    SUBTRACT: u32, u64 = |old, a, _| old.wrapping_sub(a);
    SUBTRACT_FROM: u32, u64 = |old, a, _| a.wrapping_sub(old);
    SIGNED_MIN: i32, i64 = |old, a, _| old.min(a);
    SIGNED_MAX: i32, i64 = |old, a, _| old.max(a);
    UNSIGNED_MIN: u32, u64 = |old, a, _| old.min(a);
    UNSIGNED_MAX: u32, u64 = |old, a, _| old.max(a);
    AND: u32, u64 = |old, a, _| old & a;
    OR: u32, u64 = |old, a, _| old | a;
    XOR: u32, u64 = |old, a, _| old ^ a;
    MASK_OR: u32, u64 = |old, cleared, set| old & !cleared | set;
    INCREMENT: u32, u64 = |old, limit, _| if old >= limit { 0 } else { old + 1 };
    DECREMENT: u32, u64 = |old, limit, _| if old == 0 || old > limit { limit } else { old - 1 };
    WRAP: u32, u64 = |old, a, b| if old >= a { old - a } else { old.wrapping_add(b) };
    SUBTRACT_TO_ZERO: u32, u64 = |old, a, _| old.saturating_sub(a);
    SUBTRACT_IF_ENOUGH: u32, u64 = |old, a, _| old.checked_sub(a).unwrap_or(old);
    FLOAT_COMPARE_SWAP: f32, f64 = |old, new, expected| if old == expected { new } else { old };
    FLOAT_COMPARE_STORE: f32, f64 = |old, expected, new| if old == expected { new } else { old };
    FLOAT_ADD: f32, f64 = |old, a, _| old + a;
    FLOAT_MIN: f32, f64 = |old, a, _| min(old, a, Mode(Mode::IEEE));
    FLOAT_MAX: f32, f64 = |old, a, _| max(old, a, Mode(Mode::IEEE));
    FLOAT_MIN_NUMBER: f32, f64 = |old, a, _| min_number(a, old);
    FLOAT_MAX_NUMBER: f32, f64 = |old, a, _| max_number(a, old);
}

/// Replaces each dword for which the operand has its top bit set, with the operand's other bits.
pub const SWAP_MARKED: Updates = [|old, a, _| {
    let marked = (a >> 31 & 0x1_0000_0001) * 0xffff_ffff;
    old & !marked | a & marked & 0x7fff_ffff_7fff_ffff
}; 2];

pub const PACKED_F16_ADD: Updates = [|old, a, _| {
    per_half(old, a, |x, y| {
        (f16::from_bits(x) + f16::from_bits(y)).to_bits()
    })
}; 2];
pub const PACKED_BF16_ADD: Updates = [|old, a, _| {
    per_half(old, a, |x, y| {
        (bf16::from_bits(x) + bf16::from_bits(y)).to_bits()
    })
}; 2];

fn per_half(a: u64, b: u64, combine: fn(u16, u16) -> u16) -> u64 {
    u64::from(combine(a as u16, b as u16))
        | u64::from(combine((a >> 16) as u16, (b >> 16) as u16)) << 16
}

/// Updates a location of 4 or 8 bytes and returns its old value.
///
/// # Safety
///
/// `host` must be an exposed address, aligned to `size` (4 or 8) and valid for writes of that many bytes.
pub unsafe fn apply(host: u64, size: u8, update: Update, [a, b]: [u64; 2]) -> u64 {
    // SAFETY: the caller's promise.
    let (Ok(old) | Err(old)) = unsafe {
        if size == 8 {
            cell::<AtomicU64>(host).fetch_update(SeqCst, SeqCst, |old| Some(update(old, a, b)))
        } else {
            let change = |old: u32| Some(update(old.into(), a, b) as u32);
            cell::<AtomicU32>(host)
                .fetch_update(SeqCst, SeqCst, change)
                .map(u64::from)
                .map_err(u64::from)
        }
    };
    old
}
