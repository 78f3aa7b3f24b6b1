//! Random work over several queues and threads, beside a model of it on the CPU.

use std::sync::Mutex;
use std::thread;

use anyroc::{Buffer, Device, Queue};

use crate::checks::assert_same;
use crate::kernels::{Stepper, advanced};
use crate::{Case, Check, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![case!(random_work_agrees_with_the_model)]
}

const THREADS: u32 = 3;
const ACTIONS: usize = 400;

/// A buffer, and what it must hold once the work so far is done.
type Modelled = (Buffer<u32>, Vec<u32>);

struct Random(u32);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (self.0 >> 8) as usize % limit
    }

    fn words(&mut self, len: usize) -> Vec<u32> {
        (0..len).map(|_| self.below(1 << 24) as u32).collect()
    }

    /// Few sizes, so that blocks are reused.
    fn buffer(&mut self, queue: &Queue) -> Check<Modelled> {
        let len = Stepper::LEN << (2 * self.below(4));
        if self.below(2) == 0 {
            return Ok((queue.zeros(len)?, vec![0; len]));
        }
        let words = self.words(len);
        Ok((queue.upload(&words)?, words))
    }
}

struct World {
    device: Device,
    stepper: Stepper,
    queues: Vec<Mutex<Queue>>,
    /// A lock is held only while work is given, never until it is done.
    buffers: Vec<Mutex<Modelled>>,
}

impl World {
    fn act(&self, random: &mut Random) -> Check {
        let slot = &self.queues[random.below(self.queues.len())];
        let queue = slot.lock().unwrap().clone();
        let low = random.below(self.buffers.len() - 1);
        let high = low + 1 + random.below(self.buffers.len() - 1 - low);
        let mut pair = [low, high].map(|index| self.buffers[index].lock().unwrap());
        pair.rotate_left(random.below(2));
        let [to, from] = &mut pair;
        let len = 1 + random.below(to.1.len().min(from.1.len()));
        let [here, there] = [to.1.len(), from.1.len()]
            .map(|whole| random.below(whole - len + 1))
            .map(|start| start..start + len);
        let (part, value) = (to.0.slice(here.clone())?, random.below(1000) as u32);
        match random.below(20) {
            0..3 => **to = random.buffer(&queue)?,
            3..5 => {
                queue.fill(&part, value)?;
                to.1[here].fill(value);
            }
            5..7 => {
                to.1[here.clone()].copy_from_slice(&random.words(len));
                queue.write(&part, &to.1[here])?;
            }
            7 => {
                let mut pinned = self.device.pinned(len)?;
                pinned.fill(value);
                drop(queue.write_async(&part, pinned)?);
                to.1[here].fill(value);
            }
            8..11 => {
                queue.copy(&part, &from.0.slice(there.clone())?)?;
                to.1[here].copy_from_slice(&from.1[there]);
            }
            11..17 => {
                let step = if value % 16 == 0 {
                    Stepper::slow_step
                } else {
                    Stepper::step
                };
                step(&self.stepper, &queue, &to.0, &from.0, value)?;
                (0..Stepper::LEN).for_each(|index| to.1[index] = advanced(from.1[index], [value]));
            }
            17 if value % 2 == 0 => *slot.lock().unwrap() = self.device.queue()?,
            17 => self.device.trim_pool()?,
            _ => assert_same(&queue.download(&part)?, &to.1[here]),
        }
        Ok(())
    }
}

fn random_work_agrees_with_the_model(subject: &Subject) -> Check {
    let device = subject.open_with(
        "pool.limit_mib = 1\ntransfer = { threads = 2, block_kib = 4, threshold_kib = 6 }",
    )?;
    let (queue, mut random) = (device.queue()?, Random(0));
    let world = &World {
        stepper: subject.stepper_of(&Subject::load_common(&device)?)?,
        queues: (0..3)
            .map(|_| Ok(Mutex::new(device.queue()?)))
            .collect::<Check<_>>()?,
        buffers: (0..8)
            .map(|_| Ok(Mutex::new(random.buffer(&queue)?)))
            .collect::<Check<_>>()?,
        device,
    };
    thread::scope(|scope| {
        let start = |seed| {
            let mut random = Random(seed);
            scope.spawn(move || (0..ACTIONS).try_for_each(|_| world.act(&mut random)))
        };
        let threads: Vec<_> = (1..=THREADS).map(start).collect();
        threads.into_iter().try_for_each(|thread| {
            thread
                .join()
                .unwrap_or_else(|payload| std::panic::resume_unwind(payload))
        })
    })?;
    for modelled in &world.buffers {
        let (buffer, expected) = &*modelled.lock().unwrap();
        assert_same(&queue.download(buffer)?, expected);
    }
    Ok(())
}
