//! The checker knows each buffer's bounds, life and contents as the application does.

use anyroc::FindingKind::{OutOfBounds, ReadOnlyWrite, Uninitialised, UseAfterFree};
use anyroc::{
    AddressOf, Buffer, Config, Invocation, Library, PackedArgs, Reaching, Rows, bytemuck,
};
use anyroc_test_support::{Trial, cases};

use crate::rig::{LEN, Rig, compiler, found, found_in, grid};

pub fn trials() -> Vec<Trial> {
    cases!(compiler();
        a_slice_has_its_own_bounds,
        a_buffer_has_its_exact_size,
        every_way_to_pass_a_buffer_keeps_its_bounds_and_mode,
        invocations_keep_bounds_and_modes,
        a_pooled_block_counts_as_new,
        every_way_to_write_initialises,
        a_copy_carries_what_was_never_written,
        a_download_of_what_was_never_written_is_found,
        padding_may_be_downloaded,
        a_dropped_buffer_is_freed_whatever_the_pool_does,
        a_buffer_may_be_dropped_while_work_names_it,
    )
}

fn a_slice_has_its_own_bounds() {
    let rig = Rig::new();
    let whole = rig.zeros(3 * LEN);
    let middle = whole.slice(LEN..2 * LEN).unwrap();
    rig.run("put", (&middle, 0, 5)).unwrap();
    for shift in [1, -1] {
        let finding = found_in(rig.run("put", (&middle, shift, 5)), OutOfBounds, "put");
        assert_eq!(finding.argument.as_deref(), Some("to"));
    }
    let empty = whole.slice(LEN..LEN).unwrap();
    found(rig.run("put", (&empty, 0, 5)), OutOfBounds);
    rig.run("put", (&whole, 1, 5)).unwrap();
}

fn a_buffer_has_its_exact_size() {
    let rig = Rig::new();
    let (host, lent) = (rig.queue.host_zeros(LEN), rig.device.lend_mut(vec![0; LEN]));
    for buffer in [&rig.zeros(LEN), &host.unwrap(), &lent.unwrap()] {
        let finding = found_in(rig.run("put", (buffer, 1, 5)), OutOfBounds, "put");
        assert_eq!(finding.sites[0].work_item, Some([LEN as u32 - 1, 0, 0]));
        rig.run("put", (buffer, 0, 6)).unwrap();
        assert_eq!(rig.queue.download(buffer).unwrap(), [6; LEN]);
    }
}

/// `write` writes to a slice, or that many elements further on.
#[track_caller]
fn keeps_bounds_and_mode(rig: &Rig, write: impl Fn(&Buffer<i32>, i32) -> anyroc::Result<()>) {
    let slice = rig.zeros(3 * LEN).slice(LEN..2 * LEN).unwrap();
    write(&slice, 0).unwrap();
    found(write(&slice, 1), OutOfBounds);
    found(write(&slice.read_only(), 0), ReadOnlyWrite);
    write(&slice, 0).unwrap();
}

fn every_way_to_pass_a_buffer_keeps_its_bounds_and_mode() {
    let rig = Rig::new();
    keeps_bounds_and_mode(&rig, |to, shift| rig.run("put", (to, shift, 5)));
    keeps_bounds_and_mode(&rig, |to, shift| rig.run("put_at", (AddressOf(to), shift)));
    keeps_bounds_and_mode(&rig, |to, shift| {
        let block = [to.address()?, shift as u64];
        rig.run(
            "put",
            Reaching(PackedArgs(bytemuck::bytes_of(&block)), &[to]),
        )
    });
    keeps_bounds_and_mode(&rig, |to, shift| {
        let table = rig.queue.upload(&[to.address()? + 4 * shift as u64])?;
        rig.run("put_through", Reaching((table,), &[to]))
    });
    let lent = rig.device.lend(vec![0; LEN]).unwrap();
    found_in(rig.run("put", (&lent, 0, 5)), ReadOnlyWrite, "put");
    assert_eq!(lent.reclaim().unwrap(), [0; LEN]);
}

fn invocations_keep_bounds_and_modes() {
    let rig = Rig::new();
    let library = Library::new("checked", &rig.queue).unwrap();
    library.add_program(rig.program.clone()).unwrap();
    let template = (Invocation::new("put", grid())
        .reserve("to")
        .reserve("shift"))
    .arg("value", 5);
    keeps_bounds_and_mode(&rig, |to, shift| {
        let mut invocation = template.clone();
        invocation.bind("to", to)?;
        invocation.bind("shift", shift)?;
        // SAFETY: no kernel can leave the emulator's memory.
        unsafe { library.launch(&invocation) }?;
        rig.queue.finish()
    });
}

fn a_pooled_block_counts_as_new() {
    let rig = Rig::new();
    let out = rig.zeros(LEN);
    rig.run("get", (&out, rig.zeros(LEN))).unwrap();
    found_in(
        rig.run("get", (&out, rig.uninit(LEN))),
        Uninitialised,
        "get",
    );
    rig.run("get", (&out, rig.zeros(LEN))).unwrap();
    assert_eq!(rig.device.pool_stats().hits, 2);
}

