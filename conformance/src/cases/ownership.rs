//! Buffers order their own uses, drops wait for nothing, and handles cross threads.

use std::sync::Barrier;
use std::{mem, panic, thread};

use anyroc::Reaching;

use crate::checks::assert_all;
use crate::kernels::{Stepper, advanced};
use crate::{Case, Check, Stop, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(another_queue_waits_to_read).quick(),
        case!(another_queue_waits_to_overwrite).quick(),
        case!(a_buffer_passes_round_three_queues),
        case!(a_reached_buffer_is_ordered_too),
        case!(a_dropped_buffer_is_not_reused_early).quick(),
        case!(a_dropped_program_finishes_its_work),
        case!(a_dropped_queue_finishes_its_work),
        case!(dropping_does_not_wait),
        case!(handles_keep_their_device_alive),
        case!(forgotten_handles_do_no_harm),
        case!(threads_share_a_kernel).quick(),
        case!(threads_share_a_queue),
        case!(threads_share_a_buffer),
    ]
}

const LEN: usize = Stepper::LEN;
const THREADS: u32 = 4;

fn another_queue_waits_to_read(subject: &Subject) -> Check {
    let (writer, reader, stepper) = (subject.queue()?, subject.queue()?, subject.stepper()?);
    let (data, seen) = (writer.zeros(LEN)?, reader.zeros(LEN)?);
    stepper.slow_step(&writer, &data, &data, 1)?;
    assert_all(&reader, &data, 1)?;
    stepper.slow_step(&writer, &data, &data, 1)?;
    reader.copy(&seen, &data.slice(..)?)?;
    assert_all(&reader, &seen, 4)?;
    stepper.slow_step(&writer, &data, &data, 1)?;
    stepper.step(&reader, &seen, &data, 0)?;
    assert_all(&reader, &seen, 39)
}

fn another_queue_waits_to_overwrite(subject: &Subject) -> Check {
    let (reader, writer, stepper) = (subject.queue()?, subject.queue()?, subject.stepper()?);
    let (data, seen) = (reader.upload(&[1; LEN])?, reader.zeros(LEN)?);
    stepper.slow_step(&reader, &seen, &data, 0)?;
    writer.fill(&data, 2)?;
    writer.flush()?;
    assert_all(&reader, &seen, 3)?;
    stepper.slow_step(&reader, &seen, &data, 0)?;
    writer.write(&data, &[9; LEN])?;
    assert_all(&reader, &seen, 6)?;
    assert_all(&reader, &data, 9)
}

fn a_buffer_passes_round_three_queues(subject: &Subject) -> Check {
    let (queues, stepper) = (
        [subject.queue()?, subject.queue()?, subject.queue()?],
        subject.stepper()?,
    );
    let data = queues[0].zeros(LEN)?;
    stepper.slow_step(&queues[0], &data, &data, 0)?;
    (1..100).try_for_each(|add| stepper.step(&queues[add as usize % 3], &data, &data, add))?;
    assert_all(&queues[1], &data, advanced(0, 0..100))
}

fn a_reached_buffer_is_ordered_too(subject: &Subject) -> Check {
    // SAFETY: the observer reads only after a download that waits for the launch.
    let (first, observer, stepper) = unsafe { subject.mixed_queues() }?;
    let second = first.device().queue()?;
    let (reached, data) = (first.zeros::<u32>(LEN)?, first.zeros::<u32>(LEN)?);
    let args = Reaching((&data, &data, 1u32, 2 * stepper.rounds), &[&reached]);
    // SAFETY: each work-item touches its own element.
    unsafe { first.launch(&stepper.advance_late, Stepper::grid(), args) }?;
    assert_all(&second, &reached, 0)?;
    assert_all(&observer, &data, 1)
}

fn a_dropped_buffer_is_not_reused_early(subject: &Subject) -> Check {
    let (first, second, stepper) = (subject.queue()?, subject.queue()?, subject.stepper()?);
    let seen = first.zeros(LEN)?;
    stepper.slow_step(&first, &seen, &first.upload(&[1; LEN])?, 0)?;
    stepper.step(&first, &first.zeros(LEN)?, &seen, 5)?;
    first.flush()?;
    let newcomers = (100..108)
        .map(|value| Ok((second.upload(&[value; LEN])?, value)))
        .collect::<Check<Vec<_>>>()?;
    assert_all(&first, &seen, 3)?;
    newcomers
        .iter()
        .try_for_each(|(buffer, value)| assert_all(&second, buffer, *value))
}

