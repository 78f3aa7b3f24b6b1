//! Decides whether two conflicting accesses that nothing orders are a race, or are how waves
//! synchronise. It reports the races.

use anyroc_core::{Finding, FindingKind, Site};
use anyroc_emulator::Segment;

use super::event::{Declared, Event, Kind};
use super::order::{HEARD_OF, Need, Release, Stamp};
use super::shadow::Cell;
use super::visit::Place;
use super::{LaunchState, WaveState};
use crate::findings::{Findings, Key};
use crate::lookahead::Code;
use crate::observer::Here;

pub struct Judge<'a, 'b> {
    /// The current access.
    pub event: Event,
    pub segment: Segment,
    pub wave: &'a WaveState,
    pub state: &'a mut LaunchState,
    pub here: Here<'b>,
    pub findings: &'a mut Findings,
    /// The stores whose values the access has read as flags.
    pub flags: Vec<Release>,
}

impl<'b> Judge<'_, 'b> {
    fn code(&self) -> Code<'b> {
        let (scene, lanes) = (self.here.scene, self.here.group.lanes);
        Code { scene, lanes }
    }

    fn follows(&self, stamp: Stamp, need: Need) -> bool {
        self.wave.order.follows(stamp, need, self.state.model)
    }

    /// `readers` are the loads and updates of these bytes since they were last stored.
    pub fn unordered(
        &mut self,
        other: &Event,
        cell: Cell,
        readers: [Option<&Event>; 2],
        at: Place,
    ) {
        let (event, model, code) = (self.event.clone(), self.state.model, self.code());
        let is_far = other.stamp.group != event.stamp.group;
        let [is_atomic, other_is_atomic] =
            [&event, other].map(|e| self.state.polls.may_be_atomic(e, is_far, model, code));
        if is_atomic && event.kind != Kind::Store {
            let is_new = |flag: &Release| {
                let when = |stamp: Stamp| (stamp.group, stamp.wave, stamp.time);
                when(flag.stamp) != when(other.stamp)
            };
            if self.flags.last().is_none_or(is_new) {
                self.flags.extend(other.release());
            }
        }
        let are_atomic = is_atomic && other_is_atomic;
        let is_sure = |e: &Event| e.is_surely_atomic(is_far, model);
        let is_allowed = match (other.kind, event.kind) {
            (Kind::Store, Kind::Load) if self.has_stored_the_same(other) => true,
            (Kind::Load, _) | (_, Kind::Load) => are_atomic,
            (Kind::Store, Kind::Store) => {
                (is_sure(other) && is_sure(&event))
                    || are_atomic && readers.iter().flatten().any(|read| self.has_waited(read))
            }
            (Kind::Update, _) if self.has_read_past(other, is_far) => true,
            // A store that may be plain, beside an update that counts, is taken for an initialisation.
            _ => {
                let both = [other, &event];
                both.into_iter().all(is_sure) || are_atomic && both.iter().any(|e| e.is_probe)
            }
        };
        if is_allowed {
            return;
        }
        let load = [(other, &event), (&event, other)].into_iter();
        match load
            .into_iter()
            .find(|(a, b)| a.kind == Kind::Load && is_sure(b))
        {
            Some((load, _)) => self.suspect(load.pc, other, cell, at),
            None => self.race(other, cell, at),
        }
    }

    /// Several waves have stored one value, and this wave is one of them.
    fn has_stored_the_same(&self, store: &Event) -> bool {
        store.is_repeat && self.wave.recent_stores.contains(&store.pc)
    }

    /// Whether `read` is how this wave came to own the flag that it now sets, as in a ticket lock.
    fn has_waited(&mut self, read: &Event) -> bool {
        let code = self.code();
        read.stamp.group == self.event.stamp.group
            && self.follows(read.stamp, Need::Issued)
            && read.declared != Some(Declared::Plain)
            && (read.kind == Kind::Update
                || read.declared == Some(Declared::Atomic)
                || self.wave.order.invalidated_at >= read.stamp.time
                || self.state.polls.is_poll(read, code))
    }

    /// The wave that draws the last ticket may reset the counter, with no fence.
    fn has_read_past(&self, update: &Event, is_far: bool) -> bool {
        let time = if is_far { HEARD_OF } else { update.stamp.time };
        self.follows(
            Stamp {
                time,
                ..update.stamp
            },
            Need::Issued,
        )
    }

    /// ROCm's `malloc` hands a freed block to another wave with no fence.
    fn is_in_heap(&self, at: Place) -> bool {
        self.segment == Segment::Global && self.here.scene.may_be_heap(at.address)
    }

    fn key(&self, other: &Event) -> Key {
        let pcs = [other.pc, self.event.pc];
        Key::new(
            FindingKind::Race,
            "",
            [pcs[0].min(pcs[1]), pcs[0].max(pcs[1])],
        )
    }

    /// A plain load beside an atomic write is a race, unless it proves to be the first guess of a
    /// compare-and-swap loop.
    fn suspect(&mut self, load: u64, other: &Event, cell: Cell, at: Place) {
        if self.state.guesses.contains(&load) || self.is_in_heap(at) {
            return;
        }
        let (key, story) = (self.key(other), self.story(other, cell, at));
        if let Some(id) = self
            .findings
            .doubt(key, || story.finding(other, &self.event))
        {
            *self.state.suspects.entry((load, id.0)).or_default() += 1;
        }
    }

    pub fn race(&mut self, other: &Event, cell: Cell, at: Place) {
        if self.is_in_heap(at) {
            return;
        }
        let (key, story) = (self.key(other), self.story(other, cell, at));
        (self.findings).report(key, 1, || story.finding(other, &self.event));
    }

    /// `lane` and the current lane have both loaded these bytes, and now both store them.
    pub fn lost_update(&mut self, load: &Event, lane: usize, at: Place) {
        let story = Story {
            cause: "several lanes of one wave read and then write them, so only one update counts",
            ..self.story(load, Cell::new(0, lane), at)
        };
        (self.findings).report(self.key(load), 1, || story.finding(load, &self.event));
    }

    fn story(&self, other: &Event, cell: Cell, at: Place) -> Story<'b> {
        let (ours, theirs) = (self.event.stamp, other.stamp);
        let has_heard = || {
            self.follows(
                Stamp {
                    time: HEARD_OF,
                    ..theirs
                },
                Need::Seen,
            )
        };
        let cause = if (ours.group, ours.wave) == (theirs.group, theirs.wave) {
            if ours.time == theirs.time {
                "lanes of one wave write different values to them at once"
            } else {
                "two work-items use them with no barrier in between"
            }
        } else if self.event.is_out_of_scope(other) {
            "two groups use them, and one of the accesses is atomic only within its group"
        } else if self.segment == Segment::Global && self.follows(theirs, Need::Seen) {
            "this wave has no acquire fence after it learns that they are written"
        } else if ours.group == theirs.group && self.follows(theirs, Need::Issued) {
            "what orders the two waves has no fence for global memory, such as CLK_GLOBAL_MEM_FENCE"
        } else if ours.group == theirs.group && self.follows(theirs, Need::Seen) {
            "the barrier between the two waves lacks CLK_LOCAL_MEM_FENCE"
        } else if ours.group == theirs.group {
            "two waves of a group use them with no barrier in between"
        } else if has_heard() {
            "two groups use them, and no release fence covers the first"
        } else {
            "two groups use them, and nothing orders the groups"
        };
        Story {
            here: self.here,
            segment: self.segment,
            cause,
            cell,
            at,
        }
    }
}

