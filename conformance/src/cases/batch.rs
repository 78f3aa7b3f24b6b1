//! Recorded batches.

use anyroc::{Batch, Buffer, Commands, ErrorKind, Grid, GroupMemory, Queue, Step};

use crate::checks::{assert_fails, assert_same, noise, replay};
use crate::kernels::{Stepper, advanced};
use crate::{Case, Check, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(a_replay_equals_direct_calls).quick(),
        case!(recording_runs_nothing),
        case!(copies_and_fills_at_any_offset),
        case!(a_long_batch_keeps_its_order),
        case!(arguments_change_while_replays_run).quick(),
        case!(buffers_and_grids_change_between_replays),
        case!(group_memory_changes_between_replays),
        case!(a_refused_update_changes_nothing),
        case!(a_batch_grows_after_a_replay),
        case!(a_batch_owns_what_it_uses).quick(),
        case!(replays_on_two_queues_take_turns),
        case!(another_device_cannot_replay_it),
    ]
}

fn record_step(batch: &mut Batch, stepper: &Stepper, data: &Buffer<u32>, add: u32) -> Check<Step> {
    Ok(batch.launch(&stepper.advance, Stepper::grid(), (data, data, add))?)
}

fn record_slow_step(
    batch: &mut Batch,
    stepper: &Stepper,
    data: &Buffer<u32>,
    add: u32,
) -> Check<Step> {
    Ok(batch.launch(
        &stepper.advance_late,
        Stepper::grid(),
        (data, data, add, stepper.rounds),
    )?)
}

#[track_caller]
fn assert_steps(queue: &Queue, data: &Buffer<u32>, adds: impl IntoIterator<Item = u32>) -> Check {
    assert_same(&queue.download(data)?, &[advanced(0, adds); Stepper::LEN]);
    Ok(())
}

fn a_replay_equals_direct_calls(subject: &Subject) -> Check {
    fn sequence(
        mut commands: impl Commands,
        stepper: &Stepper,
        [a, b]: &[Buffer<u32>; 2],
    ) -> Check {
        // SAFETY: each work-item touches its own element.
        unsafe { commands.launch(&stepper.advance, Stepper::grid(), (b, a, 1u32)) }?;
        commands.fill(&a.slice(..16)?, 5)?;
        commands.copy(&a.slice(16..)?, &b.slice(..48)?)?;
        // SAFETY: as above.
        unsafe { commands.launch(&stepper.advance, Stepper::grid(), (a, a, 2u32)) }?;
        Ok(())
    }
    let (queue, stepper, mut batch) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().batch(),
    );
    let mut model: Vec<u32> = (0..64).collect();
    let direct = [queue.upload(&model)?, queue.zeros(64)?];
    let recorded = [queue.upload(&model)?, queue.zeros(64)?];
    sequence(&mut batch, &stepper, &recorded)?;
    for _ in 0..3 {
        sequence(&queue, &stepper, &direct)?;
        replay(&queue, &mut batch)?;
        model = (0..64)
            .map(|i| {
                if i < 16 {
                    advanced(5, [2])
                } else {
                    advanced(model[i - 16], [1, 2])
                }
            })
            .collect();
    }
    assert_same(&queue.download(&direct[0])?, &model);
    assert_same(&queue.download(&recorded[0])?, &model);
    Ok(())
}

fn recording_runs_nothing(subject: &Subject) -> Check {
    let (queue, stepper, mut batch) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().batch(),
    );
    let data = queue.zeros(Stepper::LEN)?;
    replay(&queue, &mut batch)?;
    batch.launch(&stepper.advance, Grid::cover(0, 64), (&data, &data, 1u32))?;
    batch.fill(&data.slice(..0)?, 1)?;
    replay(&queue, &mut batch)?;
    record_step(&mut batch, &stepper, &data, 1)?;
    subject.device().finish()?;
    assert_steps(&queue, &data, [])
}

