//! Events and transfers as futures, and their callbacks.

use std::pin::pin;
use std::sync::mpsc;
use std::task::{Context, Waker};

use crate::checks::{assert_all, assert_same, block_on};
use crate::kernels::{Stepper, advanced};
use crate::{Case, Check, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(events_and_transfers_can_be_awaited).quick(),
        case!(a_future_can_change_tasks_or_be_dropped),
        case!(each_callback_comes_once_its_event_is_done),
        case!(a_callback_can_use_the_device_and_outlive_its_handles),
    ]
}

const LEN: usize = Stepper::LEN;

fn events_and_transfers_can_be_awaited(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let (data, mut pinned) = (queue.zeros(LEN)?, subject.device().pinned(LEN)?);
    pinned.fill(1);
    block_on(async {
        let pinned = queue.write_async(&data, pinned)?.await?;
        stepper.slow_step(&queue, &data, &data, 1)?;
        let event = queue.event()?;
        (&event).await?;
        assert!(event.is_done()?);
        event.await?;
        stepper.slow_step(&queue, &data, &data, 2)?;
        assert_same(
            &queue.read_async(pinned, &data)?.await?,
            &[advanced(1, [1, 2]); LEN],
        );
        Ok(())
    })
}

fn a_future_can_change_tasks_or_be_dropped(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let (data, mut pinned) = (queue.zeros(LEN)?, subject.device().pinned(LEN)?);
    let mut nobody = Context::from_waker(Waker::noop());
    pinned.fill(5);
    stepper.slow_step(&queue, &data, &data, 1)?;
    let _ = pin!(queue.write_async(&data, pinned)?.into_future()).poll(&mut nobody);
    let mut kept = pin!(queue.event()?.into_future());
    if kept.as_mut().poll(&mut nobody).is_pending() {
        block_on(kept)?;
    }
    assert_all(&queue, &data, 5)
}

fn each_callback_comes_once_its_event_is_done(subject: &Subject) -> Check {
    let (queues, stepper) = ([subject.queue()?, subject.queue()?], subject.stepper()?);
    let (data, (sender, calls)) = (queues[0].zeros(LEN)?, mpsc::channel());
    stepper.slow_step(&queues[0], &data, &data, 0)?;
    let mut events = Vec::new();
    for index in 0..40 {
        stepper.step(&queues[index % 2], &data, &data, 1)?;
        events.push((index, queues[index % 2].event()?));
    }
    for (index, event) in events.into_iter().rev() {
        let (sender, same) = (sender.clone(), event.clone());
        event.on_done(move |outcome| {
            drop(sender.send((index, outcome.and_then(|()| same.is_done()))))
        })?;
    }
    drop(sender);
    let mut seen = Vec::new();
    for (index, is_done) in calls {
        assert!(is_done?, "callback {index} came early");
        seen.push(index);
    }
    seen.sort_unstable();
    assert_same(&seen, &Vec::from_iter(0..40));
    Ok(())
}

fn a_callback_can_use_the_device_and_outlive_its_handles(subject: &Subject) -> Check {
    let device = subject.open_again()?;
    let (queue, stepper) = (
        device.queue()?,
        subject.stepper_of(&Subject::load_common(&device)?)?,
    );
    let (data, (sender, result)) = (queue.zeros(LEN)?, mpsc::channel());
    stepper.slow_step(&queue, &data, &data, 1)?;
    let transfer = queue.read_async(device.pinned(LEN)?, &data)?;
    drop((device, stepper));
    transfer.on_done(move |pinned| {
        let both = move || Check::Ok([pinned?.to_vec(), queue.download(&data)?]);
        drop(sender.send(both()));
    })?;
    assert_same(
        &result.recv().expect("the callback is called")?.concat(),
        &[1; 2 * LEN],
    );
    Ok(())
}
