//! Graphs, whose steps are ordered by their buffers alone.

use anyroc::{Batch, Buffer, Feature, PackedArgs, Reaching, Step, bytemuck};

use crate::checks::{assert_all, assert_same, replay};
use crate::kernels::{Stepper, advanced};
use crate::{Case, Check, Need, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(branches_part_and_join).quick(),
        case!(a_write_waits_for_every_reader),
        case!(a_replay_keeps_its_place_in_the_queue),
        case!(layers_of_slices_follow_each_other),
        case!(new_buffers_bring_new_edges).quick(),
        case!(a_reached_buffer_makes_an_edge).needs(Need::Feature(Feature::CodeObjects)),
        case!(a_very_wide_graph_runs_every_step),
    ]
}

const LEN: usize = Stepper::LEN;

/// Records `to = 3 * from + add`, where the two are different buffers.
fn record(
    graph: &mut Batch,
    stepper: &Stepper,
    [to, from]: [&Buffer<u32>; 2],
    add: u32,
    is_slow: bool,
) -> Check<Step> {
    let rounds = if is_slow { stepper.rounds } else { 0 };
    let args = (to, from.read_only(), add, rounds);
    Ok(graph.launch(&stepper.advance_late, Stepper::grid(), args)?)
}

fn buffers<const N: usize>(subject: &Subject) -> Check<[Buffer<u32>; N]> {
    let queue = subject.queue()?;
    let all: Vec<_> = (0..N).map(|_| queue.zeros(LEN)).collect::<Result<_, _>>()?;
    Ok(all.try_into().expect("there are N"))
}

fn branches_part_and_join(subject: &Subject) -> Check {
    let (queue, stepper, mut graph) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().graph(),
    );
    let ([input, root, left, right], both) = (buffers(subject)?, queue.zeros(2 * LEN)?);
    record(&mut graph, &stepper, [&root, &input], 1, true)?;
    record(&mut graph, &stepper, [&left, &root], 2, true)?;
    record(&mut graph, &stepper, [&right, &root], 3, false)?;
    graph.copy(&both.slice(..LEN)?, &left)?;
    graph.copy(&both.slice(LEN..)?, &right)?;
    graph.copy(&input, &both.slice(LEN / 2..LEN / 2 + LEN)?)?;
    (0..2).try_for_each(|_| replay(&queue, &mut graph))?;
    // The first replay leaves 5 in one half of the input, and 6 in the other.
    let branch = |add| [5, 6].map(|half| [advanced(half, [1, add]); LEN / 2]);
    assert_same(
        &queue.download(&both)?,
        &[branch(2), branch(3)].concat().concat(),
    );
    Ok(())
}

fn a_write_waits_for_every_reader(subject: &Subject) -> Check {
    let (queue, stepper, mut graph) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().graph(),
    );
    let [shared, slow, quick] = buffers(subject)?;
    graph.fill(&shared, 1)?;
    record(&mut graph, &stepper, [&slow, &shared], 0, true)?;
    record(&mut graph, &stepper, [&quick, &shared], 1, false)?;
    graph.fill(&shared, 50)?;
    replay(&queue, &mut graph)?;
    ([(slow, 3), (quick, 4), (shared, 50)].iter())
        .try_for_each(|(buffer, value)| assert_all(&queue, buffer, *value))
}

/// Each of its branches must follow the work before it, and hold back the work after it.
fn a_replay_keeps_its_place_in_the_queue(subject: &Subject) -> Check {
    let (queue, stepper, mut graph) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().graph(),
    );
    let [input, outputs @ ..] = buffers::<4>(subject)?;
    for (add, output) in (0..).zip(&outputs) {
        record(&mut graph, &stepper, [output, &input], add, add == 1)?;
    }
    stepper.slow_step(&queue, &input, &input, 1)?;
    replay(&queue, &mut graph)?;
    queue.fill(&input, 50)?;
    let other = subject.queue()?;
    (3..)
        .zip(&outputs)
        .try_for_each(|(value, output)| assert_all(&other, output, value))
}

fn layers_of_slices_follow_each_other(subject: &Subject) -> Check {
    const WIDTH: usize = 4;
    const LAYERS: u32 = 25;
    let (queue, stepper, mut graph) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().graph(),
    );
    let arena = queue.zeros(2 * WIDTH * Stepper::stride(subject.device()))?;
    let part =
        |layer: u32, place| Stepper::part(&arena, layer as usize % 2 * WIDTH + place % WIDTH);
    let mut expected = [0; WIDTH];
    for layer in 0..LAYERS {
        let add = |place| layer * 10 + place as u32;
        for place in 0..WIDTH {
            let (to, from) = (part(layer + 1, place)?, part(layer, place + 1)?);
            record(
                &mut graph,
                &stepper,
                [&to, &from],
                add(place),
                add(place) == 31,
            )?;
        }
        expected =
            std::array::from_fn(|place| advanced(expected[(place + 1) % WIDTH], [add(place)]));
    }
    replay(&queue, &mut graph)?;
    (0..WIDTH).try_for_each(|place| assert_all(&queue, &part(LAYERS, place)?, expected[place]))
}

fn new_buffers_bring_new_edges(subject: &Subject) -> Check {
    let (queue, stepper, mut graph) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().graph(),
    );
    let [zeros, first, second, third] = buffers(subject)?;
    let early = record(&mut graph, &stepper, [&first, &zeros], 1, true)?;
    let late = record(&mut graph, &stepper, [&second, &zeros], 2, false)?;
    replay(&queue, &mut graph)?;
    graph.set_argument(early, 2, 10u32)?;
    graph.set_argument(late, 1, first.read_only())?;
    replay(&queue, &mut graph)?;
    // These leave the edge as it is.
    graph.set_argument(early, 2, 20u32)?;
    graph.set_argument(late, 0, &third)?;
    replay(&queue, &mut graph)?;
    assert_all(&subject.queue()?, &third, 62)?;
    assert_all(&queue, &second, 32)
}

fn a_reached_buffer_makes_an_edge(subject: &Subject) -> Check {
    let (queue, stepper, mut graph) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().graph(),
    );
    let [token, first, second] = buffers(subject)?;
    let slow = Reaching((&first, &first, 1u32, stepper.rounds), &[&token]);
    graph.launch(&stepper.advance_late, Stepper::grid(), slow)?;
    // It gets at `first` only by its address, and the token stands for that.
    let block = [second.address()?, first.address()?, 2];
    let args = Reaching(PackedArgs(bytemuck::bytes_of(&block)), &[&token, &second]);
    graph.launch(&stepper.advance, Stepper::grid(), args)?;
    replay(&queue, &mut graph)?;
    assert_all(&queue, &second, 5)
}

/// It has more independent steps than a graph leaves unordered.
fn a_very_wide_graph_runs_every_step(subject: &Subject) -> Check {
    const WIDTH: u32 = 150;
    let (queue, mut graph) = (subject.queue()?, subject.device().graph());
    let (data, seen) = (
        queue.zeros::<u32>(WIDTH as usize)?,
        queue.zeros(WIDTH as usize)?,
    );
    for value in 0..WIDTH {
        graph.fill(&data.slice(value as usize..=value as usize)?, value + 1)?;
    }
    graph.copy(&seen, &data)?;
    replay(&queue, &mut graph)?;
    assert_same(&queue.download(&seen)?, &Vec::from_iter(1..=WIDTH));
    Ok(())
}
