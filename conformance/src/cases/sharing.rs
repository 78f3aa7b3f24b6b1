//! Queues and devices that share a buffer: its readers, its slices, and copies from another device.

use anyroc::{ArgList, Device, ErrorKind, Language, Rows, Selector, Source};

use crate::checks::{assert_all, assert_fails, assert_same};
use crate::kernels::Stepper;
use crate::{Case, Check, Need, Subject};

pub(super) fn cases() -> Vec<Case> {
    vec![
        case!(readers_come_between_two_writes).quick(),
        case!(the_source_of_a_copy_is_not_overwritten_early),
        case!(a_buffer_with_two_readers_is_not_reused_early),
        case!(slices_are_ordered_where_they_overlap).quick(),
        case!(nothing_writes_through_a_read_only_handle),
        case!(constant_memory_is_known_to_be_read_only).needs(Need::Compiler(Language::OpenCl)),
        case!(a_queue_follows_another_devices_event),
        case!(a_copy_from_another_device_keeps_its_place_on_both),
    ]
}

const LEN: usize = Stepper::LEN;

fn readers_come_between_two_writes(subject: &Subject) -> Check {
    let (writer, stepper) = (subject.queue()?, subject.stepper()?);
    let weights = writer.zeros(LEN)?;
    stepper.slow_step(&writer, &weights, &weights, 1)?;
    let mut results = Vec::new();
    for add in 0..3u32 {
        let reader = subject.queue()?;
        let (seen, mut args) = (reader.zeros(LEN)?, ArgList::new());
        args.push(&seen).push(weights.read_only());
        // The first reader is the last to finish.
        args.push(add).push(stepper.rounds >> (2 * add));
        // SAFETY: each work-item touches its own element, and only reads the weights.
        unsafe { reader.launch(&stepper.advance_late, Stepper::grid(), &args) }?;
        results.push((seen, 3 + add));
    }
    writer.fill(&weights, 100)?;
    assert_all(&writer, &weights, 100)?;
    (results.iter()).try_for_each(|(seen, value)| assert_all(&writer, seen, *value))
}

fn the_source_of_a_copy_is_not_overwritten_early(subject: &Subject) -> Check {
    let (reader, writer, stepper) = (subject.queue()?, subject.queue()?, subject.stepper()?);
    let (source, seen) = (writer.upload(&[1; LEN])?, reader.zeros(LEN)?);
    stepper.slow_step(&reader, &seen, &seen, 0)?;
    reader.copy(&seen, &source)?;
    let fetched = reader.read_async(subject.device().pinned(LEN)?, &source)?;
    writer.write(&source, &[2; LEN])?;
    assert_same(&fetched.wait()?, &[1; LEN]);
    assert_all(&writer, &seen, 1)
}

fn a_buffer_with_two_readers_is_not_reused_early(subject: &Subject) -> Check {
    let (queues, stepper) = ([subject.queue()?, subject.queue()?], subject.stepper()?);
    for slow in 0..2 {
        let (shared, quick) = (queues[0].upload(&[1; LEN])?.read_only(), 1 - slow);
        let seen = [queues[0].zeros(LEN)?, queues[1].zeros(LEN)?];
        stepper.slow_step(&queues[slow], &seen[slow], &shared, 0)?;
        stepper.step(&queues[quick], &seen[quick], &shared, 0)?;
        drop(shared);
        let newcomer = queues[quick].upload(&[100; LEN])?;
        assert_all(&queues[quick], &seen[slow], 3)?;
        assert_all(&queues[quick], &newcomer, 100)?;
    }
    Ok(())
}

fn slices_are_ordered_where_they_overlap(subject: &Subject) -> Check {
    let (queues, stepper) = (
        [subject.queue()?, subject.queue()?, subject.queue()?],
        subject.stepper()?,
    );
    let stride = Stepper::stride(subject.device());
    let whole = queues[0].upload(&vec![1; 3 * stride])?;
    let part = |index| Stepper::part(&whole, index);
    stepper.slow_step(&queues[0], &part(0)?, &part(0)?, 0)?;
    stepper.slow_step(&queues[1], &part(1)?, &part(1)?, 1)?;
    queues[2].fill(&part(2)?, 7)?;
    // It meets the first part in one element, and the second in another.
    queues[2].fill(&whole.slice(LEN - 1..=stride)?, 9)?;
    let mut expected = vec![1; 3 * stride];
    for (index, value) in [3, 4, 7].into_iter().enumerate() {
        expected[index * stride..][..LEN].fill(value);
    }
    expected[LEN - 1..=stride].fill(9);
    assert_same(&queues[0].download(&whole)?, &expected);
    Ok(())
}

