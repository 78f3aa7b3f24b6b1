//! Starting a submission, after all the uses that it conflicts with.
//!
//! There are three ways, each tried only if the one before does not do.
//!
//! 1. Every range is stamped with the queue's open serial, as in a loop. Nothing happens.
//! 2. No range has a hazard that the queue has not waited for. Each use is recorded under its own
//!    allocation's lock.
//! 3. The submission takes a new serial, and records all its uses under the process's `claims` lock,
//!    which gives it a frontier of hazards. It then lets go of its own queue, gets a fence for each
//!    hazard, locks its queue again and makes it wait for them.
//!
//! A thread thus never holds two queues, and no driver is called under a lock that all queues share.
//! Waits cannot form a cycle: a submission waits only for uses that were recorded before its own, the
//! `claims` lock puts all that wait in one order, and a fence covers only work that is in its queue.

use anyroc_core::Result;

use super::dispatch::AnyQueue;
use super::lock::Guard;
use super::position::{Frontier, Position};
use super::timeline::{Fence, State, Timeline};
use super::timelines::Timelines;
use super::usage::{Claim, Tracked, Use, Uses};

/// Calls its argument with each use of a submission.
type EachUse<'a> = &'a dyn Fn(&mut dyn FnMut(Use<'_>));

/// A queue's turn to take work. Nothing else happens on its timeline until this is dropped.
pub(crate) struct Submission {
    state: Guard<'static, State>,
    timeline: &'static Timeline,
    is_alone: bool,
}

impl Submission {
    #[inline(always)]
    pub fn queue(&mut self) -> Result<&mut AnyQueue> {
        self.state.queue().map(|(queue, _)| queue)
    }

    pub fn position(&self) -> Position {
        Position::new(self.timeline.id, self.timeline.submitted())
    }

    /// Whether it waits for nothing but earlier copies from the host. Only then may it block in the
    /// driver, because no other queue can be kept from a fence for long.
    pub fn is_alone(&self) -> bool {
        self.is_alone
    }

    /// Ends it with a fence.
    pub fn fence(mut self, timed: bool) -> Result<Fence> {
        self.timeline.fence(&mut self.state, timed)
    }

    /// Records a timed event in the middle of its work.
    pub fn timestamp(&mut self) -> Result<Fence> {
        let before = Position::new(self.timeline.id, self.timeline.submitted() - 1);
        self.state.mark(before, true)
    }

    /// Makes the queue's later work wait for `fence`. Returns `false`, having done nothing, if the
    /// fence is another device's and only the host can wait for it.
    pub fn wait_for(&mut self, fence: &Fence) -> Result<bool> {
        self.state.wait_for(fence)
    }

    /// Ends one that has waited in the driver until its work, and all before it, was done.
    pub fn end_finished(mut self) {
        self.state.open = Position::NEVER;
        self.timeline.note_past(self.timeline.submitted());
    }

    /// Ends a copy from the host, which may still be on its way.
    pub fn end_copy(mut self) {
        if self.is_alone {
            self.state.open = Position::NEVER;
            self.state.only_copies_until = self.timeline.submitted();
        }
    }
}

/// A submission that has let go of its queue. It takes its serial in the end, even if it fails or
/// panics, since other queues may be waiting for that.
struct Suspended<'a>(&'a Timelines, &'static Timeline);

impl Suspended<'_> {
    fn lock(&self) -> Guard<'static, State> {
        let mut state = self.1.state.lock();
        self.0.advance(self.1, &mut state);
        self.1.resume(&mut state);
        state
    }

    fn resume(self) -> Guard<'static, State> {
        std::mem::ManuallyDrop::new(self).lock()
    }
}

impl Drop for Suspended<'_> {
    fn drop(&mut self) {
        self.lock();
    }
}

impl Timelines {
    /// Starts a submission that comes after all uses that conflict with `uses`.
    #[inline(always)]
    pub fn begin(&self, timeline: &'static Timeline, uses: &impl Uses) -> Result<Submission> {
        self.check_alive()?;
        let state = timeline.state.lock();
        let open = state.open;
        let mut is_claimed = open != Position::NEVER;
        uses.each(
            #[inline(always)]
            |range, mode| is_claimed = is_claimed && range.stamps().cover(open, mode),
        );
        if is_claimed || !state.is_ordered && open != Position::NEVER {
            return Ok(Submission {
                state,
                timeline,
                is_alone: false,
            });
        }
        let is_ordered = state.is_ordered;
        self.begin_unclaimed(timeline, state, is_ordered.then_some(uses))
    }

