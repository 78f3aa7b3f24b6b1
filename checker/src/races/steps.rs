//! Finds races between the steps of a replay that nothing orders.
//!
//! The steps are laid out in chains, each of which runs in order. A step's [`Clock`] says how far along
//! each chain it follows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyroc_core::{Finding, FindingKind, Site};
use anyroc_support::lock;
use rustc_hash::FxHashMap;

use super::clock::{self, Clock};
use super::event::Kind;
use super::footprint::Run;
use crate::Turn;
use crate::findings::Findings;
use crate::scene::Scene;

/// The most replays that are under way at once. Past that, the one that began first is forgotten.
const MOST_REPLAYS: usize = 64;

/// The most pairs of instructions that one step reports.
const MOST_PAIRS: usize = 4096;

/// The replays of one device that have not ended.
#[derive(Default)]
pub struct Replays(Mutex<Vec<(u64, Arc<Mutex<Replay>>)>>);

impl Replays {
    /// A copy or a fill.
    pub fn transfer(
        &self,
        turn: Turn<'_>,
        to: Range<u64>,
        from: Option<Range<u64>>,
    ) -> Vec<Finding> {
        let Turn::Step { index, .. } = turn else {
            return Vec::new();
        };
        let by = if from.is_some() {
            "a copy"
        } else {
            "a fill or an upload"
        };
        let run = |(range, kind): (Range<u64>, Kind)| {
            let mut site = Site::default();
            site.action = format!(
                "{} of {} bytes by {by}",
                kind.name(),
                range.end - range.start
            );
            site.step = Some(index);
            Run::whole(range, kind, site)
        };
        let uses =
            (from.clone().map(|from| (from, Kind::Load)).into_iter()).chain([(to, Kind::Store)]);
        let runs = uses.filter(|(range, _)| !range.is_empty()).map(run);
        let mut findings = Findings::default();
        (self.add(turn, runs.collect(), None).into_iter()).for_each(|race| findings.add("", race));
        findings.finish()
    }

    /// Adds what a step has used, and returns its races with earlier steps.
    pub(super) fn add(
        &self,
        turn: Turn<'_>,
        runs: Vec<Run>,
        scene: Option<&Scene<'_>>,
    ) -> Vec<Finding> {
        let Turn::Step {
            replay,
            index,
            after,
        } = turn
        else {
            return Vec::new();
        };
        let replay = self.find(replay);
        let mut replay = lock(&replay);
        let step = replay.step(index, after);
        clock::forget_joins();
        let (mut races, mut by_origins) = (Vec::<Finding>::new(), FxHashMap::default());
        for run in runs {
            let run = Arc::new(run);
            replay.touch(&step, &run, &mut |other, address| {
                let origins = (run.origin(address), other.origin(address));
                if let Some(&index) = by_origins.get(&origins) {
                    let race: &mut Finding = &mut races[index];
                    race.count += 1;
                } else if races.len() < MOST_PAIRS {
                    by_origins.insert(origins, races.len());
                    races.push(finding([&run, other], address, scene));
                }
            });
        }
        races
    }

    pub fn end(&self, replay: u64) {
        lock(&self.0).retain(|(number, _)| *number != replay);
    }

    fn find(&self, replay: u64) -> Arc<Mutex<Replay>> {
        let mut replays = lock(&self.0);
        if let Some((_, found)) = replays.iter().find(|(number, _)| *number == replay) {
            return found.clone();
        }
        if replays.len() == MOST_REPLAYS {
            replays.remove(0);
        }
        let new = Arc::<Mutex<Replay>>::default();
        replays.push((replay, new.clone()));
        new
    }
}

