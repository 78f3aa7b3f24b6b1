//! Host buffers that the host uses in place, and the caller's own memory as a buffer.

use std::sync::Arc;
use std::{mem, panic, thread};

use anyroc::{ErrorKind, Loan, LoanError};

use crate::checks::{assert_all, assert_fails, assert_same};
use crate::kernels::Stepper;
use crate::{Case, Check, Stop, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(the_host_and_kernels_take_turns).quick(),
        case!(a_guard_keeps_out_only_what_conflicts),
        case!(a_forgotten_guard_keeps_the_device_out_and_a_panic_does_not),
        case!(no_thread_sees_work_half_done),
        case!(kernels_read_lent_memory).quick(),
        case!(kernels_write_lent_memory),
        case!(an_owner_lives_until_the_device_is_past_it),
    ]
}

const LEN: usize = Stepper::LEN;

fn the_host_and_kernels_take_turns(subject: &Subject) -> Check {
    let (queues, stepper) = ([subject.queue()?, subject.queue()?], subject.stepper()?);
    let (input, output) = (queues[0].host_zeros(LEN)?, queues[0].host_zeros(LEN)?);
    input.host_write()?.fill(1);
    for (round, queue) in (1..).zip(queues.iter().cycle().take(4)) {
        stepper.slow_step(queue, &output, &input.read_only(), 0)?;
        // It has to wait for the kernel, which reads the old value late.
        input.host_write()?.iter_mut().for_each(|value| *value += 1);
        assert_same(&output.host_read()?, &[3 * round; LEN]);
    }
    let on_device = queues[0].zeros::<u32>(LEN)?;
    assert_fails(
        on_device.host_read(),
        ErrorKind::InvalidArgument,
        &["host memory"],
    );
    Ok(())
}

fn a_guard_keeps_out_only_what_conflicts(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let (whole, seen) = (
        queue.host_zeros(2 * Stepper::stride(subject.device()))?,
        queue.zeros(LEN)?,
    );
    let (low, high) = (Stepper::part(&whole, 0)?, Stepper::part(&whole, 1)?);
    queue.fill(&whole, 1)?;
    stepper.step(&queue, &low, &low, 1)?;
    let (reading, again) = (low.host_read()?, low.slice(1..)?.host_read()?);
    stepper.step(&queue, &high, &low.read_only(), 0)?;
    // SAFETY: each work-item touches its own element.
    let launch = unsafe { queue.launch(&stepper.advance, Stepper::grid(), (&low, &low, 1u32)) };
    for refused in [launch, queue.fill(&whole, 0), whole.host_write().map(drop)] {
        assert_fails(
            refused,
            ErrorKind::InvalidArgument,
            &["reading", "HostRead"],
        );
    }
    let mut writing = high.host_write()?;
    writing[0] += 1;
    for refused in [queue.copy(&seen, &high), high.host_read().map(drop)] {
        assert_fails(
            refused,
            ErrorKind::InvalidArgument,
            &["writing", "HostWrite"],
        );
    }
    assert_eq!((reading[0], again[0]), (4, 4));
    drop((reading, again, writing));
    queue.copy(&low, &high)?;
    assert_eq!(queue.download(&low)?[..2], [13, 12]);
    Ok(())
}

fn a_forgotten_guard_keeps_the_device_out_and_a_panic_does_not(subject: &Subject) -> Check {
    let queue = subject.queue()?;
    let buffer = queue.host_zeros::<u32>(LEN)?;
    let mut guard = buffer.host_write()?;
    let panicking = move || {
        guard.fill(2);
        panic::resume_unwind(Box::new(()))
    };
    assert!(thread::spawn(panicking).join().is_err());
    assert_all(&queue, &buffer, 2)?;

    let leaked: &'static [u32] = Box::leak(Box::new(mem::ManuallyDrop::new(buffer.host_read()?)));
    assert_fails(
        queue.fill(&buffer, 3),
        ErrorKind::InvalidArgument,
        &["HostRead"],
    );
    drop(buffer);
    subject.device().finish()?;
    // This would be given the same memory, had it been freed.
    assert_all(&queue, &queue.host_zeros(LEN)?, 0)?;
    assert_same(leaked, &[2; LEN]);
    Ok(())
}

