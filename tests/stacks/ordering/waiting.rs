//! While the device stands still, a thread that waits for it holds up no other thread.

use std::thread;
use std::time::Duration;

use anyroc::Result;
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Driver, Sim, Stack};

use super::{Bench, LEN, unless_stuck};

pub fn trials() -> Vec<Trial> {
    let hip = Stack::ALL.map(|stack| ("hip", stack));
    let others = [
        ("hsa", Stack::V6_3),
        ("opencl", Stack::V5_7),
        ("opencl", Stack::V7_2),
    ];
    let trial = |(backend, stack)| {
        let sim = Sim::new(stack);
        let name = format!("ordering::a_wait_locks_nobody_out::{backend}-{sim}");
        let body = move || unless_stuck(|| a_wait_locks_nobody_out(backend));
        sim.case(name, &[], 120, body)
    };
    hip.into_iter().chain(others).map(trial).collect()
}

fn a_wait_locks_nobody_out(backend: &str) -> Result<()> {
    let (bench, driver) = (Bench::open(backend, 0)?, Driver::find().unwrap());
    let [queue, other] = bench.queues();
    for way in 0..4 {
        let (data, seen) = (queue.zeros::<u32>(LEN)?, other.zeros(LEN)?);
        drop(other.zeros::<u32>(LEN)?);
        bench.step(&other, &seen, &data, 0)?;
        bench.step(&queue, &data, &data, 0)?;
        bench.device.finish()?;
        driver.pause();
        bench.step(&queue, &data, &data, 1)?;
        let event = queue.event()?;
        thread::scope(|scope| {
            let waiter = scope.spawn(|| match way {
                0 => event.wait(),
                1 => queue.finish(),
                2 => bench.device.finish(),
                _ => queue.download(&data).map(drop),
            });
            // On a busy machine the wait may not have begun, which only makes the case easier.
            thread::sleep(Duration::from_millis(100));
            assert!(!event.is_done()?);
            drop(other.zeros::<u32>(LEN)?);
            other.wait_for(&event)?;
            bench.step(&other, &seen, &data.read_only(), 2)?;
            bench.step(&queue, &data, &data, 0)?;
            assert!(!queue.event()?.is_done()?);
            driver.resume();
            waiter.join().unwrap()
        })?;
        assert_eq!(other.download(&seen)?, [5; LEN]);
    }
    Ok(())
}
