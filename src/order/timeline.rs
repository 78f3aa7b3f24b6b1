//! One queue's timeline: how much has been submitted, and how much has finished.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::{Arc, OnceLock};

use anyroc_core::{self as backend, Error, ErrorKind, Queue as _, Result};

use super::dispatch::AnyQueue;
use super::lock::{Guard, Lock, Rank, assert_unlocked};
use super::position::{Frontier, Position};
use super::sync::{AtomicU64, Condvar};

/// How many unfinished fences a timeline remembers. Forgetting one is safe: a wait then uses a later
/// fence, and memory is released a little later.
const MAX_FENCES: usize = 32;

/// What the timelines and fences of one device share.
pub(super) struct Home {
    pub lost: OnceLock<Error>,
    /// Another device may still hold one of its events when the device's last handle is dropped.
    pub _backend: Arc<dyn Send + Sync>,
}

impl Home {
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    #[inline]
    pub fn watch<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| {
            if error.kind() == ErrorKind::DeviceLost {
                self.lost.get_or_init(|| error.clone());
            }
        })
    }
}

/// A backend event that is done only when all submissions up to `position` have finished.
#[derive(Clone)]
pub(crate) struct Fence {
    pub position: Position,
    pub event: Arc<dyn backend::Event>,
    home: Arc<Home>,
}

/// How far a thread may go to learn what has finished.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Poll {
    /// It only asks the fences that there are, which never waits.
    Fences,
    /// It also records a fence behind work that has none, unless the queue is locked or full.
    AllWork,
}

pub(crate) struct Timeline {
    pub id: usize,
    /// The serial of the latest submission. It is written only under the lock of `state`.
    submitted: AtomicU64,
    /// The highest serial that is known to have finished.
    completed: AtomicU64,
    /// The serials up to this one belong to backend queues that have been destroyed.
    closed: AtomicU64,
    /// They have a lock of their own, so that they can be read while the queue is stuck in the driver.
    fences: Lock<VecDeque<Fence>>,
    pub(super) state: Lock<State>,
    /// Notified when a suspended submission resumes.
    resumed: Condvar,
}

pub(super) struct State {
    queue: Option<(AnyQueue, Arc<Home>)>,
    /// Submissions share a serial until something marks its end, so that a loop of launches finds
    /// its buffers already claimed. This is its position, or [`Position::NEVER`] if none is open.
    pub open: Position,
    /// Whether hazards are tracked. On an unordered queue they are left to the caller.
    pub is_ordered: bool,
    /// Whether the next serial is taken by a submission that has let go of the lock.
    pub is_suspended: bool,
    has_waiters: bool,
    /// Whether a fence has to be recorded before the next submission.
    pub owes_fence: bool,
    /// Whether it is in its device's list of busy timelines.
    pub is_listed: bool,
    /// The serial of the latest fence.
    fenced: u64,
    /// A serial up to which all unfinished work is copies from the host, which end soon.
    pub only_copies_until: u64,
    /// What this queue has been told to wait for.
    pub awaited: Frontier,
    /// The other devices whose events it has waited for since it was last idle.
    pub peers: Vec<Arc<Home>>,
}

impl State {
    fn vacant() -> Self {
        Self {
            queue: None,
            open: Position::NEVER,
            is_ordered: true,
            is_suspended: false,
            has_waiters: false,
            owes_fence: false,
            is_listed: false,
            fenced: 0,
            only_copies_until: 0,
            awaited: Frontier::default(),
            peers: Vec::new(),
        }
    }

    pub fn occupy(&mut self, queue: AnyQueue, home: Arc<Home>) {
        self.queue = Some((queue, home));
    }

    pub fn belongs_to(&self, home: &Arc<Home>) -> bool {
        (self.queue.as_ref()).is_some_and(|(_, own)| Arc::ptr_eq(own, home))
    }

    #[inline]
    pub fn queue(&mut self) -> Result<&mut (AnyQueue, Arc<Home>)> {
        self.queue
            .as_mut()
            .ok_or_else(|| Error::new(ErrorKind::InvalidArgument, "the queue is closed"))
    }

    /// Records a backend event, which the caller knows to come after `position`.
    pub fn mark(&mut self, position: Position, timed: bool) -> Result<Fence> {
        let (queue, home) = self.queue()?;
        home.check()?;
        Ok(Fence {
            position,
            event: home.watch(queue.event(timed))?.into(),
            home: home.clone(),
        })
    }

    /// Makes this queue's later work wait for `fence`. Returns `false`, having done nothing, if the
    /// fence is another device's and only the host can wait for it.
    pub fn wait_for(&mut self, fence: &Fence) -> Result<bool> {
        let (queue, home) = self.queue()?;
        if Arc::ptr_eq(home, &fence.home) {
            home.watch(queue.wait_for(&*fence.event))?;
        } else if !home.watch(queue.wait_for_peer(&fence.event))? {
            return Ok(false);
        } else if !self.peers.iter().any(|peer| Arc::ptr_eq(peer, &fence.home)) {
            self.peers.push(fence.home.clone());
        }
        self.awaited.add(fence.position);
        Ok(true)
    }
}

impl Timeline {
    pub(super) fn new(id: usize) -> Self {
        Self {
            id,
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            closed: AtomicU64::new(0),
            fences: Lock::new(Rank::Leaf, VecDeque::new()),
            state: Lock::new(Rank::Queue, State::vacant()),
            resumed: Condvar::new(),
        }
    }

    #[inline]
    pub(super) fn submitted(&self) -> u64 {
        self.submitted.load(Acquire)
    }

    /// Takes the next serial. The caller holds the lock.
    pub(super) fn advance(&self, _: &mut State) -> Position {
        let serial = self.submitted() + 1;
        self.submitted.store(serial, Release);
        Position::new(self.id, serial)
    }

