//! Decides whether the compiler or the emulator is to blame for a result that differs from the host's.
//!
//! The compiler is blamed only if both of these hold:
//!
//! 1. Another build of the program, for the same processor, gets that result right on the emulator.
//! 2. Every kind of instruction in the wrong statements also occurs in a program that is wholly right.
//!    This catches a fault in an instruction that only the optimiser emits.

use std::collections::BTreeSet;
use std::ops::Range;

use super::generator::OUTPUTS;
use super::program::Program;
use super::run::Run;
use crate::tools::Build;

pub struct Judge {
    build: Build,
    /// An instruction that the emulator is made to ignore, to test the judge.
    ignored: Option<&'static str>,
    /// The mnemonics of the programs that were wholly right.
    trusted: BTreeSet<String>,
    /// Programs that it may run in search of a right one with a rare instruction.
    spare_seeds: Range<u64>,
}

impl Judge {
    pub fn new(build: Build, spare_seeds: Range<u64>, ignored: Option<&'static str>) -> Self {
        Self {
            build,
            ignored,
            trusted: BTreeSet::new(),
            spare_seeds,
        }
    }

    /// Runs the build under test.
    pub fn run(&mut self, program: &Program) -> Run {
        self.run_as(program, self.build)
    }

    fn run_as(&mut self, program: &Program, build: Build) -> Run {
        let run = Run::new(program, build, self.ignored);
        if run.wrong.is_empty() {
            self.trusted.extend(run.mnemonics());
        }
        run
    }

    /// The unoptimised build, a second compiler's, and one with few optimisations.
    fn other_builds(&self) -> Vec<Build> {
        let target = self.build.target;
        [(19, 0), (15, 0), (19, 1)]
            .map(|(clang, level)| Build {
                clang,
                target,
                level,
            })
            .into_iter()
            .filter(|other| *other != self.build && other.knows_processor())
            .collect()
    }

    /// The case against the emulator, or `None` if the compiler is to blame for all that is wrong.
    pub fn accuse_emulator(&mut self, program: &Program, run: &Run) -> Option<String> {
        let mut always_wrong = run.wrong.clone();
        for other in self.other_builds() {
            if !always_wrong.is_empty() {
                let also_wrong = self.run_as(program, other).wrong;
                always_wrong.retain(|slot, _| also_wrong.contains_key(slot));
            }
        }
        if let Some(difference) = always_wrong.values().next() {
            return Some(format!("every build is wrong at {difference}"));
        }

        // The right statements of this program vouch for their own instructions.
        self.run(&program.without_stores(run.wrong.keys().copied()));
        let right = (0..OUTPUTS).filter(|slot| !run.wrong.contains_key(slot));
        let reduced = self.run(&program.without_stores(right));
        let smallest = if reduced.wrong.is_empty() {
            run
        } else {
            &reduced
        };
        let used = smallest.mnemonics();
        while !used.is_subset(&self.trusted)
            && let Some(seed) = self.spare_seeds.next()
        {
            self.run(&Program::new(seed));
        }
        let suspects = &used - &self.trusted;
        let difference = run.wrong.values().next()?;
        (!suspects.is_empty()).then(|| {
            format!("no right program has {suspects:?}, and there is a difference at {difference}")
        })
    }
}
