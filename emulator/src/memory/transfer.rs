//! Moves data between registers and checked host addresses.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::addressing::Addresses;
use super::atomic::{self, Update};
use super::host::{cell, load, store};
use crate::lanes::active;
use crate::operand::Operand;
use crate::wave::{SPARE_VGPR, Wave};
use crate::{AccessKind, AtomicOperation, Scope};

#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub action: Action,
    /// Bytes for each lane: 1, 2 or a multiple of 4, and 4 or 8 for an atomic.
    pub size: u8,
    /// The first registers of the one or two values that go to memory.
    pub data: [u16; 2],
    /// The first register that receives a value.
    pub result: u16,
    pub scope: Scope,
}

/// Says how to read checked addresses as the host's.
#[derive(Clone, Copy)]
pub struct Hosts {
    /// The lanes that reach memory.
    pub lanes: u64,
    /// What to add to each address.
    pub displacement: u64,
    /// Whether it is known that each sum is a multiple of 4.
    pub are_aligned: bool,
}

impl Hosts {
    /// The addresses have been replaced with the host's.
    pub fn in_place(lanes: u64) -> Self {
        Self {
            lanes,
            displacement: 0,
            are_aligned: false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Load {
        signed: bool,
        half: Option<Half>,
    },
    /// `high` takes a byte or a short from the upper half of the register.
    Store {
        high: bool,
    },
    Atomic {
        update: Update,
        returns: bool,
        operation: AtomicOperation,
        /// Whether it has a second operand.
        takes_two: bool,
    },
}

/// The half of a register that a `d16` load fills.
#[derive(Clone, Copy, Debug)]
pub struct Half {
    pub high: bool,
    /// Processors whose registers have ECC clear the other half.
    pub keeps_other: bool,
}

impl Transfer {
    #[inline(always)]
    pub fn writes(&self) -> bool {
        !matches!(self.action, Action::Load { .. })
    }

    pub fn returns(&self) -> bool {
        matches!(
            self.action,
            Action::Load { .. } | Action::Atomic { returns: true, .. }
        )
    }

    pub fn takes_two(&self) -> bool {
        matches!(
            self.action,
            Action::Atomic {
                takes_two: true,
                ..
            }
        )
    }

    #[inline(always)]
    pub fn dwords(&self) -> u16 {
        u16::from(self.size).div_ceil(4)
    }

    pub fn kind(&self) -> AccessKind {
        match self.action {
            Action::Load { .. } => AccessKind::Load,
            Action::Store { .. } => AccessKind::Store,
            Action::Atomic {
                operation, returns, ..
            } => AccessKind::Atomic { operation, returns },
        }
    }

    pub fn in_spare_registers(&self) -> Self {
        Self {
            data: [SPARE_VGPR; 2],
            result: SPARE_VGPR,
            ..*self
        }
    }

    pub fn second_of_pair(&self) -> Self {
        Self {
            data: [self.data[1]; 2],
            result: self.result + self.dwords(),
            ..*self
        }
    }

    /// One dword of a longer load or store.
    pub fn dword(&self, index: u16) -> Self {
        Self {
            size: 4,
            data: [self.data[0] + index; 2],
            result: self.result + index,
            ..*self
        }
    }

    /// Finishes the transfer for lanes that are out of range.
    #[inline(always)]
    pub fn give_zeros(&self, wave: &mut Wave, mask: u64) {
        if mask == 0 || !self.returns() {
            return;
        }
        for register in self.result..self.result + self.dwords() {
            let row = wave.vgpr_mut(register);
            active(mask).for_each(|lane| row[lane] = self.merge(0, row[lane]));
        }
    }

    /// The new value of a register that receives `loaded`.
    #[inline(always)]
    pub fn merge(&self, loaded: u32, old: u32) -> u32 {
        let Action::Load { signed, half } = self.action else {
            return loaded;
        };
        let above = 32 - 8 * u32::from(self.size.min(4));
        let value = if signed {
            ((loaded << above) as i32 >> above) as u32
        } else {
            loaded << above >> above
        };
        let Some(Half { high, keeps_other }) = half else {
            return value;
        };
        let other = if keeps_other { old } else { 0 };
        if high {
            value << 16 | other & 0xffff
        } else {
            value & 0xffff | other & 0xffff_0000
        }
    }

    /// # Safety
    ///
    /// For each of its lanes, `hosts` must lead to an exposed address that is valid for `size` bytes,
    /// writable unless this is a load, and aligned to `size` if it is an atomic.
    #[inline(always)]
    pub unsafe fn run(&self, wave: &mut Wave, addresses: &Addresses, hosts: Hosts) {
        let (mask, lanes) = (hosts.lanes, wave.size);
        let host = |lane: usize, dword: u16| {
            addresses[lane].wrapping_add(hosts.displacement.wrapping_add(4 * u64::from(dword)))
        };
        let size = usize::from(self.size.min(4));
        let all_dwords = mask == lanes.all() && size == 4 && hosts.are_aligned;
        match self.action {
            Action::Load { .. } => {
                for dword in 0..self.dwords() {
                    let row = wave.vgpr_mut(self.result + dword);
                    if all_dwords {
                        lanes.for_each_unrolled(|lane| {
                            // SAFETY: the caller's promise; alignment was checked above.
                            row[lane] =
                                unsafe { cell::<AtomicU32>(host(lane, dword)) }.load(Relaxed);
                        });
                        continue;
                    }
                    for lane in active(mask) {
                        // SAFETY: the caller's promise.
                        let loaded = unsafe { load(host(lane, dword), size) };
                        row[lane] = self.merge(loaded, row[lane]);
                    }
                }
            }
            Action::Store { high } => {
                let shift = 16 * u32::from(high);
                for dword in 0..self.dwords() {
                    let row = wave.vgpr(self.data[0] + dword);
                    if all_dwords {
                        lanes.for_each_unrolled(|lane| {
                            // SAFETY: the caller's promise; alignment was checked above.
                            unsafe { cell::<AtomicU32>(host(lane, dword)) }
                                .store(row[lane], Relaxed);
                        });
                        continue;
                    }
                    for lane in active(mask) {
                        // SAFETY: the caller's promise.
                        unsafe { store(host(lane, dword), size, row[lane] >> shift) };
                    }
                }
            }
            Action::Atomic {
                update, returns, ..
            } => {
                for lane in active(mask) {
                    let operands = self
                        .data
                        .map(|register| wave.read(Operand::Vector(register), lane));
                    // SAFETY: the caller's promise.
                    let old = unsafe { atomic::apply(host(lane, 0), self.size, update, operands) };
                    for dword in (0..self.dwords()).filter(|_| returns) {
                        wave.vgpr_mut(self.result + dword)[lane] = (old >> (32 * dword)) as u32;
                    }
                }
            }
        }
    }
}