    /// Returns the serial of the latest submission, and makes sure that later work gets a higher one.
    pub fn close_serial(&self) -> u64 {
        let mut state = self.state.lock();
        state.open = Position::NEVER;
        self.submitted()
    }

    #[inline]
    pub fn is_past(&self, serial: u64) -> bool {
        self.completed.load(Acquire) >= serial
    }

    pub fn note_past(&self, serial: u64) {
        self.completed.fetch_max(serial, AcqRel);
    }

    /// Whether the backend's queue that had this serial has been destroyed.
    pub fn is_closed(&self, serial: u64) -> bool {
        self.closed.load(Acquire) >= serial.max(1)
    }

    pub(super) fn unfinished(&self) -> Option<Position> {
        let serial = self.submitted();
        (!self.is_past(serial)).then(|| Position::new(self.id, serial))
    }

    pub(super) fn has_unfenced_work(&self, state: &State) -> bool {
        self.unfinished()
            .is_some_and(|end| end.serial() > state.fenced)
    }

    /// Lets go of the lock until `is_ready`, which a suspended submission makes true by resuming.
    pub(super) fn wait_until<'a>(
        &'a self,
        mut state: Guard<'a, State>,
        is_ready: impl Fn(&State) -> bool,
    ) -> Guard<'a, State> {
        while !is_ready(&state) {
            state.has_waiters = true;
            state = state.wait(&self.resumed);
        }
        state
    }

    pub(super) fn resume(&self, state: &mut State) {
        state.is_suspended = false;
        if std::mem::take(&mut state.has_waiters) {
            self.resumed.notify_all();
        }
    }

    /// Records a new fence behind all the work that has been submitted.
    pub(super) fn fence(&self, state: &mut State, timed: bool) -> Result<Fence> {
        state.open = Position::NEVER;
        let serial = self.submitted();
        let fence = state.mark(Position::new(self.id, serial), timed)?;
        (state.fenced, state.owes_fence) = (serial, false);
        let mut fences = self.fences.lock();
        self.forget_past(&mut fences);
        if fences.len() == MAX_FENCES {
            // The oldest is kept. Otherwise a device that lags far behind would never reach a fence
            // that is still remembered, and would seem to make no progress.
            fences.remove(1);
        }
        fences.push_back(fence.clone());
        Ok(fence)
    }

    fn forget_past(&self, fences: &mut VecDeque<Fence>) {
        while (fences.front()).is_some_and(|fence| self.is_past(fence.position.serial())) {
            fences.pop_front();
        }
    }

    /// Turns the loss of the device into `None`. A lost device never touches memory again, so its
    /// work up to `serial` is past. Its own calls still fail, and other devices carry on.
    fn unless_lost<T>(&self, serial: u64, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.kind() == ErrorKind::DeviceLost => {
                self.note_past(serial);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// The outer `None` means that `serial` is unfinished and has no fence yet.
    fn known_fence(&self, serial: u64) -> Option<Option<Fence>> {
        let fences = self.fences.lock();
        if self.is_past(serial) {
            return Some(None);
        }
        let covers = |fence: &&Fence| fence.position.serial() >= serial;
        fences.iter().find(covers).cloned().map(Some)
    }

    /// Returns the earliest fence at or after `serial`, or `None` if that work has finished. If there
    /// is no such fence it records one, so the caller must hold no queue's lock.
    pub(super) fn fence_covering(&self, serial: u64) -> Result<Option<Fence>> {
        if let Some(known) = self.known_fence(serial) {
            return Ok(known);
        }
        let mut state = self.wait_until(self.state.lock(), |_| self.submitted() >= serial);
        match self.known_fence(serial) {
            Some(known) => Ok(known),
            None => self.unless_lost(self.submitted(), self.fence(&mut state, false)),
        }
    }

    /// Blocks until the work at `serial` has finished, or its device is lost.
    pub(super) fn wait(&self, serial: u64) -> Result<()> {
        assert_unlocked();
        self.fence_covering(serial)?
            .map_or(Ok(()), |fence| self.wait_on_host(&fence))
    }

    /// Blocks until `fence`, which is one of this timeline's, is done or its device is lost.
    pub(super) fn wait_on_host(&self, fence: &Fence) -> Result<()> {
        let serial = fence.position.serial();
        self.unless_lost(serial, fence.home.watch(fence.event.wait()))?;
        self.note_past(serial);
        Ok(())
    }

    /// Learns, without waiting, how far the queue has come. A failure leaves the work unfinished,
    /// and shows in the next call that waits.
    pub(super) fn poll(&self, poll: Poll) {
        if poll == Poll::AllWork
            && self.unfinished().is_some()
            && let Some(mut state) = self.state.try_lock()
            && self.has_unfenced_work(&state)
            && state.queue().is_ok_and(|(queue, _)| queue.has_room())
        {
            let _ = self.unless_lost(self.submitted(), self.fence(&mut state, false));
        }
        let oldest = || {
            let mut fences = self.fences.lock();
            self.forget_past(&mut fences);
            fences.front().cloned()
        };
        while let Some(fence) = oldest() {
            let serial = fence.position.serial();
            match self.unless_lost(serial, fence.home.watch(fence.event.is_done())) {
                Ok(Some(true) | None) => self.note_past(serial),
                Ok(Some(false)) | Err(_) => break,
            }
        }
    }

    /// Takes the backend's queue away, for the caller to drop. It is idle, or its device is lost.
    pub(super) fn close(&self, state: &mut State) -> State {
        let serial = self.submitted();
        self.note_past(serial);
        self.closed.store(serial, Release);
        self.fences.lock().clear();
        std::mem::replace(state, State::vacant())
    }
}