fn nothing_writes_through_a_read_only_handle(subject: &Subject) -> Check {
    let (device, queue) = (subject.device(), subject.queue()?);
    let (buffer, other) = (queue.host_zeros::<u32>(4)?, queue.upload(&[7u32; 4])?);
    let foreign = subject.open_again()?.queue()?.zeros::<u32>(4)?;
    let to = buffer.read_only().cast::<u8>()?.slice(..16)?.cast()?;
    assert!(to.is_read_only() && !buffer.is_read_only() && to == buffer);
    let (mut batch, rows) = (device.batch(), Rows::new(2, 2));
    let transfer = queue.write_async(&to, device.pinned(4)?);
    for refused in [
        queue.fill(&to, 1),
        queue.write(&to, &[1; 4]),
        queue.copy(&to, &other),
        queue.copy(&to, &foreign),
        queue.copy_2d(&to, &other, rows),
        queue.write_2d(&to, &[1; 4], rows),
        transfer.map(drop).map_err(Into::into),
        batch.fill(&to, 1),
        batch.copy(&to, &other),
        to.host_write().map(drop),
    ] {
        assert_fails(refused, ErrorKind::InvalidArgument, &["read-only"]);
    }
    queue.copy(&other, &to)?;
    assert_all(&queue, &other, 0)
}

fn constant_memory_is_known_to_be_read_only(subject: &Subject) -> Check {
    let program = subject.device().compile(Source::opencl(
        "kernel void add(global uint *to, constant uint *table, global const uint *cast_away) {
            to[get_global_id(0)] += table[0];
            ((global uint *)cast_away)[get_global_id(0)] = 5;
        }",
    ))?;
    let add = program.kernel("add")?;
    let params = add.properties().params.iter();
    let proved: Vec<_> = params.map(|param| param.is_read_only).collect();
    assert_eq!(proved, [false, true, false]);
    let (reader, writer, stepper) = (subject.queue()?, subject.queue()?, subject.stepper()?);
    let (to, written) = (reader.zeros(LEN)?, reader.zeros(LEN)?);
    let table = writer.upload(&[2; LEN])?;
    stepper.slow_step(&reader, &to, &to, 1)?;
    // SAFETY: each work-item touches its own elements.
    unsafe { reader.launch(&add, Stepper::grid(), (&to, &table, &written)) }?;
    writer.fill(&table, 100u32)?;
    assert_all(&writer, &written, 5)?;
    assert_all(&writer, &to, 3)
}

/// The same hardware again, and a device of another backend if the build has one.
fn other_devices(subject: &Subject) -> Check<Vec<Device>> {
    let emulator = Selector::new().backend("emu").device(0).open().ok();
    Ok(emulator
        .into_iter()
        .chain([subject.open_again()?])
        .collect())
}

fn a_queue_follows_another_devices_event(subject: &Subject) -> Check {
    let (ours, stepper) = (subject.queue()?, subject.stepper()?);
    for other in other_devices(subject)? {
        let (theirs, data) = (other.queue()?, ours.zeros(LEN)?);
        stepper.slow_step(&ours, &data, &data, 1)?;
        let first = ours.event()?;
        theirs.wait_for(&first)?;
        let second = theirs.event()?;
        let third = subject.queue()?;
        third.wait_for(&second)?;
        // The other device goes while its event is pending.
        drop((second, theirs, other));
        third.finish()?;
        assert!(first.is_done()?);
    }
    Ok(())
}

fn a_copy_from_another_device_keeps_its_place_on_both(subject: &Subject) -> Check {
    let (ours, stepper) = (subject.queue()?, subject.stepper()?);
    for other in other_devices(subject)? {
        let (theirs, source) = (other.queue()?, ours.zeros(LEN)?);
        let (there, back) = (theirs.zeros(LEN)?, ours.zeros(LEN)?);
        stepper.slow_step(&ours, &source, &source, 1)?;
        theirs.copy(&there, &source)?;
        ours.fill(&source, 50)?;
        // The copy back is held up, while its source is overwritten, dropped and reused.
        stepper.slow_step(&ours, &back, &back, 0)?;
        ours.copy(&back, &there)?;
        theirs.fill(&there, 60)?;
        let last = theirs.upload(&[70; LEN])?;
        ours.copy(&source, &last)?;
        drop(last);
        assert_all(&theirs, &theirs.upload(&[80; LEN])?, 80)?;
        drop((there, theirs, other));
        assert_all(&ours, &back, 1)?;
        assert_all(&ours, &source, 70)?;
    }
    Ok(())
}
