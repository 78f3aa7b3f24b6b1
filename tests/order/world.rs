//! Two fake devices, and a judge that checks every use against all the earlier ones.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use anyroc_core::Result;
use anyroc_support::lock;

use crate::fake::{Clock, FakeQueue, Hardware, count, join};
use crate::history::Mode;
use crate::submit::Submission;
use crate::table::Table;
use crate::timeline::Timeline;
use crate::timelines::{QueueKind, Timelines};
use crate::usage::{Stamps, Tracked, Usage};

/// The size of every allocation.
pub const SIZE: usize = 8;

pub struct Slice {
    usage: Arc<Usage>,
    range: Range<usize>,
    stamps: Stamps,
}

pub type Uses = Vec<(Arc<Slice>, Mode)>;

impl Slice {
    pub fn allocate() -> Arc<Self> {
        Self::of(Arc::new(Usage::new()), 0..SIZE)
    }

    pub fn part(&self, range: Range<usize>) -> Arc<Self> {
        Self::of(self.usage.clone(), range)
    }

    fn of(usage: Arc<Usage>, range: Range<usize>) -> Arc<Self> {
        let stamps = Stamps::default();
        Arc::new(Self {
            usage,
            range,
            stamps,
        })
    }
}

impl Tracked for Slice {
    fn usage(&self) -> &Usage {
        &self.usage
    }

    fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    fn stamps(&self) -> &Stamps {
        &self.stamps
    }
}

pub fn reads(slice: &Arc<Slice>) -> (Arc<Slice>, Mode) {
    (slice.clone(), Mode::Read)
}

pub fn writes(slice: &Arc<Slice>) -> (Arc<Slice>, Mode) {
    (slice.clone(), Mode::Write)
}

pub fn conflict(a: &(Arc<Slice>, Mode), b: &(Arc<Slice>, Mode)) -> bool {
    Arc::ptr_eq(&a.0.usage, &b.0.usage)
        && a.0.range.clone().any(|byte| b.0.range.contains(&byte))
        && (a.1, b.1) != (Mode::Read, Mode::Read)
}

#[derive(Default)]
struct Judge {
    /// Every use by a queue, with that queue and the number of the work.
    work: Vec<((Arc<Slice>, Mode), usize, usize)>,
    /// What the host has references to.
    borrows: Uses,
}

#[derive(Clone, Copy)]
pub struct Stream {
    pub device: usize,
    pub timeline: &'static Timeline,
    /// That of its fake queue.
    pub name: usize,
}

pub struct World {
    pub devices: [Timelines; 2],
    hardware: Arc<Mutex<Hardware>>,
    judge: Mutex<Judge>,
    /// The name of each timeline's fake queue.
    names: Mutex<Clock>,
}

impl World {
    pub fn new() -> Self {
        let table = Table::new();
        Self {
            devices: [(); 2].map(|()| Timelines::new(table, Arc::new(()))),
            hardware: Arc::default(),
            judge: Mutex::default(),
            names: Mutex::default(),
        }
    }

