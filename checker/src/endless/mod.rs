//! Stops a kernel that is in a loop which nothing will end.
//!
//! While no group ends, each wave's loop is examined now and then. A loop that neither changes what
//! its branches depend on nor waits for memory is endless. One that waits for memory is given up once
//! nothing else on the device has moved for some time. A long computation is neither, whatever its length.

mod probe;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyroc_core::{Finding, FindingKind, Site};
use anyroc_emulator::{AccessKind, Listing, MemoryAccess, Segment};

use crate::Contents;
use crate::findings::{Findings, Key};
use crate::observer::{Check, Now};
use crate::scene::{Group, Scene, lanes_of};
use probe::{Probe, Verdict};

/// The instructions after the end of a group in which no loop is examined.
const GRACE: u32 = 1 << 20;
/// The least and the most instructions of a wave between two probes.
const PAUSES: [u32; 2] = [1 << 14, 1 << 20];
/// How long the host and the other queues get to write what the waves wait for.
const PATIENCE: Duration = Duration::from_secs(5);
/// The most loops that a finding shows.
const MOST_LOOPS: usize = 4;

/// Counts whatever could end a wait: a device's copies and fills, and the progress of its kernels.
#[derive(Default)]
pub struct Activity(AtomicU64);

impl Activity {
    pub fn note(&self) {
        self.0.fetch_add(1, Relaxed);
    }
}

pub struct Endless<'a> {
    activity: &'a Activity,
    grace: u32,
    ended_groups: u64,
    /// Whether a wave that is not known to wait has run since the last probe.
    has_moved: bool,
    /// The count of activity when a wave was last found waiting, and when it was first seen.
    quiet: (u64, Instant),
    /// Where the waves are that have been found waiting since then, by group and wave.
    waiting: BTreeMap<([u32; 3], usize), Site>,
}

#[derive(Default)]
pub struct Wave {
    /// Instructions since its last probe, and how many more than the least come before the next.
    executed: u32,
    delay: u32,
    probe: Option<Box<Probe>>,
    /// How many groups had ended when the probe took its last step.
    ended_groups: u64,
    is_waiting: bool,
}

impl<'a> Endless<'a> {
    pub fn new(activity: &'a Activity) -> Self {
        activity.note();
        Self {
            activity,
            grace: GRACE,
            ended_groups: 0,
            has_moved: true,
            quiet: (0, Instant::now()),
            waiting: BTreeMap::new(),
        }
    }

    #[inline(never)]
    fn watch(&mut self, waves: &mut Vec<Wave>, now: &mut Now<'_>, listing: &Listing) {
        waves.resize_with(now.group.waves(), Wave::default);
        let wave = &mut waves[now.wave.index()];
        self.has_moved |= !wave.is_waiting;
        if wave.executed < PAUSES[0] + wave.delay {
            wave.executed += 1;
            return;
        }
        if std::mem::replace(&mut wave.ended_groups, self.ended_groups) != self.ended_groups {
            // It has missed some instructions.
            wave.probe = None;
        }
        let probe = wave.probe.get_or_insert_default();
        let Some(verdict) = probe.step(now.wave, listing) else {
            return;
        };
        let site = || {
            let lane = lanes_of(now.wave.exec()).next().unwrap_or(0);
            let mut sites = (probe.landmarks()).map(|pc| now.here().site_at(pc, lane, "loop"));
            let first = sites.next().unwrap_or_default();
            let has_line = |site: &Site| site.lines.first().is_some_and(|at| at.line > 0);
            let mut all = std::iter::once(first.clone()).chain(sites);
            all.find(has_line).unwrap_or(first)
        };
        match verdict {
            Verdict::Moves => {
                self.activity.note();
                wave.delay = (2 * wave.delay + PAUSES[0]).min(PAUSES[1]);
            }
            Verdict::Endless => {
                let message = "this loop never ends: nothing in it changes its condition";
                give_up(vec![site()], message.into(), now);
            }
            Verdict::Waits => {
                wave.delay = 0;
                if self.has_waited_in_vain(now, site) {
                    let message = format!(
                        "this loop never ends: it waits for a change in memory, and nothing on the device has made progress for {} seconds",
                        PATIENCE.as_secs()
                    );
                    give_up(self.loops(), message, now);
                }
            }
        }
        (wave.executed, wave.probe) = (0, None);
        wave.is_waiting = verdict == Verdict::Waits;
    }

    fn has_waited_in_vain(&mut self, now: &Now<'_>, site: impl FnOnce() -> Site) -> bool {
        let activity = self.activity.0.load(Relaxed);
        if std::mem::take(&mut self.has_moved) || activity != self.quiet.0 {
            self.quiet = (activity, Instant::now());
            self.waiting.clear();
        }
        let [x, y, z] = now.group.id;
        let key = ([z, y, x], now.wave.index());
        // A wave that comes a second time shows that all have had their turn.
        let is_back = self.waiting.contains_key(&key);
        self.waiting.entry(key).or_insert_with(site);
        is_back && self.quiet.1.elapsed() > PATIENCE
    }

    /// The first wave in each loop, so that the report does not depend on who ran out of patience.
    fn loops(&self) -> Vec<Site> {
        let mut loops: Vec<Site> = Vec::new();
        for site in self.waiting.values() {
            let is_new = loops.iter().all(|it| it.instruction != site.instruction);
            if is_new && loops.len() < MOST_LOOPS {
                loops.push(site.clone());
            }
        }
        loops
    }
}

fn give_up(sites: Vec<Site>, message: String, now: &mut Now<'_>) {
    if !now.scene.has_given_up.replace(true) {
        let key = Key::new(FindingKind::Fault, "endless", [0, 0]);
        (now.findings).report(key, 1, || Finding::new(FindingKind::Fault, message, sites));
    }
}

impl Check for Endless<'_> {
    /// It stays empty unless the launch goes on for long.
    type Group = Vec<Wave>;

    fn begin_group(&mut self, _: &Group, _: &Scene<'_>) -> Vec<Wave> {
        Vec::new()
    }

    #[inline(always)]
    fn instruction(&mut self, waves: &mut Vec<Wave>, now: &mut Now<'_>, listing: &Listing) {
        match self.grace {
            0 => self.watch(waves, now, listing),
            _ => self.grace -= 1,
        }
    }

    #[inline(always)]
    fn access(&mut self, waves: &mut Vec<Wave>, now: &mut Now<'_>, access: &MemoryAccess<'_>) {
        if let Some(Wave {
            probe: Some(probe), ..
        }) = waves.get_mut(now.wave.index())
            && self.grace == 0
        {
            let is_the_hosts = |lane: usize| {
                let buffer = now.scene.buffer_at(access.addresses[lane]);
                buffer.is_some_and(|buffer| buffer.contents == Contents::Defined)
            };
            // The host may write its own memory at any time, and tells nobody.
            let may_change = access.segment == Segment::Global
                && access.kind != AccessKind::Store
                && lanes_of(access.lanes).any(is_the_hosts);
            probe.access(now.wave.pc(), access.kind, may_change);
        }
    }

    fn end_group(&mut self, _: Vec<Wave>, _: &Group, _: &Scene<'_>, _: &mut Findings) {
        (self.grace, self.has_moved) = (GRACE, true);
        self.ended_groups += 1;
        self.activity.note();
    }
}
