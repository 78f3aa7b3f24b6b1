//! Criterion benchmarks of the main calls, on the device that the configuration picks.

use std::time::{Duration, Instant};

use anyroc::{Code, Grid, Queue, Selector, Source};
use criterion::{Criterion, Throughput};

const SOURCE: &str = include_str!("../examples/kernels/saxpy.cl");
const PREBUILT: &[u8] = include_bytes!("../examples/kernels/prebuilt/saxpy-v4.hipfb");
const LEN: u32 = 64;
const CHAIN: u64 = 100;

/// The time of `calls` submissions, until the device has finished them.
fn until_finished(
    queue: &Queue,
    calls: u64,
    mut submit: impl FnMut() -> anyroc::Result<()>,
) -> Duration {
    let start = Instant::now();
    (0..calls)
        .try_for_each(|_| submit())
        .and_then(|()| queue.finish())
        .unwrap();
    start.elapsed()
}

fn main() -> anyroc::Result<()> {
    let device = Selector::new().allow_emulator(true).open()?;
    let program = device.load_first([Code::bytes(PREBUILT), Source::portable(SOURCE).into()])?;
    let (saxpy, queue) = (program.kernel("saxpy")?, device.queue()?);
    let (x, y) = (
        queue.zeros::<f32>(LEN as usize)?,
        queue.zeros::<f32>(LEN as usize)?,
    );
    let (grid, args) = (Grid::groups(1, LEN), (2.0f32, &x, &y, LEN));
    let mut batch = device.batch();
    for _ in 0..CHAIN {
        batch.launch(&saxpy, grid, args)?;
    }

    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group(device.to_string());
    let mut measure = |name: &str, amount, submit: &mut dyn FnMut() -> anyroc::Result<()>| {
        group.throughput(amount).bench_function(name, |bencher| {
            bencher.iter_custom(|calls| until_finished(&queue, calls, &mut *submit));
        });
    };
    let one = || Throughput::Elements(1);
    // SAFETY: the kernel stays inside its two buffers.
    let mut launch = || unsafe { queue.launch(&saxpy, grid, args) };
    measure("launch", one(), &mut launch);
    measure("launch and wait", one(), &mut || {
        launch().and_then(|()| queue.finish())
    });
    // SAFETY: as above.
    let mut replay = || unsafe { queue.replay(&mut batch) };
    measure("replay", Throughput::Elements(CHAIN), &mut replay);
    // SAFETY: nothing reads the memory.
    let mut allocate = || unsafe { queue.uninit::<u8>(16 << 20) }.map(drop);
    measure("allocate and free 16 MiB", one(), &mut allocate);
    for size in [4 << 10, 64 << 20] {
        let (mut host, buffer) = (vec![1u8; size], queue.zeros(size)?);
        let bytes = || Throughput::Bytes(size as u64);
        measure(&format!("write {size} bytes"), bytes(), &mut || {
            queue.write(&buffer, &host)
        });
        measure(&format!("read {size} bytes"), bytes(), &mut || {
            queue.read(&mut host, &buffer)
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
