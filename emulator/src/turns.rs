//! Runs all groups of an observed dispatch on one thread, in an order that never varies.
//!
//! A group runs until it ends or seems to wait, and then joins a queue. When all groups in the queue
//! have had a turn and none has ended, new groups start until the queue has doubled.

use std::collections::VecDeque;
use std::{mem, thread};

use crate::job::Job;
use crate::launch::Group;
use crate::observer::Watch;
use crate::scheduler::{Round, Scheduler};
use crate::wave::Wave;
use crate::worker::Worker;
use crate::{Fault, FaultKind, Observer};

/// A group gives way after this many rounds in which it polled memory.
const PATIENT_ROUNDS: u32 = 3;

/// It also gives way after this many instructions, in case it waits without seeming to.
const LONGEST_TURN: u64 = 1 << 22;

/// A group that has given way, with all its state.
struct Parked<'a> {
    index: u64,
    waves: Vec<Wave>,
    lds: Vec<u64>,
    barrier_signals: u64,
    watch: Option<Watch<'a>>,
}

impl Worker {
    pub fn take_turns(&mut self, job: &Job<'_>, resident_groups: usize, observer: &dyn Observer) {
        let (mut scheduler, waves) = self.prepare(job, true);
        let mut queue = VecDeque::<Parked<'_>>::new();
        let (mut idle_turns, mut newcomers) = (0, 0);
        while !job.has_failed() {
            if idle_turns >= queue.len() && newcomers == 0 {
                newcomers = queue.len().min(resident_groups - queue.len());
                newcomers = newcomers.max(queue.is_empty().into());
                idle_turns = 0;
                if !queue.is_empty() {
                    thread::yield_now();
                }
            }
            let newcomer = (newcomers > 0).then(|| job.take_group()).flatten();
            newcomers = newcomer.map_or(0, |_| newcomers);
            let (index, group);
            if let Some(new) = newcomer {
                (index, group) = (new, job.launch.group(new));
                waves.start(job.launch, &group);
                scheduler.begin_group();
                let watcher = observer.begin_group(group.id, group.size, group.wave_size.lanes());
                scheduler.interpreter.spaces.watch = Some(Watch::new(watcher));
            } else if let Some(parked) = queue.pop_front() {
                (index, group) = (parked.index, job.launch.group(parked.index));
                let interpreter = &mut scheduler.interpreter;
                interpreter.spaces.lds.copy_from_slice(&parked.lds);
                interpreter.spaces.watch = parked.watch;
                interpreter.barrier_signals = parked.barrier_signals;
                waves.all = parked.waves;
                idle_turns += 1;
            } else {
                break;
            }
            let running = &mut waves.all[..group.waves()];
            let has_ended =
                turn(&mut scheduler, running, &group, observer).unwrap_or_else(|fault| {
                    job.fail(index, fault);
                    false
                });
            let interpreter = &mut scheduler.interpreter;
            let watch = interpreter.spaces.watch.take();
            if has_ended {
                // Only the end of a group that waited shows that the queue is moving.
                idle_turns = newcomer.map_or(0, |_| idle_turns);
                continue;
            }
            newcomers = newcomers.saturating_sub(1);
            queue.push_back(Parked {
                index,
                waves: mem::take(&mut waves.all),
                lds: interpreter.spaces.lds.to_vec(),
                barrier_signals: interpreter.barrier_signals,
                watch,
            });
        }
        for parked in queue {
            let group = job.launch.group(parked.index);
            job.abandon(&parked.waves[..group.waves()], &group);
        }
    }
}

/// Returns whether the group has ended.
fn turn(
    scheduler: &mut Scheduler<'_>,
    waves: &mut [Wave],
    group: &Group,
    observer: &dyn Observer,
) -> Result<bool, Fault> {
    let (start, mut polling_rounds) = (scheduler.executed, 0);
    while polling_rounds < PATIENT_ROUNDS && scheduler.executed - start < LONGEST_TURN {
        match scheduler.round(waves, group, &mut |_| {})? {
            Round::Ended => return Ok(true),
            Round::Worked => {}
            Round::Polled => polling_rounds += 1,
        }
        if observer.has_given_up() {
            return Err(Fault::new(FaultKind::Endless, None));
        }
    }
    Ok(false)
}
