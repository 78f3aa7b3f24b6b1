//! What an allocation knows about its uses, and how a submission names the ranges that it uses.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyroc_core::{Error, ErrorKind, Result};

use super::history::{History, Mode};
use super::lock::{Lock, Rank};
use super::position::{Frontier, HOST, Position};
use super::sync::AtomicU64;

/// After a range has passed from one queue to another, it is likely to pass on again. So each of the
/// allocation's next few uses is followed by a fence, and a wait for one covers no later work.
pub(super) const FENCES_AFTER_HANDOVER: u8 = 4;

/// How many queues can read one range in a loop without taking its allocation's lock.
const READERS: usize = 8;

/// A range of an allocation.
pub(crate) trait Tracked {
    fn usage(&self) -> &Usage;

    /// Its bytes within the allocation.
    fn range(&self) -> Range<usize>;

    fn stamps(&self) -> &Stamps;
}

/// The ranges that one submission uses.
pub(crate) trait Uses {
    type Range: Tracked;

    fn each(&self, visit: impl FnMut(&Self::Range, Mode));
}

impl<R: Tracked, const N: usize> Uses for [(&R, Mode); N] {
    type Range = R;

    #[inline]
    fn each(&self, mut visit: impl FnMut(&R, Mode)) {
        self.iter().for_each(|&(range, mode)| visit(range, mode));
    }
}

impl<R: Tracked> Uses for Vec<(Arc<R>, Mode)> {
    type Range = R;

    #[inline]
    fn each(&self, mut visit: impl FnMut(&R, Mode)) {
        self.iter().for_each(|(range, mode)| visit(range, *mode));
    }
}

/// The positions at which a range was last recorded in its allocation's history.
///
/// A queue that finds its open serial here has nothing more to do. Nobody has to erase a stamp, because
/// whoever conflicts with that use closes the serial before going on. A position is stored and
/// compared only under its own timeline's lock, which is why no ordering is needed.
#[derive(Default)]
pub(crate) struct Stamps {
    written: AtomicU64,
    read: [AtomicU64; READERS],
}

impl Stamps {
    /// Those of the whole of an allocation whose [`Usage`] is inherited from `position`.
    #[inline]
    pub fn inherited(position: Position) -> Self {
        Self {
            written: AtomicU64::new(position.0),
            read: Default::default(),
        }
    }

    #[inline(always)]
    fn of(&self, position: Position, mode: Mode) -> &AtomicU64 {
        match mode {
            Mode::Write => &self.written,
            Mode::Read => &self.read[position.timeline() % READERS],
        }
    }

    #[inline(always)]
    pub(super) fn cover(&self, position: Position, mode: Mode) -> bool {
        let is_at = |mode| self.of(position, mode).load(Relaxed) == position.0;
        is_at(Mode::Write) || mode == Mode::Read && is_at(Mode::Read)
    }
}

/// One use, in the form that needs no generic code.
pub(super) struct Use<'a> {
    pub usage: &'a Usage,
    pub stamps: &'a Stamps,
    pub range: Range<usize>,
    pub mode: Mode,
}

impl<'a> Use<'a> {
    /// Returns `None` for an empty range, which conflicts with nothing.
    #[inline]
    pub fn of(range: &'a impl Tracked, mode: Mode) -> Option<Self> {
        let this = Self {
            usage: range.usage(),
            stamps: range.stamps(),
            range: range.range(),
            mode,
        };
        (!this.range.is_empty()).then_some(this)
    }
}

/// What became of a claim on a range.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    Recorded,
    /// It is recorded, and a fence should follow the submission.
    WantsFence,
    /// It is not recorded, because there is a hazard or a handover, or the host has the range.
    Deferred,
}

/// The uses of one allocation, by queues and by the host.
pub(crate) struct Usage(Lock<State>);

struct State {
    history: History,
    /// The ranges to which the host has references.
    borrows: Vec<(Range<usize>, Mode)>,
    fences_wanted: u8,
}

impl State {
    #[inline]
    fn conflicting_borrow(
        &self,
        range: &Range<usize>,
        mode: Mode,
    ) -> Option<&(Range<usize>, Mode)> {
        self.borrows.iter().find(|(held, how)| {
            how.conflicts_with(mode) && held.start < range.end && range.start < held.end
        })
    }

