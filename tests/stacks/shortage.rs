//! Every backend of AMD's when memory runs out: work succeeds or is `OutOfMemory`, and nothing is lost.

use anyroc::{Buffer, Device, ErrorKind, Grid, Queue, Result, Selector, Source};
use anyroc_test_support::Trial;
use anyroc_test_support::sim::{Driver, Sim, Stack};

const COMMON: &[u8] = include_bytes!("../../conformance/kernels/prebuilt/common-v4.hipfb");

pub fn trials() -> Vec<Trial> {
    let routes = [
        ("hip", Sim::new(Stack::V5_2)),
        ("hip", Sim::new(Stack::V6_3)),
        ("hip", Sim::new(Stack::V7_2).gpu("gfx942")),
        ("hsa", Sim::new(Stack::V7_2)),
        ("opencl", Sim::new(Stack::V5_7)),
        ("opencl", Sim::new(Stack::V7_2)),
    ];
    let bodies = [
        (
            "failing_allocations_lose_no_work",
            failing_allocations_lose_no_work as fn(&str),
        ),
        ("the_pool_gives_way", the_pool_gives_way),
    ];
    let mut trials = Vec::new();
    for (backend, sim) in routes {
        for (name, body) in bodies {
            let name = format!("shortage::{backend}::{sim}::{name}");
            trials.push(sim.case(name, &[], 120, move || body(backend)));
        }
    }
    trials
}

fn open(backend: &str) -> Device {
    Selector::new().backend(backend).open().unwrap()
}

/// Each kind of work is the first of its kind in the process, so the vendor has set nothing up for it.
fn failing_allocations_lose_no_work(backend: &str) {
    let (device, driver) = (open(backend), Driver::find().unwrap());
    let (queue, program) = (device.queue().unwrap(), device.load(COMMON).unwrap());
    let (advance, grid) = (program.kernel("advance").unwrap(), Grid::exact(16));
    let twos = |len| vec![2u32; len];
    type Work<'a> = &'a dyn Fn(&Buffer<u32>, &Buffer<u32>) -> Result<()>;
    let write: Work<'_> = &|to, _| queue.write(to, &twos(to.len()));
    let read: Work<'_> = &|to, from| {
        assert!(queue.download(from)? == twos(from.len()), "a read was lost");
        queue.fill(&to.slice(..16)?, 2)
    };
    // SAFETY: in both, 16 work-items advance their own element.
    let [launch, replay]: [Work<'_>; 2] = unsafe {
        [
            &|to, _| queue.launch(&advance, grid, (to, to, 2u32)),
            &|to, _| {
                let mut batch = device.batch();
                batch.launch(&advance, grid, (to, to, 2u32))?;
                queue.replay(&mut batch)
            },
        ]
    };
    // The lengths of the target and of the source. A vendor copies small and large ranges differently.
    let jobs: [(&str, usize, usize, Work<'_>); _] = [
        ("write", 16, 1, write),
        ("second write", 8 << 10, 1, write),
        ("large write", 600 << 10, 1, write),
        ("read", 16, 16, read),
        ("large read", 16, 600 << 10, read),
        ("copy", 16, 16, &|to, from| queue.copy(to, from)),
        ("fill", 16, 1, &|to, _| queue.fill(to, 2)),
        ("launch", 16, 1, launch),
        ("replay", 16, 1, replay),
        ("new queue", 16, 1, &|to, _| {
            device.queue()?.write(to, &twos(16))
        }),
    ];
    let buffers = jobs.map(|(_, to, from, _)| {
        let [to, from] = [to, from].map(|len| queue.zeros::<u32>(len).unwrap());
        queue.fill(&from, 2).unwrap();
        (to, from)
    });
    queue.finish().unwrap();

    driver.fail_allocations(1, u64::MAX / 2);
    let outcomes: Vec<_> = (jobs.iter().zip(&buffers))
        .map(|((.., work), (to, from))| work(to, from).and_then(|()| queue.finish()))
        .collect();
    driver.fail_allocations(1, 0);
    assert!(driver.failed_allocations() > 0);
    for (((name, ..), (to, _)), outcome) in jobs.iter().zip(&buffers).zip(outcomes) {
        match outcome {
            Ok(()) => assert!(
                queue.download(to).unwrap() == twos(to.len()),
                "the {name} was lost"
            ),
            Err(error) => assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{name}: {error}"),
        }
    }
}

/// Buffers that take all of the device's memory that is left, the largest first.
fn take_all_memory(queue: &Queue) -> Vec<Buffer<u8>> {
    let (mut held, mut size) = (Vec::new(), 256 << 20);
    while size >= 1 << 20 {
        // SAFETY: nothing reads the memory.
        match unsafe { queue.uninit::<u8>(size) } {
            Ok(buffer) => held.push(buffer),
            Err(_) => size /= 2,
        }
    }
    held
}

fn the_pool_gives_way(backend: &str) {
    let (device, twin) = (open(backend), open(backend));
    let source = Source::hip(
        "__device__ unsigned table[16 << 20];
        extern \"C\" __global__ void spill(unsigned *x, unsigned i) {
            volatile unsigned words[8000];
            words[i] = i + table[i];
            *x += words[i];
        }",
    );
    let program = device.compile(source.clone()).unwrap();
    let (spill, grid) = (program.kernel("spill").unwrap(), Grid::groups(1, 1));
    let [queue, twins_queue] = [&device, &twin].map(|device| device.queue().unwrap());
    let [x, y] = [&queue, &twins_queue].map(|queue| queue.upload(&[0u32]).unwrap());
    let mut batch = device.batch();
    batch.launch(&spill, grid, (&x, 10u32)).unwrap();

    type Work<'a> = &'a mut dyn FnMut() -> Result<()>;
    // SAFETY: the index lies inside both arrays.
    let jobs: [(&str, Work<'_>); _] = unsafe {
        [
            ("load", &mut || device.compile(source.clone()).map(drop)),
            ("launch", &mut || queue.launch(&spill, grid, (&x, 1u32))),
            ("replay", &mut || queue.replay(&mut batch)),
            ("queue", &mut || device.queue().map(drop)),
            ("buffer of a twin", &mut || {
                twins_queue.uninit::<u8>(64 << 20).map(drop)
            }),
        ]
    };
    let mut held = Vec::new();
    for (name, work) in jobs {
        held.extend(take_all_memory(&queue));
        // A queue may need no device memory, as when HIP has a hardware queue to spare.
        match work() {
            Ok(()) => assert_eq!(name, "queue", "it found memory on a full device"),
            Err(error) => assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{name}: {error}"),
        }
        held.remove(0);
        assert!(device.pool_stats().cached_bytes >= 256 << 20);
        work().unwrap_or_else(|error| panic!("{name}: {error}"));
    }
    assert_eq!(queue.download(&x).unwrap(), [11]);
    assert_eq!(twins_queue.download(&y).unwrap(), [0]);
}
