//! A scheduler that tries every schedule in which running threads are interrupted only a few times.
//! Most faults of concurrent code need no more, and all schedules would be far too many.

use shuttle::scheduler::{Schedule, Scheduler, Task, TaskId};

pub struct EverySchedule {
    most_interruptions: usize,
    /// For each step of the current schedule, the choice that it takes and how many there are.
    path: Vec<(usize, usize)>,
    step: usize,
    interruptions: usize,
}

impl EverySchedule {
    pub fn with_interruptions(most_interruptions: usize) -> Self {
        Self {
            most_interruptions,
            path: Vec::new(),
            step: 0,
            interruptions: 0,
        }
    }
}

impl Scheduler for EverySchedule {
    fn new_execution(&mut self) -> Option<Schedule> {
        if !self.path.is_empty() {
            let branch = (self.path.iter()).rposition(|(choice, count)| choice + 1 < *count)?;
            self.path.truncate(branch + 1);
            self.path[branch].0 += 1;
        }
        (self.step, self.interruptions) = (0, 0);
        Some(Schedule::new(0))
    }

    fn next_task(&mut self, tasks: &[&Task], current: Option<TaskId>, _: bool) -> Option<TaskId> {
        let running = current.filter(|&id| tasks.iter().any(|task| task.id() == id));
        if running.is_some() && self.interruptions == self.most_interruptions {
            return running;
        }
        if self.step == self.path.len() {
            self.path.push((0, tasks.len()));
        }
        let next = tasks[self.path[self.step].0].id();
        self.step += 1;
        self.interruptions += usize::from(running.is_some_and(|id| id != next));
        Some(next)
    }

    fn next_u64(&mut self) -> u64 {
        unreachable!("a test that is checked in every schedule draws no random numbers")
    }
}