fn copies_and_fills_at_any_offset(subject: &Subject) -> Check {
    let (queue, mut batch) = (subject.queue()?, subject.device().batch());
    let mut model = noise(1024, 1);
    let bytes = queue.upload(&model)?;
    batch.fill(&bytes.slice(1..8)?, 0xab)?;
    batch.fill(&bytes.slice(10..22)?.cast::<u16>()?, 0x0201)?;
    batch.fill(&bytes.slice(32..96)?.cast::<u64>()?, 0x0807_0605_0403_0201)?;
    batch.fill(&bytes.slice(101..200)?.cast::<[u8; 3]>()?, [9, 8, 7])?;
    batch.copy(&bytes.slice(515..818)?, &bytes.slice(..303)?)?;
    replay(&queue, &mut batch)?;
    model[1..8].fill(0xab);
    model[10..22].copy_from_slice(&[1, 2].repeat(6));
    model[32..96].copy_from_slice(&[1, 2, 3, 4, 5, 6, 7, 8].repeat(8));
    model[101..200].copy_from_slice(&[9, 8, 7].repeat(33));
    model.copy_within(..303, 515);
    assert_same(&queue.download(&bytes)?, &model);
    Ok(())
}

fn a_long_batch_keeps_its_order(subject: &Subject) -> Check {
    let (queue, stepper, mut batch) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().batch(),
    );
    let data = queue.zeros(Stepper::LEN)?;
    (0..1100).try_for_each(|add| record_step(&mut batch, &stepper, &data, add).map(drop))?;
    (0..2).try_for_each(|_| replay(&queue, &mut batch))?;
    assert_steps(&queue, &data, (0..1100).chain(0..1100))
}

/// The first replay is still in its slow kernel while all the others are changed and started.
fn arguments_change_while_replays_run(subject: &Subject) -> Check {
    let (queue, stepper, mut batch) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().batch(),
    );
    let data = queue.zeros(Stepper::LEN)?;
    let slow = record_slow_step(&mut batch, &stepper, &data, 0)?;
    let fast = record_step(&mut batch, &stepper, &data, 1)?;
    replay(&queue, &mut batch)?;
    for round in 1..20u32 {
        batch.update(slow, Stepper::grid(), (&data, &data, 2 * round, 1u32))?;
        batch.update(fast, Stepper::grid(), (&data, &data, 2 * round + 1))?;
        replay(&queue, &mut batch)?;
    }
    assert_steps(&queue, &data, 0..40)
}

fn buffers_and_grids_change_between_replays(subject: &Subject) -> Check {
    let (queue, shape, mut batch) = (
        subject.queue()?,
        subject.kernel("shape")?,
        subject.device().batch(),
    );
    let step = batch.launch(&shape, Grid::exact(0), (queue.zeros::<u32>(6)?,))?;
    let mut results = Vec::new();
    for (grid, expected) in [
        (Grid::groups(2, 64), [64, 1, 1, 2, 1, 1]),
        (Grid::groups([3, 2, 4], [8, 4, 2]), [8, 4, 2, 3, 2, 4]),
        (Grid::cover(0, 64), [0; 6]),
        (Grid::groups([5, 6], [1, 7]), [1, 7, 1, 5, 6, 1]),
    ] {
        let seen = queue.zeros::<u32>(6)?;
        batch.update(step, grid, (&seen,))?;
        replay(&queue, &mut batch)?;
        results.push((seen, expected));
    }
    for (seen, expected) in results {
        assert_eq!(queue.download(&seen)?, expected);
    }
    Ok(())
}