    /// As [`begin`](Self::begin), but it tracks `uses` even on an unordered queue.
    pub fn begin_tracked(
        &self,
        timeline: &'static Timeline,
        uses: &impl Uses,
    ) -> Result<Submission> {
        self.check_alive()?;
        self.begin_unclaimed(timeline, timeline.state.lock(), Some(uses))
    }

    /// Records a fence behind all the work that has been submitted to `timeline`.
    pub fn fence(&self, timeline: &'static Timeline, timed: bool) -> Result<Fence> {
        self.check_alive()?;
        let mut state = timeline.wait_until(timeline.state.lock(), |state| !state.is_suspended);
        if state.open == Position::NEVER {
            self.advance(timeline, &mut state);
        }
        timeline.fence(&mut state, timed)
    }

    #[cold]
    #[inline(never)]
    fn begin_unclaimed(
        &self,
        timeline: &'static Timeline,
        state: Guard<'static, State>,
        uses: Option<&impl Uses>,
    ) -> Result<Submission> {
        self.claim(timeline, state, &|visit| {
            if let Some(uses) = uses {
                uses.each(|range, mode| Use::of(range, mode).into_iter().for_each(&mut *visit));
            }
        })
    }

    fn claim(
        &self,
        timeline: &'static Timeline,
        state: Guard<'static, State>,
        each_use: EachUse<'_>,
    ) -> Result<Submission> {
        let mut state = timeline.wait_until(state, |state| !state.is_suspended);
        if std::mem::take(&mut state.owes_fence) && timeline.has_unfenced_work(&state) {
            timeline.fence(&mut state, false)?;
        }
        let (mut is_alone, mut has_unfenced_work) = (false, true);
        if state.open == Position::NEVER {
            let latest = timeline.submitted();
            is_alone = timeline.is_past(latest) || state.only_copies_until == latest;
            has_unfenced_work = timeline.has_unfenced_work(&state);
            state.open = self.advance(timeline, &mut state);
        }
        let (position, mut outcome) = (state.open, Claim::Recorded);
        each_use(&mut |used| {
            if outcome != Claim::Deferred && !used.stamps.cover(position, used.mode) {
                let claim = used.try_claim(position, &state.awaited, |end| self.is_past(end));
                outcome = outcome.max(claim);
            }
        });
        let mut submission = Submission {
            state,
            timeline,
            is_alone,
        };
        if outcome == Claim::Deferred {
            // The earlier work may hold ranges that this queue has finished with. A queue that
            // takes one of them over should not have to wait for this submission too.
            if has_unfenced_work {
                timeline.fence(&mut submission.state, false)?;
            }
            (submission, outcome) = self.claim_with_waits(submission, each_use)?;
        }
        if outcome == Claim::WantsFence {
            (submission.state.open, submission.state.owes_fence) = (Position::NEVER, true);
        }
        Ok(submission)
    }

    /// After an error the new serial stays closed, so that no later work trusts its stamps.
    fn claim_with_waits(
        &self,
        submission: Submission,
        each_use: EachUse<'_>,
    ) -> Result<(Submission, Claim)> {
        let Submission {
            mut state,
            timeline,
            is_alone,
        } = submission;
        let position = Position::new(timeline.id, timeline.submitted() + 1);
        let (mut hazards, mut outcome) = (Frontier::default(), Ok(Claim::Recorded));
        (state.open, state.is_suspended) = (Position::NEVER, true);
        let claims = self.table.claims.lock();
        each_use(&mut |used| {
            if let Ok(so_far) = outcome {
                outcome = (used.claim(position, &mut hazards)).map(|claim| claim.max(so_far));
            }
        });
        drop(claims);
        hazards.retain(|hazard| !state.awaited.covers(hazard));
        drop(state);

        let suspended = Suspended(self, timeline);
        let (outcome, mut fences) = (outcome?, Vec::new());
        for hazard in hazards.positions() {
            let other = self.table.timeline(hazard.timeline());
            fences.extend(other.fence_covering(hazard.serial())?);
        }
        let mut state = suspended.resume();
        self.check_alive()?;
        for fence in &fences {
            if !state.wait_for(fence)? {
                // Only a backend that copies from a peer whose events it cannot wait for comes here.
                (self.table.timeline(fence.position.timeline())).wait_on_host(fence)?;
            }
        }
        each_use(&mut |used| used.tidy(timeline.id, &state.awaited, |end| self.is_past(end)));
        state.open = position;
        let submission = Submission {
            state,
            timeline,
            is_alone: is_alone && fences.is_empty(),
        };
        Ok((submission, outcome))
    }
}
