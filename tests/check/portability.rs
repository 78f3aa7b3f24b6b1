//! Launches that only another backend would refuse.

use anyroc::FindingKind::NotPortable;
use anyroc::{AddressOf, Config, Grid, Reaching};
use anyroc_test_support::{Trial, cases};

use crate::rig::{LEN, Rig, compiler, found, grid};

pub fn trials() -> Vec<Trial> {
    cases!(compiler();
        a_slice_that_opencl_refuses_is_found,
        what_opencl_takes_is_not,
        too_many_groups_for_hip_are_found,
    )
}

fn a_slice_that_opencl_refuses_is_found() {
    let rig = Rig::new();
    let whole = rig.zeros(2 * LEN);
    let odd = whole.slice(3..).unwrap();
    let finding = found(rig.run("put", (&odd, 0, 5)), NotPortable);
    assert_eq!(finding.argument.as_deref(), Some("to"));
    assert_eq!(finding.sites[0].kernel.as_deref(), Some("put"));
    assert!(finding.message.contains("byte 12"), "{finding}");
    assert_eq!(rig.queue.download(&whole).unwrap()[2..4], [0, 5]);

    let mut batch = rig.device.batch();
    batch.fill(&odd, 0).unwrap();
    batch
        .launch(&rig.kernel("put"), grid(), (&odd, 0, 5))
        .unwrap();
    // SAFETY: the slice is long enough.
    unsafe { rig.queue.replay(&mut batch) }.unwrap();
    assert_eq!(
        found(rig.queue.finish(), NotPortable).sites[0].step,
        Some(1)
    );

    let lenient = Rig::with(Config::default().emu_check_portability(false));
    let odd = lenient.zeros(2 * LEN).slice(3..).unwrap();
    lenient.run("put", (&odd, 0, 5)).unwrap();
}

fn what_opencl_takes_is_not() {
    let rig = Rig::new();
    let step = rig.device.info().sub_range_alignment / size_of::<i32>();
    let whole = rig.zeros(step + LEN);
    let (aligned, odd) = (whole.slice(step..).unwrap(), whole.slice(3..).unwrap());
    rig.run("put", (&aligned, 0, 5)).unwrap();
    rig.run("put_at", (AddressOf(&odd), 0)).unwrap();
    rig.run("put", Reaching((&whole, 0, 5), &[&odd])).unwrap();
}

fn too_many_groups_for_hip_are_found() {
    let rig = Rig::new();
    let run = |groups: [u32; 2]| {
        rig.start_on(&rig.queue, "nothing", Grid::cover(groups, [1, 1]), ());
        rig.queue.finish()
    };
    let most = rig.device.info().max_groups[1];
    run([1, most]).unwrap();
    run([most + 1, 1]).unwrap();
    assert!(
        found(run([1, most + 1]), NotPortable)
            .message
            .contains("in y")
    );
}
