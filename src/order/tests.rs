//! The ordering rules, on fake queues whose work finishes only when a test says so.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyroc_core::{
    self as backend, Error, ErrorKind, Launch, Queue as _, Region, Result, downcast,
};

use super::*;
use crate::locks::lock;

/// For each queue, how many of its submissions come before some point.
type Clock = HashMap<usize, usize>;

/// What a fake queue has been told.
#[derive(Default)]
struct Log {
    /// All that the queue's next submission comes after.
    after: Mutex<Clock>,
    finished: AtomicUsize,
    waits: AtomicUsize,
    events: AtomicUsize,
}

struct FakeQueue(usize, Arc<Log>);

struct FakeEvent {
    after: Clock,
    submissions: usize,
    log: Arc<Log>,
}

// SAFETY: it stands for no work.
unsafe impl backend::Event for FakeEvent {
    fn is_done(&self) -> Result<bool> {
        Ok(self.log.finished.load(SeqCst) >= self.submissions)
    }

    fn wait(&self) -> Result<()> {
        self.log.finished.fetch_max(self.submissions, SeqCst);
        Ok(())
    }

    fn elapsed_since(&self, _: &dyn backend::Event) -> Result<Duration> {
        unreachable!()
    }
}

// SAFETY: it is never given memory or kernels.
unsafe impl backend::Queue for FakeQueue {
    fn event(&mut self, _: bool) -> Result<Box<dyn backend::Event>> {
        self.1.events.fetch_add(1, SeqCst);
        let after = lock(&self.1.after).clone();
        let submissions = after.get(&self.0).copied().unwrap_or(0);
        Ok(Box::new(FakeEvent {
            after,
            submissions,
            log: self.1.clone(),
        }))
    }

    fn wait_for(&mut self, event: &dyn backend::Event) -> Result<()> {
        self.1.waits.fetch_add(1, SeqCst);
        let mut after = lock(&self.1.after);
        for (&queue, &count) in &downcast::<FakeEvent>(event)?.after {
            let known = after.entry(queue).or_default();
            *known = count.max(*known);
        }
        Ok(())
    }

    /// Stands for any submission.
    fn flush(&mut self) -> Result<()> {
        *lock(&self.1.after).entry(self.0).or_default() += 1;
        Ok(())
    }

    unsafe fn launch(&mut self, _: &Launch<'_>) -> Result<()> {
        unreachable!()
    }

    unsafe fn write(&mut self, _: Region<'_>, _: &[u8]) -> Result<()> {
        unreachable!()
    }

    unsafe fn read(&mut self, _: &mut [MaybeUninit<u8>], _: Region<'_>) -> Result<()> {
        unreachable!()
    }

    unsafe fn copy(&mut self, _: Region<'_>, _: Region<'_>, _: usize) -> Result<()> {
        unreachable!()
    }

    unsafe fn fill(&mut self, _: Region<'_>, _: usize, _: &[u8]) -> Result<()> {
        unreachable!()
    }
}

struct Stream<'a> {
    timelines: &'a Timelines,
    timeline: Arc<Timeline>,
    name: usize,
    log: Arc<Log>,
}

impl<'a> Stream<'a> {
    fn open(timelines: &'a Timelines, ordered: bool) -> Self {
        static NEXT_NAME: AtomicUsize = AtomicUsize::new(0);
        let (name, log) = (NEXT_NAME.fetch_add(1, SeqCst), Arc::<Log>::default());
        let timeline = timelines
            .open(Box::new(FakeQueue(name, log.clone())), ordered)
            .unwrap();
        Self {
            timelines,
            timeline,
            name,
            log,
        }
    }

    fn submit<const N: usize>(&self, uses: [&LastUse; N]) {
        let mut state = self.timelines.begin(&self.timeline, &uses).unwrap();
        state.queue().unwrap().flush().unwrap();
    }

    fn fence(&self) {
        self.timeline
            .fence(&mut lock(&self.timeline.state), false)
            .unwrap();
    }

    fn finish_up_to(&self, submissions: usize) {
        self.log.finished.store(submissions, SeqCst);
        self.timelines.poll();
    }

    /// How many submissions of `other` come before this stream's next one.
    fn comes_after(&self, other: &Self) -> usize {
        lock(&self.log.after).get(&other.name).copied().unwrap_or(0)
    }

    fn waits(&self) -> usize {
        self.log.waits.load(SeqCst)
    }
}

fn allocation() -> LastUse {
    LastUse::new(Position::default())
}

#[test]
fn a_loop_on_one_queue_needs_no_fence_and_no_wait() {
    let (timelines, x, y) = (Timelines::new(), allocation(), allocation());
    let stream = Stream::open(&timelines, true);
    (0..10).for_each(|_| stream.submit([&x, &y, &x]));
    assert_eq!((stream.log.events.load(SeqCst), stream.waits()), (0, 0));
    assert!(!timelines.is_past(x.get()));
}

