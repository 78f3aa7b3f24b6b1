//! The timelines of one device: opening and closing them, and learning what has finished.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Arc, OnceLock};

use anyroc_core::Result;
use anyroc_support::fork::{self, Process};

use super::dispatch::AnyQueue;
use super::history::Mode;
use super::lock::{Lock, Rank};
use super::position::{Frontier, Position};
use super::sync::AtomicBool;
use super::table::Table;
use super::timeline::{Home, Poll, State, Timeline};
use super::usage::{Tracked, Use};

/// How many abandoned queues are tried for each new one. More than one, so that they do not pile up.
const TRIES_TO_REUSE: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum QueueKind {
    Ordered,
    /// It neither records its uses of allocations nor waits for those of other queues.
    Unordered,
    /// An ordered queue that other code made, so it cannot stand in for a new one.
    Imported,
}

pub(crate) struct Timelines {
    home: Arc<Home>,
    pub(super) table: &'static Table,
    members: Lock<Members>,
    has_unordered: AtomicBool,
    /// The process that opened the device.
    process: Process,
}

#[derive(Default)]
struct Members {
    /// Each timeline that has a queue of this device, by its number.
    open: BTreeMap<usize, QueueKind>,
    /// Those that may have unfinished work, so that idle queues cost nothing.
    busy: Vec<&'static Timeline>,
    /// Those whose last handle is gone.
    abandoned: VecDeque<&'static Timeline>,
    /// The work of other devices that reads this one's memory.
    guests: Frontier,
}

impl Timelines {
    /// `backend` is kept for as long as any of the device's queues or events.
    pub fn new(table: &'static Table, backend: Arc<dyn Send + Sync>) -> Self {
        Self {
            home: Arc::new(Home {
                lost: OnceLock::new(),
                _backend: backend,
            }),
            table,
            members: Lock::new(Rank::Leaf, Members::default()),
            has_unordered: AtomicBool::new(false),
            process: Process::current(),
        }
    }

