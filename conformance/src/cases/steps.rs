//! Single arguments and variables of recorded steps, and the steps that only a batch has.

use std::time::Duration;

use anyroc::{ArgList, Buffer, Commands, ErrorKind, Grid, GroupMemory, Null, Variable};

use crate::checks::{assert_all, assert_fails, assert_same, replay};
use crate::kernels::{Stepper, advanced};
use crate::{Case, Check, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(one_argument_changes_alone).quick(),
        case!(any_kind_of_argument_can_be_set),
        case!(a_variable_changes_every_step_that_has_it).quick(),
        case!(a_variable_can_be_a_buffer),
        case!(steps_gain_and_lose_variables),
        case!(a_refused_value_changes_no_step),
        case!(a_read_back_shows_the_latest_replay).quick(),
        case!(timestamps_measure_the_steps_between_them),
    ]
}

const LEN: usize = Stepper::LEN;

fn one_argument_changes_alone(subject: &Subject) -> Check {
    let (queue, stepper, mut batch) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().batch(),
    );
    let (data, other) = (queue.zeros(LEN)?, queue.zeros(LEN)?);
    let args = (&data, &data, 1u32, stepper.rounds);
    let step = batch.launch(&stepper.advance_late, Stepper::grid(), args)?;
    replay(&queue, &mut batch)?;
    batch.set_argument(step, 3, 0u32)?;
    batch.set_argument(step, 2, 2u32)?;
    replay(&queue, &mut batch)?;
    batch.set_argument(step, 0, &other)?;
    for (refused, kind, words) in [
        (
            batch.set_argument(step, 2, 2.0f32),
            ErrorKind::InvalidLaunch,
            "argument 2",
        ),
        (
            batch.set_argument(step, 0, 2u32),
            ErrorKind::InvalidLaunch,
            "argument 0",
        ),
        (
            batch.set_argument(step, 4, 2u32),
            ErrorKind::InvalidArgument,
            "takes 4",
        ),
    ] {
        assert_fails(refused, kind, &["advance_late", words]);
    }
    replay(&queue, &mut batch)?;
    assert_all(&subject.queue()?, &other, advanced(0, [1, 2, 2]))?;
    assert_all(&queue, &data, advanced(0, [1, 2]))
}

fn any_kind_of_argument_can_be_set(subject: &Subject) -> Check {
    let (queue, mut batch) = (subject.queue()?, subject.device().batch());
    let (answer, sums) = (queue.zeros::<u32>(1)?, queue.zeros::<u64>(64)?);
    let is_null = batch.launch(
        &subject.kernel("is_null")?,
        Grid::exact(1),
        (&answer, &answer),
    )?;
    let areas = (&sums, GroupMemory(1), GroupMemory(512));
    let mirror = batch.launch(&subject.kernel("mirror")?, Grid::groups(1, 64), areas)?;
    batch.set_argument(is_null, 1, Null)?;
    // The area after it has to move.
    batch.set_argument(mirror, 1, GroupMemory(64))?;
    replay(&queue, &mut batch)?;
    let expected = (0..64).rev().map(|other| other * ((1 << 32) + 257));
    assert_same(&queue.download(&sums)?, &Vec::from_iter(expected));
    assert_all(&queue, &answer, 2)
}

fn a_variable_changes_every_step_that_has_it(subject: &Subject) -> Check {
    fn sequence(
        mut to: impl Commands,
        stepper: &Stepper,
        data: &Buffer<u32>,
        add: &Variable,
    ) -> Check {
        let (kernel, grid, mut list) = (&stepper.advance, Stepper::grid(), ArgList::new());
        // SAFETY: each work-item touches its own element.
        unsafe {
            to.launch(kernel, grid, (data, data, add))?;
            to.launch(kernel, grid, (data, data, 7u32))?;
            to.launch(kernel, grid, list.push(data).push(data).push(add))?;
        }
        Ok(())
    }
    let (queue, stepper, add) = (subject.queue()?, subject.stepper()?, Variable::new(1u32));
    let (data, mut batch, mut untouched) = (
        queue.zeros(LEN)?,
        subject.device().graph(),
        subject.device().batch(),
    );
    sequence(&mut batch, &stepper, &data, &add)?;
    sequence(&mut untouched, &stepper, &data, &add)?;
    // The replays are all still to run while the value changes.
    stepper.slow_step(&queue, &data, &data, 0)?;
    replay(&queue, &mut batch)?;
    for value in 2..10u32 {
        batch.set(&add, value)?;
        replay(&queue, &mut batch)?;
    }
    replay(&queue, &mut untouched)?;
    sequence(&queue, &stepper, &data, &add)?;
    let adds = (1..10).chain([1, 1]).flat_map(|add| [add, 7, add]);
    assert_all(&queue, &data, advanced(0, adds))
}

fn a_variable_can_be_a_buffer(subject: &Subject) -> Check {
    let (queue, stepper, mut batch) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().graph(),
    );
    let (first, second) = (queue.zeros::<u32>(LEN)?, queue.upload(&[1u32; LEN])?);
    let data = Variable::new(&first);
    batch.launch(
        &stepper.advance_late,
        Stepper::grid(),
        (&data, &data, 1u32, stepper.rounds),
    )?;
    batch.launch(&stepper.advance, Stepper::grid(), (&data, &data, 2u32))?;
    replay(&queue, &mut batch)?;
    batch.set(&data, &second)?;
    replay(&queue, &mut batch)?;
    assert_all(&subject.queue()?, &second, advanced(1, [1, 2]))?;
    assert_all(&queue, &first, advanced(0, [1, 2]))
}

