//! One backend queue, and how far it has come.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyroc_core::{self as backend, Error, ErrorKind, Queue as _, Result};

use super::dispatch::AnyQueue;
use super::position::Position;
use crate::locks::{lock, try_lock};

/// Marks only make waits shorter and releases earlier, so old ones can be forgotten.
const MOST_MARKS: usize = 32;

/// An event that is done when its lane is past `serial`.
#[derive(Clone)]
pub(crate) struct Mark {
    pub serial: u64,
    pub event: Arc<dyn backend::Event>,
}

pub(crate) struct Lane {
    pub id: usize,
    /// Written only under `state`'s lock.
    submitted: AtomicU64,
    completed: AtomicU64,
    /// No handle is left, and the backend's queue goes once it has finished.
    abandoned: AtomicBool,
    vacant: AtomicBool,
    pub state: Mutex<LaneState>,
}

pub(crate) struct LaneState {
    marks: VecDeque<Mark>,
    queue: Option<AnyQueue>,
    /// By lane, the serial that this one has been told to wait for.
    awaited: Vec<u64>,
    pub ordered: bool,
    /// Submissions share a serial until something marks its end, so that a loop of launches finds
    /// its buffers already claimed.
    is_serial_open: bool,
}

impl LaneState {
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
        self.awaited.get(position.lane()).copied().unwrap_or(0) >= position.serial()
    }

    /// Holds later work back until `mark` of lane `other`.
    pub fn wait_for(&mut self, other: usize, mark: &Mark) -> Result<()> {
        self.queue()?.wait_for(&*mark.event)?;
        if self.awaited.len() <= other {
            self.awaited.resize(other + 1, 0);
        }
        self.awaited[other] = self.awaited[other].max(mark.serial);
        Ok(())
    }
}

impl Lane {
    pub(super) fn new(id: usize) -> Self {
        let state = LaneState {
            marks: VecDeque::new(),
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

    /// The position of a new submission.
    #[inline]
    pub(super) fn advance(&self, state: &mut LaneState) -> Position {
        if !state.is_serial_open {
            state.is_serial_open = true;
            self.submitted
                .store(self.submitted() + 1, Ordering::Release);
        }
        Position::new(self.id, self.submitted())
    }

    /// The serial of all work so far, which later work will not share.
    pub fn close_serial(&self, state: &mut LaneState) -> u64 {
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

    /// A new mark after all work so far.
    pub fn mark(&self, state: &mut LaneState, timed: bool) -> Result<Mark> {
        let mark = Mark {
            serial: self.close_serial(state),
            event: state.queue()?.event(timed)?.into(),
        };
        state.marks.retain(|mark| !self.is_past(mark.serial));
        if state.marks.len() == MOST_MARKS {
            // The oldest stays, or a device that lags far behind would never seem to move.
            state.marks.remove(1);
        }
        state.marks.push_back(mark.clone());
        Ok(mark)
    }

    /// The earliest mark at or after `serial`.
    pub(super) fn mark_covering(&self, state: &mut LaneState, serial: u64) -> Result<Mark> {
        match state.marks.iter().find(|mark| mark.serial >= serial) {
            Some(mark) => Ok(mark.clone()),
            None => self.mark(state, false),
        }
    }

    pub(super) fn poll(&self) -> Result<()> {
        let Some(mut state) = try_lock(&self.state) else {
            return Ok(());
        };
        let Some(end) = self.unfinished() else {
            return Ok(());
        };
        self.mark_covering(&mut state, end.serial())?;
        while let Some(mark) = state.marks.front() {
            if !self.is_past(mark.serial) && !mark.event.is_done()? {
                break;
            }
            self.note_past(mark.serial);
            state.marks.pop_front();
        }
        Ok(())
    }

    pub(super) fn wait_until_idle(&self) -> Result<()> {
        let mark = {
            let mut state = lock(&self.state);
            let Some(end) = self.unfinished() else {
                return Ok(());
            };
            self.mark_covering(&mut state, end.serial())?
        };
        mark.event.wait().map(|()| self.note_past(mark.serial))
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
            state.marks.clear();
            state.queue = None;
            self.vacant.store(true, Ordering::Release);
        }
    }

    pub(super) fn take_if_vacant(&self) -> bool {
        self.vacant.swap(false, Ordering::AcqRel)
    }
}