    /// Returns the timeline for a new queue. An abandoned queue that has finished is used again, since
    /// destroying one can wait for the whole device. Otherwise `make_queue` is called.
    pub fn open(
        &self,
        kind: QueueKind,
        make_queue: impl FnOnce() -> Result<AnyQueue>,
    ) -> Result<&'static Timeline> {
        self.check_alive()?;
        let timeline = match self.take_reusable(kind) {
            Some(timeline) => timeline,
            None => {
                let queue = self.watch(make_queue())?;
                let timeline = self.table.take_vacant()?;
                timeline.state.lock().occupy(queue, self.home.clone());
                timeline
            }
        };
        let is_ordered = kind != QueueKind::Unordered;
        self.has_unordered.fetch_or(!is_ordered, AcqRel);
        timeline.state.lock().is_ordered = is_ordered;
        self.members.lock().open.insert(timeline.id, kind);
        Ok(timeline)
    }

    /// It polls even those that cannot serve, so that they can be closed later.
    fn take_reusable(&self, wanted: QueueKind) -> Option<&'static Timeline> {
        let count = self.members.lock().abandoned.len();
        for _ in 0..count.min(TRIES_TO_REUSE) {
            let (timeline, kind) = {
                let mut members = self.members.lock();
                let timeline = members.abandoned.pop_front()?;
                (timeline, members.open[&timeline.id])
            };
            timeline.poll(Poll::AllWork);
            if ![kind, wanted].contains(&QueueKind::Imported) && timeline.unfinished().is_none() {
                return Some(timeline);
            }
            self.abandon(timeline);
        }
        None
    }

    /// Notes that the last handle to a queue is gone. Its work goes on.
    pub fn abandon(&self, timeline: &'static Timeline) {
        self.members.lock().abandoned.push_back(timeline);
    }

    pub fn abandoned_count(&self) -> usize {
        self.members.lock().abandoned.len()
    }

    /// Destroys the abandoned queues that are known to have finished.
    pub fn close_abandoned(&self) {
        let abandoned = std::mem::take(&mut self.members.lock().abandoned);
        for timeline in abandoned {
            if timeline.unfinished().is_none() || self.home.lost.get().is_some() {
                self.close(timeline);
            } else {
                self.abandon(timeline);
            }
        }
    }

    fn close(&self, timeline: &'static Timeline) {
        let mut state = timeline.state.lock();
        self.unlist(timeline, &mut state);
        let closed = timeline.close(&mut state);
        drop(state);
        self.members.lock().open.remove(&timeline.id);
        self.table.vacate(timeline);
        drop(closed);
    }

    /// Whether an unordered queue has been opened. Such a queue does not record its uses of allocations.
    #[inline]
    pub fn has_unordered(&self) -> bool {
        self.has_unordered.load(Acquire)
    }

    /// Whether this process is a forked child of the one that opened the device. It must then not
    /// call the backend, nor take a lock that a thread of the parent may have held.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        self.process.has_forked()
    }

    /// Fails in a forked child.
    #[inline]
    pub fn check_process(&self) -> Result<()> {
        if self.is_inherited() {
            return Err(fork::inherited_device());
        }
        Ok(())
    }

    /// Fails fast in a forked child, and once the device is lost.
    #[inline]
    pub fn check_alive(&self) -> Result<()> {
        self.check_process()?;
        self.home.check()
    }

    /// Returns a backend's result unchanged, and remembers the error if it says that the device is lost.
    #[inline]
    pub fn watch<T>(&self, result: Result<T>) -> Result<T> {
        self.home.watch(result)
    }

    /// Gives `timeline` its next serial, and counts it as busy.
    pub(super) fn advance(&self, timeline: &'static Timeline, state: &mut State) -> Position {
        if !std::mem::replace(&mut state.is_listed, true) {
            self.members.lock().busy.push(timeline);
        }
        timeline.advance(state)
    }

    fn unlist(&self, timeline: &Timeline, state: &mut State) {
        if std::mem::take(&mut state.is_listed) {
            let busy = &mut self.members.lock().busy;
            if let Some(index) = busy.iter().rposition(|listed| listed.id == timeline.id) {
                busy.swap_remove(index);
            }
        }
    }

    /// Polls a timeline that was listed as busy, and returns whether it no longer is.
    fn settle(&self, timeline: &Timeline, poll: Poll) -> bool {
        timeline.poll(poll);
        if timeline.unfinished().is_some() {
            return false;
        }
        let Some(mut state) = timeline.state.try_lock() else {
            return false;
        };
        // It may have been closed meanwhile, and have gone to another device.
        if !state.belongs_to(&self.home) {
            return true;
        }
        if timeline.unfinished().is_some() {
            return false;
        }
        self.unlist(timeline, &mut state);
        let peers = std::mem::take(&mut state.peers);
        drop((state, peers));
        true
    }

    /// Counts another device's work as this one's, because it reads this one's memory.
    pub fn note_guest(&self, position: Position) {
        self.members.lock().guests.add(position);
    }

    /// Returns whether they have all finished.
    fn poll_guests(&self, poll: Poll) -> bool {
        let guests = self.members.lock().guests.clone();
        if guests.is_empty() {
            return true;
        }
        for guest in guests.positions() {
            self.table.timeline(guest.timeline()).poll(poll);
        }
        let guests = &mut self.members.lock().guests;
        guests.retain(|guest| !self.is_past(guest));
        guests.is_empty()
    }

    /// Learns, without waiting, how far all the device's work has come.
    pub fn poll(&self) {
        let busy = self.members.lock().busy.clone();
        for timeline in busy.into_iter().rev() {
            self.settle(timeline, Poll::AllWork);
        }
        self.poll_guests(Poll::AllWork);
    }

    /// Whether all the device's work has finished. It stops at the first queue whose work has not.
    pub fn is_idle(&self, poll: Poll) -> bool {
        let last_busy = || self.members.lock().busy.last().copied();
        let mut is_idle = true;
        while is_idle && let Some(timeline) = last_busy() {
            is_idle = self.settle(timeline, poll);
        }
        is_idle && self.poll_guests(poll) || self.home.lost.get().is_some()
    }

    /// Whether the work at `position`, on any device, is known to have finished.
    #[inline]
    pub fn is_past(&self, position: Position) -> bool {
        self.table.is_past(position)
    }

    /// The end of all work that may still use the device's objects.
    pub fn unfinished(&self) -> Frontier {
        if self.home.lost.get().is_some() {
            return Frontier::default();
        }
        let members = self.members.lock();
        let own = members.busy.iter().filter_map(|busy| busy.unfinished());
        own.chain(members.guests.positions().iter().copied())
            .collect()
    }

    fn wait(&self, frontier: &Frontier) -> Result<()> {
        for end in frontier.positions() {
            self.table.timeline(end.timeline()).wait(end.serial())?;
        }
        self.home.check()
    }

    /// Waits for all work so far.
    pub fn finish(&self) -> Result<()> {
        self.check_alive()?;
        self.wait(&self.unfinished())
    }

    /// Waits for the work so far of one of its queues.
    pub fn finish_queue(&self, timeline: &Timeline) -> Result<()> {
        self.wait(&timeline.unfinished().into_iter().collect())
    }

    /// Gives the host a range, once the work that conflicts with `mode` has finished. Until
    /// [`end_borrow`](Self::end_borrow), further such work is refused.
    pub fn borrow(&self, range: &impl Tracked, mode: Mode) -> Result<()> {
        self.check_alive()?;
        let Some(used) = Use::of(range, mode) else {
            return Ok(());
        };
        self.wait(&used.usage.borrow(used.range, mode)?)
            .inspect_err(|_| self.end_borrow(range, mode, None))
    }

    /// Takes a range back from the host. If a queue has to do that, `by` is the position of its
    /// submission, which the caller still holds.
    pub fn end_borrow(&self, range: &impl Tracked, mode: Mode, by: Option<Position>) {
        if let Some(used) = Use::of(range, mode) {
            used.usage.end_borrow(used.range, mode, by);
        }
    }
}

/// The device is idle or lost by now.
impl Drop for Timelines {
    fn drop(&mut self) {
        for id in std::mem::take(&mut self.members.get_mut().open).into_keys() {
            self.close(self.table.timeline(id));
        }
    }
}