    fn check_borrows(&self, range: &Range<usize>, mode: Mode) -> Result<()> {
        let Some((held, how)) = self.conflicting_borrow(range, mode) else {
            return Ok(());
        };
        let (verb, guard) = match how {
            Mode::Read => ("reading", "HostRead"),
            Mode::Write => ("writing", "HostWrite"),
        };
        let message = format!(
            "cannot use bytes {range:?} of a host buffer while the host is {verb} bytes {held:?}; drop the {guard} first"
        );
        Err(Error::new(ErrorKind::InvalidArgument, message))
    }

    #[inline]
    fn record(&mut self, position: Position, used: &Use<'_>) -> Claim {
        self.history.record(position, &used.range, used.mode);
        used.stamps
            .of(position, used.mode)
            .store(position.0, Relaxed);
        if self.fences_wanted == 0 {
            return Claim::Recorded;
        }
        self.fences_wanted -= 1;
        Claim::WantsFence
    }
}

impl Usage {
    pub fn new() -> Self {
        Self::with(History::default())
    }

    /// That of a reused block of `size` bytes, whose last owner's uses end at `position`.
    #[inline]
    pub fn inherited(size: usize, position: Position) -> Self {
        Self::with(History::inherited(size, position))
    }

    #[inline]
    fn with(history: History) -> Self {
        let state = State {
            history,
            borrows: Vec::new(),
            fences_wanted: 0,
        };
        Self(Lock::new(Rank::Usage, state))
    }

    /// The last read and the last write of each timeline.
    #[inline]
    pub fn ends(&mut self) -> impl Iterator<Item = Position> {
        self.0.get_mut().history.ends()
    }

    /// Gives the host a range, and returns the uses that it must wait for. From now on, work that
    /// conflicts with it is refused.
    pub(super) fn borrow(&self, range: Range<usize>, mode: Mode) -> Result<Frontier> {
        let (mut state, mut hazards) = (self.0.lock(), Frontier::default());
        state.check_borrows(&range, mode)?;
        state
            .history
            .hazards(HOST, &range, mode, |hazard| hazards.add(hazard));
        state.borrows.push((range, mode));
        Ok(hazards)
    }

    /// Takes a range back from the host. If a queue has to do that, `by` is the position of its command.
    pub(super) fn end_borrow(&self, range: Range<usize>, mode: Mode, by: Option<Position>) {
        let mut state = self.0.lock();
        if let Some(position) = by {
            state.history.record(position, &range, mode);
        }
        let borrow = (range, mode);
        if let Some(index) = state.borrows.iter().rposition(|held| *held == borrow) {
            state.borrows.swap_remove(index);
        }
    }
}

impl Use<'_> {
    /// Records it at `position`, if that is already after all that it conflicts with.
    #[inline]
    pub fn try_claim(
        &self,
        position: Position,
        awaited: &Frontier,
        is_past: impl Fn(Position) -> bool,
    ) -> Claim {
        let (mut state, timeline) = (self.usage.0.lock(), position.timeline());
        let mut is_ordered = true;
        let is_handover = state
            .history
            .hazards(timeline, &self.range, self.mode, |hazard| {
                is_ordered &= awaited.covers(hazard) || is_past(hazard);
            });
        if !is_ordered || is_handover || state.conflicting_borrow(&self.range, self.mode).is_some()
        {
            return Claim::Deferred;
        }
        if self.mode == Mode::Write {
            state
                .history
                .forget_overwritten(timeline, &self.range, |_| true);
        }
        state.history.forget_finished(timeline, is_past);
        state.record(position, self)
    }

    /// Records it at `position`, and adds what it conflicts with to `hazards`.
    ///
    /// It forgets nothing, since the submission may yet fail before its queue waits for the hazards.
    pub fn claim(&self, position: Position, hazards: &mut Frontier) -> Result<Claim> {
        let mut state = self.usage.0.lock();
        state.check_borrows(&self.range, self.mode)?;
        let visit = |hazard| hazards.add(hazard);
        if (state.history).hazards(position.timeline(), &self.range, self.mode, visit) {
            state.fences_wanted = FENCES_AFTER_HANDOVER;
        }
        Ok(state.record(position, self))
    }

    /// Forgets what a [`claim`](Self::claim) has made needless, now that its queue waits for `awaited`.
    pub fn tidy(&self, timeline: usize, awaited: &Frontier, is_past: impl Fn(Position) -> bool) {
        let history = &mut self.usage.0.lock().history;
        if self.mode == Mode::Write {
            history.forget_overwritten(timeline, &self.range, |end| {
                awaited.covers(end) || is_past(end)
            });
        }
        history.forget_finished(timeline, is_past);
    }
}
