//! What atomic updates pass on. A wave that reads the result follows every earlier update of that
//! address, and not only the last.

use anyroc_emulator::Segment;
use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::order::{Model, Release, View};

/// The updates of one address, or with `None` those that are pooled.
///
/// An instruction whose lanes update different addresses goes to the pool, so that a histogram does
/// not keep a clock for each bin. Each reader also follows the pool, which can only hide a race.
pub type Chain = Option<u64>;

/// So many updates wait to be added to a clock. Most are never read, and need none.
const MOST_PENDING: usize = 16;

/// The updates that a group's own waves have made.
#[derive(Default)]
pub struct NearUpdates([FxHashMap<Chain, View>; 2]);

impl NearUpdates {
    pub fn of(&self, segment: Segment) -> &FxHashMap<Chain, View> {
        &self.0[usize::from(segment == Segment::Global)]
    }

    pub fn add(&mut self, segment: Segment, chain: Chain, release: &Release, model: Model) {
        let chains = &mut self.0[usize::from(segment == Segment::Global)];
        (chains.entry(chain).or_default()).join_release(release, model);
    }
}

/// The updates of global memory, as other groups see them.
#[derive(Default)]
pub struct FarUpdates(FxHashMap<Chain, Box<(Clock, Vec<Release>)>>);

impl FarUpdates {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, chain: Chain, release: Release, model: Model) {
        let (clock, pending) = &mut **self.0.entry(chain).or_default();
        let who = |release: &Release| (release.stamp.group, release.stamp.wave);
        pending.pop_if(|last| who(last) == who(&release));
        if pending.len() == MOST_PENDING {
            (pending.drain(..)).for_each(|release| release.publish(clock, model));
        }
        pending.reserve_exact(usize::from(pending.capacity() == 0));
        pending.push(release);
    }

    /// What a wave of `group` learns from reading the result.
    pub fn read(&mut self, chain: Chain, group: u32, model: Model) -> Option<&Clock> {
        let (clock, pending) = &mut **self.0.get_mut(&chain)?;
        if pending.iter().any(|release| release.stamp.group != group) {
            (pending.drain(..)).for_each(|release| release.publish(clock, model));
        }
        Some(clock)
    }
}
