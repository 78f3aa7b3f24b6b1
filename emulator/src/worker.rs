//! One host thread's share of a dispatch: it takes groups and schedules their wavefronts.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::code::Code;
use crate::fault::Stop;
use crate::interpreter::Interpreter;
use crate::lanes::{LANES, Row, first_lane};
use crate::launch::{Group, Launch};
use crate::memory::spaces::{Global, Spaces};
use crate::vector::Staging;
use crate::wave::{State, Wave};
use crate::{AddressSpace, Controls, Fault, FaultKind, Location};

/// Instructions after which a wavefront gives way to the others of its group, for which it may be
/// waiting in a loop.
const TIME_SLICE: u64 = 4096;

/// A running dispatch, as all its workers see it.
pub struct Job<'a> {
    launch: &'a Launch,
    memory: &'a dyn AddressSpace,
    controls: &'a Controls<'a>,
    next_group: AtomicU64,
    failed: AtomicBool,
    /// The fault in the lowest group so far, and that group's index.
    fault: Mutex<Option<(u64, Fault)>>,
}

impl<'a> Job<'a> {
    pub fn new(
        launch: &'a Launch,
        memory: &'a dyn AddressSpace,
        controls: &'a Controls<'a>,
    ) -> Self {
        Self {
            launch,
            memory,
            controls,
            next_group: 0.into(),
            failed: false.into(),
            fault: None.into(),
        }
    }

    /// Groups that no worker has started.
    pub fn waiting_groups(&self) -> u64 {
        self.launch
            .group_count
            .saturating_sub(self.next_group.load(Relaxed))
    }

    pub fn finish(self) -> Result<(), Fault> {
        let fault = self
            .fault
            .into_inner()
            .unwrap_or_else(|poisoned| poisoned.into_inner());
        fault.map_or(Ok(()), |(_, fault)| Err(fault))
    }

    /// Groups start in order, which kernels that wait for earlier groups rely on.
    fn take_group(&self) -> Option<u64> {
        Some(self.next_group.fetch_add(1, Relaxed))
            .filter(|index| *index < self.launch.group_count && !self.failed.load(Relaxed))
    }

    fn fail(&self, index: u64, fault: Fault) {
        let mut first = self
            .fault
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner());
        if first.as_ref().is_none_or(|(first, _)| index < *first) {
            *first = Some((index, fault));
        }
        self.failed.store(true, Relaxed);
    }
}

/// What a thread needs to run groups. It is kept between dispatches.
#[derive(Default)]
pub struct Worker {
    pub code: Code,
    /// The value of the emulator's counter when `code` was last emptied.
    pub generation: u64,
    waves: Vec<Wave>,
    lds: Vec<u64>,
    staging: Staging,
    work_items: WorkItemIds,
}

/// The IDs of the work-items in each wavefront of the last shape of group.
#[derive(Default)]
struct WorkItemIds {
    group_size: [u32; 3],
    waves: Vec<[Row; 3]>,
}

impl WorkItemIds {
    fn of(&mut self, group: &Group) -> &[[Row; 3]] {
        if self.group_size != group.size {
            self.group_size = group.size;
            self.waves = vec![[Row::ZERO; 3]; group.waves()];
            for index in 0..group.work_items() {
                let (wave, lane) = (index / LANES, index % LANES);
                for (row, id) in self.waves[wave].iter_mut().zip(group.local_id(wave, lane)) {
                    row[lane] = id;
                }
            }
        }
        &self.waves
    }
}

impl Worker {
    /// Runs groups until none is left. `progress` hears of every so many executed instructions.
    pub fn work(&mut self, job: &Job<'_>, progress: &mut dyn FnMut(u64)) {
        let launch = job.launch;
        self.lds.resize(launch.lds_size as usize / 8, 0);
        let mut interpreter = Interpreter {
            processor: launch.processor,
            code: &mut self.code,
            staging: &mut self.staging,
            spaces: Spaces {
                global: Global::new(job.memory),
                lds: &mut self.lds,
                scratch_size: launch.scratch_size,
            },
            controls: job.controls,
        };
        while let Some(index) = job.take_group() {
            let group = launch.group(index);
            self.waves
                .extend((self.waves.len()..group.waves()).map(Wave::new));
            let waves = &mut self.waves[..group.waves()];
            for (wave, ids) in waves.iter_mut().zip(self.work_items.of(&group)) {
                launch.start(wave, &group, ids);
            }
            interpreter.spaces.lds.fill(0);
            if let Err(fault) = run_group(&mut interpreter, waves, &group, job, progress) {
                job.fail(index, fault);
            }
        }
    }
}

fn run_group(
    interpreter: &mut Interpreter<'_>,
    waves: &mut [Wave],
    group: &Group,
    job: &Job<'_>,
    progress: &mut dyn FnMut(u64),
) -> Result<(), Fault> {
    let limit = job.controls.instruction_limit.unwrap_or(u64::MAX);
    loop {
        for wave in waves.iter_mut().filter(|wave| wave.state == State::Running) {
            if job.controls.cancel.is_some_and(|flag| flag.load(Relaxed)) {
                return Err(locate(*Stop::new(FaultKind::Cancelled), wave, group));
            }
            let before = wave.executed;
            let until = (before + TIME_SLICE).min(limit.saturating_add(1));
            interpreter
                .run(wave, until)
                .map_err(|stop| locate(*stop, wave, group))?;
            if wave.executed > limit {
                return Err(locate(
                    *Stop::new(FaultKind::InstructionLimit { limit }),
                    wave,
                    group,
                ));
            }
            progress(wave.executed - before);
        }
        let any = |state| waves.iter().any(|wave| wave.state == state);
        let resumed = match (any(State::Running), any(State::Sleeping)) {
            _ if job.failed.load(Relaxed) => return Ok(()),
            (true, _) => State::Sleeping,
            (false, true) => {
                std::thread::yield_now();
                State::Sleeping
            }
            // A barrier does not wait for wavefronts that have ended.
            (false, false) if any(State::AtBarrier) => State::AtBarrier,
            (false, false) => return Ok(()),
        };
        waves
            .iter_mut()
            .filter(|wave| wave.state == resumed)
            .for_each(|wave| wave.state = State::Running);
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
