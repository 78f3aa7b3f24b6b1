//! One host thread's share of a dispatch: it takes groups and schedules their wavefronts.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use crate::code::{Code, Dialect};
use crate::fault::{Step, Stop};
use crate::interpreter::Interpreter;
use crate::job::Job;
use crate::lanes::{Row, first_lane};
use crate::launch::Group;
use crate::memory::spaces::{Global, Spaces};
use crate::observer::Watch;
use crate::vector::OperandScratch;
use crate::wave::{State, Wave};
use crate::{Fault, FaultKind, Location};

/// A wavefront yields to the others of its group after this many instructions, because it may be
/// spinning until one of them acts.
const TIME_SLICE: u64 = 4096;

/// A thread asks for more threads once it has executed this many instructions. They take several
/// times as long as starting a thread does.
const SOLO_INSTRUCTIONS: u64 = 8192;

/// A group that polls memory through this many turns may be waiting for one that has not started.
const PATIENT_TURNS: u32 = 32;

/// This is a rough figure, which only decides how long extra threads sleep.
const NANOSECONDS_PER_INSTRUCTION: u64 = 20;

/// Why a worker asks for more threads.
#[derive(Clone, Copy)]
pub enum Demand {
    LongDispatch,
    WaitingGroup,
}

/// What a thread needs to run groups. It is kept between dispatches.
#[derive(Default)]
pub struct Worker {
    /// By [`Dialect::index`].
    pub code: [Code; Dialect::COUNT],
    /// The value of the emulator's counter when `code` was last emptied.
    pub generation: u64,
    waves: Vec<Wave>,
    lds: Vec<u64>,
    operand_scratch: OperandScratch,
    work_items: WorkItemIds,
}

/// Caches the work-item IDs of each wavefront, for the sizes that were used last.
#[derive(Default)]
struct WorkItemIds {
    sizes: ([u32; 3], usize),
    waves: Vec<[Row; 3]>,
}

impl WorkItemIds {
    fn of(&mut self, group: &Group) -> &[[Row; 3]] {
        let lanes = group.wave_size.lanes();
        if self.sizes != (group.size, lanes) {
            self.sizes = (group.size, lanes);
            self.waves = vec![[Row::ZERO; 3]; group.waves()];
            for index in 0..group.work_items() {
                let (wave, lane) = (index / lanes, index % lanes);
                for (row, id) in self.waves[wave].iter_mut().zip(group.local_id(wave, lane)) {
                    row[lane] = id;
                }
            }
        }
        &self.waves
    }
}

impl Worker {
    /// Runs groups until none is left. An extra thread is one that was started although every core
    /// was busy.
    pub fn work(&mut self, job: &Job<'_>, is_extra: bool, recruit: &dyn Fn(Demand)) {
        let launch = job.launch;
        self.lds.resize(launch.lds_size as usize / 8, 0);
        let observer = job.controls.observer;
        let dialect = Dialect {
            processor: launch.processor,
            wave_size: launch.wave_size,
            is_observed: observer.is_some(),
        };
        let interpreter = Interpreter {
            dialect,
            code: &mut self.code[dialect.index()],
            addresses: [0; _],
            barrier_signals: 0,
            operand_scratch: &mut self.operand_scratch,
            spaces: Spaces {
                global: Global::new(job.memory),
                lds: &mut self.lds,
                writable_lds: launch.writable_lds,
                scratch_size: launch.scratch_size,
                polled: false,
                watch: None,
            },
            controls: job.controls,
        };
        let mut scheduler = Scheduler {
            interpreter,
            job,
            recruit,
            is_extra,
            executed: 0,
        };
        while let Some(index) = job.take_group() {
            let group = launch.group(index);
            self.waves
                .extend((self.waves.len()..group.waves()).map(Wave::new));
            let waves = &mut self.waves[..group.waves()];
            for (wave, ids) in waves.iter_mut().zip(self.work_items.of(&group)) {
                launch.start(wave, &group, ids);
            }
            let interpreter = &mut scheduler.interpreter;
            interpreter.barrier_signals = 0;
            interpreter.spaces.lds.fill(0);
            interpreter.spaces.watch =
                observer.map(|observer| Watch::new(observer.begin_group(group.id, group.size)));
            if let Err(fault) = scheduler.run_group(waves, &group) {
                job.fail(index, fault);
            }
            scheduler.interpreter.spaces.watch = None;
        }
    }
}

struct Scheduler<'a> {
    interpreter: Interpreter<'a>,
    job: &'a Job<'a>,
    recruit: &'a dyn Fn(Demand),
    is_extra: bool,
    /// The number of instructions that this thread has executed in this dispatch.
    executed: u64,
}

impl Scheduler<'_> {
    fn run_group(&mut self, waves: &mut [Wave], group: &Group) -> Result<(), Fault> {
        let mut polling_turns = 0u32;
        while !self.job.has_failed() {
            let before = self.executed;
            for wave in waves.iter_mut().filter(|wave| wave.state == State::Running) {
                self.run_slice(wave)
                    .map_err(|stop| locate(*stop, wave, group))?;
            }
            let any = |state| waves.iter().any(|wave| wave.state == state);
            let polled = std::mem::take(&mut self.interpreter.spaces.polled);
            if any(State::Sleeping) || (polled && any(State::Running)) {
                polling_turns = polling_turns.wrapping_add(1);
                self.give_way(polling_turns, self.executed - before);
            }
            resume(waves);
            if waves.iter().all(|wave| wave.state != State::Running) {
                let Some(wave) = waves.iter_mut().find(|wave| wave.state == State::AtBarrier)
                else {
                    break;
                };
                // The wait is the last instruction of its block, and one word long.
                wave.pc = wave.pc.wrapping_sub(4);
                return Err(locate(*Stop::new(FaultKind::StuckBarrier), wave, group));
            }
        }
        Ok(())
    }

    fn run_slice(&mut self, wave: &mut Wave) -> Step {
        let controls = self.job.controls;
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
        let was_short = self.executed < SOLO_INSTRUCTIONS;
        self.executed += wave.executed - before;
        if was_short && self.executed >= SOLO_INSTRUCTIONS {
            (self.recruit)(Demand::LongDispatch);
        }
        Ok(())
    }

    fn give_way(&self, polling_turns: u32, instructions: u64) {
        if polling_turns.is_multiple_of(PATIENT_TURNS) {
            (self.recruit)(Demand::WaitingGroup);
        }
        if self.is_extra {
            // Together the extra threads take about one core, so that a kernel that polls for ever
            // still reaches its instruction limit soon.
            let share = instructions * self.job.threads() as u64;
            thread::sleep(Duration::from_nanos(share * NANOSECONDS_PER_INSTRUCTION));
        } else {
            thread::yield_now();
        }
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

fn locate(stop: Stop, wave: &Wave, group: &Group) -> Fault {
    let local_id = group.local_id(wave.index, stop.lane.unwrap_or(first_lane(wave.exec())));
    let global_id = [0, 1, 2].map(|axis| group.origin[axis].wrapping_add(local_id[axis]));
    Fault {
        kind: stop.kind,
        location: Some(Location {
            pc: wave.pc,
            group: group.id,
            local_id,
            global_id,
        }),
    }
}
