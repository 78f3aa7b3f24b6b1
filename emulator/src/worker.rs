//! One host thread's share of a dispatch: it takes groups and runs each to its end.

use std::thread;
use std::time::Duration;

use crate::Fault;
use crate::code::{Code, Dialect};
use crate::interpreter::Interpreter;
use crate::job::Job;
use crate::lanes::Row;
use crate::launch::{Group, Launch};
use crate::memory::spaces::{Global, Spaces};
use crate::scheduler::{Round, Scheduler};
use crate::vector::OperandScratch;
use crate::wave::Wave;

/// A thread asks for more threads once it has executed this many instructions. They take several
/// times as long as starting a thread does.
const SOLO_INSTRUCTIONS: u64 = 8192;

/// A group that polls memory through this many rounds may be waiting for one that has not started.
const PATIENT_ROUNDS: u32 = 32;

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
    lds: Vec<u64>,
    operand_scratch: OperandScratch,
    waves: Waves,
}

/// The wavefronts of the running group, and any that earlier groups left over.
#[derive(Default)]
pub struct Waves {
    pub all: Vec<Wave>,
    work_items: WorkItemIds,
}

impl Waves {
    pub fn start(&mut self, launch: &Launch, group: &Group) -> &mut [Wave] {
        (self.all).extend((self.all.len()..group.waves()).map(Wave::new));
        let waves = &mut self.all[..group.waves()];
        for (wave, ids) in waves.iter_mut().zip(self.work_items.of(group)) {
            launch.start(wave, group, ids);
        }
        waves
    }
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
        let (scheduler, waves) = self.prepare(job, false);
        let mut thread = Thread {
            scheduler,
            job,
            recruit,
            is_extra,
        };
        while let Some(index) = job.take_group() {
            let group = job.launch.group(index);
            let waves = waves.start(job.launch, &group);
            thread.scheduler.begin_group();
            if let Err(fault) = thread.run_group(waves, &group) {
                job.fail(index, fault);
            }
            if job.has_failed() {
                job.abandon(waves, &group);
            }
        }
    }

    pub fn prepare<'a>(
        &'a mut self,
        job: &'a Job<'a>,
        is_observed: bool,
    ) -> (Scheduler<'a>, &'a mut Waves) {
        let launch = job.launch;
        self.lds.resize(launch.lds_size as usize / 8, 0);
        let dialect = Dialect {
            processor: launch.processor,
            wave_size: launch.wave_size,
            is_observed,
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
        (Scheduler::new(interpreter), &mut self.waves)
    }
}

struct Thread<'a> {
    scheduler: Scheduler<'a>,
    job: &'a Job<'a>,
    recruit: &'a dyn Fn(Demand),
    is_extra: bool,
}

impl Thread<'_> {
    fn run_group(&mut self, waves: &mut [Wave], group: &Group) -> Result<(), Fault> {
        let mut polling_rounds = 0u32;
        while !self.job.has_failed() {
            let before = self.scheduler.executed;
            let round = self.scheduler.round(waves, group, &mut |executed| {
                if executed.contains(&(SOLO_INSTRUCTIONS - 1)) {
                    (self.recruit)(Demand::LongDispatch);
                }
            })?;
            match round {
                Round::Ended => break,
                Round::Worked => {}
                Round::Polled => {
                    polling_rounds = polling_rounds.wrapping_add(1);
                    self.give_way(polling_rounds, self.scheduler.executed - before);
                }
            }
        }
        Ok(())
    }

    fn give_way(&self, polling_rounds: u32, instructions: u64) {
        if polling_rounds.is_multiple_of(PATIENT_ROUNDS) {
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
