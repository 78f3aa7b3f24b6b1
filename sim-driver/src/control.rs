//! What a program under `anyroc sim` can ask of the driver. It finds these with `dlsym`.

use std::sync::atomic::Ordering::SeqCst;

use crate::driver::Driver;

fn with_driver<T: Default>(action: impl FnOnce(&'static Driver) -> T) -> T {
    Driver::get().map(action).unwrap_or_default()
}

/// While paused, no queue starts another packet. Unless it is a null device, the device also takes
/// its copy of all that has been submitted before this returns.
#[unsafe(no_mangle)]
extern "C" fn anyroc_sim_set_paused(paused: bool) {
    with_driver(|driver| driver.scheduler.set_paused(paused));
}

/// Users' kernels that have finished on a GPU. One is counted before its signal is decremented.
#[unsafe(no_mangle)]
extern "C" fn anyroc_sim_completed_dispatches(gpu: usize) -> u64 {
    with_driver(|driver| {
        driver
            .machine
            .gpus
            .get(gpu)
            .map_or(0, |gpu| gpu.completed_dispatches.load(SeqCst))
    })
}

/// Allocations that ROCm has made and not freed: of device memory, host memory and pinned ranges.
#[unsafe(no_mangle)]
extern "C" fn anyroc_sim_live_allocations() -> u64 {
    with_driver(|driver| driver.machine.memory.table().live().count() as u64)
}

/// The bytes in those allocations.
#[unsafe(no_mangle)]
extern "C" fn anyroc_sim_live_bytes() -> u64 {
    with_driver(|driver| {
        driver
            .machine
            .memory
            .table()
            .live()
            .map(|allocation| allocation.size)
            .sum()
    })
}

/// Fails `count` allocations, starting with the `nth` from now (1 is the next), in place of any
/// failures that were armed before.
#[unsafe(no_mangle)]
extern "C" fn anyroc_sim_fail_allocations(nth: u64, count: u64) {
    with_driver(|driver| driver.machine.memory.fail_allocations(nth, count));
}

/// How many allocations have been made to fail.
#[unsafe(no_mangle)]
extern "C" fn anyroc_sim_failed_allocations() -> u64 {
    with_driver(|driver| driver.machine.memory.table().injected_failures)
}

/// Whether the allocation that holds `address` on a GPU was asked for as executable.
#[unsafe(no_mangle)]
extern "C" fn anyroc_sim_is_executable(gpu: usize, address: u64) -> bool {
    with_driver(|driver| {
        let table = driver.machine.memory.table();
        table
            .find(gpu, address)
            .is_some_and(|found| found.executable)
    })
}
