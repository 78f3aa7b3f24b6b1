//! Graphs whose edges anyroc finds from their buffers, beside the same CUDA graphs built by hand.

use anyroc::{Batch, Device, Variable};
use anyroc_test_support::bench::{Report, interleaved, time};

use crate::cuda::Graph;
use crate::mix::{Bare, CYCLES_PER_MICROSECOND, Model, Ours, Step};

const STEPS: usize = 1000;
const WIDTH: usize = 4;
const ROUNDS: usize = 41;

/// Gives the buffer that a step writes, those that it reads, and the steps that it follows.
type Shape = fn(usize) -> (usize, [usize; 4], Vec<usize>);

const ONE_CHAIN: Shape = |step| (0, [0; 4], Vec::from_iter(step.checked_sub(1)));
const CHAINS: Shape = |step| {
    let own = step % WIDTH;
    (own, [own; 4], Vec::from_iter(step.checked_sub(WIDTH)))
};
/// Each layer reads the four buffers that the layer before has written, and writes the other four.
const LAYERS: Shape = |step| {
    let (first, written) = (step - step % WIDTH, step % (2 * WIDTH));
    let inputs = std::array::from_fn(|input| (first + WIDTH + input) % (2 * WIDTH));
    (
        written,
        inputs,
        (first.saturating_sub(WIDTH)..first).collect(),
    )
};

fn steps(shape: Shape, cycles: u32) -> Vec<Step> {
    let step = |number| {
        let (out, inputs, _) = shape(number);
        let add = number as u32;
        Step {
            out,
            inputs,
            add,
            cycles,
        }
    };
    (0..STEPS).map(step).collect()
}

fn by_hand(bare: &Bare, shape: Shape, steps: &[Step]) -> Graph {
    let mut graph = Graph::new();
    for (number, step) in steps.iter().enumerate() {
        graph.add(&bare.function, &bare.arguments(step), &shape(number).2);
    }
    graph.instantiate();
    graph
}

fn replay_and_wait(ours: &Ours, batch: &mut Batch) {
    // SAFETY: see `Ours::launch`.
    unsafe { ours.queue.replay(batch) }.unwrap();
    ours.queue.finish().unwrap();
}

fn launch_and_wait(bare: &Bare, graph: &Graph) {
    graph.launch(&bare.stream);
    bare.stream.finish();
}

/// The result of a warm-up and [`ROUNDS`] replays, before each of which `change` gets its number.
fn after_all_rounds(steps: &[Step], change: impl Fn(u32, &mut [Step])) -> Model {
    let (mut model, mut steps) = (Model::new(), steps.to_vec());
    for round in 0..=ROUNDS as u32 {
        change(round, &mut steps);
        steps.iter().for_each(|step| model.run(step));
    }
    model
}

pub fn branches(device: &Device, report: &mut Report) {
    for (kernel, cycles) in [("5 us", 4 * CYCLES_PER_MICROSECOND), ("empty", 0)] {
        for (name, shape) in [("4 chains", CHAINS), ("layers of 4", LAYERS)] {
            let (ours, bare, chained) = (Ours::new(device), Bare::new(device), Bare::new(device));
            let (steps, chain) = (steps(shape, cycles), self::steps(ONE_CHAIN, cycles));
            let mut graph = device.graph();
            for step in &steps {
                ours.launch(&mut graph, step, step.add);
            }
            let bare_graph = by_hand(&bare, shape, &steps);
            let bare_chain = by_hand(&chained, ONE_CHAIN, &chain);
            let times = interleaved(
                ROUNDS,
                [
                    &mut || time(|| replay_and_wait(&ours, &mut graph)),
                    &mut || time(|| launch_and_wait(&bare, &bare_graph)),
                    &mut || time(|| launch_and_wait(&chained, &bare_chain)),
                ],
            );
            let [ours_ns, bare_ns, chain_ns] = times.map(|ns| ns / STEPS as f64);
            let model = after_all_rounds(&steps, |_, _| ());
            ours.assert_equals(&model);
            bare.assert_equals(&model);
            let case = format!("hip graph of {name}, {kernel} kernel");
            report.row(&case, ours_ns, "the same CUDA graph by hand", bare_ns);
            report.row(&case, ours_ns, "a CUDA graph of one chain", chain_ns);
        }
    }
}

/// Each replay is waited for, as in a loop that decodes tokens, so the change cannot hide behind the GPU.
pub fn shared_value(device: &Device, report: &mut Report) {
    let users: Vec<_> = (0..64).map(|user| user * STEPS / 64).collect();
    let (changing, plain, bare) = (Ours::new(device), Ours::new(device), Bare::new(device));
    let (steps, value) = (steps(ONE_CHAIN, 0), Variable::new(0u32));
    let [mut changing_batch, mut plain_batch] = [(); 2].map(|()| device.batch());
    for (number, step) in steps.iter().enumerate() {
        if users.contains(&number) {
            changing.launch(&mut changing_batch, step, &value);
        } else {
            changing.launch(&mut changing_batch, step, step.add);
        }
        plain.launch(&mut plain_batch, step, step.add);
    }
    let graph = by_hand(&bare, ONE_CHAIN, &steps);
    let (mut our_values, mut bare_values) = (0u32.., 0u32..);
    let mut change_and_replay = || {
        changing_batch
            .set(&value, our_values.next().unwrap())
            .unwrap();
        replay_and_wait(&changing, &mut changing_batch);
    };
    let mut change_by_hand = || {
        let add = bare_values.next().unwrap();
        for &user in &users {
            let step = Step { add, ..steps[user] };
            graph.update(user, &bare.function, &bare.arguments(&step));
        }
        launch_and_wait(&bare, &graph);
    };
    let [changed_ns, plain_ns, bare_ns] = interleaved(
        ROUNDS,
        [
            &mut || time(&mut change_and_replay),
            &mut || time(|| replay_and_wait(&plain, &mut plain_batch)),
            &mut || time(&mut change_by_hand),
        ],
    );
    let model = after_all_rounds(&steps, |round, steps| {
        users.iter().for_each(|&user| steps[user].add = round);
    });
    changing.assert_equals(&model);
    bare.assert_equals(&model);
    plain.assert_equals(&after_all_rounds(&steps, |_, _| ()));
    let case = "hip set a value in 64 of 1,000, replay";
    report.row(case, changed_ns, "a plain replay", plain_ns);
    report.row(case, changed_ns, "the same change by hand", bare_ns);
}
