//! A graph keeps every edge that it is given, and one that is left out changes the result.

use std::collections::BTreeSet;

use anyroc_core::{Command, MemoryKind, Recording};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Driver, Sim, Stack};

use super::rig::{Call, Rig, advanced, word};
use super::{on_host, on_sim};

pub fn trials() -> Vec<Trial> {
    const MISSING: &str = "a_missing_edge_shows";
    const RANDOM: &str = "random_graphs_equal_the_host";
    let mut trials = vec![
        on_host(MISSING, "emu", a_missing_edge_shows),
        on_sim(MISSING, "hsa", Sim::new(Stack::V6_3), a_missing_edge_shows),
        on_host(RANDOM, "emu", random_graphs_equal_the_host),
        on_sim(
            RANDOM,
            "hsa",
            Sim::new(Stack::V7_2),
            random_graphs_equal_the_host,
        ),
    ];
    for stack in [Stack::V5_7, Stack::V6_3, Stack::V7_2] {
        trials.push(on_sim(
            RANDOM,
            "hip",
            Sim::new(stack),
            random_graphs_equal_the_host,
        ));
        let sim = super::logged(Sim::new(stack), "branches");
        trials.push(on_sim(
            "chains_use_several_queues",
            "hip",
            sim,
            chains_use_several_queues,
        ));
    }
    trials
}

/// # Safety
/// The commands keep to their memory, which outlives the recording.
unsafe fn record(rig: &Rig, commands: &[Command<'_>], after: &[Vec<usize>]) -> Box<dyn Recording> {
    // SAFETY: the caller's terms.
    let recording = unsafe { rig.device.record_graph(commands, after) };
    recording.unwrap().expect("the backend records graphs")
}

fn a_missing_edge_shows(backend: &str) {
    let mut rig = Rig::open(backend, 0);
    let memory = rig.upload(&[0; 2], MemoryKind::Device);
    let calls = [(0, 1, 1), (1, 0, 0)]
        .map(|(to, from, add)| Call::new(word(&*memory, to), word(&*memory, from), add));
    let mut results_with = |second_follows: Vec<usize>| {
        let commands = calls
            .each_ref()
            .map(|call| Command::Launch(call.of(&*rig.advance)));
        // SAFETY: each launch touches the two words.
        let mut graph = unsafe { record(&rig, &commands, &[vec![], second_follows]) };
        let result = |_| {
            // While it is paused, the simulated device takes in both packets before it starts one.
            let paused = Driver::find().inspect(|driver| driver.pause());
            // SAFETY: as above.
            unsafe {
                rig.queue.fill(word(&*memory, 0), 8, &[0]).unwrap();
                rig.queue.replay(&mut *graph).unwrap();
            }
            paused.inspect(|driver| driver.resume());
            rig.download(&*memory, 2)
        };
        (0..30).map(result).collect::<BTreeSet<_>>()
    };
    assert_eq!(results_with(vec![0]), [vec![1, 3]].into());
    assert_eq!(results_with(vec![]), [vec![1, 3], vec![1, 0]].into());
}

#[derive(Clone, Copy)]
enum Kind {
    Launch,
    Copy,
    Fill,
}

/// A step that writes the word `to`, and perhaps reads the word `from`.
#[derive(Clone, Copy)]
struct Step {
    kind: Kind,
    to: usize,
    from: usize,
    value: u32,
}

impl Step {
    fn conflicts_with(&self, other: &Self) -> bool {
        self.to == other.to || self.to == other.from || self.from == other.to
    }

    fn apply(&self, words: &mut [u32]) {
        words[self.to] = match self.kind {
            Kind::Launch => advanced(words[self.to], words[self.from], self.value),
            Kind::Copy => words[self.from],
            Kind::Fill => self.value,
        };
    }
}

fn random_graphs_equal_the_host(backend: &str) {
    const WORDS: usize = 12;
    let (mut rig, mut random) = (Rig::open(backend, 0), fastrand::Rng::with_seed(3));
    // The long one is six chains, which HIP cuts into two graphs. The others have forks and joins.
    for (count, crossings) in [
        (150, 0),
        (6, 8),
        (10, 8),
        (12, 4),
        (20, 2),
        (20, 8),
        (40, 1),
    ] {
        let mut words: Vec<_> = (0..WORDS).map(|_| random.u32(..)).collect();
        let memory = rig.upload(&words, MemoryKind::Device);
        let step = |_| {
            let to = random.usize(..WORDS);
            let is_crossing = random.usize(..8) < crossings;
            let from =
                (to + if is_crossing {
                    random.usize(1..WORDS)
                } else {
                    6
                }) % WORDS;
            let kind = match random.u8(..16) {
                0 => Kind::Copy,
                1 => Kind::Fill,
                _ => Kind::Launch,
            };
            let value = random.u32(..);
            Step {
                kind,
                to,
                from,
                value,
            }
        };
        let mut steps: Vec<_> = (0..count).map(step).collect();
        let follows = |index| {
            (0..index)
                .filter(|&at| steps[at].conflicts_with(&steps[index]))
                .collect()
        };
        let after: Vec<_> = (0..count).map(follows).collect();
        let call = |step: &Step| {
            Call::new(
                word(&*memory, step.to),
                word(&*memory, step.from),
                step.value,
            )
        };
        let parts: Vec<_> = steps
            .iter()
            .map(|step| (call(step), step.value.to_ne_bytes()))
            .collect();
        let commands = steps.iter().zip(&parts).map(|(step, (call, pattern))| {
            let (to, from, size) = (word(&*memory, step.to), word(&*memory, step.from), 4);
            match step.kind {
                Kind::Launch => Command::Launch(call.of(&*rig.advance)),
                Kind::Copy => Command::Copy { to, from, size },
                Kind::Fill => Command::Fill { to, size, pattern },
            }
        });
        // SAFETY: every step touches two of the words, and an update changes only a value.
        unsafe {
            let mut graph = record(&rig, &commands.collect::<Vec<_>>(), &after);
            for _ in 0..3 {
                rig.queue.replay(&mut *graph).unwrap();
                steps.iter().for_each(|step| step.apply(&mut words));
                let index = random.usize(..count);
                if let Kind::Launch = steps[index].kind {
                    steps[index].value += 1;
                    let call = call(&steps[index]);
                    let command = Command::Launch(call.of(&*rig.advance));
                    assert!(graph.update(index, &command).unwrap());
                }
            }
            assert_eq!(rig.download(&*memory, WORDS), words, "{count} steps");
        }
    }
}

fn chains_use_several_queues(backend: &str) {
    let mut rig = Rig::open(backend, 0);
    let memory = rig.upload(&[0; 3], MemoryKind::Device);
    let calls = [0, 1, 2].map(|at| Call::new(word(&*memory, at), word(&*memory, at), 1));
    let launch = |index: usize| Command::Launch(calls[index / 2].of(&*rig.advance));
    let commands: Vec<_> = (0..6).map(launch).collect();
    let after = [vec![], vec![0], vec![], vec![2], vec![], vec![4]];
    // SAFETY: each launch touches one of the words.
    unsafe {
        let mut graph = record(&rig, &commands, &after);
        rig.queue.replay(&mut *graph).unwrap();
        assert_eq!(rig.download(&*memory, 3), [9; 3]);
    }
    let log = super::log();
    let ours = log.iter().filter(|entry| entry["kernel"] == "advance");
    let queues: BTreeSet<_> = ours.map(|entry| entry["queue"].as_u64()).collect();
    assert!(queues.len() > 1, "{queues:?}");
}