fn a_dropped_program_finishes_its_work(subject: &Subject) -> Check {
    let (queue, stepper) = (
        subject.queue()?,
        subject.stepper_of(&Subject::load_common(subject.device())?)?,
    );
    let data = queue.zeros(LEN)?;
    stepper.slow_step(&queue, &data, &data, 1)?;
    stepper.step(&queue, &data, &data, 2)?;
    drop(stepper);
    assert_all(&subject.queue()?, &data, 5)
}

fn a_dropped_queue_finishes_its_work(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let data = queue.zeros(LEN)?;
    stepper.slow_step(&queue, &data, &data, 1)?;
    stepper.step(&queue, &data, &data, 2)?;
    drop(queue);
    assert_all(&subject.queue()?, &data, 5)
}

fn dropping_does_not_wait(subject: &Subject) -> Check {
    // On a busy machine this thread can lose the race with a short piece of work.
    for steps in [1, 4, 16, 64] {
        let (queue, stepper) = (
            subject.queue()?,
            subject.stepper_of(&Subject::load_common(subject.device())?)?,
        );
        let data = queue.zeros(LEN)?;
        (0..steps).try_for_each(|_| stepper.slow_step(&queue, &data, &data, 1))?;
        let event = queue.event()?;
        drop((data, stepper, queue));
        let was_running = !event.is_done()?;
        event.wait()?;
        if was_running {
            return Ok(());
        }
    }
    Err(Stop::fail(
        "the work was always done when its buffer, program and queue had been dropped",
    ))
}

fn handles_keep_their_device_alive(subject: &Subject) -> Check {
    let device = subject.open_again()?;
    let (queue, stepper) = (
        device.queue()?,
        subject.stepper_of(&Subject::load_common(&device)?)?,
    );
    drop(device);
    let data = queue.zeros(LEN)?;
    stepper.step(&queue, &data, &data, 1)?;
    assert_all(&queue, &data, 1)?;
    // Everything goes while this runs, and the device that is left must not mind.
    stepper.slow_step(&queue, &data, &data, 1)?;
    drop((queue, stepper, data));
    a_dropped_queue_finishes_its_work(subject)
}

fn forgotten_handles_do_no_harm(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let data = queue.zeros(LEN)?;
    stepper.slow_step(&queue, &data, &data, 1)?;
    mem::forget((queue.event()?, data.clone(), queue));
    assert_all(&subject.queue()?, &data, 1)
}

/// Runs `work` on several threads that start together.
fn on_threads(work: impl Fn(u32) -> Check + Sync) -> Check {
    let start = Barrier::new(THREADS as usize);
    let work = &|index| {
        start.wait();
        work(index)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS)
            .map(|index| scope.spawn(move || work(index)))
            .collect();
        threads.into_iter().try_for_each(|thread| {
            thread
                .join()
                .unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    })
}

/// OpenCL keeps arguments in the kernel object, where another thread's would replace them.
fn threads_share_a_kernel(subject: &Subject) -> Check {
    let stepper = subject.stepper()?;
    on_threads(|index| {
        let (queue, adds) = (subject.queue()?, 1000 * index..1000 * index + 300);
        let data = queue.zeros(LEN)?;
        adds.clone()
            .try_for_each(|add| stepper.step(&queue, &data, &data, add))?;
        assert_all(&queue, &data, advanced(0, adds))
    })
}

fn threads_share_a_queue(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    on_threads(|index| {
        (0..20).try_for_each(|round| {
            let data = queue.upload(&[index; LEN])?;
            (round..round + 5).try_for_each(|add| stepper.step(&queue, &data, &data, add))?;
            assert_all(&queue, &data, advanced(index, round..round + 5))
        })
    })
}

/// Equal steps give the same result in any order, unless two of them overlap.
fn threads_share_a_buffer(subject: &Subject) -> Check {
    let stepper = subject.stepper()?;
    let (a, b) = (subject.queue()?.zeros(LEN)?, subject.queue()?.zeros(LEN)?);
    on_threads(|_| {
        let queue = subject.queue()?;
        (0..25).try_for_each(|_| {
            [&a, &b]
                .into_iter()
                .try_for_each(|data| stepper.step(&queue, data, data, 1))
        })
    })?;
    [a, b].iter().try_for_each(|data| {
        assert_all(
            &subject.queue()?,
            data,
            advanced(0, [1; 25 * THREADS as usize]),
        )
    })
}
