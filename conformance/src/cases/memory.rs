//! Buffers, fills and copies.

use anyroc::{ErrorKind, Grid, Pod, Queue, bytemuck};

use crate::checks::{assert_fails, assert_same, noise};
use crate::{Case, Check, Stop, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(round_trips_any_size).quick(),
        case!(zeros_are_zero_in_reused_memory).quick(),
        case!(empty_buffers_work),
        case!(writes_and_reads_at_any_offset).quick(),
        case!(copies_at_any_offset).quick(),
        case!(copies_within_one_buffer),
        case!(fills_any_range_with_any_element).quick(),
        case!(a_write_is_done_with_its_slice_on_return),
        case!(slices_and_casts_share_the_memory),
        case!(bad_ranges_are_refused),
        case!(addresses_are_what_kernels_see),
        case!(out_of_memory_leaves_the_device_usable),
    ]
}

/// Offsets and lengths on and off every alignment that a driver may prefer.
const RANGES: [(usize, usize); 7] = [
    (0, 1),
    (1, 2),
    (3, 255),
    (4, 64),
    (130, 1),
    (256, 256),
    (517, 1531),
];

fn round_trips_any_size(subject: &Subject) -> Check {
    let queue = subject.queue()?;
    for len in [1, 3, 4, 255, 4097, 65_536, (4 << 20) + 1] {
        let bytes = noise(len, len as u32);
        assert_same(&queue.download(&queue.upload(&bytes)?)?, &bytes);
    }
    Ok(())
}

fn zeros_are_zero_in_reused_memory(subject: &Subject) -> Check {
    let queue = subject.queue()?;
    for len in [1, 1001, 65_536] {
        drop(queue.upload(&vec![0xffu8; len])?);
        queue.finish()?;
        assert_same(&queue.download(&queue.zeros::<u8>(len)?)?, &vec![0; len]);
    }
    Ok(())
}

fn empty_buffers_work(subject: &Subject) -> Check {
    let queue = subject.queue()?;
    let full = queue.upload(&[1u32, 2])?;
    for empty in [queue.zeros(0)?, queue.upload(&[])?, full.slice(2..)?] {
        queue.fill(&empty, 9)?;
        queue.write(&empty, &[])?;
        queue.copy(&empty, &full.slice(..0)?)?;
        assert!(empty.is_empty() && queue.download(&empty)?.is_empty());
    }
    assert_eq!(queue.download(&full)?, [1, 2]);
    Ok(())
}

fn writes_and_reads_at_any_offset(subject: &Subject) -> Check {
    let queue = subject.queue()?;
    let mut model = noise(2048, 1);
    let buffer = queue.upload(&model)?;
    for (start, len) in RANGES {
        // The host's side is off its alignment too.
        let fresh = &noise(len + 1, start as u32)[1..];
        queue.write(&buffer.slice(start..start + len)?, fresh)?;
        model[start..start + len].copy_from_slice(fresh);
        assert_same(&queue.download(&buffer)?, &model);

        let mut guarded = vec![0xa5; len + 2];
        queue.read(&mut guarded[1..=len], &buffer.slice(start..start + len)?)?;
        assert_same(&guarded, &[&[0xa5], fresh, &[0xa5]].concat());
    }
    Ok(())
}

fn copies_at_any_offset(subject: &Subject) -> Check {
    let queue = subject.queue()?;
    let (source, mut model) = (noise(4096, 1), noise(2048, 2));
    let (from, to) = (queue.upload(&source)?, queue.upload(&model)?);
    for (start, len) in RANGES {
        for origin in [0, 1, 1026] {
            queue.copy(
                &to.slice(start..start + len)?,
                &from.slice(origin..origin + len)?,
            )?;
            model[start..start + len].copy_from_slice(&source[origin..origin + len]);
            assert_same(&queue.download(&to)?, &model);
        }
    }
    assert_same(&queue.download(&from)?, &source);
    Ok(())
}

fn copies_within_one_buffer(subject: &Subject) -> Check {
    let queue = subject.queue()?;
    let mut model = noise(1000, 1);
    let buffer = queue.upload(&model)?;
    queue.copy(&buffer.slice(501..)?, &buffer.slice(2..501)?)?;
    model.copy_within(2..501, 501);
    assert_fails(
        queue.copy(&buffer.slice(..600)?, &buffer.slice(400..)?),
        ErrorKind::InvalidArgument,
        &["overlap"],
    );
    assert_same(&queue.download(&buffer)?, &model);
    Ok(())
}

