//! Instructions that steer the wavefront or talk to the hardware around it.

use std::sync::atomic::{Ordering, fence};

use super::hardware::{HardwareRegister, RegisterField, nanoseconds};
use crate::fault::{FaultKind, Step, Stop};
use crate::operand::Operand;
use crate::wave::{M0, State, Wave};
use crate::{Controls, Synchronisation};

pub enum Control {
    Synchronise(Synchronisation),
    /// Sets `scc` if no other wavefront has yet signalled the barrier that this one signals next.
    IsFirstAtBarrier,
    Enter(State),
    Trap(u8),
    Interrupt,
    /// Reads a counter that advances once in `period` nanoseconds.
    Clock {
        destination: u8,
        is_wide: bool,
        period: u8,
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

/// `__builtin_debugtrap()`, which the trap handler passes over when no debugger is attached.
const DEBUG_TRAP: u8 = 3;

impl Control {
    /// Whether its result depends on the time.
    pub fn reads_clock(&self) -> bool {
        match self {
            Self::GetRegister { field, .. } => {
                matches!(field.register, HardwareRegister::Cycles(_))
            }
            _ => matches!(self, Self::Clock { .. }),
        }
    }

    /// `most_signals` is the most times that a wavefront of the group has signalled the barrier.
    #[inline(always)]
    pub(crate) fn execute(
        &self,
        wave: &mut Wave,
        controls: &Controls<'_>,
        most_signals: &mut u64,
    ) -> Step {
        // Waits are far more frequent than all the others.
        if let Self::Synchronise(Synchronisation::Wait(_)) = self {
            fence(Ordering::AcqRel);
            return Ok(());
        }
        self.execute_others(wave, controls, most_signals)
    }

    fn execute_others(
        &self,
        wave: &mut Wave,
        controls: &Controls<'_>,
        most_signals: &mut u64,
    ) -> Step {
        match *self {
            Self::Synchronise(Synchronisation::Barrier { signals, waits }) => {
                wave.barrier_signals += u64::from(signals);
                *most_signals = wave.barrier_signals.max(*most_signals);
                if waits {
                    wave.barrier_waits += 1;
                    wave.state = State::AtBarrier;
                }
            }
            Self::Synchronise(_) => fence(Ordering::SeqCst),
            Self::IsFirstAtBarrier => wave.scc = wave.barrier_signals == *most_signals,
            Self::Enter(state) => wave.state = state,
            Self::Trap(DEBUG_TRAP) => {}
            Self::Trap(id) => return Err(Stop::new(FaultKind::Trap { id })),
            Self::Interrupt => {
                if let Some(handler) = controls.interrupt {
                    handler(wave.sgpr(M0));
                    wave.has_called_host = true;
                }
            }
            Self::Clock {
                destination,
                is_wide,
                period,
            } => match nanoseconds() / u64::from(period) {
                ticks if is_wide => wave.set_pair(destination, ticks),
                ticks => wave.set_sgpr(destination, ticks as u32),
            },
            Self::GetRegister { destination, field } => wave.set_sgpr(destination, field.get(wave)),
            Self::SetRegister { source, field } => field.set(wave, wave.uniform(&source) as u32)?,
        }
        Ok(())
    }
}
