//! The edges of graphs, beside those that comparing every pair of steps gives.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::graph::{MAX_CHAINS, edges};
use crate::world::{SIZE, Slice, Uses, alone, conflict, reads, writes};

/// For each step, all that it follows.
fn closure(edges: &[Vec<usize>]) -> Vec<BTreeSet<usize>> {
    let mut all: Vec<BTreeSet<usize>> = Vec::new();
    for direct in edges {
        let through = direct.iter().flat_map(|&step| &all[step]);
        all.push(through.chain(direct).copied().collect());
    }
    all
}

#[test]
fn a_random_graph_has_the_fewest_edges_that_order_its_conflicts() {
    alone(|_| {
        let mut random = Rng::with_seed(1);
        for _ in 0..60 {
            let buffers: Vec<_> = (0..random.u8(1..12)).map(|_| Slice::allocate()).collect();
            let mut pick = |_| {
                let start = random.usize(..SIZE);
                let range = start..random.usize(start..=SIZE);
                let slice = buffers[random.usize(..buffers.len())].part(range);
                [reads, reads, writes][random.usize(..3)](&slice)
            };
            let steps: Vec<Uses> = (0..60)
                .map(|it| (0..it % 4).map(&mut pick).collect())
                .collect();
            let conflicts_of = |(index, step): (usize, &Uses)| {
                let meets =
                    |earlier: &Uses| earlier.iter().any(|a| step.iter().any(|b| conflict(a, b)));
                (0..index).filter(|&it| meets(&steps[it])).collect()
            };
            let conflicts: Vec<_> = steps.iter().enumerate().map(conflicts_of).collect();
            let found = edges(steps.iter());
            let follows = closure(&found);
            assert_eq!(follows, closure(&conflicts));
            for direct in &found {
                let is_implied = |step| direct.iter().any(|&other| follows[other].contains(step));
                assert!(direct.is_sorted_by(|a, b| a < b) && !direct.iter().any(is_implied));
            }
        }
    });
}

#[test]
fn chains_in_one_allocation_stay_apart_however_they_are_recorded() {
    alone(|_| {
        let (arena, weights) = (Slice::allocate(), Slice::allocate());
        let step = |chain: usize, link: usize| {
            let place = |link| arena.part(4 * link + chain..4 * link + chain + 1);
            vec![
                reads(&weights),
                reads(&place(link)),
                writes(&place(link + 1)),
            ]
        };
        let in_turn: Vec<_> = (0..1000).map(|it| step(it % 4, it / 4)).collect();
        let one_by_one: Vec<_> = (0..1000).map(|it| step(it / 250, it % 250)).collect();
        for (index, direct) in edges(in_turn.iter()).iter().enumerate() {
            assert_eq!(direct, index.checked_sub(4).as_slice());
        }
        for (index, direct) in edges(one_by_one.iter()).iter().enumerate() {
            assert_eq!(direct, (index % 250 > 0).then(|| index - 1).as_slice());
        }
    });
}

#[test]
fn each_step_of_a_layer_follows_just_the_layer_before() {
    alone(|_| {
        let sides = [(); 2].map(|()| Slice::allocate());
        let step = |index: usize| {
            let (layer, place) = (index / 4, index % 4);
            let output = sides[1 - layer % 2].part(place..place + 1);
            vec![reads(&sides[layer % 2]), writes(&output)]
        };
        let steps: Vec<_> = (0..1000).map(step).collect();
        for (index, direct) in edges(steps.iter()).into_iter().enumerate() {
            let layer = index / 4 * 4;
            assert_eq!(direct, Vec::from_iter(layer.saturating_sub(4)..layer));
        }
    });
}

/// Every reader conflicts with every writer, and that would be 4 million edges.
#[test]
fn a_very_wide_graph_has_few_edges_and_still_orders_its_conflicts() {
    const WIDTH: usize = 2000;
    alone(|_| {
        let x = Slice::allocate();
        let writers = (0..WIDTH).map(|it| vec![writes(&x.part(it..it + 1))]);
        let readers = (0..WIDTH).map(|_| vec![reads(&x.part(0..WIDTH))]);
        let steps: Vec<_> = writers.chain(readers).collect();
        let found = edges(steps.iter());
        assert_eq!(found.iter().filter(|it| it.is_empty()).count(), MAX_CHAINS);
        assert!(found.concat().len() < 2 * WIDTH + MAX_CHAINS * MAX_CHAINS);
        for reader in [WIDTH, WIDTH + MAX_CHAINS, 2 * WIDTH - 1] {
            let (mut followed, mut next) = (BTreeSet::new(), vec![reader]);
            while let Some(step) = next.pop() {
                next.extend(found[step].iter().filter(|&&it| followed.insert(it)));
            }
            assert_eq!(followed.range(..WIDTH).count(), WIDTH);
        }
    });
}
