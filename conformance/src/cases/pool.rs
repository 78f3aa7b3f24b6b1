//! The pool of device memory, and queues that order nothing themselves.

use crate::checks::assert_same;
use crate::kernels::Stepper;
use crate::{Case, Check, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(a_queue_reuses_its_own_block_at_once).quick(),
        case!(another_queue_reuses_a_block_once_it_is_idle),
        case!(the_pool_keeps_to_its_limit),
        case!(trimming_empties_the_pool),
        case!(an_unordered_queue_keeps_its_buffers_alive),
    ]
}

const LEN: usize = Stepper::LEN;
const MIB: usize = 1 << 20;

fn a_queue_reuses_its_own_block_at_once(subject: &Subject) -> Check {
    let device = subject.open_again()?;
    let queue = device.queue()?;
    for _ in 0..5 {
        queue.fill(&queue.zeros::<u8>(MIB)?, 7)?;
    }
    let buffer = queue.zeros::<u8>(MIB)?;
    let stats = device.pool_stats();
    assert_eq!((stats.misses, stats.hits, stats.cached_bytes), (1, 5, 0));
    assert_eq!(
        (stats.used_bytes, stats.peak_used_bytes),
        (MIB as u64, MIB as u64)
    );
    assert_same(&queue.download(&buffer)?, &vec![0; MIB]);
    Ok(())
}

fn another_queue_reuses_a_block_once_it_is_idle(subject: &Subject) -> Check {
    let device = subject.open_again()?;
    let (first, second) = (device.queue()?, device.queue()?);
    drop(first.zeros::<u8>(MIB)?);
    first.finish()?;
    drop(second.zeros::<u8>(MIB)?);
    assert_eq!(
        (device.pool_stats().misses, device.pool_stats().hits),
        (1, 1)
    );
    Ok(())
}

fn the_pool_keeps_to_its_limit(subject: &Subject) -> Check {
    let device = subject.open_with("pool.limit_mib = 2")?;
    let queue = device.queue()?;
    drop(
        (0..5)
            .map(|_| queue.zeros::<u8>(MIB))
            .collect::<Result<Vec<_>, _>>()?,
    );
    queue.finish()?;
    let stats = device.pool_stats();
    assert_eq!((stats.used_bytes, stats.cached_bytes), (0, 2 * MIB as u64));
    // What is no longer asked for makes room for what is.
    for _ in 0..3 {
        drop(queue.zeros::<u8>(2 * MIB)?);
        queue.finish()?;
    }
    assert_eq!(device.pool_stats().hits, 2);
    Ok(())
}

fn trimming_empties_the_pool(subject: &Subject) -> Check {
    let device = subject.open_again()?;
    let queue = device.queue()?;
    let kept = queue.upload(&[9u32; LEN])?;
    drop(queue.zeros::<u8>(MIB)?);
    assert_eq!(device.pool_stats().cached_bytes, MIB as u64);
    device.trim_pool()?;
    assert_eq!(device.pool_stats().cached_bytes, 0);
    assert_same(&queue.download(&kept)?, &[9; LEN]);
    Ok(())
}

fn an_unordered_queue_keeps_its_buffers_alive(subject: &Subject) -> Check {
    // SAFETY: events order its uses of the two buffers.
    let (ordered, unordered, stepper) = unsafe { subject.mixed_queues() }?;
    let (seen, data) = (ordered.zeros(LEN)?, ordered.upload(&[1; LEN])?);
    unordered.wait_for(&ordered.event()?)?;
    stepper.slow_step(&unordered, &seen, &data, 0)?;
    drop(data);
    let newcomer = ordered.upload(&[100; LEN])?;
    ordered.wait_for(&unordered.event()?)?;
    assert_same(&ordered.download(&seen)?, &[3; LEN]);
    assert_same(&ordered.download(&newcomer)?, &[100; LEN]);
    Ok(())
}
