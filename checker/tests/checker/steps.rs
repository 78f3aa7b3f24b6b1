//! Races between the steps of a replay.

use anyroc_checker::{Checker, Turn};
use anyroc_core::Finding;
use anyroc_test_support::{Trial, case};

use crate::gpu::Gpu;
use crate::tools::{GFX900, Target, on_each};

const SOURCE: &str = "
__global__ void fill_even(int *o) { o[2 * threadIdx.x] = 1; }
__global__ void fill_odd(int *o) { o[2 * threadIdx.x + 1] = 2; }
__global__ void count(int *o) { atomicAdd(o + 5, 1); }";

pub fn cases() -> Vec<Trial> {
    let mut cases = on_each("steps::kernels", &[GFX900], kernels);
    cases.push(case("steps::random_graphs", &[], random_graphs));
    cases
}

fn step(replay: u64, index: usize, after: &[usize]) -> Turn<'_> {
    Turn::Step {
        replay,
        index,
        after,
    }
}

fn steps_of(finding: &Finding) -> Vec<usize> {
    let mut steps: Vec<_> = finding.sites.iter().filter_map(|site| site.step).collect();
    steps.sort();
    steps
}

fn kernels(target: Target) {
    let mut gpu = Gpu::new(target);
    let (module, out) = (gpu.load(target.hip(SOURCE, &[])), gpu.zeros(256));
    let [even, odd, count] = ["fill_even", "fill_odd", "count"]
        .map(|name| gpu.prepare(&module, name, ([64, 1, 1], [64, 1, 1]), &[out]));
    let run = |prepared, turn| gpu.run(prepared, turn).findings;

    assert_eq!(run(&even, step(1, 0, &[])), []);
    assert_eq!(run(&odd, step(1, 1, &[])), []);
    assert_eq!(run(&count, step(1, 2, &[1])), []);
    assert_eq!(run(&count, step(1, 3, &[1])), []);
    let copy = gpu
        .checker
        .copy(step(1, 4, &[2, 3]), out + 512, out + 4..out + 12);
    let [race] = &copy[..] else {
        panic!("{copy:?}")
    };
    assert_eq!(steps_of(race), [0, 4]);
    assert_eq!(
        (race.sites[0].lines[0].line, race.sites[0].work_item),
        (2, Some([1, 0, 0]))
    );

    // Another replay, and work outside any, start afresh.
    assert_eq!(run(&even, Turn::InOrder), []);
    assert_eq!(gpu.checker.write(step(2, 0, &[]), out + 23..out + 24), []);
    assert_eq!(run(&even, step(2, 1, &[])), []);
    let races = run(&count, step(2, 2, &[1]));
    assert_eq!(races.iter().map(steps_of).collect::<Vec<_>>(), [[0, 2]]);
}

/// The first step that has a race must be the one that a comparison of all pairs finds.
fn random_graphs() {
    let (checker, mut random) = (Checker::default(), fastrand::Rng::with_seed(7));
    let mut lengths = Vec::new();
    for replay in 0..300 {
        let mut steps = Vec::<(u64, [std::ops::Range<u64>; 2])>::new();
        for index in 0..40 {
            let after: Vec<_> = (0..index).filter(|_| random.u8(..3) == 0).collect();
            let follows = after
                .iter()
                .fold(0, |all, &step| all | steps[step].0 | 1 << step);
            let size = random.u64(1..8);
            let [to, from] = [(); 2]
                .map(|()| random.u64(..200))
                .map(|start| start..start + size);
            let meet = |a: &std::ops::Range<u64>, b: &std::ops::Range<u64>| {
                a.start < b.end && b.start < a.end
            };
            let has_race = steps
                .iter()
                .enumerate()
                .any(|(other, (_, [written, read]))| {
                    follows >> other & 1 == 0
                        && (meet(&to, written) || meet(&to, read) || meet(&from, written))
                });
            let findings = checker.copy(step(replay, index, &after), to.start, from.clone());
            assert_eq!(
                !findings.is_empty(),
                has_race,
                "step {index} of replay {replay}"
            );
            steps.push((follows, [to, from]));
            if has_race {
                break;
            }
        }
        checker.replay_ended(replay);
        lengths.push(steps.len());
    }
    assert!(lengths.iter().any(|length| *length < 5) && lengths.iter().any(|length| *length > 20));
}
