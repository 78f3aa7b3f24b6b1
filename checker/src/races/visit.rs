//! Compares one access with the shadow of the bytes that it touches, and records it there.

use anyroc_emulator::{MemoryAccess, Scope, Segment};

use super::event::{Declared, Event, Kind};
use super::judge::Judge;
use super::order::Need;
use super::shadow::{Cell, Events, PAGE, Page, SHARED, Shadow, WRITTEN};
use crate::debug_info::Language;
use crate::scene::lanes_of;

/// A store counts as the end of a read-modify-write if the load was at most so many accesses before.
const UPDATE_DISTANCE: u32 = 8;

/// How an earlier access stands to the current one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Relation {
    /// There is none, or it is ordered, or the two do not conflict.
    #[default]
    Harmless,
    /// The same wave made it. Only the source's rules keep its lanes apart.
    SameWave,
    Unordered,
}

/// What to do with a cell. Neighbouring cells mostly name the same events, and share a plan.
#[derive(Clone, Copy, Default)]
struct Plan {
    events: [u32; 3],
    relations: [Relation; 3],
    is_harmless: bool,
    /// The plane that gets a load or an update.
    plane: usize,
    /// What it replaces there is the same wave's, since the wave's lanes last met.
    follows_own: bool,
    /// What it replaces there is an update, which later loads must still follow, so it moves
    /// to the plane of stores.
    keeps_update: bool,
    /// The plane with this wave's load of the same bytes just before.
    own_load: Option<usize>,
}

pub struct Visit<'a, 'b> {
    pub judge: Judge<'a, 'b>,
    pub access: &'a MemoryAccess<'a>,
    /// The number of `judge.event` in the shadow.
    pub id: u32,
    /// For each lane whose store follows its wave's load of the same bytes, that load.
    pub own_loads: Vec<(usize, Cell)>,
}

impl Visit<'_, '_> {
    /// `unused` has a bit for each dword of a load that does not count.
    pub fn run(&mut self, shadow: &mut Shadow, lanes: u64, unused: u32) {
        let Shadow { pages, events } = shadow;
        let (access, is_store) = (self.access, self.judge.event.kind == Kind::Store);
        let (size, mut plan) = (u64::from(access.size), self.plan([0; 3], events));
        let tells_lanes_apart = self.judge.event.declared == Some(Declared::Plain);
        let (mut previous, mut repeats) = (None, 0);
        for lane in lanes_of(lanes) {
            let start = access.addresses[lane];
            repeats = if previous.replace(start) == Some(start) {
                repeats + 1
            } else {
                0
            };
            if !is_store && repeats > u32::from(tells_lanes_apart) {
                continue;
            }
            let value = match is_store {
                true => self.judge.here.wave.operand(access, 0, lane),
                false => 0,
            };
            let lane = if access.is_scalar {
                self.judge.here.first_lane()
            } else {
                lane
            };
            let (shift, mut offset) = ((start | size).trailing_zeros().min(2), 0);
            while offset < size {
                let address = start.wrapping_add(offset);
                let page = pages.at(address, shift, events);
                if unused >> (offset / 4) & 1 == 0 {
                    let index = (address % PAGE) as usize >> page.shift;
                    let cells = page.cells(index);
                    if cells.map(Cell::event) != plan.events {
                        plan = self.plan(cells.map(Cell::event), events);
                    }
                    let at = Place {
                        lane,
                        address,
                        index,
                        cells,
                    };
                    if is_store {
                        self.store(
                            page,
                            events,
                            &plan,
                            at,
                            (value >> (8 * (offset % 16))) as u32,
                        );
                    } else {
                        self.share(page, events, &plan, at);
                    }
                }
                offset += 1 << page.shift;
            }
        }
    }

    fn plan(&mut self, ids: [u32; 3], events: &Events) -> Plan {
        let Judge { event, wave, .. } = &self.judge;
        let model = self.judge.state.model;
        let is_same_wave = |other: &Event| {
            (other.stamp.group, other.stamp.wave) == (event.stamp.group, event.stamp.wave)
        };
        let is_own = |other: &Event| is_same_wave(other) && other.stamp.time > wave.lanes_met_at;
        let follows = |other: &Event, need| match self.access.segment {
            Segment::Global => wave.order.follows(other.stamp, need, model),
            _ => wave.order.follows(other.stamp, Need::Issued, model),
        };
        let relation = |id: u32| {
            let other = &events[id];
            let is_far = other.stamp.group != event.stamp.group;
            let passes_caches = event.scope >= if is_far { Scope::Device } else { Scope::Group };
            let is_cached = event.kind == Kind::Load && !passes_caches;
            if id == 0 || id == self.id || !other.conflicts_with(event) {
                Relation::Harmless
            } else if !follows(other, if is_cached { Need::Fresh } else { Need::Seen }) {
                Relation::Unordered
            } else if is_own(other)
                && [other, event]
                    .iter()
                    .all(|e| e.declared == Some(Declared::Plain))
            {
                Relation::SameWave
            } else {
                Relation::Harmless
            }
        };
        let relations = ids.map(relation);
        let mut plan = Plan {
            events: ids,
            relations,
            is_harmless: relations == [Relation::Harmless; 3],
            ..Plan::default()
        };
        let shared = |plane: usize| &events[ids[plane]];
        if event.kind != Kind::Load {
            plan.own_load = SHARED.into_iter().find(|&plane| {
                let load = shared(plane);
                let is_recent = is_own(load) || (event.is_compare_swap && is_same_wave(load));
                ids[plane] != 0 && load.kind == Kind::Load && is_recent
            });
        }
        if event.kind == Kind::Store {
            return plan;
        }
        let find = |test: &dyn Fn(usize) -> bool| SHARED.into_iter().find(|plane| test(*plane));
        let is_alike = |plane| shared(plane).kind == event.kind;
        let is_before = |plane| ids[plane] != 0 && follows(shared(plane), Need::Seen);
        if let Some(plane) = find(&|plane| ids[plane] == self.id)
            .or_else(|| find(&|plane| is_alike(plane) && is_before(plane)))
        {
            (plan.plane, plan.follows_own) = (plane, is_own(shared(plane)));
        } else if let Some(plane) = find(&|plane| ids[plane] == 0) {
            plan.plane = plane;
        } else if let Some(plane) = find(&|plane| event.kind == Kind::Load && !is_alike(plane)) {
            (plan.plane, plan.keeps_update) = (plane, true);
        } else {
            // The two that remain differ as much as they can, so that any writer races with one.
            let [first, second] = SHARED;
            let is_near = |plane| shared(plane).stamp.group == event.stamp.group;
            let is_redundant = !is_alike(second) || (is_near(first) && !is_near(second));
            plan.plane = if is_alike(first) && is_redundant {
                first
            } else {
                second
            };
        }
        plan
    }

