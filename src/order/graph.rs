//! The edges of a graph, from nothing but the uses of its steps.
//!
//! The steps are dealt out to chains, each of which runs in order and so serves as a timeline. The
//! same histories that order queues then give each step its hazards. A step also knows how far it comes
//! after every chain, which tells in one look whether an edge is implied by others.

use std::collections::HashMap;
use std::ptr;

use super::history::{History, Mode};
use super::position::{Frontier, HOST, Position};
use super::usage::{Usage, Use, Uses};

/// At most this many steps are left unordered, which keeps the time linear. No GPU runs many more.
pub(super) const MAX_CHAINS: usize = 64;

/// Chains are numbered after the host, and the serial of a step is its index plus 1.
fn position(chain: usize, step: usize) -> Position {
    Position::new(HOST + 1 + chain, step as u64 + 1)
}

fn chain_and_step(position: Position) -> (usize, usize) {
    (
        position.timeline() - HOST - 1,
        position.serial() as usize - 1,
    )
}

/// For each chain, how many steps of the graph lie at or before its latest step that something follows.
type Clock = Vec<u32>;

#[derive(Default)]
struct Chains {
    /// For each chain, the serial of its last step.
    ends: Clock,
    /// For each step so far, all that it follows, itself included.
    clocks: Vec<Clock>,
}

impl Chains {
    /// Returns the hazards that no other implies, and all that they follow.
    fn reduce(&self, hazards: &Frontier) -> (Vec<usize>, Clock) {
        let mut hazards: Vec<_> = (hazards.positions().iter().copied())
            .map(chain_and_step)
            .collect();
        // Only a later step can imply an earlier one.
        hazards.sort_unstable_by_key(|&(_, step)| std::cmp::Reverse(step));
        let (mut edges, mut clock) = (Vec::new(), vec![0; self.ends.len()]);
        for (chain, step) in hazards {
            if clock[chain] as usize <= step {
                edges.push(step);
                for (ours, &theirs) in clock.iter_mut().zip(&self.clocks[step]) {
                    *ours = theirs.max(*ours);
                }
            }
        }
        edges.reverse();
        (edges, clock)
    }

    /// Adds a step, and returns its position and its edges.
    fn add(&mut self, mut hazards: Frontier) -> (Position, Vec<usize>) {
        let (mut edges, mut clock) = self.reduce(&hazards);
        let chains = 0..self.ends.len();
        let followed = chains
            .clone()
            .filter(|&chain| clock[chain] == self.ends[chain]);
        let chain = match followed.max_by_key(|&chain| self.ends[chain]) {
            Some(chain) => chain,
            None if chains.end < MAX_CHAINS => {
                self.ends.push(0);
                clock.push(0);
                chains.end
            }
            None => {
                let oldest = chains.min_by_key(|&chain| self.ends[chain]).unwrap_or(0);
                hazards.add(position(oldest, self.ends[oldest] as usize - 1));
                (edges, clock) = self.reduce(&hazards);
                oldest
            }
        };
        let step = self.clocks.len();
        (self.ends[chain], clock[chain]) = (step as u32 + 1, step as u32 + 1);
        self.clocks.push(clock);
        (position(chain, step), edges)
    }
}

/// For each step, the earlier steps that it must follow directly, in ascending order.
pub(crate) fn edges<'a, U: Uses + 'a>(steps: impl Iterator<Item = &'a U>) -> Vec<Vec<usize>> {
    let (mut chains, mut histories) = (Chains::default(), HashMap::<*const Usage, History>::new());
    let mut with_histories = |uses: &U, visit: &mut dyn FnMut(&mut History, Use<'_>)| {
        uses.each(|range, mode| {
            if let Some(used) = Use::of(range, mode) {
                visit(
                    histories.entry(ptr::from_ref(used.usage)).or_default(),
                    used,
                );
            }
        });
    };
    let edges_of = |uses: &U| {
        let mut hazards = Frontier::default();
        with_histories(uses, &mut |history, used| {
            history.hazards(HOST, &used.range, used.mode, |hazard| hazards.add(hazard));
        });
        let (position, edges) = chains.add(hazards);
        with_histories(uses, &mut |history, used| {
            if used.mode == Mode::Write {
                history.forget_overwritten(position.timeline(), &used.range, |_| true);
            }
            history.record(position, &used.range, used.mode);
        });
        edges
    };
    steps.map(edges_of).collect()
}
