//! Finds conflicting accesses that nothing orders, whatever the schedule happened to be.
//!
//! `order` follows what each wave is ordered after, `shadow` remembers the accesses to each byte,
//! `visit` compares the two, and `judge` tells races from flags and locks. `steps` does the same for
//! the steps of a replay. docs/internals/checker.md states the rules.

mod clock;
mod event;
mod footprint;
mod group;
mod judge;
mod order;
mod shadow;
mod steps;
mod updates;
mod visit;

use anyroc_core::{Finding, FindingKind};
use anyroc_emulator::decoded::Instruction;
use anyroc_emulator::{
    AccessKind, AtomicOperation, Counter, Listing, MemoryAccess, Scope, Segment, Synchronisation,
    WaitRules,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::event::{Declared, Event, Kind, Polls};
use self::group::{GroupState, WaveState};
use self::judge::Judge;
use self::order::Model;
use self::shadow::{MOST_EVENTS, Shadow};
pub use self::steps::Replays;
use self::updates::FarUpdates;
use self::visit::Visit;
use crate::Turn;
use crate::findings::{DoubtId, Findings, Key};
use crate::lookahead::Code;
use crate::observer::{Check, Now};
use crate::scene::{Group, Scene, lanes_of};

/// A wave's updates of more addresses than this are pooled.
const MOST_CHAINS: u32 = 64;

pub struct Races<'a> {
    replays: &'a Replays,
    global: Shadow,
    updates: FarUpdates,
    state: LaunchState,
    groups: u32,
    lanes: usize,
    store_counter: Counter,
    /// One bit for each dword that the current instruction loads in vain.
    unused: u32,
}

#[derive(Default)]
struct LaunchState {
    model: Model,
    polls: Polls,
    /// The loads whose value a compare-and-swap has checked.
    guesses: FxHashSet<u64>,
    /// How often each finding happened that stands unless its load is a guess.
    suspects: FxHashMap<(u64, u32), u64>,
}

/// What the check keeps with a decoded load.
struct UnusedRegisters(u32);

impl<'a> Races<'a> {
    pub fn new(scene: &Scene<'_>, replays: &'a Replays) -> Self {
        let mut state = LaunchState::default();
        state.model.needs_write_back = scene.processor.needs_write_back();
        state.model.stores_show_scope = scene.processor.stores_show_scope();
        Self {
            replays,
            global: Shadow::default(),
            updates: FarUpdates::default(),
            state,
            groups: 0,
            lanes: 0,
            store_counter: WaitRules::of(scene.processor).stores,
            unused: 0,
        }
    }

    /// A wave that reads the result of atomic updates follows the waves that made them.
    fn follow_updates(&mut self, state: &mut GroupState, now: &Now<'_>, access: &MemoryAccess<'_>) {
        let (order, model) = (&mut state.waves[now.wave.index()].order, self.state.model);
        let mut previous = None;
        let addresses = lanes_of(access.lanes).map(|lane| access.addresses[lane]);
        let distinct = addresses.filter(|address| previous.replace(*address) != Some(*address));
        for chain in distinct.map(Some).chain([None]) {
            let near = state.updates.of(access.segment).get(&chain);
            let far = (access.segment == Segment::Global)
                .then(|| self.updates.read(chain, order.stamp.group, model))
                .flatten();
            if near.is_some() || far.is_some() {
                order.observe_updates(near, far, model);
            }
        }
    }

    fn pass_on(&mut self, state: &mut GroupState, now: &Now<'_>, access: &MemoryAccess<'_>) {
        let (is_alone, model) = (state.waves.len() == 1, self.state.model);
        let wave = &mut state.waves[now.wave.index()];
        let first = access.addresses[access.lanes.trailing_zeros() as usize];
        let is_single = lanes_of(access.lanes).all(|lane| access.addresses[lane] == first);
        if is_single && wave.last_chain.replace(first) != Some(first) {
            wave.chains = wave.chains.saturating_add(1);
        }
        let chain = (is_single && wave.chains <= MOST_CHAINS).then_some(first);
        let release = wave.order.release(access.segment, now.marks.is_atomic);
        if !is_alone {
            state.updates.add(access.segment, chain, &release, model);
        }
        if access.segment == Segment::Global {
            self.updates.add(chain, release, model);
        }
    }
}

fn describe(wave: &WaveState, now: &Now<'_>, access: &MemoryAccess<'_>) -> Event {
    let mut event = Event {
        pc: now.wave.pc(),
        stamp: wave.order.stamp,
        scope: access.scope,
        declared: Declared::by(now.marks),
        is_narrow: now.marks.is_narrow,
        size: access.size as u8,
        ..Event::NONE
    };
    match access.kind {
        AccessKind::Load => {}
        AccessKind::Store => {
            let release = wave.order.release(access.segment, now.marks.is_atomic);
            (event.kind, event.complete, event.view) =
                (Kind::Store, release.complete, Some(release.view));
        }
        AccessKind::Atomic { operation, returns } => {
            let is_zero = |lane| now.wave.operand(access, 0, lane) == 0;
            event.kind = Kind::Update;
            event.is_compare_swap = operation == AtomicOperation::CompareSwap;
            event.is_probe = event.is_compare_swap
                || operation == AtomicOperation::Swap
                || (returns && lanes_of(access.lanes).all(is_zero));
        }
    }
    event
}