    #[inline(always)]
    fn share(&mut self, page: &mut Page, events: &mut Events, plan: &Plan, at: Place) {
        if !plan.is_harmless {
            self.compare(events, plan, at, false);
        }
        if let Some(plane) = plan.own_load
            && self.judge.event.is_compare_swap
        {
            self.judge
                .state
                .guesses
                .insert(events[plan.events[plane]].pc);
        }
        let old = at.cells[plan.plane];
        if plan.keeps_update {
            page.set(WRITTEN, at.index, old, events);
        }
        let has_several = plan.follows_own && (old.has_several() || old.lane() != at.lane)
            || self.access.is_scalar && self.judge.here.wave.exec().count_ones() > 1;
        let cell = Cell::new(self.id, at.lane).with_several(has_several);
        page.set(plan.plane, at.index, cell, events);
    }

    #[inline(always)]
    fn store(&mut self, page: &mut Page, events: &mut Events, plan: &Plan, at: Place, value: u32) {
        let (is_same, written) = (page.store(at.index, value), at.cells[WRITTEN]);
        if written.event() == self.id {
            self.collide(events, at, is_same);
            return page.set(WRITTEN, at.index, written.with_several(true), events);
        }
        let mut is_repeat = false;
        if !plan.is_harmless {
            is_repeat = is_same
                && events[written.event()].kind == Kind::Store
                && at.is_concurrent(WRITTEN, plan);
            events[self.id].is_repeat |= is_repeat;
            self.compare(events, plan, at, is_repeat);
        }
        if let Some(plane) = plan.own_load {
            let (load, time) = (&events[plan.events[plane]], self.judge.event.stamp.time);
            if time - load.stamp.time <= UPDATE_DISTANCE {
                self.own_loads.push((at.lane, at.cells[plane]));
            }
        }
        let cell = Cell::new(self.id, at.lane).with_several(is_repeat);
        page.set(WRITTEN, at.index, cell, events);
        for plane in SHARED {
            if plan.events[plane] != 0 && !is_repeat {
                page.set(plane, at.index, Cell::default(), events);
            }
        }
    }

    /// A store that `is_repeat` changes nothing, so it conflicts only with updates.
    fn compare(&mut self, events: &Events, plan: &Plan, at: Place, is_repeat: bool) {
        for (plane, cell) in at.cells.into_iter().enumerate() {
            let other = &events[cell.event()];
            if !at.is_concurrent(plane, plan) || (is_repeat && other.kind != Kind::Update) {
                continue;
            }
            if plan.relations[plane] == Relation::Unordered {
                let readers = SHARED.map(|plane| Some(plan.events[plane]).filter(|id| *id != 0));
                let readers = readers.map(|id| Some(&events[id?]));
                self.judge.unordered(other, cell, readers, at);
            } else if !(other.kind == Kind::Store && cell.has_several()) {
                self.judge.race(other, cell, at);
            }
        }
    }

    /// Another lane of this store has written the same bytes.
    #[cold]
    fn collide(&mut self, events: &Events, at: Place, is_same: bool) {
        let (event, first) = (&self.judge.event, at.cells[WRITTEN]);
        if event.is_surely_atomic(false, self.judge.state.model) {
            return;
        }
        let mut own_loads = self.own_loads.iter();
        let load = own_loads.find(|(lane, _)| *lane == first.lane());
        // A checked build has reported it already, and Triton gives several lanes the same element.
        let is_new = event.declared != Some(Declared::Plain);
        let language = || self.judge.here.scene.language();
        if let Some((_, load)) = load.filter(|_| is_new && language() != Language::Other) {
            self.judge
                .lost_update(&events[load.event()], first.lane(), at);
        } else if !is_same {
            self.judge.race(&events[self.id], first, at);
        }
    }
}

/// A lane of the current access, and the cells that it has reached.
#[derive(Clone, Copy)]
pub struct Place {
    pub lane: usize,
    pub address: u64,
    index: usize,
    cells: [Cell; 3],
}

impl Place {
    fn is_concurrent(self, plane: usize, plan: &Plan) -> bool {
        let cell = self.cells[plane];
        match plan.relations[plane] {
            Relation::Harmless => false,
            Relation::SameWave => cell.lane() != self.lane || cell.has_several(),
            Relation::Unordered => true,
        }
    }
}
