//! The registers of `s_getreg_b32` and `s_setreg_b32`, and the clocks.

use std::sync::LazyLock;
use std::time::Instant;

use crate::fault::{Step, Stop};
use crate::isa::Field;
use crate::mode::Mode;
use crate::wave::Wave;
use crate::{PRIVATE_APERTURE, SHARED_APERTURE};

#[derive(Clone, Copy)]
pub enum HardwareRegister {
    FloatMode,
    /// Flags that the kernel can set and read. No arithmetic raises them.
    Exceptions,
    /// Where the wave runs, of which only its index is emulated.
    Place,
    Apertures,
    /// Some bits of the shader's clock.
    Cycles(Field),
    /// It reads as 0 and ignores writes, since what it controls is not emulated.
    Zero,
}

/// Some adjacent bits of a hardware register.
#[derive(Clone, Copy)]
pub struct RegisterField {
    pub register: HardwareRegister,
    pub shift: u8,
    pub mask: u32,
}

/// The shader's clock counts these.
pub fn nanoseconds() -> u64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as u64
}

impl RegisterField {
    pub fn get(self, wave: &Wave) -> u32 {
        let value = match self.register {
            HardwareRegister::FloatMode => wave.mode.0,
            HardwareRegister::Exceptions => wave.trap_status,
            HardwareRegister::Place => wave.index as u32,
            HardwareRegister::Apertures => (PRIVATE_APERTURE >> 48 | SHARED_APERTURE >> 32) as u32,
            HardwareRegister::Cycles(Field { start, count }) => {
                (nanoseconds() >> start & ((1 << count) - 1)) as u32
            }
            HardwareRegister::Zero => 0,
        };
        (value & self.mask) >> self.shift
    }

    pub(crate) fn set(self, wave: &mut Wave, value: u32) -> Step {
        let register = match self.register {
            HardwareRegister::FloatMode => &mut wave.mode.0,
            HardwareRegister::Exceptions => &mut wave.trap_status,
            _ => return Ok(()),
        };
        *register = *register & !self.mask | value << self.shift & self.mask;
        if wave.mode.has(Mode::SKIP_VECTOR) {
            return Err(Stop::unsupported("s_setreg_b32 of MODE.VSKIP".into()));
        }
        Ok(())
    }
}