fn group_memory_changes_between_replays(subject: &Subject) -> Check {
    let (queue, mirror, mut batch) = (
        subject.queue()?,
        subject.kernel("mirror")?,
        subject.device().batch(),
    );
    let (first, second, grid) = (
        queue.zeros::<u64>(64)?,
        queue.zeros::<u64>(64)?,
        Grid::groups(1, 64),
    );
    let step = batch.launch(&mirror, grid, (&first, GroupMemory(64), GroupMemory(512)))?;
    replay(&queue, &mut batch)?;
    batch.update(step, grid, (&second, GroupMemory(9000), GroupMemory(512)))?;
    replay(&queue, &mut batch)?;
    let expected: Vec<_> = (0..64)
        .rev()
        .map(|other| other * ((1 << 32) + 257))
        .collect();
    assert_same(&queue.download(&first)?, &expected);
    assert_same(&queue.download(&second)?, &expected);
    Ok(())
}

fn a_refused_update_changes_nothing(subject: &Subject) -> Check {
    let (queue, stepper, mut batch) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().batch(),
    );
    let data = queue.zeros(Stepper::LEN)?;
    let step = record_step(&mut batch, &stepper, &data, 1)?;
    replay(&queue, &mut batch)?;
    assert_fails(
        batch.update(step, Grid::groups(1, 1), (&data, &data, 2u64)),
        ErrorKind::InvalidLaunch,
        &["advance", "argument 2"],
    );
    let foreign = record_step(&mut subject.device().batch(), &stepper, &data, 1)?;
    assert_fails(
        batch.update(foreign, Stepper::grid(), (&data, &data, 3u32)),
        ErrorKind::InvalidArgument,
        &["batch"],
    );
    replay(&queue, &mut batch)?;
    assert_steps(&queue, &data, [1, 1])
}

fn a_batch_grows_after_a_replay(subject: &Subject) -> Check {
    let (queue, stepper, mut batch) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().batch(),
    );
    let data = queue.zeros(Stepper::LEN)?;
    record_slow_step(&mut batch, &stepper, &data, 1)?;
    replay(&queue, &mut batch)?;
    record_step(&mut batch, &stepper, &data, 2)?;
    replay(&queue, &mut batch)?;
    assert_steps(&queue, &data, [1, 1, 2])
}

fn a_batch_owns_what_it_uses(subject: &Subject) -> Check {
    let (queue, mut batch) = (subject.queue()?, subject.device().batch());
    let result = queue.zeros(Stepper::LEN)?;
    {
        let (stepper, data) = (
            subject.stepper_of(&Subject::load_common(subject.device())?)?,
            queue.zeros(Stepper::LEN)?,
        );
        record_slow_step(&mut batch, &stepper, &data, 1)?;
        record_step(&mut batch, &stepper, &data, 2)?;
        batch.copy(&result, &data)?;
    }
    subject.device().finish()?;
    let before = queue.upload(&[77u32; Stepper::LEN])?;
    replay(&queue, &mut batch)?;
    drop(batch);
    let after = subject.queue()?.upload(&[88u32; Stepper::LEN])?;
    assert_steps(&queue, &result, [1, 2])?;
    assert_same(&queue.download(&before)?, &[77; Stepper::LEN]);
    assert_same(&queue.download(&after)?, &[88; Stepper::LEN]);
    Ok(())
}

fn replays_on_two_queues_take_turns(subject: &Subject) -> Check {
    let (first, second, stepper, mut batch) = (
        subject.queue()?,
        subject.queue()?,
        subject.stepper()?,
        subject.device().batch(),
    );
    let data = first.zeros(Stepper::LEN)?;
    record_slow_step(&mut batch, &stepper, &data, 1)?;
    record_step(&mut batch, &stepper, &data, 2)?;
    replay(&first, &mut batch)?;
    replay(&second, &mut batch)?;
    stepper.step(&first, &data, &data, 3)?;
    assert_steps(&second, &data, [1, 2, 1, 2, 3])
}

fn another_device_cannot_replay_it(subject: &Subject) -> Check {
    let mut batch = subject.device().batch();
    batch.fill(&subject.queue()?.zeros::<u32>(1)?, 1)?;
    // SAFETY: the batch has no kernel.
    assert_fails(
        unsafe { subject.open_again()?.queue()?.replay(&mut batch) },
        ErrorKind::InvalidArgument,
        &["device"],
    );
    Ok(())
}
