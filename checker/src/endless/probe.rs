//! Follows one wave through some rounds of its loop, to learn whether anything that changes from
//! round to round can reach a branch.
//!
//! An instruction varies if its operands differ from those that it had the first time, or come from
//! one that varies. Wherever that is in doubt it counts as varying, so a doubt never stops a kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};

use anyroc_emulator::decoded::{EXEC, Instruction, M0, VCC};
use anyroc_emulator::{AccessKind, Listing, Register, WaveView};
use rustc_hash::FxHasher;

/// A change takes up to one round for each copy on its way to a branch.
const ROUNDS: u32 = 32;
/// The most instructions of a round.
const LONGEST_ROUND: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// It may well end by itself.
    Moves,
    /// It goes on until something else writes to memory.
    Waits,
    Endless,
}

struct Seen {
    operands: u64,
    times: u32,
    loads: bool,
}

#[derive(Default)]
pub struct Probe {
    seen: BTreeMap<u64, Seen>,
    varying: BTreeSet<Register>,
    is_scc_varying: bool,
    /// Whether the current instruction varies, and the registers that it writes.
    current: (bool, Vec<Register>),
    /// Whether the wave has stored something that varies, which any load may then bring back.
    has_stored: bool,
}

fn operands(wave: WaveView<'_>, listing: &Listing) -> u64 {
    let mut hasher = FxHasher::default();
    wave.exec().hash(&mut hasher);
    for &register in &listing.reads {
        match register {
            Register::Scalar(number) => wave.scalar(number).hash(&mut hasher),
            Register::Vector(number) => wave.vector(number).hash(&mut hasher),
            Register::Accumulator(number) => wave.accumulator(number).hash(&mut hasher),
        }
    }
    hasher.finish()
}

impl Probe {
    /// Takes the instruction that is about to run, and gives the verdict once there is one.
    pub fn step(&mut self, wave: WaveView<'_>, listing: &Listing) -> Option<Verdict> {
        let operands = operands(wave, listing);
        let seen = self.seen.entry(wave.pc()).or_insert(Seen {
            operands,
            times: 0,
            loads: false,
        });
        seen.times += 1;
        let (has_changed, times) = (seen.operands != operands, seen.times);
        if self.steers(listing, has_changed) || self.seen.len() > LONGEST_ROUND {
            return Some(Verdict::Moves);
        }
        if times <= ROUNDS {
            return None;
        }
        Some(if self.seen.values().any(|seen| seen.times < ROUNDS) {
            // It has entered or left a loop meanwhile.
            Verdict::Moves
        } else if self.has_stored || self.seen.values().all(|seen| !seen.loads) {
            Verdict::Endless
        } else {
            Verdict::Waits
        })
    }

    /// Passes on what varies, and returns whether that has reached the flow of control.
    fn steers(&mut self, listing: &Listing, has_changed: bool) -> bool {
        let name = listing.name.as_str();
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let is_scalar = name.starts_with("s_");
        let reads_scc = is_scalar && has(&["cselect", "cmov", "addc", "subb", "_ci_", "_scc"]);
        let vcc = [VCC, VCC + 1].map(Register::Scalar);
        let unnamed = vcc.iter().filter(|_| has(&["_vcc", "div_fmas"]));
        let varies = has_changed
            || reads_scc && self.is_scc_varying
            || matches!(listing.steps(), [.., Instruction::Control(it)] if it.reads_clock())
            || has(&["sendmsg", "movrel", "gpr_idx"])
            || (listing.reads.iter().chain(unnamed)).any(|it| self.varying.contains(it));
        let sets_scc = ["s_cmp", "s_bitcmp", "s_and", "s_or", "s_xor"];
        if is_scalar && (varies || sets_scc.iter().any(|start| name.starts_with(start))) {
            self.is_scc_varying = varies;
        }
        for register in &listing.writes {
            if varies {
                self.varying.insert(*register);
            } else if matches!(register, Register::Scalar(_)) {
                // A vector register keeps its inactive lanes.
                self.varying.remove(register);
            }
        }
        self.current = (varies, listing.writes.iter().copied().collect());
        let is_implicit = |number| self.varying.contains(&Register::Scalar(number));
        varies
            && has(&[
                "branch", "setpc", "swappc", "exec", "setreg", "sendmsg", "gpr_idx",
            ])
            || [EXEC, EXEC + 1, M0].into_iter().any(is_implicit)
    }

    /// Takes an access of the current instruction, to memory that `may_change` unnoticed.
    pub fn access(&mut self, pc: u64, kind: AccessKind, may_change: bool) {
        let (varies, results) = &self.current;
        self.has_stored |= *varies && kind != AccessKind::Load;
        if kind == AccessKind::Store {
            return;
        }
        self.seen.entry(pc).and_modify(|seen| seen.loads = true);
        if may_change || self.has_stored {
            self.varying.extend(results);
        }
    }

    /// The loop's instructions, those that best show what it is doing first.
    pub fn landmarks(&self) -> impl Iterator<Item = u64> {
        let loads = self
            .seen
            .iter()
            .filter(|(_, seen)| seen.loads && !self.has_stored);
        (loads.map(|(pc, _)| pc).chain(self.seen.keys().rev())).copied()
    }
}