/// Two threads fill a buffer, one on the device and one in place, and a third looks. Any call may be refused.
fn no_thread_sees_work_half_done(subject: &Subject) -> Check {
    let queue = subject.queue()?;
    let buffer = &queue.host_zeros::<u32>(1 << 12)?;
    let repeat = |attempt: &dyn Fn(u32) -> anyroc::Result<()>| {
        let mut rounds = 0;
        while rounds < 30 {
            match attempt(rounds) {
                Err(error) if error.to_string().contains("the host is") => {}
                outcome => rounds += outcome.map(|()| 1)?,
            }
            thread::yield_now();
        }
        Check::Ok(())
    };
    let look = |elements: &[u32]| {
        let first = elements[0];
        thread::yield_now();
        assert_same(elements, &vec![first; elements.len()]);
    };
    thread::scope(|scope| {
        let device = scope.spawn(|| repeat(&|round| queue.fill(buffer, round)));
        let writer = scope.spawn(|| {
            repeat(&|round| {
                let mut elements = buffer.host_write()?;
                elements.fill(100 + round);
                look(&elements);
                Ok(())
            })
        });
        repeat(&|_| buffer.host_read().map(|elements| look(&elements)))?;
        ([device, writer].into_iter())
            .try_for_each(|thread| thread.join().unwrap_or_else(|it| panic::resume_unwind(it)))
    })
}

/// A driver may refuse a loan, but must then give the owner back whole.
fn unless_refused<O: AsRef<[u32]>>(
    loan: Result<Loan<u32, O>, LoanError<O>>,
    len: usize,
) -> Check<Loan<u32, O>> {
    match loan {
        Err(refusal) if refusal.error().kind() == ErrorKind::Unsupported => {
            let reason = refusal.to_string();
            assert_eq!(refusal.into_inner().as_ref().len(), len);
            Err(Stop::skip(reason))
        }
        other => Ok(other?),
    }
}

fn kernels_read_lent_memory(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let owner: Arc<[u32]> = (0..10_000).collect();
    let (loan, seen) = (
        unless_refused(subject.device().lend(owner.clone()), 10_000)?,
        queue.zeros(LEN)?,
    );
    // SAFETY: each work-item touches its own element, and only reads the loan.
    unsafe { queue.launch(&stepper.advance, Stepper::grid(), (&seen, &loan, 1u32)) }?;
    assert_same(
        &queue.download(&seen)?,
        &Vec::from_iter((0..LEN as u32).map(|it| 3 * it + 1)),
    );
    assert_same(&queue.download(&loan)?, &owner);
    assert_eq!(loan.slice(3..)?.host_read()?.as_ptr(), owner[3..].as_ptr());
    assert_fails(
        queue.fill(&loan, 0),
        ErrorKind::InvalidArgument,
        &["read-only"],
    );
    let nothing = subject.device().lend(Vec::<u32>::new())?;
    assert!(queue.download(&nothing)?.is_empty() && nothing.host_read()?.is_empty());
    Ok(())
}

fn kernels_write_lent_memory(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let owner = vec![1u32; 100_000];
    let address = owner.as_ptr();
    let loan = unless_refused(subject.device().lend_mut(owner), 100_000)?;
    stepper.step(&queue, &loan, &loan, 1)?;
    loan.host_write()?[0] += 1;
    let slice = loan.slice(1..)?;
    let refusal = loan.reclaim().expect_err("there is another handle");
    assert_fails::<()>(
        Err(refusal.error().clone()),
        ErrorKind::InvalidArgument,
        &["handle"],
    );
    let loan = refusal.into_inner();
    drop(slice);
    stepper.slow_step(&queue, &loan, &loan, 0)?;
    let owner = loan.reclaim()?;
    assert_eq!(
        (owner.as_ptr(), owner[0], owner[LEN - 1], owner[LEN]),
        (address, 15, 12, 1)
    );
    Ok(())
}

fn an_owner_lives_until_the_device_is_past_it(subject: &Subject) -> Check {
    /// It spoils its elements when it is dropped.
    struct Spoiling(
        Vec<u32>,
        #[allow(dead_code, reason = "it is counted")] Arc<()>,
    );
    impl AsRef<[u32]> for Spoiling {
        fn as_ref(&self) -> &[u32] {
            &self.0
        }
    }
    impl Drop for Spoiling {
        fn drop(&mut self) {
            self.0.fill(100);
            std::hint::black_box(&self.0);
        }
    }
    let (queue, stepper, alive) = (subject.queue()?, subject.stepper()?, Arc::new(()));
    let owner = Spoiling(vec![1; 100_000], alive.clone());
    let (loan, seen) = (
        unless_refused(subject.device().lend(owner), 100_000)?,
        queue.zeros(LEN)?,
    );
    stepper.slow_step(&queue, &seen, &loan, 0)?;
    drop(loan);
    assert_all(&queue, &seen, 3)?;
    subject.device().finish()?;
    assert_eq!(Arc::strong_count(&alive), 1, "the owner was not dropped");
    Ok(())
}
