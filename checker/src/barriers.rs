//! Finds barriers that only a part of the group reaches.
//!
//! OpenCL C forbids every such barrier. In other languages a work-item may return before one, since
//! the hardware does not wait for waves that have ended. There it is a finding only if the work-item
//! skips the barrier and then goes on with the others.

use anyroc_core::{Finding, FindingKind, Site};
use anyroc_emulator::decoded::Instruction;
use anyroc_emulator::{AccessKind, Listing, MemoryAccess, Segment, Synchronisation};
use rustc_hash::FxHashMap;

use crate::debug_info::Language;
use crate::findings::Key;
use crate::observer::{Check, Now};
use crate::scene::{Group, Scene};

pub struct Barriers;

/// A work-item at an instruction.
#[derive(Clone, Copy)]
struct Visit {
    pc: u64,
    wave: usize,
    lane: usize,
}

impl Visit {
    fn new(pc: u64, wave: usize, lanes: u64) -> Self {
        let lane = lanes.trailing_zeros() as usize;
        Self { pc, wave, lane }
    }

    fn site(self, now: &Now<'_>, action: &str) -> Site {
        (now.scene).site_of(now.group, [self.wave, self.lane], self.pc, action)
    }
}

#[derive(Clone, Default)]
struct WaveBarriers {
    /// The lanes that hold a work-item.
    lanes: u64,
    signals: u64,
    /// The instruction and the active lanes of its latest even and odd signal.
    arrivals: [(u64, u64); 2],
    has_ended: bool,
    /// The lanes that were missing from `GroupBarriers::partial`.
    missed: u64,
}

pub struct GroupBarriers {
    waves: Vec<WaveBarriers>,
    completed: u64,
    /// The latest barrier that not all reached, and one that did reach it.
    partial: Option<Visit>,
    /// For each access that a barrier could order: after how many barriers it last ran, in which
    /// waves, and the last of them.
    recent: FxHashMap<u64, (u64, u32, Visit)>,
    /// For each such access since `partial`: one that missed the barrier and made it, and whether
    /// another made it too.
    since: FxHashMap<u64, (Option<Visit>, bool)>,
}

impl Check for Barriers {
    type Group = GroupBarriers;

    fn begin_group(&mut self, group: &Group, _: &Scene<'_>) -> GroupBarriers {
        let wave = |index: usize| WaveBarriers {
            lanes: u64::MAX >> (64 - (group.work_items() - index * group.lanes).min(group.lanes)),
            ..WaveBarriers::default()
        };
        GroupBarriers {
            waves: (0..group.waves()).map(wave).collect(),
            completed: 0,
            partial: None,
            recent: FxHashMap::default(),
            since: FxHashMap::default(),
        }
    }

    #[inline]
    fn instruction(&mut self, state: &mut GroupBarriers, now: &mut Now<'_>, listing: &Listing) {
        let is_alone = state.waves.len() == 1;
        let wave = &mut state.waves[now.wave.index()];
        let signals = matches!(
            listing.synchronisation,
            Some(Synchronisation::Barrier { signals: true, .. })
        );
        if signals || (is_alone && now.marks.is_barrier) {
            wave.arrivals[wave.signals as usize % 2] =
                (now.wave.pc(), now.wave.exec() & wave.lanes);
            wave.signals += 1;
        } else if matches!(listing.steps(), [Instruction::Control(_)]) && listing.name == "s_endpgm"
        {
            wave.has_ended = true;
        } else {
            return;
        }
        let has_arrived = |wave: &WaveBarriers| wave.signals > state.completed;
        if state.waves.iter().any(has_arrived)
            && (state.waves.iter()).all(|wave| wave.has_ended || has_arrived(wave))
        {
            state.complete(now);
            state.completed += 1;
        }
    }

    fn access(&mut self, state: &mut GroupBarriers, now: &mut Now<'_>, access: &MemoryAccess<'_>) {
        // A compiler may merge the last store of an early return with that of the main path.
        let could_be_ordered = match access.segment {
            Segment::Global => access.kind == AccessKind::Load && !access.is_scalar,
            segment => segment == Segment::Group,
        };
        if !(could_be_ordered || now.marks.is_checked_build) {
            return;
        }
        let (pc, index) = (now.wave.pc(), now.wave.index());
        let (wave, lanes) = (&state.waves[index], now.wave.exec());
        if state.waves.len() > 1 {
            let visit = Visit::new(pc, index, lanes);
            let entry = state.recent.entry(pc).or_insert((wave.signals, 0, visit));
            let others = if entry.0 == wave.signals { entry.1 } else { 0 };
            *entry = (wave.signals, others | 1 << index, visit);
        }
        if let Some(barrier) = state.partial {
            let (absent, has_present) = state.since.entry(pc).or_default();
            let missed = lanes & wave.missed;
            *absent = absent.or((missed != 0).then(|| Visit::new(pc, index, missed)));
            *has_present |= lanes & !wave.missed != 0;
            if let Some(absent) = absent.filter(|_| *has_present) {
                report_skipped(now, barrier, absent, "work-item skips it and goes on here");
                state.partial = None;
            }
        }
    }
}

