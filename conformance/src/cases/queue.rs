//! Queues and events.

use std::thread;
use std::time::{Duration, Instant};

use anyroc::ErrorKind;

use crate::checks::{assert_fails, assert_same};
use crate::kernels::{Stepper, advanced};
use crate::{Case, Check, Stop, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(work_of_every_kind_runs_in_order).quick(),
        case!(many_queues_work_side_by_side),
        case!(polling_alone_sees_an_event_done).quick(),
        case!(a_wait_can_time_out),
        case!(an_event_holds_another_queue_back).quick(),
        case!(an_event_outlives_its_queue),
        case!(timestamps_measure_the_work_between_them).quick(),
    ]
}

fn work_of_every_kind_runs_in_order(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let (a, b, c) = (
        queue.upload(&[1; Stepper::LEN])?,
        queue.zeros(Stepper::LEN)?,
        queue.zeros(Stepper::LEN)?,
    );
    stepper.slow_step(&queue, &b, &a, 1)?;
    queue.fill(&a, 50)?;
    queue.copy(&c, &b)?;
    stepper.slow_step(&queue, &b, &a, 2)?;
    queue.write(&a, &[60; Stepper::LEN])?;
    stepper.step(&queue, &a, &a, 3)?;
    queue.flush()?;
    for (buffer, expected) in [(a, 183), (b, 152), (c, 4)] {
        assert_same(&queue.download(&buffer)?, &[expected; Stepper::LEN]);
    }
    Ok(())
}

/// More than a GPU has hardware queues for one process.
fn many_queues_work_side_by_side(subject: &Subject) -> Check {
    let stepper = subject.stepper()?;
    let mut lanes = Vec::new();
    for start in 0..10 {
        let queue = subject.queue()?;
        lanes.push((start, queue.upload(&[start; Stepper::LEN])?, queue));
    }
    for add in 0..20 {
        lanes
            .iter()
            .try_for_each(|(_, data, queue)| stepper.step(queue, data, data, add))?;
    }
    for (start, data, queue) in lanes {
        assert_same(
            &queue.download(&data)?,
            &[advanced(start, 0..20); Stepper::LEN],
        );
    }
    Ok(())
}

fn polling_alone_sees_an_event_done(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    assert!(
        queue.event()?.wait_timeout(Duration::MAX)?,
        "an event of a queue that has had no work"
    );
    let data = queue.zeros(Stepper::LEN)?;
    stepper.slow_step(&queue, &data, &data, 1)?;
    let event = queue.event()?;
    while !event.is_done()? {
        thread::sleep(Duration::from_millis(1));
    }
    assert!(event.is_done()? && event.wait_timeout(Duration::ZERO)?);
    assert_same(&queue.download(&data)?, &[1; Stepper::LEN]);
    Ok(())
}

fn a_wait_can_time_out(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let data = queue.zeros(Stepper::LEN)?;
    // On a busy machine this thread can lose the race with a short piece of work.
    for steps in [1, 4, 16, 64] {
        (0..steps).try_for_each(|_| stepper.slow_step(&queue, &data, &data, 1))?;
        let event = queue.event()?;
        let timed_out = !event.is_done()? && !event.wait_timeout(Duration::from_micros(100))?;
        event.wait()?;
        assert!(event.is_done()?);
        if timed_out {
            return Ok(());
        }
    }
    Err(Stop::fail(
        "every event was done at once, although its work takes a second",
    ))
}

fn an_event_holds_another_queue_back(subject: &Subject) -> Check {
    // SAFETY: the event orders the two queues, and nothing else does.
    let (first, second, stepper) = unsafe { subject.mixed_queues() }?;
    let (slow, seen) = (first.zeros(Stepper::LEN)?, first.zeros(Stepper::LEN)?);
    (0..2).try_for_each(|_| stepper.slow_step(&first, &slow, &slow, 1))?;
    let event = first.event()?;
    second.wait_for(&event)?;
    first.wait_for(&event)?;
    stepper.step(&second, &seen, &slow, 1)?;
    assert_same(&second.download(&seen)?, &[13; Stepper::LEN]);
    Ok(())
}

fn an_event_outlives_its_queue(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let data = queue.zeros(Stepper::LEN)?;
    stepper.slow_step(&queue, &data, &data, 9)?;
    drop(queue.event()?);
    let event = queue.event()?;
    drop(queue);
    let other = subject.queue()?;
    other.wait_for(&event)?;
    thread::scope(|scope| {
        scope
            .spawn(|| event.wait())
            .join()
            .expect("waiting does not panic")
    })?;
    assert_same(&other.download(&data)?, &[9; Stepper::LEN]);
    Ok(())
}

fn timestamps_measure_the_work_between_them(subject: &Subject) -> Check {
    let (queue, mut stepper) = (subject.queue()?, subject.stepper()?);
    // A busy machine lowers the measured count. No device gets through this many in 200 us.
    stepper.rounds = stepper.rounds.max(1 << 20);
    let data = queue.zeros(Stepper::LEN)?;
    let clock = Instant::now();
    let start = queue.timestamp()?;
    stepper.slow_step(&queue, &data, &data, 1)?;
    let middle = queue.timestamp()?;
    stepper.slow_step(&queue, &data, &data, 1)?;
    let end = queue.timestamp()?;
    let (part, whole) = (middle.elapsed_since(&start)?, end.elapsed_since(&start)?);
    let on_host = clock.elapsed();
    // Wide enough for any load on the machine, and narrow enough to show a wrong unit.
    assert!(
        Duration::from_micros(200) < part && part < whole && whole < 2 * on_host,
        "{part:?} and {whole:?}, in {on_host:?} on the host"
    );
    assert_eq!(start.elapsed_since(&end)?, Duration::ZERO);
    assert_fails(
        queue.event()?.elapsed_since(&start),
        ErrorKind::InvalidArgument,
        &["timestamp"],
    );
    Ok(())
}
