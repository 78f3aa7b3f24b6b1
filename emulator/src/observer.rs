//! The seam through which a checker sees what a kernel does.
//!
//! Code that is observed is decoded apart from code that is not, with an extra step before each
//! instruction. Without an observer, all that remains is one test for each memory instruction.

use crate::memory::transfer::{Action, Transfer};
use crate::sync::Scope;
use crate::wave::{FIRST_AGPR, Start, Wave};
use crate::{Listing, Segment};

/// Watches a dispatch that [`Emulator::observe`](crate::Emulator::observe) runs.
pub trait Observer {
    /// Called in the order of the groups. The result is dropped when the group ends.
    ///
    /// `size` is smaller than the launch's group size at the far edges of the grid. Each of the
    /// group's waves has `lanes` lanes.
    fn begin_group(
        &self,
        id: [u32; 3],
        size: [u32; 3],
        lanes: usize,
    ) -> Box<dyn GroupObserver + '_>;

    /// Asked between the waves' turns. `true` stops the dispatch with
    /// [`FaultKind::Endless`](crate::FaultKind::Endless).
    fn has_given_up(&self) -> bool {
        false
    }
}

/// Watches one group. It sees the steps of all its waves in the order in which they happen.
pub trait GroupObserver {
    /// Called before each instruction. Waits, barriers and cache operations are in `listing`.
    fn instruction(&mut self, wave: WaveView<'_>, listing: &Listing);

    /// Called before each access is checked and made. One instruction can make several.
    fn access(&mut self, wave: WaveView<'_>, access: &MemoryAccess<'_>);
}

/// The state of a wave before an instruction or an access.
#[derive(Clone, Copy)]
pub struct WaveView<'a> {
    wave: &'a Wave,
    pc: u64,
}

impl<'a> WaveView<'a> {
    /// The device address of the instruction.
    #[inline]
    pub fn pc(self) -> u64 {
        self.pc
    }

    /// The wave's place in its group.
    #[inline]
    pub fn index(self) -> usize {
        self.wave.index
    }

    /// 32 or 64.
    #[inline]
    pub fn lanes(self) -> usize {
        self.wave.size.lanes()
    }

    /// The active lanes.
    #[inline]
    pub fn exec(self) -> u64 {
        self.wave.exec()
    }

    /// A scalar register, numbered as [`Register::Scalar`](crate::Register::Scalar) is.
    #[inline]
    pub fn scalar(self, register: u8) -> u32 {
        self.wave.sgpr(register)
    }

    /// Each lane's value of a VGPR.
    #[inline]
    pub fn vector(self, register: u8) -> &'a [u32] {
        &self.wave.vgpr(register.into())[..self.lanes()]
    }

    /// Each lane's value of an accumulation register.
    pub fn accumulator(self, register: u8) -> &'a [u32] {
        &self.wave.vgpr(FIRST_AGPR + u16::from(register))[..self.lanes()]
    }

    /// What the command processor gave it.
    #[inline]
    pub fn start(self) -> Start {
        self.wave.start
    }

    /// All its registers, in the terms of [`decoded`](crate::decoded).
    #[inline]
    pub fn state(self) -> &'a Wave {
        self.wave
    }

    /// The first 16 bytes that a lane stores. Of an atomic, its operand number `which`, 0 or 1.
    pub fn operand(self, access: &MemoryAccess<'_>, which: usize, lane: usize) -> u128 {
        let transfer = access.transfer;
        let dword = |index: u16| match transfer.data[which] + index {
            register if access.is_scalar => self.wave.sgpr(register as u8),
            register => self.wave.vgpr(register)[lane],
        };
        let dwords = (0..transfer.dwords().min(4)).rev();
        let whole = dwords.fold(0, |whole, index| whole << 32 | u128::from(dword(index)));
        let is_high = matches!(transfer.action, Action::Store { high: true });
        whole >> (16 * u32::from(is_high)) & u128::MAX >> (128 - 8 * access.size.clamp(1, 16))
    }
}

/// An access of `size` bytes by each of some lanes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct MemoryAccess<'a> {
    /// A flat instruction makes one access for each segment that it reaches.
    pub segment: Segment,
    /// What it does there.
    pub kind: AccessKind,
    /// The waves with which it is coherent.
    pub scope: Scope,
    /// Whether the scalar unit makes it. It then has only lane 0.
    pub is_scalar: bool,
    /// The lanes that take part. Those that fail a buffer descriptor's range check do not.
    pub lanes: u64,
    /// The address of each lane within the segment. Only those of `lanes` mean anything.
    pub addresses: &'a [u64],
    /// Bytes for each lane.
    pub size: u32,
    /// The registers that it reads and writes. A load to LDS and a formatted access use spare ones.
    pub transfer: &'a Transfer,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// It reads.
    Load,
    /// It writes.
    Store,
    /// It reads and writes as one step.
    Atomic {
        /// How it gets the new value.
        operation: AtomicOperation,
        /// Whether the kernel receives the old value.
        returns: bool,
    },
}

/// The atomic operations that locks and counters are made of. They are also all that PCIe carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOperation {
    /// An exchange.
    Swap,
    /// An exchange that depends on the old bits.
    CompareSwap,
    /// An addition of integers.
    Add,
    /// Any other, which the mnemonic names.
    Other,
}

/// A group's observer, and the instruction that it was last told of.
pub(crate) struct Watch<'a> {
    observer: Box<dyn GroupObserver + 'a>,
    pc: u64,
}

impl<'a> Watch<'a> {
    pub fn new(observer: Box<dyn GroupObserver + 'a>) -> Self {
        Self { observer, pc: 0 }
    }

    pub fn instruction(&mut self, wave: &Wave, pc: u64, listing: &Listing) {
        self.pc = pc;
        self.observer.instruction(WaveView { wave, pc }, listing);
    }

    pub fn access(&mut self, wave: &Wave, access: &MemoryAccess<'_>) {
        let pc = self.pc;
        self.observer.access(WaveView { wave, pc }, access);
    }
}
