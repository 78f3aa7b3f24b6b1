//! Dropping a handle of any kind returns while the device is paused, as if in a long kernel.

use std::any::Any;

use anyroc::{Grid, Result};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Driver, Sim, Stack};

use super::{Bench, KERNELS, LEN, unless_stuck};

pub fn trials() -> Vec<Trial> {
    // The second number of launches fills the ring of `hsa` to its last slot.
    let places = [
        ("hip", Stack::V6_3, 1),
        ("hip", Stack::V7_2, 1),
        ("opencl", Stack::V7_2, 1),
        ("hsa", Stack::V6_3, 1),
        ("hsa", Stack::V6_3, 3072),
    ];
    let trial = |(backend, stack, launches): (&'static str, Stack, usize)| {
        let name = format!(
            "ordering::drops_behind_{launches}_launches::{backend}-{}",
            stack.name()
        );
        let case = move || unless_stuck(|| no_drop_waits(Bench::open(backend, 0)?, launches));
        Sim::new(stack)
            .options(["--null"])
            .case(name, &[], 120, case)
    };
    places.map(trial).into()
}

fn no_drop_waits(bench: Bench, launches: usize) -> Result<()> {
    let (device, [closed, idle, busy]) = (&bench.device, bench.queues());
    let (data, mut batch) = (closed.zeros::<u32>(LEN)?, device.batch());
    let program = device.load(KERNELS)?;
    batch.launch(&program.kernel("nothing")?, Grid::exact(1), ())?;
    // SAFETY: the kernel does nothing.
    unsafe { idle.replay(&mut batch) }?;
    let transfer = idle.read_async(device.pinned(LEN)?, &data)?;
    let last_event = closed.event()?;
    let victims: Vec<Box<dyn Any>> = vec![
        Box::new(last_event),
        Box::new(transfer),
        Box::new(device.pinned::<u8>(1)?),
        Box::new(idle.host_zeros::<u8>(1)?.host_read()?),
        Box::new(device.lend(vec![0u8; 1 << 16]).map_err(anyroc::Error::from)),
        Box::new(idle.zeros::<u8>(1 << 20)?),
        Box::new(batch),
        Box::new(program),
        Box::new(idle),
    ];
    let nothing = device.load(KERNELS)?.kernel("nothing")?;
    device.finish()?;
    drop(closed);

    let driver = Driver::find().unwrap();
    driver.pause();
    // SAFETY: the kernel does nothing.
    (0..launches).try_for_each(|_| unsafe { busy.launch(&nothing, Grid::exact(1), ()) })?;
    drop(victims);
    drop((data, nothing, busy, bench));
    driver.resume();
    Ok(())
}
