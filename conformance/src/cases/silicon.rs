//! What a real card can get wrong and a simulation cannot, since its memory is always coherent.

use anyroc::{Grid, Language, Source};

use crate::checks::{assert_same, noise};
use crate::kernels::{Stepper, advanced};
use crate::{Case, Check, Need, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(every_atomic_works_on_host_memory)
            .needs(Need::Compiler(Language::Portable))
            .quick(),
        case!(a_long_batch_sees_every_update).quick(),
        case!(host_and_device_memory_stay_in_step).quick(),
    ]
}

/// Many AMD cards ignore all atomics but add and the two swaps on fine-grained host memory.
fn every_atomic_works_on_host_memory(subject: &Subject) -> Check {
    const ITEMS: u32 = 256;
    let source = Source::portable(
        "KERNEL void atomics(GLOBAL uint32_t *x) {
            uint32_t i = get_global_id(0);
            atomic_add(&x[0], i);
            atomic_sub(&x[1], i);
            atomic_min(&x[2], i + 7);
            atomic_max(&x[3], i + 2000);
            atomic_and(&x[4], ~(1u << i % 8));
            atomic_or(&x[5], 1u << i % 16);
            atomic_xor(&x[6], i + 1);
        }",
    );
    let (kernel, queue) = (
        subject.device().compile(source)?.kernel("atomics")?,
        subject.queue()?,
    );
    let values = queue.host_zeros::<u32>(7)?;
    queue.fill(&values, 1000)?;
    // SAFETY: the kernel touches seven elements, and only with atomics.
    unsafe { queue.launch(&kernel, Grid::groups(ITEMS / 64, 64), (&values,)) }?;
    let sum = (0..ITEMS).sum::<u32>();
    let expected = [
        1000 + sum,
        1000u32.wrapping_sub(sum),
        7,
        ITEMS + 1999,
        1000 & !0xff,
        0xffff,
        (1..=ITEMS).fold(1000, |all, next| all ^ next),
    ];
    assert_eq!(
        queue.download(&values)?,
        expected,
        "the results of add, sub, min, max, and, or and xor"
    );
    Ok(())
}

/// HIP's graphs are reported to replay stale arguments once they have a few hundred nodes.
fn a_long_batch_sees_every_update(subject: &Subject) -> Check {
    const STEPS: u32 = 300;
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let mut buffers = Vec::new();
    for _ in 0..3 {
        buffers.push(queue.upload(&[1u32; Stepper::LEN])?);
    }
    let (mut batch, grid) = (subject.device().batch(), Stepper::grid());
    let mut steps = Vec::new();
    for add in 0..STEPS {
        steps.push(batch.launch(&stepper.advance, grid, (&buffers[0], &buffers[0], add))?);
    }
    // Each round moves every step to another buffer, while the replay before it may still run.
    let adds = |round: u32| round * STEPS..(round + 1) * STEPS;
    for (round, buffer) in (0..).zip(&buffers) {
        for (&step, add) in steps.iter().zip(adds(round)) {
            batch.update(step, grid, (buffer, buffer, add))?;
        }
        // SAFETY: each work-item touches its own element.
        unsafe { queue.replay(&mut batch) }?;
    }
    for (round, buffer) in (0..).zip(&buffers) {
        assert_eq!(
            queue.download(buffer)?,
            [advanced(1, adds(round)); Stepper::LEN],
            "replay {round}. On the hip backend, try graphs = false under [hip] in the configuration"
        );
    }
    Ok(())
}

/// On an APU both kinds of memory are the host's, the CPU may do the copies, and the driver counts
/// system memory as free. A missing fence shows here as stale data.
fn host_and_device_memory_stay_in_step(subject: &Subject) -> Check {
    let (device, queue, stepper) = (subject.device(), subject.queue()?, subject.stepper()?);
    let (on_host, on_device) = (
        queue.host_zeros::<u32>(Stepper::LEN)?,
        queue.zeros(Stepper::LEN)?,
    );
    for seed in 1..=8 {
        let sent: Vec<_> = noise(Stepper::LEN, seed)
            .into_iter()
            .map(u32::from)
            .collect();
        queue.write(&on_host, &sent)?;
        stepper.step(&queue, &on_device, &on_host, 1)?;
        stepper.step(&queue, &on_host, &on_device, 2)?;
        for (buffer, steps) in [(&on_host, 2), (&on_device, 1)] {
            let expected: Vec<_> = sent
                .iter()
                .map(|&value| advanced(value, 1..=steps))
                .collect();
            assert_same(&queue.download(buffer)?, &expected);
        }
    }
    let (free, total) = (device.free_memory()?, device.info().total_memory);
    assert!(free <= Some(total), "{free:?} of {total} bytes are free");
    Ok(())
}