    pub fn hardware(&self) -> MutexGuard<'_, Hardware> {
        lock(&self.hardware)
    }

    pub fn open(&self, device: usize, kind: QueueKind) -> Stream {
        let mut made = None;
        let make_queue = || {
            let queue = FakeQueue::new(&self.hardware, device);
            made = Some(queue.name);
            Ok(queue)
        };
        let timeline = self.devices[device].open(kind, make_queue).unwrap();
        let mut names = lock(&self.names);
        names.extend(made.map(|name| (timeline.id, name)));
        Stream {
            device,
            timeline,
            name: names[&timeline.id],
        }
    }

    pub fn streams<const N: usize>(&self) -> [Stream; N] {
        [(); N].map(|()| self.open(0, QueueKind::Ordered))
    }

    /// Puts one piece of work into a queue, and panics if it could race with anything before it.
    pub fn begin(&self, stream: Stream, uses: &Uses) -> Result<Submission> {
        let submission = self.devices[stream.device].begin(stream.timeline, uses)?;
        let (hardware, judge) = (&mut *self.hardware(), &mut *lock(&self.judge));
        let mut before = hardware.finished.clone();
        join(&mut before, &hardware.queues[stream.name].after);
        let number = count(&before, stream.name) + 1;
        for used in uses {
            for (earlier, queue, work) in &judge.work {
                let is_lost = hardware.lost_device == Some(hardware.queues[*queue].device);
                assert!(
                    !conflict(used, earlier) || count(&before, *queue) >= *work || is_lost,
                    "work {number} of queue {} races with work {work} of queue {queue}",
                    stream.name
                );
            }
            let is_borrowed = judge.borrows.iter().any(|held| conflict(used, held));
            assert!(!is_borrowed, "queue {} races with the host", stream.name);
        }
        (hardware.queues[stream.name].after).insert(stream.name, number);
        (judge.work).extend(uses.iter().map(|used| (used.clone(), stream.name, number)));
        Ok(submission)
    }

    pub fn submit<const N: usize>(&self, stream: Stream, uses: [(Arc<Slice>, Mode); N]) {
        self.begin(stream, &uses.into()).unwrap();
    }

    pub fn fence(&self, stream: Stream) {
        let device = &self.devices[stream.device];
        device.fence(stream.timeline, false).unwrap();
    }

    /// Lets the host hold a range during `meanwhile`, and panics if anything could race with it.
    pub fn borrow(&self, used: (Arc<Slice>, Mode), meanwhile: impl FnOnce()) -> Result<()> {
        self.devices[0].borrow(&*used.0, used.1)?;
        {
            let (hardware, judge) = (self.hardware(), &mut *lock(&self.judge));
            for (earlier, queue, work) in &judge.work {
                assert!(
                    !conflict(&used, earlier) || count(&hardware.finished, *queue) >= *work,
                    "the host races with work {work} of queue {queue}"
                );
            }
            assert!(!judge.borrows.iter().any(|held| conflict(&used, held)));
            judge.borrows.push(used.clone());
        }
        meanwhile();
        {
            let borrows = &mut lock(&self.judge).borrows;
            let is_ours = |held: &(_, _)| Arc::ptr_eq(&held.0, &used.0) && held.1 == used.1;
            borrows.swap_remove(borrows.iter().position(is_ours).unwrap());
        }
        self.devices[0].end_borrow(&*used.0, used.1, None);
        Ok(())
    }

    /// All the work that the queues of a device have been given so far.
    pub fn submitted(&self, device: usize) -> Clock {
        let hardware = self.hardware();
        let logs = hardware.queues.iter().enumerate();
        logs.filter(|(_, log)| log.device == device)
            .map(|(name, log)| (name, count(&log.after, name)))
            .collect()
    }

    #[track_caller]
    pub fn assert_finished(&self, work: &Clock) {
        let finished = self.hardware().finished.clone();
        let has_finished = |(&queue, &work)| count(&finished, queue) >= work;
        assert!(work.iter().all(has_finished), "{finished:?} of {work:?}");
    }

    pub fn finish_up_to(&self, stream: Stream, work: usize) {
        self.hardware().finished.insert(stream.name, work);
        self.devices.iter().for_each(Timelines::poll);
    }

    /// How many pieces of work of `other` come before the next of `stream`.
    pub fn comes_after(&self, stream: Stream, other: Stream) -> usize {
        count(&self.hardware().queues[stream.name].after, other.name)
    }

    pub fn waits(&self, stream: Stream) -> usize {
        self.hardware().queues[stream.name].waits
    }

    pub fn events(&self, stream: Stream) -> usize {
        self.hardware().queues[stream.name].events
    }
}

/// Runs a test that has one thread. The checker's locks and atomics work only inside its runs.
pub fn alone(test: impl Fn(&World) + Send + Sync + 'static) {
    let mut config = shuttle::Config::new();
    (config.max_steps, config.stack_size) = (shuttle::MaxSteps::None, 1 << 20);
    config.failure_persistence = shuttle::FailurePersistence::None;
    let scheduler = shuttle::scheduler::RoundRobinScheduler::new(1);
    shuttle::Runner::new(scheduler, config).run(move || test(&World::new()));
}