fn every_way_to_write_initialises() {
    let rig = Rig::with(
        Config::default()
            .transfer_threads(2)
            .transfer_threshold_kib(64),
    );
    let (queue, out, values) = (&rig.queue, rig.zeros(LEN), [9; LEN]);
    let other = Rig::new();
    let rows = Rows::new(8, LEN / 8);
    type Write<'a> = &'a dyn Fn(&Buffer<i32>) -> anyroc::Result<()>;
    let ways: [Write<'_>; 8] = [
        &|to| queue.write(to, &values),
        &|to| queue.fill(to, 9),
        &|to| queue.fill(&to.cast()?, [9u8; 256]),
        &|to| queue.copy(to, &queue.host_zeros(LEN)?),
        &|to| queue.copy(to, &other.zeros(LEN)),
        &|to| queue.write_2d(to, &values, rows),
        &|to| {
            queue
                .write_async(to, rig.device.pinned(LEN)?)?
                .wait()
                .map(drop)
        },
        &|to| rig.run("put", (to, 0, 9)),
    ];
    for write in ways {
        let whole = rig.uninit(2 * LEN);
        let (written, rest) = (whole.slice(..LEN).unwrap(), whole.slice(LEN..).unwrap());
        write(&written).unwrap();
        rig.run("get", (&out, &written)).unwrap();
        found(rig.run("get", (&out, &rest)), Uninitialised);
    }
    let staged = queue.upload(&vec![9; 1 << 16]).unwrap();
    rig.run("get", (&out, staged.slice((1 << 16) - LEN..).unwrap()))
        .unwrap();
    assert_eq!(queue.download(&staged).unwrap(), vec![9; 1 << 16]);
}

fn a_copy_carries_what_was_never_written() {
    let rig = Rig::new();
    let (out, copy) = (rig.zeros(LEN), rig.zeros(LEN));
    rig.queue.copy(&copy, &rig.uninit(LEN)).unwrap();
    rig.queue.finish().unwrap();
    found(rig.run("get", (&out, &copy)), Uninitialised);

    let striped = rig.uninit(LEN);
    let rows = Rows::new(7, LEN / 8).destination_pitch(8);
    rig.queue.copy_2d(&striped, &rig.zeros(LEN), rows).unwrap();
    let finding = found(rig.run("get", (&out, &striped)), Uninitialised);
    assert_eq!(finding.sites[0].work_item, Some([7, 0, 0]));
}

fn a_download_of_what_was_never_written_is_found() {
    let rig = Rig::new();
    let partly = rig.uninit(LEN + 1);
    rig.run("put", (&partly, 0, 9)).unwrap();
    let finding = found(rig.queue.download(&partly), Uninitialised);
    assert!(finding.message.contains("byte 256"), "{finding}");
    let pinned = rig.device.pinned(LEN + 1).unwrap();
    found(
        rig.queue.read_async(pinned, &partly).unwrap().wait(),
        Uninitialised,
    );
    assert_eq!(
        rig.queue.download(&partly.slice(..LEN).unwrap()).unwrap(),
        [9; LEN]
    );
}

fn padding_may_be_downloaded() {
    let rig = Rig::new();
    let padded = rig.uninit(1 << 16);
    let rows = Rows::new(3, 1 << 14).destination_pitch(4);
    (rig.queue.copy_2d(&padded, &rig.zeros(1 << 16), rows)).unwrap();
    assert_eq!(rig.queue.download(&padded).unwrap()[..3], [0; 3]);
    let one = padded.slice(..4).unwrap();
    assert_eq!(rig.queue.download(&one).unwrap()[..3], [0; 3]);
}

fn a_dropped_buffer_is_freed_whatever_the_pool_does() {
    for config in [Config::default(), Config::default().pool_limit_mib(0)] {
        let rig = Rig::with(config);
        let stale = rig.zeros(LEN).address().unwrap();
        found_in(rig.run("put_at", (stale, 0)), UseAfterFree, "put_at");
        let successor = rig.zeros(LEN);
        found_in(rig.run("put_at", (stale, 0)), UseAfterFree, "put_at");
        assert_eq!(rig.queue.download(&successor).unwrap(), [0; LEN]);

        let on_host = rig.queue.host_zeros::<i32>(LEN).unwrap().address().unwrap();
        found(rig.run("put_at", (on_host, 0)), UseAfterFree);
    }
}

fn a_buffer_may_be_dropped_while_work_names_it() {
    let rig = Rig::new();
    let (held, flag) = (
        rig.device.queue().unwrap(),
        rig.queue.host_zeros::<i32>(1).unwrap(),
    );
    let (input, out) = (rig.queue.upload(&[9; LEN]).unwrap(), rig.zeros(LEN));
    rig.queue.finish().unwrap();
    rig.start_on(&held, "wait_for", grid(), (&flag,));
    rig.start_on(&held, "get", grid(), (&out, input));
    // This launch comes after the drop, and runs before the one that still needs the buffer.
    rig.run("nothing", ()).unwrap();
    rig.start_on(
        &rig.queue,
        "put_at",
        anyroc::Grid::exact(1),
        (flag.address().unwrap(), 0),
    );
    assert_eq!(held.download(&out).unwrap(), [1; LEN]);
}
