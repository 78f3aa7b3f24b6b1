//! Answers questions about a load by reading the code that follows it.

use std::collections::{BTreeMap, BTreeSet};

use anyroc_emulator::decoded::{EXEC, Instruction, Operand, ScalarForm};
use anyroc_emulator::{Listing, Register, Synchronisation, read_words};

use crate::scene::Scene;

/// The most instructions that are read to find out whether a loaded register is used.
const USE_HORIZON: usize = 400;

/// The most instructions in a loop that waits for a flag, or between a load and such a loop.
const POLL_HORIZON: usize = 40;

/// The code of a launch, for waves of so many lanes.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub scene: &'a Scene<'a>,
    pub lanes: usize,
}

impl Code<'_> {
    fn at(self, pc: u64) -> Option<Listing> {
        let mut words = [0; 3];
        read_words(self.scene.memory, pc, &mut words);
        Listing::of(&words, self.scene.processor, self.lanes as u32).ok()
    }

    fn onwards_from(self, pc: u64) -> impl Iterator<Item = (u64, Listing)> {
        let first = self.at(pc).map(|listing| (pc, listing));
        std::iter::successors(first, move |(pc, listing)| {
            let next = pc.wrapping_add(listing.size as u64);
            Some((next, self.at(next)?))
        })
    }

    /// One bit for each register that the load at `pc` writes and nothing then reads. Compilers widen
    /// loads, and leave the excess unused.
    pub fn unused_registers(self, pc: u64, load: &Listing) -> u32 {
        let mut used = BTreeSet::new();
        let (start, mut visited) = (pc.wrapping_add(load.size as u64), BTreeSet::new());
        let mut paths = vec![(start, load.writes.clone(), false)];
        while let Some((pc, mut held, mut has_other_lanes)) = paths.pop() {
            held.retain(|register| !used.contains(register));
            if held.is_empty() || !visited.insert((pc, held.clone(), has_other_lanes)) {
                continue;
            }
            let next = self.at(pc).filter(|_| visited.len() < USE_HORIZON);
            let Some(listing) = next.filter(|listing| !hides_its_uses(listing)) else {
                used.extend(held);
                continue;
            };
            used.extend(held.intersection(&listing.reads));
            let is_partial = listing.name.contains("16") || listing.name.contains("writelane");
            held.retain(|register| {
                let is_scalar = matches!(register, Register::Scalar(_));
                !(listing.writes.contains(register)
                    && (is_scalar || !(has_other_lanes || is_partial)))
            });
            has_other_lanes |=
                listing.writes.contains(&Register::Scalar(EXEC)) || listing.name.contains("exec");
            paths.extend(branch_target(pc, &listing).map(|to| (to, held.clone(), has_other_lanes)));
            if !matches!(listing.name.as_str(), "s_branch" | "s_endpgm") {
                paths.push((pc.wrapping_add(listing.size as u64), held, has_other_lanes));
            }
        }
        let unused =
            (load.writes.iter().zip(0..32)).filter(|(register, _)| !used.contains(register));
        unused.fold(0, |bits, (_, index)| bits | 1 << index)
    }

    /// Whether the load at `pc` waits for a flag: a short loop repeats it at the same address, and
    /// writes nothing. A compiler would have moved an ordinary load out of such a loop.
    pub fn is_poll(self, pc: u64) -> bool {
        let ahead: Vec<_> = self.onwards_from(pc).take(POLL_HORIZON).collect();
        let Some((_, load)) = ahead.first() else {
            return false;
        };
        let straight = ahead.iter().take_while(|(_, listing)| !is_work(listing));
        straight.into_iter().any(|(end, listing)| {
            let Some(start) = branch_target(*end, listing).filter(|start| start <= end) else {
                return false;
            };
            let body = self.onwards_from(start).take(POLL_HORIZON);
            let body: BTreeMap<_, _> = body.take_while(|(at, _)| at <= end).collect();
            // The first turn of the loop may have been peeled off.
            let is_alike = |other: &Listing| {
                (&other.name, &other.reads, other.offset) == (&load.name, &load.reads, load.offset)
            };
            let before = ahead.iter().take_while(|(at, _)| *at < start);
            let mut steps = before.map(|(_, listing)| listing).chain(body.values());
            body.contains_key(end)
                && body.values().any(is_alike)
                && !body.values().any(is_work)
                && !steps.any(|step| moves_address(step, load, &body))
        })
    }
}

/// Whether `step` can give the address of `load` another value in each turn of the loop `body`.
fn moves_address(step: &Listing, load: &Listing, body: &BTreeMap<u64, Listing>) -> bool {
    let varies = |register| body.values().any(|other| other.writes.contains(register));
    !step.writes.is_disjoint(&load.reads) && step.reads.iter().any(varies)
}

/// Whether it writes memory, waits at a barrier or ends the wave.
fn is_work(listing: &Listing) -> bool {
    let writes = |step: &Instruction| match step {
        Instruction::Memory(memory) => memory.transfer.writes(),
        _ => false,
    };
    matches!(
        listing.synchronisation,
        Some(Synchronisation::Barrier { .. })
    ) || listing.steps().iter().any(writes)
        || listing.name == "s_endpgm"
}

/// Calls and indexed moves use registers that they do not name.
fn hides_its_uses(listing: &Listing) -> bool {
    ["setpc", "swappc", "s_call", "movrel", "gpr_idx", "block"]
        .iter()
        .any(|word| listing.name.contains(word))
}

fn branch_target(pc: u64, listing: &Listing) -> Option<u64> {
    let [Instruction::Scalar(scalar)] = listing.steps() else {
        return None;
    };
    match (scalar.op.form, scalar.sources[0]) {
        // The listing was decoded as if it lay at address 0.
        (ScalarForm::Branch, Operand::Constant(distance)) => Some(pc.wrapping_add(distance)),
        _ => None,
    }
}
