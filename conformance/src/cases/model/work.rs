//! Random commands on two buffers, which can go to a queue or a batch, and to the model.

use std::ops::Range;

use anyroc::{Argument, Buffer, Commands, Queue, Variable};

use super::random::Random;
use crate::Check;
use crate::checks::{assert_same, replay};
use crate::kernels::{Stepper, advanced};

/// A buffer, and what it must hold once the work so far is done.
pub(super) struct Modelled {
    pub buffer: Buffer<u32>,
    pub words: Vec<u32>,
}

pub(super) type Pair<'a> = [&'a mut Modelled; 2];

/// Elements of one buffer of a pair.
#[derive(Clone, PartialEq)]
pub(super) struct Place(usize, Range<usize>);

impl Place {
    /// One that every device takes as a kernel's argument.
    fn for_kernel(pair: &Pair<'_>, random: &mut Random) -> Self {
        let side = random.below(2);
        let stride = Stepper::stride(pair[side].buffer.device());
        let start = stride * random.below(pair[side].words.len().div_ceil(stride));
        Self(side, start..start + Stepper::LEN)
    }

    fn of(&self, pair: &Pair<'_>) -> Check<Buffer<u32>> {
        Ok(pair[self.0].buffer.slice(self.1.clone())?)
    }

    fn words<'a>(&self, pair: &'a mut Pair<'_>) -> &'a mut [u32] {
        &mut pair[self.0].words[self.1.clone()]
    }
}

pub(super) enum Work {
    Fill(Place, u32),
    Copy {
        to: Place,
        from: Place,
    },
    Advance {
        to: Place,
        from: Place,
        is_slow: bool,
        is_shared: bool,
    },
}

impl Work {
    pub fn new(pair: &Pair<'_>, random: &mut Random) -> Self {
        let (side, lens) = (random.below(2), pair.each_ref().map(|it| it.words.len()));
        match random.below(8) {
            0 => Self::Fill(Place(side, random.range(lens[side])), random.word()),
            1..3 => {
                let len = 1 + random.below(lens[0].min(lens[1]));
                let [to, from] = [side, 1 - side].map(|it| Place(it, random.place(len, lens[it])));
                Self::Copy { to, from }
            }
            _ => {
                let [to, from] = [(); 2].map(|()| Place::for_kernel(pair, random));
                let (is_slow, is_shared) = (random.one_in(24), to != from && !random.one_in(4));
                Self::Advance {
                    to,
                    from,
                    is_slow,
                    is_shared,
                }
            }
        }
    }

    /// `add` is what a kernel adds.
    pub fn give(
        &self,
        mut commands: impl Commands,
        pair: &Pair<'_>,
        stepper: &Stepper,
        add: impl Argument,
    ) -> Check {
        match self {
            Self::Fill(to, value) => commands.fill(&to.of(pair)?, *value)?,
            Self::Copy { to, from } => commands.copy(&to.of(pair)?, &from.of(pair)?)?,
            Self::Advance {
                to,
                from,
                is_slow,
                is_shared,
            } => {
                let (from, rounds) = (from.of(pair)?, stepper.rounds * u32::from(*is_slow));
                let from = if *is_shared { from.read_only() } else { from };
                let args = (to.of(pair)?, from, add, rounds);
                // SAFETY: each work-item touches its own element, and a shared source is not the destination.
                unsafe { commands.launch(&stepper.advance_late, Stepper::grid(), args) }?
            }
        }
        Ok(())
    }

    pub fn model(&self, pair: &mut Pair<'_>, add: u32) {
        match self {
            Self::Fill(to, value) => to.words(pair).fill(*value),
            Self::Copy { to, from } => {
                let words = from.words(pair).to_vec();
                to.words(pair).copy_from_slice(&words);
            }
            Self::Advance { to, from, .. } => {
                let words: Vec<_> = from
                    .words(pair)
                    .iter()
                    .map(|&it| advanced(it, [add]))
                    .collect();
                to.words(pair).copy_from_slice(&words);
            }
        }
    }
}

/// Records a batch or a graph, and replays it twice with a change between.
pub(super) fn record_and_replay(
    queues: [&Queue; 2],
    pair: &mut Pair<'_>,
    stepper: &Stepper,
    random: &mut Random,
) -> Check {
    let device = queues[0].device();
    let mut batch = if random.one_in(4) {
        device.batch()
    } else {
        device.graph()
    };
    let (mut add, mut all) = (random.word(), Vec::new());
    let variable = Variable::new(add);
    for _ in 0..2 + random.below(10) {
        let work = Work::new(pair, random);
        work.give(&mut batch, pair, stepper, &variable)?;
        all.push(work);
        if random.one_in(12) {
            batch.timestamp();
        }
    }
    // The last launch gets another destination, and with that perhaps other edges.
    let [mut to, from] = [(); 2].map(|()| Place::for_kernel(pair, random));
    let args = (to.of(pair)?, from.of(pair)?, &variable);
    let last = batch.launch(&stepper.advance, Stepper::grid(), args)?;
    let watched = Place(0, random.range(pair[0].words.len()));
    let on_host = random
        .one_in(4)
        .then(|| Check::Ok(batch.read_back(&watched.of(pair)?)?))
        .transpose()?;
    for queue in queues {
        replay(queue, &mut batch)?;
        let (is_slow, is_shared) = (false, false);
        let tail = Work::Advance {
            to: to.clone(),
            from: from.clone(),
            is_slow,
            is_shared,
        };
        all.iter()
            .chain([&tail])
            .for_each(|work| work.model(pair, add));
        add = random.word();
        batch.set(&variable, add)?;
        if random.one_in(2) {
            to = Place::for_kernel(pair, random);
            batch.set_argument(last, 0, to.of(pair)?)?;
        }
    }
    if let Some(on_host) = on_host {
        assert_same(&on_host.host_read()?, watched.words(pair));
    }
    Ok(())
}