fn fills_any_range_with_any_element(subject: &Subject) -> Check {
    fn fill<T: Pod>(queue: &Queue) -> Check {
        let size = size_of::<T>();
        let mut model = noise(300 * size, 1);
        let bytes = queue.upload(&model)?;
        for (start, end) in [(0, 1), (1, 4), (5, 262), (299, 300)] {
            let pattern = noise(size, end as u32);
            queue.fill(
                &bytes.cast::<T>()?.slice(start..end)?,
                bytemuck::pod_read_unaligned(&pattern),
            )?;
            model[start * size..end * size].copy_from_slice(&pattern.repeat(end - start));
        }
        assert_eq!(queue.download(&bytes)?, model, "elements of {size} bytes");
        Ok(())
    }
    let queue = subject.queue()?;
    let fills = [
        fill::<u8>,
        fill::<u16>,
        fill::<[u8; 3]>,
        fill::<u32>,
        fill::<u64>,
        fill::<[u32; 3]>,
        fill::<[u32; 4]>,
        fill::<[u64; 32]>,
    ];
    fills.iter().try_for_each(|fill| fill(&queue))
}

fn a_write_is_done_with_its_slice_on_return(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    for len in [64, 1 << 18] {
        let (busy, buffer) = (queue.zeros(64)?, queue.zeros(len)?);
        let mut host = vec![1u32; len];
        stepper.slow_step(&queue, &busy, &busy, 0)?;
        queue.write(&buffer, &host)?;
        host.fill(2);
        assert_same(&queue.download(&buffer)?, &vec![1; len]);
    }
    Ok(())
}

fn slices_and_casts_share_the_memory(subject: &Subject) -> Check {
    let queue = subject.queue()?;
    let words = queue.upload(&[0u32, 1, 2, 3, 4, 5])?;
    let inner = words.slice(1..)?.slice(1..=2)?;
    queue.fill(&inner.cast::<u8>()?.slice(3..5)?, 0xff)?;
    assert_eq!(queue.download(&words)?, [0, 1, 0xff00_0002, 0xff, 4, 5]);
    drop(words);
    assert_eq!(queue.download(&inner.cast::<u64>()?)?, [0xff_ff00_0002]);
    Ok(())
}

fn bad_ranges_are_refused(subject: &Subject) -> Check {
    let queue = subject.queue()?;
    let (ten, three) = (queue.upload(&[7u8; 10])?, queue.upload(&[8u8; 3])?);
    let kind = ErrorKind::InvalidArgument;
    assert_fails(ten.slice(4..11), kind, &["11", "10"]);
    assert_fails(ten.slice(..=usize::MAX), kind, &["10"]);
    assert_fails(ten.cast::<u32>(), kind, &["10", "u32"]);
    assert_fails(ten.slice(1..5)?.cast::<u32>(), kind, &["alignment"]);
    assert_fails(queue.write(&ten, &[0; 11]), kind, &["10", "11"]);
    assert_fails(queue.read(&mut [0; 9], &ten), kind, &["9", "10"]);
    assert_fails(queue.copy(&three, &ten), kind, &["3", "10"]);
    assert_eq!(
        (queue.download(&ten)?, queue.download(&three)?),
        (vec![7; 10], vec![8; 3])
    );
    Ok(())
}

fn addresses_are_what_kernels_see(subject: &Subject) -> Check {
    let (queue, address_of) = (subject.queue()?, subject.kernel("address_of")?);
    let (seen, buffer) = (queue.zeros::<u64>(1)?, queue.zeros::<u32>(4096)?);
    let address = match buffer.address() {
        Err(error) if error.kind() == ErrorKind::Unsupported => return Err(Stop::skip(error)),
        address => address?,
    };
    assert_eq!(buffer.slice(3..)?.address()?, address + 12);
    for start in [0, 2048, 0] {
        // SAFETY: it writes one element, and does not follow the pointer.
        unsafe {
            queue.launch(
                &address_of,
                Grid::exact(1),
                (&seen, &buffer.slice(start..)?),
            )
        }?;
        assert_eq!(queue.download(&seen)?, [address + 4 * start as u64]);
    }
    Ok(())
}

fn out_of_memory_leaves_the_device_usable(subject: &Subject) -> Check {
    let (queue, stepper, info) = (
        subject.queue()?,
        subject.stepper()?,
        subject.device().info(),
    );
    let kept = queue.upload(&[1; 64])?;
    for len in [
        info.total_memory as usize / 4 + 1,
        usize::MAX / 4,
        usize::MAX,
    ] {
        assert_fails(queue.zeros::<u32>(len), ErrorKind::OutOfMemory, &[]);
    }
    // This gets past the facade's limit, to a driver that cannot give all of its memory.
    if info.max_allocation == info.total_memory && !info.shares_host_memory {
        // SAFETY: it is never read.
        assert_fails(
            unsafe { queue.uninit::<u8>(info.max_allocation as usize) },
            ErrorKind::OutOfMemory,
            &[],
        );
    }
    let fresh = queue.zeros(64)?;
    stepper.step(&queue, &fresh, &kept, 2)?;
    assert_same(&queue.download(&fresh)?, &[5; 64]);
    Ok(())
}