/// All that it takes to word a race.
struct Story<'a> {
    here: Here<'a>,
    segment: Segment,
    cause: &'static str,
    cell: Cell,
    at: Place,
}

impl Story<'_> {
    fn finding(&self, other: &Event, event: &Event) -> Finding {
        let (scene, address) = (self.here.scene, self.at.address);
        let bytes = match self.segment {
            Segment::Global => scene.name_bytes(address),
            _ => format!("the bytes at offset {address} of group memory"),
        };
        let sites = vec![
            self.here.site(self.at.lane, event.action()),
            self.earlier(other),
        ];
        let message = format!("race on {bytes}: {}", self.cause);
        let mut finding = Finding::new(FindingKind::Race, message, sites);
        if self.segment == Segment::Global {
            finding.argument = scene.argument_at(address).map(|(name, _)| name.clone());
        }
        finding
    }

    fn earlier(&self, other: &Event) -> Site {
        let Here { scene, group, wave } = self.here;
        let theirs = scene.group(other.stamp.group, group.lanes);
        let who = [other.stamp.wave.into(), self.cell.lane()];
        let mut site = scene.site_of(&theirs, who, other.pc, other.action());
        // Of several lanes, the cell names only one.
        if theirs.id == group.id && who == [wave.index(), self.at.lane] {
            site.work_item = None;
            site.action += " by another work-item of this wave";
        }
        site
    }
}
