//! A history, beside one that remembers every byte.

use std::ops::Range;

use fastrand::Rng;

use crate::history::{History, MAX_PIECES, MAX_PIECES_MET, Mode};
use crate::position::{Frontier, Position};

const TIMELINES: usize = 3;

/// Makes random uses. For each, it gives `check` the serial that the history reports on each timeline,
/// and the right one.
fn compare(size: usize, uses: u64, pick: fn(&mut Rng, usize) -> Range<usize>, check: fn(u64, u64)) {
    let (mut random, mut history) = (Rng::with_seed(size as u64), History::default());
    // For each byte and timeline, the serials of the last write and the last read.
    let mut bytes = vec![[[0; 2]; TIMELINES]; size];
    for serial in 1..=uses {
        let (timeline, range) = (random.usize(..TIMELINES), pick(&mut random, size));
        let (mode, mut found) = (
            [Mode::Write, Mode::Read][random.usize(..2)],
            Frontier::default(),
        );
        history.hazards(timeline, &range, mode, |hazard| found.add(hazard));
        for other in 0..TIMELINES {
            let conflicting = |[write, read]: [u64; 2]| match mode {
                _ if other == timeline => 0,
                Mode::Write => write.max(read),
                Mode::Read => write,
            };
            let right = bytes[range.clone()].iter().map(|it| conflicting(it[other]));
            let reported = found.positions().iter().find(|it| it.timeline() == other);
            check(reported.map_or(0, |it| it.serial()), right.max().unwrap());
        }
        history.record(Position::new(timeline, serial), &range, mode);
        for byte in &mut bytes[range] {
            byte[timeline][mode as usize] = serial;
        }
    }
}

#[test]
fn within_its_limits_it_is_exact() {
    let any = |random: &mut Rng, size: usize| {
        let (start, longest) = (random.usize(..size), 1 << random.u8(..6));
        start..start + 1 + random.usize(..(size - start).min(longest))
    };
    compare(MAX_PIECES_MET, 5000, any, |found, right| {
        assert_eq!(found, right)
    });
}

#[test]
fn past_its_limits_it_hides_no_hazard() {
    let mostly_single = |random: &mut Rng, size: usize| {
        let len = if random.u16(..2000) == 0 { 1000 } else { 1 };
        let start = random.usize(..size - len);
        start..start + len
    };
    let uses = 10 * MAX_PIECES as u64;
    compare(10 * MAX_PIECES, uses, mostly_single, |found, right| {
        assert!(found >= right)
    });
}