#[test]
fn a_hazard_between_queues_costs_one_wait_for_the_earliest_fence() {
    let (timelines, [x, y, z]) = (Timelines::new(), [(); 3].map(|()| allocation()));
    let [first, second] = [(); 2].map(|()| Stream::open(&timelines, true));
    first.submit([&x, &y]);
    first.fence();
    first.submit([&z]);
    second.submit([&x]);
    second.submit([&y]);
    assert_eq!((second.comes_after(&first), second.waits()), (1, 1));
    second.submit([&z]);
    assert_eq!((second.comes_after(&first), second.waits()), (2, 2));
}

#[test]
fn finished_work_and_unordered_queues_cause_no_wait() {
    let (timelines, x) = (Timelines::new(), allocation());
    let [first, second, unordered] =
        [true, true, false].map(|ordered| Stream::open(&timelines, ordered));
    first.submit([&x]);
    unordered.submit([&x]);
    first.finish_up_to(1);
    second.submit([&x]);
    assert_eq!((unordered.waits(), second.waits()), (0, 0));
    assert!(timelines.has_unordered());
}

#[test]
fn progress_is_seen_behind_any_number_of_fences() {
    let timelines = Timelines::new();
    let (stream, uses) = (
        Stream::open(&timelines, true),
        [(); 100].map(|()| allocation()),
    );
    for last_use in &uses {
        stream.submit([last_use]);
        stream.fence();
    }
    let past = || {
        uses.iter()
            .filter(|last_use| timelines.is_past(last_use.get()))
            .count()
    };
    stream.finish_up_to(50);
    assert!((1..=50).contains(&past()), "{}", past());
    stream.finish_up_to(100);
    assert_eq!(past(), 100);
}

#[test]
fn a_closed_timeline_is_reused_only_when_idle_and_keeps_counting() {
    let (timelines, x, y) = (Timelines::new(), allocation(), allocation());
    let first = Stream::open(&timelines, true);
    first.submit([&x]);
    first.timeline.abandon();
    timelines.close_abandoned();
    assert_ne!(
        Stream::open(&timelines, true).timeline.id,
        first.timeline.id
    );
    first.finish_up_to(1);
    timelines.close_abandoned();
    let second = Stream::open(&timelines, true);
    second.submit([&y]);
    assert_eq!(second.timeline.id, first.timeline.id);
    assert!(timelines.is_past(x.get()) && !timelines.is_past(y.get()));
}

#[test]
fn retired_things_leave_in_order_once_every_queue_is_past_them() {
    let (timelines, retired) = (Timelines::new(), Retired::<&str>::new());
    let [first, second] = [(); 2].map(|()| Stream::open(&timelines, true));
    let released = || {
        let mut names = Vec::new();
        retired.release(&timelines, true, |_| true, |name| names.push(name));
        names
    };
    first.submit([]);
    retired.push(&timelines, "recording");
    second.submit([]);
    retired.push(&timelines, "program");
    second.finish_up_to(1);
    assert_eq!(released(), [""; 0]);
    first.finish_up_to(1);
    assert_eq!(released(), ["recording", "program"]);

    first.submit([]);
    retired.push(&timelines, "memory");
    assert_eq!(released(), [""; 0]);
    timelines
        .watch::<()>(Err(Error::new(ErrorKind::DeviceLost, "gone")))
        .unwrap_err();
    assert_eq!(released(), ["memory"]);
    let refusal = timelines.begin(&first.timeline, &[]).err();
    assert_eq!(
        refusal.map(|error| error.kind()),
        Some(ErrorKind::DeviceLost)
    );
}

/// Whatever the threads' interleaving, any two uses of one allocation are ordered by the waits.
#[test]
fn racing_threads_leave_every_pair_of_uses_ordered() {
    let (timelines, allocations) = (Timelines::new(), [(); 4].map(|()| allocation()));
    let run = |mut random: u32| {
        let (stream, mut uses) = (Stream::open(&timelines, true), Vec::new());
        for _ in 0..150 {
            random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let [a, b] = [30, 28].map(|shift| (random >> shift) as usize % allocations.len());
            stream.submit([&allocations[a], &allocations[b]]);
            uses.push(([a, b], stream.name, lock(&stream.log.after).clone()));
            std::thread::yield_now();
        }
        uses
    };
    let uses = std::thread::scope(|scope| {
        [1, 2, 3]
            .map(|seed| scope.spawn(move || run(seed)))
            .map(|thread| thread.join().unwrap())
            .concat()
    });
    let precedes = |queue, clock: &Clock, later: &Clock| later.get(queue) >= clock.get(queue);
    for (index, (used, queue, clock)) in uses.iter().enumerate() {
        for (other_used, other_queue, other_clock) in &uses[..index] {
            let is_hazard = used
                .iter()
                .any(|allocation| other_used.contains(allocation));
            assert!(
                !is_hazard
                    || precedes(queue, clock, other_clock)
                    || precedes(other_queue, other_clock, clock)
            );
        }
    }
}
