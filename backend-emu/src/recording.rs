//! A recorded graph. Each replay picks another of the orders that its edges allow, so that a missing
//! edge changes the result here as it could on a GPU.

use std::sync::Arc;

use anyroc_core::{Command, Launch, Recording, Result, downcast};
use anyroc_support::Shape;

use crate::kernel::EmuKernel;
use crate::memory::Place;
use crate::queue::Work;

pub(crate) struct EmuRecording {
    steps: Vec<Step>,
    /// Its seed is fixed, so that a program fails in the same way on every run.
    random: fastrand::Rng,
}

struct Step {
    work: Work,
    /// A launch's arguments, or a fill's pattern.
    bytes: Vec<u8>,
    predecessors: usize,
    successors: Vec<usize>,
}

fn work_of(launch: &Launch<'_>) -> Result<Work> {
    let code = Arc::clone(&downcast::<EmuKernel>(launch.kernel)?.code);
    Ok(Work::Launch(code, Shape::of(launch)))
}

impl EmuRecording {
    /// Returns `None` if a command is of an unknown kind.
    pub(crate) fn new(commands: &[Command<'_>], after: &[Vec<usize>]) -> Result<Option<Self>> {
        let mut steps: Vec<Step> = Vec::with_capacity(commands.len());
        for (index, (command, earlier)) in commands.iter().zip(after).enumerate() {
            let (work, bytes) = match *command {
                Command::Launch(ref launch) => (work_of(launch)?, launch.block),
                Command::Copy { to, from, size } => {
                    let (to, from) = (Place::of(to)?, Place::of(from)?);
                    (Work::Copy { to, from, size }, &[][..])
                }
                Command::Fill { to, size, pattern } => {
                    let to = Place::of(to)?;
                    (Work::Fill { to, size }, pattern)
                }
                _ => return Ok(None),
            };
            for &other in earlier {
                steps[other].successors.push(index);
            }
            steps.push(Step {
                work,
                bytes: bytes.to_vec(),
                predecessors: earlier.len(),
                successors: Vec::new(),
            });
        }
        let random = fastrand::Rng::with_seed(0);
        Ok(Some(Self { steps, random }))
    }

    /// Gives `submit` each step, with its bytes, after all those that it follows.
    pub(crate) fn play(&mut self, mut submit: impl FnMut(Work, &[u8]) -> Result<()>) -> Result<()> {
        let mut awaited: Vec<_> = self.steps.iter().map(|step| step.predecessors).collect();
        let mut ready: Vec<_> = (0..awaited.len()).filter(|&at| awaited[at] == 0).collect();
        while !ready.is_empty() {
            let step = &self.steps[ready.swap_remove(self.random.usize(..ready.len()))];
            submit(step.work.clone(), &step.bytes)?;
            for &next in &step.successors {
                awaited[next] -= 1;
                if awaited[next] == 0 {
                    ready.push(next);
                }
            }
        }
        Ok(())
    }
}

// SAFETY: a replay sends copies of the steps, in an order that keeps every edge.
unsafe impl Recording for EmuRecording {
    unsafe fn update(&mut self, index: usize, command: &Command<'_>) -> Result<bool> {
        let Command::Launch(launch) = command else {
            return Ok(false);
        };
        let step = &mut self.steps[index];
        step.work = work_of(launch)?;
        launch.block.clone_into(&mut step.bytes);
        Ok(true)
    }
}
