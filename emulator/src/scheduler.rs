//! Lets the wavefronts of one group take turns.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{mem, thread};

use crate::fault::{Step, Stop};
use crate::interpreter::Interpreter;
use crate::lanes::first_lane;
use crate::launch::Group;
use crate::wave::{State, Wave};
use crate::{Fault, FaultKind, Location};

/// A wavefront yields to the others of its group after this many instructions, because it may be
/// spinning until one of them acts.
const TIME_SLICE: u64 = 4096;

/// How long an observed wavefront keeps its turn while it waits for the host's answer.
const HOST_PATIENCE: Duration = Duration::from_millis(500);

/// A group whose loop has a barrier polls in only some of its rounds. If a round is shorter than
/// this for each wavefront, the group did little else.
const IDLE_INSTRUCTIONS: u64 = 64;

/// What came of giving each wavefront of a group one turn.
pub enum Round {
    Ended,
    Worked,
    /// The group may be waiting for another, or for the host.
    Polled,
}

pub struct Scheduler<'a> {
    pub interpreter: Interpreter<'a>,
    /// The number of instructions that this thread has executed in this dispatch.
    pub executed: u64,
}

impl<'a> Scheduler<'a> {
    pub fn new(interpreter: Interpreter<'a>) -> Self {
        Self {
            interpreter,
            executed: 0,
        }
    }

    pub fn begin_group(&mut self) {
        self.interpreter.barrier_signals = 0;
        self.interpreter.spaces.lds.fill(0);
    }

    /// `after_turn` gets the numbers of the instructions that a wavefront has just executed.
    pub fn round(
        &mut self,
        waves: &mut [Wave],
        group: &Group,
        after_turn: &mut dyn FnMut(Range<u64>),
    ) -> Result<Round, Fault> {
        let start = self.executed;
        for wave in waves.iter_mut().filter(|wave| wave.state == State::Running) {
            let before = self.executed;
            self.turn(wave).map_err(|stop| fault(*stop, wave, group))?;
            after_turn(before..self.executed);
        }
        let any = |state| waves.iter().any(|wave| wave.state == state);
        let was_idle = self.executed - start < IDLE_INSTRUCTIONS * waves.len() as u64;
        let polled = mem::take(&mut self.interpreter.spaces.polled);
        let seems_to_wait = any(State::Sleeping) || (polled && (was_idle || any(State::Running)));
        resume(waves);
        if waves.iter().any(|wave| wave.state == State::Running) {
            return Ok(if seems_to_wait {
                Round::Polled
            } else {
                Round::Worked
            });
        }
        match waves.iter().find(|wave| wave.state == State::AtBarrier) {
            Some(wave) => Err(fault(*Stop::new(FaultKind::StuckBarrier), wave, group)),
            None => Ok(Round::Ended),
        }
    }

    fn turn(&mut self, wave: &mut Wave) -> Step {
        self.run_slice(wave)?;
        if wave.has_called_host && self.interpreter.dialect.is_observed {
            self.await_host(wave)?;
        }
        Ok(())
    }

    /// Keeps the others waiting too, so that their order does not depend on the host's speed.
    #[cold]
    fn await_host(&mut self, wave: &mut Wave) -> Step {
        let (mut called, executed) = (Instant::now(), self.executed);
        while wave.state == State::Sleeping && called.elapsed() < HOST_PATIENCE {
            if mem::take(&mut wave.has_called_host) {
                called = Instant::now();
            }
            thread::yield_now();
            wave.state = State::Running;
            self.run_slice(wave)?;
        }
        (wave.has_called_host, self.executed) = (false, executed);
        Ok(())
    }

    #[inline(always)]
    fn run_slice(&mut self, wave: &mut Wave) -> Step {
        let controls = self.interpreter.controls;
        if controls.cancel.is_some_and(|flag| flag.load(Relaxed)) {
            return Err(Stop::new(FaultKind::Cancelled));
        }
        let (before, limit) = (
            wave.executed,
            controls.instruction_limit.unwrap_or(u64::MAX),
        );
        self.interpreter
            .run(wave, (before + TIME_SLICE).min(limit.saturating_add(1)))?;
        if wave.executed > limit {
            return Err(Stop::new(FaultKind::InstructionLimit { limit }));
        }
        self.executed += wave.executed - before;
        Ok(())
    }
}

/// Lets those wavefronts run that sleep, or that wait for a barrier which all have signalled.
fn resume(waves: &mut [Wave]) {
    // A barrier does not wait for wavefronts that have ended, and does nothing for a lone one.
    let unfinished = waves.iter().filter(|wave| wave.state != State::Finished);
    let signals = unfinished.map(|wave| wave.barrier_signals).min();
    let completed = signals.filter(|_| waves.len() > 1).unwrap_or(u64::MAX);
    for wave in waves {
        if wave.state == State::Sleeping
            || (wave.state == State::AtBarrier && wave.barrier_waits <= completed)
        {
            wave.state = State::Running;
        }
    }
}

fn fault(stop: Stop, wave: &Wave, group: &Group) -> Fault {
    Fault::new(stop.kind, Some(locate(wave, stop.lane, group)))
}

/// Without a lane, it takes the first that is active.
pub fn locate(wave: &Wave, lane: Option<usize>, group: &Group) -> Location {
    let local_id = group.local_id(wave.index, lane.unwrap_or(first_lane(wave.exec())));
    // A barrier's wait is the last instruction of its block, and one word long.
    let past = if wave.state == State::AtBarrier { 4 } else { 0 };
    Location {
        pc: wave.pc.wrapping_sub(past),
        group: group.id,
        local_id,
        global_id: [0, 1, 2].map(|axis| group.origin[axis].wrapping_add(local_id[axis])),
    }
}
