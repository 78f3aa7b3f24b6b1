//! Random programs, compiled for the GPU and for the host, must give the same bits.
//!
//! The usual seeds are known to be compiled correctly, so any difference fails.
//! `ANYROC_TEST_SEEDS=FIRST..END` adds others. Compilers get some of those wrong, so there a
//! difference fails only if the [`Judge`] blames the emulator.

mod generator;
mod judge;
mod program;
mod run;

use std::env;
use std::sync::LazyLock;

use anyroc_emulator::Processor;
use anyroc_test_support::{Need, Trial, case};

use crate::target::Target;
use crate::tools::{Build, compiler_needs};
use judge::Judge;
use program::Program;

static USUAL: LazyLock<Vec<Program>> = LazyLock::new(|| (0..4).map(Program::new).collect());

static FURTHER: LazyLock<Vec<Program>> = LazyLock::new(|| {
    let range = env::var("ANYROC_TEST_SEEDS").unwrap_or_else(|_| "0..0".into());
    let seeds = range
        .split_once("..")
        .and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?))
        .unwrap_or_else(|| panic!("ANYROC_TEST_SEEDS is {range:?}; expected FIRST..END"));
    seeds.map(Program::new).collect()
});

pub fn cases() -> Vec<Trial> {
    let mut needs = [compiler_needs(15), compiler_needs(19)].concat();
    needs.push(Need::tool("llvm-objdump-22"));
    let mut cases = Build::cases("differential", check);
    cases.push(case(
        "differential::the_judge_blames_the_right_party",
        &needs,
        the_judge_blames_the_right_party,
    ));
    cases
}

fn check(build: Build) {
    let mut judge = Judge::new(build, 4..100, None);
    for program in &*USUAL {
        if let Some(difference) = judge.run(program).wrong.values().next() {
            panic!("{difference}");
        }
    }
    // All programs run before any is judged, so that the judge trusts all that it can.
    let runs: Vec<_> = FURTHER
        .iter()
        .map(|program| (program, judge.run(program)))
        .collect();
    let mut accusations = Vec::new();
    for (program, run) in runs {
        if let Some(difference) = run.wrong.values().next() {
            match judge.accuse_emulator(program, &run) {
                Some(accusation) => accusations.push(accusation),
                None => println!("{build:?} miscompiles {difference}"),
            }
        }
    }
    assert!(accusations.is_empty(), "{}", accusations.join("\n"));
}

fn the_judge_blames_the_right_party() {
    let build = Build {
        clang: 19,
        target: Target::usual(Processor::GFX900),
        level: 2,
    };
    let verdict = |seed, spare_seeds, ignored| {
        let (program, mut judge) = (Program::new(seed), Judge::new(build, spare_seeds, ignored));
        let run = judge.run(&program);
        assert!(
            !run.wrong.is_empty(),
            "seed {seed} is right without {ignored:?}"
        );
        judge.accuse_emulator(&program, &run).unwrap_or_default()
    };
    // In this program, clang drops a negation inside a selection.
    assert_eq!(verdict(115, 0..100, None), "");
    let accusation = verdict(0, 1..3, Some("v_mul_f64"));
    assert!(accusation.starts_with("every build"), "{accusation}");
    // Only the optimiser emits this one.
    let accusation = verdict(0, 1..3, Some("v_and_b32_sdwa"));
    assert!(
        accusation.starts_with("no right program has") && accusation.contains("v_and_b32_sdwa"),
        "{accusation}"
    );
}
