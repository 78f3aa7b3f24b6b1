//! The registers of one wavefront.

use crate::Processor;
use crate::lanes::{Row, WaveSize, join};
use crate::mode::Mode;
use crate::operand::Operand;

// Scalar registers have gfx10's operand codes on every processor.
pub const VCC: u8 = 106;
pub const TTMP0: u8 = 108;
pub const M0: u8 = 124;
pub const EXEC: u8 = 126;
/// Receives what is written to `null`.
pub const SPARE_SGPR: u8 = 128;

/// Accumulation registers follow the 256 ordinary ones.
pub const FIRST_AGPR: u16 = 256;
/// Spare rows after the real registers. They receive results that are discarded or only needed
/// briefly.
pub const SPARE_VGPR: u16 = 516;
/// Three pairs of rows, in which sources that are no VGPRs are spread over the lanes.
pub const FIRST_STAGING_VGPR: u16 = 520;
pub const VGPR_ROWS: usize = 526;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    /// The wavefront executed `s_sleep`, so it is probably waiting for another wavefront or the
    /// host.
    Sleeping,
    AtBarrier,
    Finished,
}

/// How a wavefront was started.
#[derive(Clone, Copy)]
pub struct Start {
    pub processor: Processor,
    /// How many SGPRs and VGPRs were given values, from the first on.
    pub scalars: u8,
    pub vectors: u8,
    /// Whether its group stays on one compute unit, and so behind one vector cache.
    pub shares_cache: bool,
}

pub struct Wave {
    /// The SGPRs, indexed by operand code, so `vcc`, `m0` and `exec` are among them. The array is
    /// long enough for 16 registers starting at any `u8` index.
    pub sgprs: [u32; 256 + 16],
    pub vgprs: Box<[Row; VGPR_ROWS]>,
    pub size: WaveSize,
    pub scc: bool,
    pub mode: Mode,
    pub trap_status: u32,
    /// While a block runs, the address of the instruction after it.
    pub pc: u64,
    pub state: State,
    pub executed: u64,
    /// How often it has arrived at the group's barrier, and how often it has waited there.
    pub barrier_signals: u64,
    pub barrier_waits: u64,
    /// Whether it has interrupted the host since the scheduler last looked.
    pub has_called_host: bool,
    /// The wavefront's place in its group.
    pub index: usize,
    /// Each lane's scratch memory, one after the other.
    pub scratch: Vec<u64>,
    pub start: Start,
}

impl Wave {
    pub fn new(index: usize) -> Self {
        let Ok(vgprs) = vec![Row::ZERO; VGPR_ROWS].try_into() else {
            unreachable!("the vector has the array's length")
        };
        Self {
            sgprs: [0; 256 + 16],
            vgprs,
            size: WaveSize::Wave64,
            scc: false,
            mode: Mode(0),
            trap_status: 0,
            pc: 0,
            state: State::Finished,
            executed: 0,
            barrier_signals: 0,
            barrier_waits: 0,
            has_called_host: false,
            index,
            scratch: Vec::new(),
            start: Start {
                processor: Processor::GFX900,
                scalars: 0,
                vectors: 0,
                shares_cache: true,
            },
        }
    }

    #[inline(always)]
    pub fn sgpr(&self, register: u8) -> u32 {
        self.sgprs[usize::from(register)]
    }

    #[inline(always)]
    pub fn set_sgpr(&mut self, register: u8, value: u32) {
        self.sgprs[usize::from(register)] = value;
    }

    #[inline(always)]
    pub fn pair(&self, register: u8) -> u64 {
        join(self.sgpr(register), self.sgprs[usize::from(register) + 1])
    }

    #[inline(always)]
    pub fn set_pair(&mut self, register: u8, value: u64) {
        self.set_sgpr(register, value as u32);
        self.sgprs[usize::from(register) + 1] = (value >> 32) as u32;
    }

    /// One bit for each lane. In a wave of 32, that is a single register.
    #[inline(always)]
    pub fn mask(&self, register: u8) -> u64 {
        self.pair(register) & self.size.all()
    }

    #[inline(always)]
    pub fn set_mask(&mut self, register: u8, mask: u64) {
        match self.size {
            WaveSize::Wave32 => self.set_sgpr(register, mask as u32),
            WaveSize::Wave64 => self.set_pair(register, mask),
        }
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.mask(EXEC)
    }

    #[inline(always)]
    pub fn vgpr(&self, register: u16) -> &Row {
        &self.vgprs[usize::from(register)]
    }

    #[inline(always)]
    pub fn vgpr_pair(&self, register: u16) -> &[Row; 2] {
        let rows = &self.vgprs[usize::from(register)..usize::from(register) + 2];
        rows.try_into().expect("the slice has two rows")
    }

    #[inline(always)]
    pub fn vgpr_mut(&mut self, register: u16) -> &mut Row {
        &mut self.vgprs[usize::from(register)]
    }

    /// Reads an operand in one lane, as 64 bits. A caller with a narrower type ignores the upper
    /// bits.
    #[inline(never)]
    pub fn read(&self, operand: Operand, lane: usize) -> u64 {
        match operand {
            Operand::Scalar(register) => self.pair(register),
            Operand::Constant(value) => value,
            Operand::Vector(register) => join(
                self.vgpr(register)[lane % self.size.lanes()],
                self.vgpr(register + 1)[lane % self.size.lanes()],
            ),
            Operand::VccIsZero => u64::from(self.mask(VCC) == 0),
            Operand::ExecIsZero => u64::from(self.exec() == 0),
            Operand::Scc => u64::from(self.scc),
        }
    }

    /// The value of an operand that is the same in every lane.
    #[inline(always)]
    pub fn uniform(&self, operand: &Operand) -> u64 {
        #[cold]
        #[inline(never)]
        fn rare(wave: &Wave, operand: &Operand) -> u64 {
            wave.read(*operand, 0)
        }
        // Two tests are quicker than the jump table of a full `match`.
        match *operand {
            Operand::Scalar(register) => self.pair(register),
            Operand::Constant(value) => value,
            _ => rare(self, operand),
        }
    }
}
