//! Graphs, with the device paused so that updates surely come before earlier replays have run.

use anyroc::{ArgList, Grid, Null};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Driver, Sim, Stack};

use super::{advance, on, open, prebuilt};

pub fn cases() -> Vec<Trial> {
    let name = "an_update_leaves_pending_replays_alone";
    let mut cases: Vec<_> = Sim::all()
        .map(|sim| on(sim, name, &[], an_update_leaves_pending_replays_alone))
        .collect();
    let null = Sim::new(Stack::V6_3).options(["--null"]);
    cases.push(on(
        null,
        "endless_updates_keep_memory_flat",
        &[],
        endless_updates_keep_memory_flat,
    ));
    cases
}

fn an_update_leaves_pending_replays_alone() {
    let (device, driver) = (open(0), Driver::find().unwrap());
    let (queue, kernel, grid) = (device.queue().unwrap(), advance(&device), Grid::exact(1));
    let [value, copy] = [(); 2].map(|()| queue.zeros::<u32>(2).unwrap());
    let mut batch = device.batch();
    let step = batch.launch(&kernel, grid, (&value, &value, 1u32)).unwrap();
    batch.fill(&value.slice(1..).unwrap(), 0x0102_0304).unwrap();
    batch.copy(&copy, &value).unwrap();
    // SAFETY: one work-item advances the first element.
    let replay = |batch: &mut _| unsafe { queue.replay(batch) }.unwrap();
    replay(&mut batch);
    queue.finish().unwrap();

    driver.pause();
    let mut expected = 1;
    for add in [5u32, 7, 11] {
        batch.update(step, grid, (&value, &value, add)).unwrap();
        replay(&mut batch);
        expected = expected * 3 + add;
    }
    assert_eq!(driver.completed_dispatches(0), 1);
    driver.resume();
    assert_eq!(queue.download(&copy).unwrap(), [expected, 0x0102_0304]);
}

fn endless_updates_keep_memory_flat() {
    let (device, driver) = (open(0), Driver::find().unwrap());
    let (queue, kernel, grid) = (
        device.queue().unwrap(),
        prebuilt(&device, "structs"),
        Grid::exact(1),
    );
    let mut kilobyte = ArgList::new();
    for param in &kernel.properties().params[..4] {
        kilobyte.push_bytes(&vec![0; param.size.unwrap() as usize]);
    }
    kilobyte.push(Null);
    let mut batch = device.batch();
    let steps = [(); 100].map(|()| batch.launch(&kernel, grid, &kilobyte).unwrap());
    let bytes_after_a_round = |_| {
        for step in steps {
            batch.update(step, grid, &kilobyte).unwrap();
        }
        // SAFETY: the null device runs nothing.
        unsafe { queue.replay(&mut batch) }.unwrap();
        device.finish().unwrap();
        driver.live_bytes()
    };
    // Unchecked, HIP would hold 30 MB by the end.
    let bytes: Vec<_> = (0..300).map(bytes_after_a_round).collect();
    let [early, late] = [&bytes[..100], &bytes[200..]].map(|part| *part.iter().max().unwrap());
    assert!(late <= early + (4 << 20), "{early} bytes, then {late}");
}
