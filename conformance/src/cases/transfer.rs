//! Large copies, pinned and host memory, rectangles, and copies between devices.

use std::mem;

use anyroc::{ErrorKind, Rows, Selector};

use crate::checks::{assert_fails, assert_same, noise};
use crate::kernels::Stepper;
use crate::{Case, Check, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(staged_copies_of_any_size_and_offset),
        case!(staged_copies_keep_their_place_in_the_queue),
        case!(a_large_copy_comes_back_whole).quick(),
        case!(pinned_copies_run_behind_the_host).quick(),
        case!(an_abandoned_transfer_still_arrives),
        case!(a_refused_transfer_gives_its_memory_back),
        case!(kernels_use_host_memory).quick(),
        case!(rectangles_move_in_every_direction),
        case!(a_rectangle_must_fit),
        case!(copies_cross_devices_and_backends),
    ]
}

const LEN: usize = Stepper::LEN;
/// Sends even short copies through the pipeline, on any device.
const ALWAYS_STAGED: &str = "transfer = { threads = 3, block_kib = 8, threshold_kib = 0 }";

fn staged_copies_of_any_size_and_offset(subject: &Subject) -> Check {
    let queue = subject.open_with(ALWAYS_STAGED)?.queue()?;
    let mut model = noise(200_003, 1);
    let buffer = queue.upload(&model)?;
    for (start, len) in [(0, 1), (3, 4096), (5, 8193), (4097, 49_152), (1, 200_001)] {
        let (part, fresh) = (buffer.slice(start..start + len)?, noise(len, len as u32));
        queue.write(&part, &fresh)?;
        model[start..start + len].copy_from_slice(&fresh);
        assert_same(&queue.download(&part)?, &fresh);
        assert_same(&queue.download(&buffer)?, &model);
    }
    Ok(())
}

fn staged_copies_keep_their_place_in_the_queue(subject: &Subject) -> Check {
    let device = subject.open_with(ALWAYS_STAGED)?;
    let stepper = subject.stepper_of(&Subject::load_common(&device)?)?;
    let (first, second) = (device.queue()?, device.queue()?);
    for writer in [&first, &second] {
        let (data, seen) = (first.upload(&[1; 20_000])?, first.zeros(20_000)?);
        stepper.slow_step(&first, &seen, &data, 0)?;
        writer.write(&data, &[2; 20_000])?;
        stepper.slow_step(&first, &data, &data, 1)?;
        assert_same(&writer.download(&data)?[LEN - 1..=LEN], &[7, 2]);
        assert_same(&writer.download(&seen)?[LEN - 1..=LEN], &[3, 0]);
    }
    Ok(())
}

fn a_large_copy_comes_back_whole(subject: &Subject) -> Check {
    let (queue, bytes) = (subject.queue()?, noise(1_000_003, 2).repeat(34));
    assert_same(&queue.download(&queue.upload(&bytes)?)?, &bytes);
    Ok(())
}

fn pinned_copies_run_behind_the_host(subject: &Subject) -> Check {
    let (copies, kernels, stepper) = (subject.queue()?, subject.queue()?, subject.stepper()?);
    let (data, mut input, mut output) = (
        copies.zeros(LEN)?,
        subject.device().pinned(LEN)?,
        subject.device().pinned(LEN + 1)?,
    );
    assert_same(&output, &[0; LEN + 1]);
    // On a busy machine this thread can lose the race with a short piece of work.
    let ran_behind = [1, 4, 16, 64].into_iter().map(|steps| -> Check<bool> {
        input.fill(steps);
        let sent =
            copies.write_async(&data, mem::replace(&mut input, subject.device().pinned(0)?))?;
        let spare = subject.device().pinned(0)?;
        (0..steps).try_for_each(|_| stepper.slow_step(&kernels, &data, &data, 0))?;
        let fetched = copies.read_async(mem::replace(&mut output, spare), &data)?;
        let was_running = !fetched.event().is_done()?;
        (input, output) = (sent.wait()?, fetched.wait()?);
        assert_same(
            &output[LEN - 1..],
            &[steps.wrapping_mul(3u32.wrapping_pow(steps)), 0],
        );
        Ok(was_running)
    });
    let mut verdicts = ran_behind.filter(|verdict| !matches!(verdict, Ok(false)));
    verdicts
        .next()
        .expect("an asynchronous read always waited for the kernels before it")
        .map(drop)
}

fn an_abandoned_transfer_still_arrives(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    for abandon in [drop, mem::forget] {
        let (data, mut pinned) = (queue.zeros(LEN)?, subject.device().pinned(LEN)?);
        pinned.fill(5);
        stepper.slow_step(&queue, &data, &data, 1)?;
        abandon(queue.write_async(&data, pinned)?);
        // This would be given the same memory, had it been freed.
        subject.device().pinned::<u32>(LEN)?.fill(6);
        assert_same(&queue.download(&data)?, &[5; LEN]);
    }
    Ok(())
}