fn steps_gain_and_lose_variables(subject: &Subject) -> Check {
    let (queue, stepper, mut batch) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().batch(),
    );
    let (data, add, grid) = (queue.zeros(LEN)?, Variable::new(1u32), Stepper::grid());
    assert_fails(
        batch.set(&add, 2u32),
        ErrorKind::InvalidArgument,
        &["variable"],
    );
    let loses = batch.launch(&stepper.advance, grid, (&data, &data, &add))?;
    let gains = batch.launch(&stepper.advance, grid, (&data, &data, 50u32))?;
    batch.set(&add, 2u32)?;
    batch.launch(&stepper.advance, grid, (&data, &data, &add))?;
    replay(&queue, &mut batch)?;
    batch.update(loses, grid, (&data, &data, 60u32))?;
    batch.set_argument(gains, 2, &add)?;
    replay(&queue, &mut batch)?;
    batch.set(&add, 3u32)?;
    replay(&queue, &mut batch)?;
    assert_all(&queue, &data, advanced(0, [2, 50, 2, 60, 2, 2, 60, 3, 3]))
}

fn a_refused_value_changes_no_step(subject: &Subject) -> Check {
    let (queue, stepper, mut batch) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().batch(),
    );
    let (data, floats) = (queue.zeros::<u32>(LEN)?, queue.zeros::<f32>(LEN)?);
    // Bits suit both kernels, and an integer suits only the first.
    let (bits, grid) = (Variable::new(anyroc::ByValue(1u32)), Stepper::grid());
    batch.launch(&stepper.advance, grid, (&data, &data, &bits))?;
    batch.launch(
        &subject.kernel("saxpy")?,
        grid,
        (&bits, &floats, &floats, 0u32),
    )?;
    replay(&queue, &mut batch)?;
    assert_fails(
        batch.set(&bits, 2u32),
        ErrorKind::InvalidLaunch,
        &["saxpy", "float"],
    );
    batch.launch(&stepper.advance, grid, (&data, &data, &bits))?;
    replay(&queue, &mut batch)?;
    assert_all(&queue, &data, advanced(0, [1; 3]))
}

fn a_read_back_shows_the_latest_replay(subject: &Subject) -> Check {
    let (queue, stepper, mut batch) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().graph(),
    );
    let data = queue.zeros::<u32>(LEN)?;
    batch.launch(
        &stepper.advance_late,
        Stepper::grid(),
        (&data, &data, 1u32, stepper.rounds),
    )?;
    let (on_host, empty) = (
        batch.read_back(&data.slice(1..)?)?,
        batch.read_back(&data.slice(..0)?)?,
    );
    batch.launch(&stepper.advance, Stepper::grid(), (&data, &data, 0u32))?;
    assert_same(&on_host.host_read()?, &[0; LEN - 1]);
    for expected in [1, 10] {
        replay(&queue, &mut batch)?;
        let seen = on_host.host_read()?;
        assert_same(&seen, &[expected; LEN - 1]);
        // SAFETY: each work-item touches its own element.
        let refused = unsafe { queue.replay(&mut batch) };
        assert_fails(refused, ErrorKind::InvalidArgument, &["HostRead"]);
    }
    assert!(empty.host_read()?.is_empty());
    assert_all(&queue, &data, 30)
}

fn timestamps_measure_the_steps_between_them(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    // No device gets through this many in 200 us.
    let rounds = stepper.rounds.max(1 << 20);
    for mut batch in [subject.device().batch(), subject.device().graph()] {
        let (slow, quick, grid) = (queue.zeros::<u32>(LEN)?, queue.zeros(LEN)?, Stepper::grid());
        let start = batch.timestamp();
        let launch = batch.launch(&stepper.advance_late, grid, (&slow, &slow, 1u32, rounds))?;
        let middle = batch.timestamp();
        let last = batch.launch(&stepper.advance, grid, (&quick, &quick, 1u32))?;
        let end = batch.timestamp();
        assert_fails(batch.event(start), ErrorKind::InvalidArgument, &["replay"]);
        assert_fails(
            batch.event(launch),
            ErrorKind::InvalidArgument,
            &["timestamp"],
        );
        assert_fails(
            batch.set_argument(end, 0, 1),
            ErrorKind::InvalidArgument,
            &["launch"],
        );
        replay(&queue, &mut batch)?;
        let [start, middle, first_end] =
            [batch.event(start)?, batch.event(middle)?, batch.event(end)?];
        batch.set_argument(launch, 3, 0u32)?;
        batch.set_argument(last, 2, 2u32)?;
        replay(&queue, &mut batch)?;
        let part = middle.elapsed_since(&start)?;
        let (whole, both) = (
            first_end.elapsed_since(&start)?,
            batch.event(end)?.elapsed_since(&start)?,
        );
        assert!(
            Duration::from_micros(200) < part && part <= whole && whole < both,
            "{part:?}, {whole:?} and {both:?}"
        );
        assert_all(&queue, &quick, advanced(0, [1, 2]))?;
    }
    Ok(())
}
