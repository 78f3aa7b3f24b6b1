//! The serial numbers of one backend queue: how much has been submitted, and how much has finished.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyroc_core::{self as backend, Error, ErrorKind, Queue as _, Result};

use super::dispatch::AnyQueue;
use super::position::Position;
use crate::locks::{lock, try_lock};

/// How many unfinished fences a timeline remembers. Forgetting one is safe: a wait then uses a later
/// fence, and memory is released a little later.
const MAX_FENCES: usize = 32;

/// A backend event that is done when all submissions up to `serial` have finished.
#[derive(Clone)]
pub(crate) struct Fence {
    pub serial: u64,
    pub event: Arc<dyn backend::Event>,
}

pub(crate) struct Timeline {
    pub id: usize,
    /// The serial of the latest submission. It is written only under the lock of `state`.
    submitted: AtomicU64,
    /// The highest serial that is known to have finished.
    completed: AtomicU64,
    /// The last handle to the queue is gone, so the backend's queue is destroyed once it is idle.
    abandoned: AtomicBool,
    /// The backend's queue has been destroyed, and a new queue may take this timeline over.
    vacant: AtomicBool,
    pub state: Mutex<TimelineState>,
}

pub(crate) struct TimelineState {
    fences: VecDeque<Fence>,
    queue: Option<AnyQueue>,
    /// For each other timeline, the highest serial that this queue has been told to wait for.
    awaited: Vec<u64>,
    /// Whether hazards are tracked. On an unordered queue they are left to the caller.
    pub ordered: bool,
    /// Submissions share a serial until a fence marks its end, so that a loop of launches finds
    /// its buffers already claimed.
    is_serial_open: bool,
}

impl TimelineState {
    pub(super) fn open(&mut self, queue: AnyQueue, ordered: bool) {
        self.queue = Some(queue);
        self.ordered = ordered;
    }

    #[inline]
    pub fn queue(&mut self) -> Result<&mut AnyQueue> {
        self.queue
            .as_mut()
            .ok_or_else(|| Error::new(ErrorKind::InvalidArgument, "the queue is closed"))
    }

    #[inline]
    pub(super) fn is_after(&self, position: Position) -> bool {
        self.awaited.get(position.timeline()).copied().unwrap_or(0) >= position.serial()
    }

    /// Makes this queue's later work wait for `fence`, which belongs to the timeline `other`.
    pub fn wait_for(&mut self, other: usize, fence: &Fence) -> Result<()> {
        self.queue()?.wait_for(&*fence.event)?;
        if self.awaited.len() <= other {
            self.awaited.resize(other + 1, 0);
        }
        self.awaited[other] = self.awaited[other].max(fence.serial);
        Ok(())
    }
}

impl Timeline {
    pub(super) fn new(id: usize) -> Self {
        let state = TimelineState {
            fences: VecDeque::new(),
            queue: None,
            awaited: Vec::new(),
            ordered: true,
            is_serial_open: false,
        };
        Self {
            id,
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            abandoned: AtomicBool::new(false),
            vacant: AtomicBool::new(false),
            state: Mutex::new(state),
        }
    }

    #[inline]
    fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    /// Returns the position of a new submission, and opens a new serial if the last one is closed.
    #[inline]
    pub(super) fn advance(&self, state: &mut TimelineState) -> Position {
        if !state.is_serial_open {
            state.is_serial_open = true;
            self.submitted
                .store(self.submitted() + 1, Ordering::Release);
        }
        Position::new(self.id, self.submitted())
    }

    /// Returns the serial of the latest submission, and makes sure that later work gets a higher one.
    pub fn close_serial(&self, state: &mut TimelineState) -> u64 {
        state.is_serial_open = false;
        self.submitted()
    }

    pub fn is_past(&self, serial: u64) -> bool {
        self.completed.load(Ordering::Acquire) >= serial
    }

    pub fn note_past(&self, serial: u64) {
        self.completed.fetch_max(serial, Ordering::AcqRel);
    }

    pub(super) fn unfinished(&self) -> Option<Position> {
        let serial = self.submitted();
        (!self.is_past(serial)).then(|| Position::new(self.id, serial))
    }

    /// Records a new fence behind all the work that has been submitted.
    pub fn fence(&self, state: &mut TimelineState, timed: bool) -> Result<Fence> {
        let fence = Fence {
            serial: self.close_serial(state),
            event: state.queue()?.event(timed)?.into(),
        };
        state.fences.retain(|fence| !self.is_past(fence.serial));
        if state.fences.len() == MAX_FENCES {
            // The oldest is kept. Otherwise a device that lags far behind would never reach a fence
            // that is still remembered, and would seem to make no progress.
            state.fences.remove(1);
        }
        state.fences.push_back(fence.clone());
        Ok(fence)
    }

    /// Returns the earliest fence at or after `serial`, and records one if there is none.
    pub(super) fn fence_covering(&self, state: &mut TimelineState, serial: u64) -> Result<Fence> {
        match state.fences.iter().find(|fence| fence.serial >= serial) {
            Some(fence) => Ok(fence.clone()),
            None => self.fence(state, false),
        }
    }

    /// Learns how far the queue has come. It does nothing if another thread is using the queue.
    pub(super) fn poll(&self) -> Result<()> {
        let Some(mut state) = try_lock(&self.state) else {
            return Ok(());
        };
        let Some(end) = self.unfinished() else {
            return Ok(());
        };
        self.fence_covering(&mut state, end.serial())?;
        while let Some(fence) = state.fences.front() {
            if !self.is_past(fence.serial) && !fence.event.is_done()? {
                break;
            }
            self.note_past(fence.serial);
            state.fences.pop_front();
        }
        Ok(())
    }

    pub(super) fn wait_until_idle(&self) -> Result<()> {
        let fence = {
            let mut state = lock(&self.state);
            let Some(end) = self.unfinished() else {
                return Ok(());
            };
            self.fence_covering(&mut state, end.serial())?
        };
        fence.event.wait().map(|()| self.note_past(fence.serial))
    }

    pub fn abandon(&self) {
        self.abandoned.store(true, Ordering::Release);
    }

    pub(super) fn close_if_abandoned(&self) {
        if self.abandoned.load(Ordering::Acquire)
            && let Some(mut state) = try_lock(&self.state)
            && self.unfinished().is_none()
            && self.abandoned.swap(false, Ordering::AcqRel)
        {
            state.fences.clear();
            state.queue = None;
            self.vacant.store(true, Ordering::Release);
        }
    }

    pub(super) fn take_if_vacant(&self) -> bool {
        self.vacant.swap(false, Ordering::AcqRel)
    }
}
