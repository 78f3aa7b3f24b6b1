//! Random work over several queues and threads, and two devices, beside a model of it on the CPU.

mod random;
mod work;

use std::sync::{Mutex, mpsc};
use std::thread;

use anyroc::{Device, ErrorKind, Queue};
use random::Random;
use work::{Modelled, Pair, Work, record_and_replay};

use crate::checks::{assert_same, block_on};
use crate::kernels::Stepper;
use crate::{Case, Check, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![case!(random_work_agrees_with_the_model)]
}

const THREADS: u32 = 3;
const ACTIONS: usize = 400;

/// Few sizes, so that blocks are reused. Some are in host memory, and some of those are lent.
fn new_buffer(queue: &Queue, random: &mut Random) -> Check<Modelled> {
    let len = Stepper::LEN << (2 * random.below(4));
    let (zeros, words) = (vec![0; len], random.words(len));
    let (buffer, words) = match random.below(8) {
        0 => (queue.host_zeros(len)?, zeros),
        1 => match queue.device().lend_mut(words.clone()) {
            Err(refusal) if refusal.error().kind() == ErrorKind::Unsupported => {
                (queue.host_zeros(len)?, zeros)
            }
            loan => (loan?.clone(), words),
        },
        2..5 => (queue.zeros(len)?, zeros),
        _ => (queue.upload(&words)?, words),
    };
    Ok(Modelled { buffer, words })
}

/// What a callback found, and what it should have.
type Report = anyroc::Result<[Vec<u32>; 2]>;

struct World {
    device: Device,
    stepper: Stepper,
    queues: Vec<Mutex<Queue>>,
    /// A queue of the same hardware, opened again.
    peer: Queue,
    /// A lock is held while work is given, and seldom until it is done.
    buffers: Vec<Mutex<Modelled>>,
    reports: mpsc::Sender<Report>,
}

impl World {
    fn act(&self, random: &mut Random) -> Check {
        let slots = [(); 2].map(|()| &self.queues[random.below(self.queues.len())]);
        let [queue, other] = slots.map(|slot| slot.lock().unwrap().clone());
        let low = random.below(self.buffers.len() - 1);
        let high = low + 1 + random.below(self.buffers.len() - 1 - low);
        let mut guards = [low, high].map(|index| self.buffers[index].lock().unwrap());
        guards.rotate_left(random.below(2));
        let pair = &mut guards.each_mut().map(|guard| &mut **guard);
        match random.below(32) {
            0..3 => *pair[0] = new_buffer(&queue, random)?,
            3..18 => {
                let (work, add) = (Work::new(pair, random), random.word());
                work.give(&queue, pair, &self.stepper, add)?;
                work.model(pair, add);
            }
            18..20 => record_and_replay([&queue, &other], pair, &self.stepper, random)?,
            20 => self.pass_through_peer(&queue, pair, random)?,
            21 if random.one_in(2) => *slots[0].lock().unwrap() = self.device.queue()?,
            21 => self.device.trim_pool()?,
            22..27 => self.write_from_host(&queue, pair[0], random)?,
            _ => self.check_on_host(&queue, pair[0], random)?,
        }
        Ok(())
    }

    fn pass_through_peer(
        &self,
        queue: &Queue,
        [to, from]: &mut Pair<'_>,
        random: &mut Random,
    ) -> Check {
        let len = 1 + random.below(to.words.len().min(from.words.len()));
        let [here, there] = [&to, &from].map(|it| random.place(len, it.words.len()));
        let between = self.peer.zeros(len)?;
        self.peer
            .copy(&between, &from.buffer.slice(there.clone())?)?;
        if random.one_in(2) {
            queue.wait_for(&self.peer.event()?)?;
        }
        queue.copy(&to.buffer.slice(here.clone())?, &between)?;
        to.words[here].copy_from_slice(&from.words[there]);
        Ok(())
    }

    fn write_from_host(&self, queue: &Queue, to: &mut Modelled, random: &mut Random) -> Check {
        let range = random.range(to.words.len());
        let (part, words) = (to.buffer.slice(range.clone())?, random.words(range.len()));
        to.words[range].copy_from_slice(&words);
        if random.one_in(4) {
            let mut pinned = self.device.pinned(words.len())?;
            pinned.copy_from_slice(&words);
            drop(queue.write_async(&part, pinned)?);
        } else if let Some(mut in_place) = unless_on_device(part.host_write())? {
            in_place.copy_from_slice(&words);
        } else {
            queue.write(&part, &words)?;
        }
        Ok(())
    }

    fn check_on_host(&self, queue: &Queue, from: &Modelled, random: &mut Random) -> Check {
        let range = random.range(from.words.len());
        let (part, expected) = (from.buffer.slice(range.clone())?, &from.words[range]);
        let fetch = || Check::Ok(queue.read_async(self.device.pinned(part.len())?, &part)?);
        match random.below(6) {
            0 => assert_same(&block_on(fetch()?)?, expected),
            1 => {
                let (reports, expected) = (self.reports.clone(), expected.to_vec());
                fetch()?.on_done(move |found| {
                    drop(reports.send(found.map(|found| [found.to_vec(), expected])));
                })?;
            }
            2 => assert_same(&queue.download(&part)?, expected),
            _ => match unless_on_device(part.host_read())? {
                Some(in_place) => assert_same(&in_place, expected),
                None => assert_same(&queue.download(&part)?, expected),
            },
        }
        Ok(())
    }
}

fn unless_on_device<T>(guard: anyroc::Result<T>) -> Check<Option<T>> {
    match guard {
        Err(error) if error.to_string().contains("on the device") => Ok(None),
        guard => Ok(Some(guard?)),
    }
}

fn random_work_agrees_with_the_model(subject: &Subject) -> Check {
    let device = subject.open_with(
        "pool.limit_mib = 1\ntransfer = { threads = 2, block_kib = 4, threshold_kib = 6 }",
    )?;
    let (queue, mut random, (reports, reported)) = (device.queue()?, Random(0), mpsc::channel());
    let world = World {
        stepper: subject.stepper_of(&Subject::load_common(&device)?)?,
        queues: (0..3)
            .map(|_| Ok(Mutex::new(device.queue()?)))
            .collect::<Check<_>>()?,
        peer: subject.queue()?,
        buffers: (0..8)
            .map(|_| Ok(Mutex::new(new_buffer(&queue, &mut random)?)))
            .collect::<Check<_>>()?,
        reports,
        device,
    };
    thread::scope(|scope| {
        let start = |seed| {
            let (world, mut random) = (&world, Random(seed));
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
        let Modelled { buffer, words } = &*modelled.lock().unwrap();
        assert_same(&queue.download(buffer)?, words);
    }
    drop(world);
    for report in reported {
        let [found, expected] = report?;
        assert_same(&found, &expected);
    }
    Ok(())
}
