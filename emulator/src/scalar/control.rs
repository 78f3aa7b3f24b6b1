//! Instructions that steer the wavefront or talk to the hardware around it.

use std::sync::LazyLock;
use std::sync::atomic::{Ordering, fence};
use std::time::Instant;

use crate::fault::{FaultKind, Step, Stop};
use crate::mode::Mode;
use crate::operand::Operand;
use crate::wave::{M0, State, Wave};
use crate::{Controls, PRIVATE_APERTURE, SHARED_APERTURE};

pub enum Control {
    /// The instruction only affects timing, which is not emulated.
    Hint,
    /// Waits for the wavefront's memory accesses, and so orders them with later ones.
    Wait,
    /// Writes back or invalidates a cache.
    Fence,
    Enter(State),
    Trap(u8),
    Interrupt,
    /// Reads a counter that advances once in `nanoseconds`.
    Clock {
        destination: u8,
        nanoseconds: u8,
    },
    GetRegister {
        destination: u8,
        field: RegisterField,
    },
    SetRegister {
        source: Operand,
        field: RegisterField,
    },
}

/// Some bits of a hardware register, as `s_getreg_b32` and `s_setreg_b32` encode them.
#[derive(Clone, Copy)]
pub struct RegisterField(pub u16);

const MODE: u16 = 1;
const TRAP_STATUS: u16 = 3;
const HARDWARE_ID: u16 = 4;
const MEMORY_BASES: u16 = 15;
const CHIPLET_ID: u16 = 20;

/// `__builtin_debugtrap()`, which the trap handler passes over when no debugger is attached.
const DEBUG_TRAP: u8 = 3;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

impl Control {
    pub fn execute(&self, wave: &mut Wave, controls: &Controls<'_>) -> Step {
        match *self {
            Self::Hint | Self::Trap(DEBUG_TRAP) => {}
            Self::Wait => fence(Ordering::AcqRel),
            Self::Fence => fence(Ordering::SeqCst),
            Self::Enter(state) => wave.state = state,
            Self::Trap(id) => return Err(Stop::new(FaultKind::Trap { id })),
            Self::Interrupt => {
                if let Some(handler) = controls.interrupt {
                    handler(wave.sgpr(M0));
                }
            }
            Self::Clock {
                destination,
                nanoseconds,
            } => {
                wave.set_pair(
                    destination,
                    EPOCH.elapsed().as_nanos() as u64 / u64::from(nanoseconds),
                );
            }
            Self::GetRegister { destination, field } => {
                wave.set_sgpr(destination, field.get(wave)?)
            }
            Self::SetRegister { source, field } => field.set(wave, wave.uniform(source) as u32)?,
        }
        Ok(())
    }
}

impl RegisterField {
    fn register(self) -> u16 {
        self.0 & 0x3f
    }

    fn shift(self) -> u16 {
        self.0 >> 6 & 0x1f
    }

    fn mask(self) -> u32 {
        u32::MAX >> (31 - (self.0 >> 11)) << self.shift()
    }

    fn get(self, wave: &Wave) -> Step<u32> {
        let value = match self.register() {
            MODE => wave.mode.0,
            TRAP_STATUS => wave.trap_status,
            HARDWARE_ID => wave.index as u32,
            MEMORY_BASES => (PRIVATE_APERTURE >> 48 | SHARED_APERTURE >> 32) as u32,
            CHIPLET_ID => 0,
            other => {
                return Err(Stop::unsupported(format!(
                    "s_getreg_b32 of hardware register {other}"
                )));
            }
        };
        Ok((value & self.mask()) >> self.shift())
    }

    fn set(self, wave: &mut Wave, value: u32) -> Step {
        let register = match self.register() {
            MODE => &mut wave.mode.0,
            TRAP_STATUS => &mut wave.trap_status,
            other => {
                return Err(Stop::unsupported(format!(
                    "s_setreg_b32 of hardware register {other}"
                )));
            }
        };
        *register = *register & !self.mask() | value << self.shift() & self.mask();
        if wave.mode.has(Mode::FP16_OVERFLOW | Mode::SKIP_VECTOR) {
            return Err(Stop::unsupported(
                "s_setreg_b32 of MODE.FP16_OVFL or MODE.VSKIP".into(),
            ));
        }
        Ok(())
    }
}