impl GroupBarriers {
    fn complete(&mut self, now: &mut Now<'_>) {
        let (completed, language) = (self.completed, || now.scene.language());
        let arrival = |wave: &WaveBarriers| match wave.signals > completed {
            true => wave.arrivals[completed as usize % 2],
            false => (0, 0),
        };
        let find = |lanes: &dyn Fn(&WaveBarriers, u64, u64) -> u64| {
            self.waves.iter().enumerate().find_map(|(index, wave)| {
                let (pc, present) = arrival(wave);
                let found = lanes(wave, pc, present);
                (found != 0).then(|| Visit::new(pc, index, found))
            })
        };
        // Compiled code may pass through a barrier with no lane active.
        let Some(first) = find(&|_, _, present| present) else {
            return;
        };
        let elsewhere = find(&|_, pc, present| if pc == first.pc { 0 } else { present });
        let returned = find(&|wave, _, present| wave.missed & present);
        let absent = find(&|wave, _, present| wave.lanes & !present);
        if elsewhere.or(returned).or(absent).is_none() {
            return;
        }
        let language = language();
        if let Some(other) = elsewhere.filter(|_| language != Language::Other) {
            report_different(now, first, other);
        } else if let (Some(absent), Language::OpenCl) = (absent, language) {
            report_absent(now, first, absent);
        } else if let (Some(barrier), Some(returned), Language::Hip) =
            (self.partial, returned, language)
        {
            report_skipped(
                now,
                barrier,
                returned,
                "work-item skips it and reaches this barrier",
            );
        }
        let is_watched = absent.is_some() && language != Language::OpenCl;
        self.partial = is_watched.then_some(first);
        let mut absent_waves = 0;
        for (index, wave) in self.waves.iter_mut().enumerate() {
            wave.missed = wave.lanes & !arrival(wave).1;
            absent_waves |= u32::from(wave.missed == wave.lanes) << index;
        }
        // A wave that has ended did its work before the others get there.
        self.since.values_mut().for_each(|entry| entry.1 = false);
        for (pc, &(barriers, waves, visit)) in &self.recent {
            if is_watched && barriers == completed && waves & !absent_waves == 0 {
                self.since.insert(*pc, (Some(visit), false));
            }
        }
    }
}

const ARRIVES: &str = "arrival at the barrier";

fn report(
    now: &mut Now<'_>,
    key: (&'static str, [u64; 2]),
    make: impl FnOnce() -> (String, Vec<Site>),
) {
    let (kind, (variant, pcs)) = (FindingKind::DivergentBarrier, key);
    now.findings.report(Key::new(kind, variant, pcs), 1, || {
        let (message, sites) = make();
        Finding::new(kind, message, sites)
    });
}

fn report_different(now: &mut Now<'_>, first: Visit, other: Visit) {
    let sites = vec![
        first.site(now, ARRIVES),
        other.site(now, "arrival at this one instead"),
    ];
    // A compiler can copy one barrier into two versions of a loop.
    if sites[0].lines.is_empty() || sites[0].lines != sites[1].lines {
        let message = "the waves of a group wait at different barriers".into();
        report(now, ("different", [first.pc, other.pc]), || {
            (message, sites)
        });
    }
}

fn report_absent(now: &mut Now<'_>, first: Visit, absent: Visit) {
    let (scene, group) = (now.scene, now.group);
    report(now, ("absent", [first.pc, 0]), || {
        let [x, y, z] = group.work_item(absent.wave, absent.lane);
        let message = format!(
            "only a part of the group reaches this barrier: work-item ({x}, {y}, {z}) does not"
        );
        let site = scene.site_of(group, [first.wave, first.lane], first.pc, ARRIVES);
        (message, vec![site])
    });
}

fn report_skipped(now: &mut Now<'_>, barrier: Visit, absent: Visit, action: &str) {
    let (scene, group) = (now.scene, now.group);
    report(now, ("skipped", [barrier.pc, absent.pc]), || {
        let site = |at: Visit, action| scene.site_of(group, [at.wave, at.lane], at.pc, action);
        let sites = vec![
            site(barrier, ARRIVES.into()),
            site(absent, format!("another {action}")),
        ];
        (
            "only a part of the group reaches this barrier".into(),
            sites,
        )
    });
}
