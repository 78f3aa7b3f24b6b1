//! Reads and writes host memory.
//!
//! Groups on other threads, and the host, may use the same bytes at the same time, so every access
//! is a relaxed atomic one. That costs nothing over a plain move. Rust leaves a race between atomics
//! of different sizes undefined, so a kernel that has one relies on the processor's behaviour.

use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32};

/// # Safety
///
/// `host` must be an exposed address, aligned and valid for the atomic type `T` while it is used.
#[inline(always)]
pub unsafe fn cell<'a, T>(host: u64) -> &'a T {
    // SAFETY: the caller's promise.
    unsafe { &*with_exposed_provenance_mut(host as usize) }
}

/// # Safety
///
/// `host` must be an exposed address from which `size` bytes, 4 at most, can be read.
#[inline(always)]
pub unsafe fn load(host: u64, size: usize) -> u32 {
    // SAFETY: the caller's promise; each arm has the alignment that it needs.
    unsafe {
        match (size, host % 4) {
            (4, 0) => cell::<AtomicU32>(host).load(Relaxed),
            (2, 0 | 2) => cell::<AtomicU16>(host).load(Relaxed).into(),
            _ => (0..size).fold(0, |value, i| {
                value | u32::from(cell::<AtomicU8>(host + i as u64).load(Relaxed)) << (8 * i)
            }),
        }
    }
}

/// # Safety
///
/// `host` must be an exposed address to which `size` bytes, 4 at most, can be written.
#[inline(always)]
pub unsafe fn store(host: u64, size: usize, value: u32) {
    // SAFETY: the caller's promise; each arm has the alignment that it needs.
    unsafe {
        match (size, host % 4) {
            (4, 0) => cell::<AtomicU32>(host).store(value, Relaxed),
            (2, 0 | 2) => cell::<AtomicU16>(host).store(value as u16, Relaxed),
            _ => (0..size).for_each(|i| {
                cell::<AtomicU8>(host + i as u64).store((value >> (8 * i)) as u8, Relaxed)
            }),
        }
    }
}