fn a_refused_transfer_gives_its_memory_back(subject: &Subject) -> Check {
    let (queue, mut pinned) = (subject.queue()?, subject.device().pinned::<u32>(3)?);
    pinned.copy_from_slice(&[1, 2, 3]);
    let refusal = queue
        .write_async(&queue.zeros(4)?, pinned)
        .expect_err("3 elements do not fill 4");
    assert_fails::<()>(
        Err(refusal.error().clone()),
        ErrorKind::InvalidArgument,
        &["4", "3"],
    );
    assert_same(
        &refusal.into_pinned().expect("nothing was started"),
        &[1, 2, 3],
    );
    let foreign = queue.read_async(subject.open_again()?.pinned::<u32>(4)?, &queue.zeros(4)?);
    assert_fails(
        foreign.map_err(Into::into),
        ErrorKind::InvalidArgument,
        &["another device"],
    );
    Ok(())
}

fn kernels_use_host_memory(subject: &Subject) -> Check {
    let (queue, stepper) = (subject.queue()?, subject.stepper()?);
    let (input, output, device) = (
        queue.host_zeros(LEN)?,
        queue.host_zeros(LEN)?,
        queue.zeros(LEN)?,
    );
    assert_same(&queue.download(&input)?, &[0; LEN]);
    for value in [2, 5] {
        queue.write(&input, &[value; LEN])?;
        stepper.step(&queue, &output, &input, 1)?;
        queue.copy(&device, &output)?;
        assert_same(&queue.download(&output)?, &[3 * value + 1; LEN]);
        assert_same(&queue.download(&device)?, &[3 * value + 1; LEN]);
    }
    Ok(())
}

fn rectangles_move_in_every_direction(subject: &Subject) -> Check {
    let queue = subject.queue()?;
    for (count, width, to_pitch, from_pitch) in [
        (5, 7, 11, 13),
        (4, 16, 16, 64),
        (3, 8, 32, 8),
        (1, 9, usize::MAX, 9),
        (0, 4, 4, 4),
    ] {
        let rows = Rows::new(width, count)
            .destination_pitch(to_pitch)
            .source_pitch(from_pitch);
        let (before, source) = (noise(300, 3), noise(300, 4));
        let mut expected = before.clone();
        for row in 0..count {
            expected[3 + row * to_pitch..][..width]
                .copy_from_slice(&source[1 + row * from_pitch..][..width]);
        }
        let (copied, written, mut read) = (queue.upload(&before)?, queue.upload(&before)?, before);
        let on_device = queue.upload(&source)?.slice(1..)?;
        queue.copy_2d(&copied.slice(3..)?, &on_device, rows)?;
        queue.write_2d(&written.slice(3..)?, &source[1..], rows)?;
        queue.read_2d(&mut read[3..], &on_device, rows)?;
        for found in [queue.download(&copied)?, queue.download(&written)?, read] {
            assert_same(&found, &expected);
        }
    }
    Ok(())
}

fn a_rectangle_must_fit(subject: &Subject) -> Check {
    let queue = subject.queue()?;
    let (to, from) = (queue.zeros::<u16>(20)?, queue.zeros::<u16>(30)?);
    let refused = |to, rows, words| {
        assert_fails(
            queue.copy_2d(to, &from, rows),
            ErrorKind::InvalidArgument,
            words,
        )
    };
    refused(
        &to,
        Rows::new(5, 3).destination_pitch(8),
        &["21", "destination has 20"],
    );
    refused(
        &to,
        Rows::new(5, 3).source_pitch(4),
        &["source's pitch of 4"],
    );
    refused(&to, Rows::new(2, usize::MAX), &["destination has 20"]);
    refused(&from, Rows::new(2, 2), &["overlap"]);
    Ok(())
}

fn copies_cross_devices_and_backends(subject: &Subject) -> Check {
    let emulator = Selector::new().backend("emu").device(0).open().ok();
    let ours = subject.queue()?;
    for (other, bytes) in [
        (Some(subject.open_again()?), noise(1_000_003, 5).repeat(17)),
        (emulator, noise(1001, 6)),
    ] {
        let Some(theirs) = other.map(|device| device.queue()).transpose()? else {
            continue;
        };
        let (there, back) = (theirs.zeros(bytes.len())?, ours.zeros(bytes.len())?);
        theirs.copy(&there, &ours.upload(&bytes)?)?;
        ours.copy(&back, &there)?;
        assert_same(&ours.download(&back)?, &bytes);
    }
    Ok(())
}