impl Check for Races<'_> {
    type Group = GroupState;

    fn begin_group(&mut self, group: &Group, scene: &Scene<'_>) -> GroupState {
        let work_items = scene.dispatch.shape().1.iter().product::<u32>() as usize;
        (self.state.model.waves, self.lanes) = (work_items.div_ceil(group.lanes), group.lanes);
        self.groups = self.groups.wrapping_add(1);
        GroupState::new(self.groups.wrapping_sub(1), group.waves())
    }

    #[inline]
    fn instruction(&mut self, state: &mut GroupState, now: &mut Now<'_>, listing: &Listing) {
        let index = now.wave.index();
        state.leave_barrier(index);
        let wave = &mut state.waves[index];
        if now.marks.is_barrier || now.marks.joins_lanes {
            wave.lanes_met_at = wave.order.stamp.time;
            if let Some(scope) = now.marks.releases {
                wave.order.declare_release(scope, self.state.model);
            }
        }
        if let Some(flags) = now.marks.barrier_flags {
            wave.order.declare_barrier(flags);
        }
        if !listing.counters.is_empty() {
            wave.order.counted += u64::from(listing.counters.contains(&self.store_counter));
            // The two halves of an LDS pair are separate accesses, and never in vain.
            self.unused = 0;
            if listing.writes.len() > 1 && listing.steps().len() == 1 {
                let (scene, lanes) = (now.scene, now.group.lanes);
                let find = || Code { scene, lanes }.unused_registers(now.wave.pc(), listing);
                self.unused = listing.note(|| UnusedRegisters(find())).0;
            }
        } else if let Some(Synchronisation::Wait(wait)) = listing.synchronisation {
            wait.count(self.store_counter)
                .inspect(|count| wave.order.wait(*count));
        } else if matches!(listing.steps(), [.., Instruction::Control(_)]) {
            state.control(index, listing, self.state.model);
        }
    }

    fn access(&mut self, state: &mut GroupState, now: &mut Now<'_>, access: &MemoryAccess<'_>) {
        let (segment, mut lanes) = (access.segment, access.lanes);
        let is_argument = || access.is_scalar && now.scene.arguments.contains(&access.addresses[0]);
        let shadow = match segment {
            Segment::Global if !is_argument() => &mut self.global,
            Segment::Group => {
                let size = now.scene.dispatch.group_bytes().into();
                let outside = lanes_of(lanes).filter(|lane| access.addresses[*lane] >= size);
                lanes &= !outside.fold(0, |outside, lane| outside | 1 << lane);
                state.lds.get_or_insert_default()
            }
            _ => return,
        };
        // LLVM 19 gives HIP's acquire and release on a flag in LDS no fence for global memory.
        self.state.model.shares_cache = now.wave.start().shares_cache || segment == Segment::Group;
        let wave = &mut state.waves[now.wave.index()];
        wave.order.stamp.time = wave.order.stamp.time.saturating_add(1);
        let event = describe(wave, now, access);
        let Some(id) = shadow.events.add(event.clone()) else {
            return report_limit(now);
        };
        let is_whole = access.size == 4 * u32::from(access.transfer.dwords()) && access.size > 4;
        let unused = if event.kind == Kind::Load && is_whole {
            self.unused
        } else {
            0
        };
        let mut visit = Visit {
            judge: Judge {
                event,
                segment,
                wave,
                state: &mut self.state,
                here: now.here(),
                findings: now.findings,
                flags: Vec::new(),
            },
            access,
            id,
            own_loads: Vec::new(),
        };
        visit.run(shadow, lanes, unused);
        shadow.events.release(id);
        let Judge { event, flags, .. } = visit.judge;

        let (model, is_global) = (self.state.model, segment == Segment::Global);
        let returns = access.transfer.returns();
        if returns {
            (flags.iter()).for_each(|flag| wave.order.observe(flag, model));
        }
        let has_updates =
            !state.updates.of(segment).is_empty() || (is_global && !self.updates.is_empty());
        let (scene, lanes) = (now.scene, now.group.lanes);
        let mut is_atomic =
            |is_far| (self.state.polls).may_be_atomic(&event, is_far, model, Code { scene, lanes });
        if returns && has_updates && (is_atomic(true) || is_atomic(false)) {
            self.follow_updates(state, now, access);
        }
        let wave = &mut state.waves[now.wave.index()];
        if is_global && returns && event.scope > Scope::Wave && wave.order.has_just_fenced {
            // The usual last-group reduction has one fence, just before it draws its ticket.
            if event.kind == Kind::Update && !event.is_probe {
                wave.order.invalidate(Scope::Device);
            }
            wave.order.has_just_fenced = false;
        }
        // Lanes can take a lock in turns.
        if returns && event.is_declared_atomic() {
            wave.lanes_met_at = wave.order.stamp.time;
        }
        match event.kind {
            Kind::Load => {}
            Kind::Store => wave.note_store(event.pc),
            Kind::Update => self.pass_on(state, now, access),
        }
        if is_global && !returns {
            state.waves[now.wave.index()].order.begin_store();
        }
    }

    fn end_launch(&mut self, scene: &Scene<'_>, findings: &mut Findings) {
        clock::forget_joins();
        for (&(load, id), &times) in &self.state.suspects {
            if !self.state.guesses.contains(&load) {
                findings.confirm(DoubtId(id), times, || None);
            }
        }
        if matches!(scene.launch.turn, Turn::Step { .. }) {
            let runs = footprint::runs(&self.global, scene, self.lanes, &self.state);
            let races = self.replays.add(scene.launch.turn, runs, Some(scene));
            races
                .into_iter()
                .for_each(|race| findings.add("steps", race));
        }
    }
}

#[cold]
fn report_limit(now: &mut Now<'_>) {
    let message = || {
        format!(
            "the launch is too large to check for races: it needs more than {MOST_EVENTS} accesses \
             of waves remembered at once. Check it on a smaller input"
        )
    };
    let finding = || Finding::new(FindingKind::Fault, message(), Vec::new());
    (now.findings).report(Key::new(FindingKind::Fault, "events", [0; 2]), 1, finding);
}
