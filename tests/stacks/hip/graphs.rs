//! Graphs, with the device paused so that updates surely come before earlier replays have run.

use anyroc::Grid;
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Driver, Sim, Stack};

use super::{advance, on, open};

pub fn cases() -> Vec<Trial> {
    let name = "an_update_leaves_pending_replays_alone";
    let mut cases: Vec<_> = Sim::all().map(|sim| on(sim, name, &[], an_update_leaves_pending_replays_alone)).collect();
    let null = Sim::new(Stack::V6_3).options(["--null"]);
    cases.push(on(null, "endless_updates_keep_memory_flat", &[], endless_updates_keep_memory_flat));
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
    let (queue, kernel, grid) = (device.queue().unwrap(), advance(&device), Grid::exact(1));
    let value = queue.zeros::<u32>(1).unwrap();
    let mut batch = device.batch();
    let step = batch.launch(&kernel, grid, (&value, &value, 0u32)).unwrap();
    let [early, late] = [10_000u32, 100_000].map(|updates| {
        for add in 0..updates {
            batch.update(step, grid, (&value, &value, add)).unwrap();
            // SAFETY: the null device runs nothing.
            unsafe { queue.replay(&mut batch) }.unwrap();
        }
        device.finish().unwrap();
        driver.live_bytes()
    });
    assert!(late <= early + (2 << 20), "{early} bytes, then {late}");
}
