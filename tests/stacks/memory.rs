//! The pool against a driver that runs out of memory, and work on two GPUs.

use std::thread;
use std::time::Duration;

use anyroc::{Device, ErrorKind, Grid, Kernel, Result, Selector};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Driver, Sim, Stack};

const SAXPY: &[u8] = include_bytes!("../../examples/kernels/prebuilt/saxpy-v4.hipfb");
/// More than ROCr carves out of the blocks that it keeps.
const LEN: usize = 3 << 18;

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (stack, backend) in [
        (Stack::V5_2, "hip"),
        (Stack::V6_3, "hip"),
        (Stack::V6_3, "hsa"),
        (Stack::V5_7, "opencl"),
    ] {
        let (sim, name) = (Sim::new(stack), |what| {
            format!("memory::{backend}::{}::{what}", stack.name())
        });
        trials.push(
            sim.case(name("any_allocation_can_fail"), &[], 300, move || {
                any_allocation_can_fail(backend)
            }),
        );
        trials.push(
            sim.case(name("a_full_device_trims_its_pool"), &[], 120, move || {
                a_full_device_trims_its_pool(backend)
            }),
        );
    }
    trials.push(Sim::new(Stack::V6_3).options(["--gpus", "2"]).case(
        "memory::copies_cross_gpus_and_backends",
        &[],
        120,
        copies_cross_gpus_and_backends,
    ));
    trials
}

fn open(backend: &str, index: usize) -> Device {
    Selector::new()
        .backend(backend)
        .device(index)
        .open()
        .unwrap()
}

/// Uses device, pinned and host memory, and says whether its result is right.
fn job(queue: &anyroc::Queue, saxpy: &Kernel) -> Result<bool> {
    let (x, y, on_host) = (
        queue.upload(&vec![3.0f32; LEN])?,
        queue.zeros::<f32>(LEN)?,
        queue.host_zeros::<f32>(LEN)?,
    );
    // SAFETY: the kernel stays inside the first 64 elements.
    unsafe { queue.launch(saxpy, Grid::exact(64), (2.0f32, &x, &y, 64u32)) }?;
    queue.copy(&on_host.slice(..128)?, &y.slice(..128)?)?;
    let result = queue
        .read_async(queue.device().pinned(LEN)?, &on_host.slice(..128)?)?
        .wait()?;
    Ok(result[..64] == [6.0; 64] && result[64..128] == [0.0; 64])
}

fn any_allocation_can_fail(backend: &str) {
    let (device, driver) = (open(backend, 0), Driver::find().unwrap());
    let (queue, saxpy) = (
        device.queue().unwrap(),
        device.load(SAXPY).unwrap().kernel("saxpy").unwrap(),
    );
    // HIP 5.2 and OpenCL free memory a moment later, on a thread of their own.
    let bytes_after = |milliseconds| {
        assert!(job(&queue, &saxpy).unwrap());
        device.trim_pool().unwrap();
        thread::sleep(Duration::from_millis(milliseconds));
        driver.live_bytes()
    };
    let before = [100; 3].map(bytes_after).into_iter().min().unwrap();
    let mut refusals = 0;
    for nth in 1.. {
        let failed_before = driver.failed_allocations();
        // One failure is usually cured by a second try, ours or the vendor's; lasting ones are not.
        for count in [1, u64::MAX / 2] {
            driver.fail_allocations(nth, count);
            let outcome = job(&queue, &saxpy);
            driver.fail_allocations(1, 0);
            match outcome {
                Ok(is_right) => assert!(
                    is_right,
                    "allocation {nth} failed, and the result was wrong"
                ),
                Err(error) => {
                    assert_eq!(
                        error.kind(),
                        ErrorKind::OutOfMemory,
                        "allocation {nth}: {error}"
                    );
                    refusals += 1;
                }
            }
            assert!(
                [0, 10, 100, 1000, 5000]
                    .into_iter()
                    .any(|pause| bytes_after(pause) <= before),
                "allocation {nth} failed, and memory leaked"
            );
            assert_eq!(device.pool_stats().used_bytes, 0);
        }
        if driver.failed_allocations() == failed_before {
            break;
        }
    }
    assert!(
        refusals >= 4,
        "the job makes four allocations, but only {refusals} could be made to fail"
    );
}

fn a_full_device_trims_its_pool(backend: &str) {
    let config = anyroc::Config::from_toml("pool.limit_mib = 100_000").unwrap();
    let device = Selector::new()
        .backend(backend)
        .config(config)
        .open()
        .unwrap();
    let (queue, total) = (device.queue().unwrap(), device.info().total_memory as usize);
    // SAFETY: nothing reads the memory.
    let allocate = |size| unsafe { queue.uninit::<u8>(size) }.unwrap();
    drop([(); 3].map(|()| allocate(total / 4)));
    assert!(device.pool_stats().cached_bytes >= (total / 4 * 3) as u64);
    let _large = allocate(total / 2);
    assert_eq!(device.pool_stats().cached_bytes, 0);
}

fn copies_cross_gpus_and_backends() {
    let data: Vec<u32> = (0..100_000).collect();
    let queues = [("hip", 0), ("hip", 1), ("hsa", 0), ("hsa", 1), ("emu", 0)]
        .map(|(backend, index)| open(backend, index).queue().unwrap());
    let last = queues[1..]
        .iter()
        .fold(queues[0].upload(&data).unwrap(), |from, queue| {
            let to = queue.zeros(data.len()).unwrap();
            queue.copy(&to, &from).unwrap();
            to
        });
    assert_eq!(queues[4].download(&last).unwrap(), data);
}