fn finding(runs: [&Run; 2], address: u64, scene: Option<&Scene<'_>>) -> Finding {
    let sites = runs.map(|run| run.site(address));
    let [later, earlier] = sites.each_ref().map(|site| site.step.unwrap_or_default());
    let bytes = scene.map_or("a buffer".into(), |scene| scene.name_bytes(address));
    let message =
        format!("race on {bytes}: nothing orders steps {earlier} and {later} of the batch");
    let mut sites = Vec::from(sites);
    // A kernel's line is the better place to start from.
    sites.sort_by_key(|site| site.kernel.is_none());
    let mut finding = Finding::new(FindingKind::Race, message, sites);
    finding.argument = scene.and_then(|scene| Some(scene.argument_at(address)?.0.clone()));
    finding
}

#[derive(Clone)]
struct Step {
    chain: u64,
    /// Counted from 1 along the chain.
    position: u32,
    clock: Clock,
}

#[derive(Clone)]
struct Use {
    chain: u64,
    position: u32,
    run: Arc<Run>,
}

/// Bytes that the same steps have used.
#[derive(Clone, Default)]
struct Span {
    end: u64,
    /// By [`Kind`]: the last store, and the loads and updates since then.
    uses: [Vec<Use>; 3],
}

#[derive(Default)]
struct Replay {
    steps: FxHashMap<usize, Step>,
    chain_lengths: Vec<u32>,
    /// By their first address. They do not overlap.
    spans: BTreeMap<u64, Span>,
}

impl Replay {
    fn step(&mut self, index: usize, after: &[usize]) -> Step {
        if let Some(step) = self.steps.get(&index) {
            return step.clone();
        }
        let (mut clock, mut chain) = (Clock::default(), self.chain_lengths.len());
        for earlier in after.iter().filter_map(|index| self.steps.get(index)) {
            clock.join(&earlier.clock);
            if self.chain_lengths[earlier.chain as usize] == earlier.position {
                chain = chain.min(earlier.chain as usize);
            }
        }
        (self.chain_lengths).resize(self.chain_lengths.len().max(chain + 1), 0);
        self.chain_lengths[chain] += 1;
        let (position, chain) = (self.chain_lengths[chain], chain as u64);
        clock.raise(chain, position);
        let step = Step {
            chain,
            position,
            clock,
        };
        self.steps.insert(index, step.clone());
        step
    }

    /// Calls `race` with each run that conflicts with `run`, and the first address of the conflict.
    fn touch(&mut self, step: &Step, run: &Arc<Run>, race: &mut dyn FnMut(&Run, u64)) {
        let Range { start, end } = run.range;
        self.split_at(start);
        self.split_at(end);
        let follows = |other: &Use| step.clock.get(other.chain) >= other.position;
        let new = Use {
            chain: step.chain,
            position: step.position,
            run: run.clone(),
        };
        let (mut unused, mut reached) = (Vec::new(), start);
        for (&address, span) in self.spans.range_mut(start..end) {
            let kinds = [Kind::Load, Kind::Store, Kind::Update].into_iter();
            let conflicting = kinds.filter(|kind| kind.conflicts_with(run.kind));
            for other in conflicting.flat_map(|kind| &span.uses[kind as usize]) {
                if !(follows(other) || (run.is_atomic && other.run.is_atomic)) {
                    race(&other.run, address);
                }
            }
            let alike = &mut span.uses[run.kind as usize];
            alike.pop_if(|last| follows(last));
            alike.push(new.clone());
            unused.extend((reached < address).then_some(reached..address));
            reached = span.end;
        }
        unused.extend((reached < end).then_some(reached..end));
        if run.kind == Kind::Store {
            while let Some((&address, _)) = self.spans.range(start..end).next() {
                self.spans.remove(&address);
            }
            unused.splice(.., [run.range.clone()]);
        }
        for Range { start, end } in unused {
            let mut uses: [Vec<Use>; 3] = Default::default();
            uses[run.kind as usize] = vec![new.clone()];
            self.spans.insert(start, Span { end, uses });
        }
    }

    fn split_at(&mut self, address: u64) {
        if let Some((_, span)) = self.spans.range_mut(..address).next_back()
            && span.end > address
        {
            let rest = span.clone();
            span.end = address;
            self.spans.insert(address, rest);
        }
    }
}
