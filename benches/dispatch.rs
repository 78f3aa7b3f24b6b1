//! What it costs the host to submit a kernel, beside bare HIP. `scripts/bench dispatch` runs it.
//!
//! Each sample is a burst of submissions while the simulated device is paused. The device then runs,
//! untimed, and must complete exactly that many kernels. An untimed burst of the same kind comes first.

mod from_c;

use std::ffi::{c_char, c_void};
use std::hint::black_box;
use std::ptr::null_mut;
use std::time::Duration;

use anyroc::{Batch, Buffer, Grid, Kernel, Queue, RawHandle, Selector};
use anyroc_core::Settings;
use anyroc_support::library::{Library, LibrarySpec};
use anyroc_test_support::bench::{Report, interleaved, time};
use anyroc_test_support::sim::Driver;
use from_c::FromC;

const ROUNDS: usize = 151;
const BURST: usize = 500;
/// Kernels in a batch, and nodes in a graph.
const CHAIN: usize = 100;
const GROUPS: u32 = 4;
const GROUP_SIZE: u32 = 256;
const LEN: u32 = GROUPS * GROUP_SIZE;

fn main() {
    let (Some(driver), Some(path)) = (Driver::find(), std::env::var_os("ANYROC_BENCH_OBJECT"))
    else {
        return eprintln!("skipped: run this with `scripts/bench dispatch`");
    };
    let object = std::fs::read(path).expect("the script built the kernel");
    let (hsa, hip) = (Ours::new("hsa", &object), Ours::new("hip", &object));
    // Two streams of one process can differ by 40%, so bare HIP gets our stream and our buffers.
    let on_our_stream = |stream| {
        let RawHandle::HipStream(stream) = stream else {
            panic!("{stream:?} is no stream of HIP")
        };
        measure(
            driver,
            &hsa,
            &hip,
            &BareHip::new(&object, stream, [&hip.x, &hip.y]),
            &object,
        );
    };
    // SAFETY: the bare launches use these two buffers, and end inside the call.
    unsafe { hip.queue.with_raw(&[&hip.x, &hip.y], on_our_stream) }.unwrap();
}

fn measure(driver: Driver, hsa: &Ours, hip: &Ours, bare: &BareHip, object: &[u8]) {
    let (mut hsa_batch, mut hip_batch) = (hsa.record(), hip.record());

    let burst = |calls: usize, submit: &mut dyn FnMut(), finish: &dyn Fn()| -> Duration {
        let mut once = || {
            let before = driver.completed_dispatches(0);
            driver.pause();
            let took = time(|| (0..calls).for_each(|_| submit()));
            driver.resume();
            finish();
            assert_eq!(
                driver.completed_dispatches(0) - before,
                BURST as u64,
                "every kernel completed"
            );
            took
        };
        // Otherwise a contender that follows another on HIP would find warmer caches than the rest.
        once();
        once()
    };
    // All on HIP drain the same way: after an event, HIP frees its commands during the next burst.
    let medians = interleaved(
        ROUNDS,
        [
            &mut || burst(BURST, &mut || hsa.launch(), &|| hsa.finish()),
            &mut || burst(BURST, &mut || hip.launch(), &|| bare.finish()),
            &mut || burst(BURST, &mut || bare.launch(), &|| bare.finish()),
            &mut || {
                burst(BURST / CHAIN, &mut || hsa.replay(&mut hsa_batch), &|| {
                    hsa.finish()
                })
            },
            &mut || {
                burst(BURST / CHAIN, &mut || hip.replay(&mut hip_batch), &|| {
                    bare.finish()
                })
            },
            &mut || burst(BURST / CHAIN, &mut || bare.replay(), &|| bare.finish()),
        ],
    );
    let [
        hsa_launch,
        hip_launch,
        bare_launch,
        hsa_replay,
        hip_replay,
        bare_replay,
    ] = medians.map(|ns| ns / BURST as f64);

    let mut report = Report::new(
        "dispatch",
        "a simulated null gfx900 under ROCm 6.3: the host's cost for each kernel",
    );
    report.row(
        "hsa launch",
        hsa_launch,
        "hipModuleLaunchKernel",
        bare_launch,
    );
    report.row("hsa replay", hsa_replay, "hipGraphLaunch", bare_replay);
    report.row(
        "hip launch",
        hip_launch,
        "hipModuleLaunchKernel",
        bare_launch,
    );
    report.row("hip replay", hip_replay, "hipGraphLaunch", bare_replay);

    let hsa_from_c = FromC::new(c"hsa", object, null_mut());
    let hip_from_c = FromC::new(c"hip", object, bare.stream);
    let [hsa_c, hsa_rust, hip_c, hip_rust] = interleaved(
        ROUNDS,
        [
            &mut || burst(BURST, &mut || hsa_from_c.launch(), &|| hsa_from_c.finish()),
            &mut || burst(BURST, &mut || hsa.launch(), &|| hsa.finish()),
            &mut || burst(BURST, &mut || hip_from_c.launch(), &|| bare.finish()),
            &mut || burst(BURST, &mut || hip.launch(), &|| bare.finish()),
        ],
    )
    .map(|ns| ns / BURST as f64);
    report.row("hsa launch from C", hsa_c, "the same from Rust", hsa_rust);
    report.row("hip launch from C", hip_c, "the same from Rust", hip_rust);

    let beside_hip = |ours: &Ours, grid: GridOf| {
        let mut numbers = (0..BURST as u32).cycle();
        let mut launch = || ours.launch_on(grid(numbers.next().unwrap()));
        let contenders: [&mut dyn FnMut() -> Duration; 2] = [
            &mut || burst(BURST, &mut launch, &|| ours.finish()),
            &mut || burst(BURST, &mut || bare.launch(), &|| bare.finish()),
        ];
        interleaved(ROUNDS / 3, contenders).map(|ns| ns / BURST as f64)
    };
    for (form, grid) in GRIDS {
        let [ours, bare] = beside_hip(hsa, grid);
        report.row(
            &format!("hsa launch, {form}"),
            ours,
            "hipModuleLaunchKernel",
            bare,
        );
    }
    // With so many queues, every hardware queue is shared.
    let _others = [(); 8].map(|()| hsa.queue.device().queue().unwrap());
    let [ours, bare] = beside_hip(hsa, |_| {
        Grid::groups(black_box(GROUPS), black_box(GROUP_SIZE))
    });
    report.row(
        "hsa launch, shared hardware queue",
        ours,
        "hipModuleLaunchKernel",
        bare,
    );
    report.save();
}

/// Makes the grid for the launch with this number.
type GridOf = fn(u32) -> Grid;

/// Every way to give a grid.
const GRIDS: [(&str, GridOf); 7] = [
    ("cover", |_| {
        Grid::cover(black_box(1000), black_box(GROUP_SIZE))
    }),
    ("cover in 3D", |_| {
        Grid::cover(black_box([100, 30, 7]), black_box([16, 4, 4]))
    }),
    ("exact(1)", |_| Grid::exact(black_box(1))),
    ("exact(1024)", |_| Grid::exact(black_box(LEN))),
    ("exact of a prime", |_| Grid::exact(black_box(1009))),
    ("exact in 3D", |_| Grid::exact(black_box([12, 35, 9]))),
    ("exact of changing sizes", |number| {
        Grid::exact(1000 + number)
    }),
];

/// The public, checked API on one backend.
struct Ours {
    queue: Queue,
    kernel: Kernel,
    x: Buffer<f32>,
    y: Buffer<f32>,
}

impl Ours {
    fn new(backend: &str, object: &[u8]) -> Self {
        let device = Selector::new().backend(backend).open().unwrap();
        let (queue, kernel) = (
            device.queue().unwrap(),
            device.load(object).unwrap().kernel("saxpy").unwrap(),
        );
        let [x, y] = [(); 2].map(|()| queue.zeros(LEN as usize).unwrap());
        queue.finish().unwrap();
        Self {
            queue,
            kernel,
            x,
            y,
        }
    }

    fn launch(&self) {
        self.launch_on(Grid::groups(black_box(GROUPS), black_box(GROUP_SIZE)));
    }

    #[inline(always)]
    fn launch_on(&self, grid: Grid) {
        // SAFETY: the kernel stays inside its two buffers.
        unsafe {
            self.queue.launch(
                &self.kernel,
                grid,
                black_box((&self.x, &self.y, 2.0f32, LEN, 1u64)),
            )
        }
        .unwrap();
    }

    fn record(&self) -> Batch {
        let mut batch = self.queue.device().batch();
        for _ in 0..CHAIN {
            batch
                .launch(
                    &self.kernel,
                    Grid::groups(GROUPS, GROUP_SIZE),
                    (&self.x, &self.y, 2.0f32, LEN, 1u64),
                )
                .unwrap();
        }
        batch
    }

    fn replay(&self, batch: &mut Batch) {
        // SAFETY: as in `launch`.
        unsafe { self.queue.replay(batch) }.unwrap();
    }

    fn finish(&self) {
        self.queue.finish().unwrap();
    }
}

type Handle = *mut c_void;

anyroc_support::function_table! {
    struct Hip {
        required {
            fn hipModuleLoadData(module: *mut Handle, image: *const u8) -> i32;
            fn hipModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char) -> i32;
            fn hipModuleLaunchKernel(
                function: Handle, groups_x: u32, groups_y: u32, groups_z: u32, size_x: u32, size_y: u32, size_z: u32,
                shared_bytes: u32, stream: Handle, params: *mut Handle, extra: *mut Handle,
            ) -> i32;
            fn hipStreamSynchronize(stream: Handle) -> i32;
            fn hipStreamBeginCapture(stream: Handle, mode: i32) -> i32;
            fn hipStreamEndCapture(stream: Handle, graph: *mut Handle) -> i32;
            fn hipGraphInstantiateWithFlags(instance: *mut Handle, graph: Handle, flags: u64) -> i32;
            fn hipGraphLaunch(instance: Handle, stream: Handle) -> i32;
        }
        optional {}
    }
}

/// The same work as a C program would submit it, on a non-blocking stream.
struct BareHip {
    hip: Hip,
    function: Handle,
    stream: Handle,
    buffers: [Handle; 2],
    graph: Handle,
}

#[track_caller]
fn check(status: i32) {
    assert_eq!(status, 0, "HIP's status");
}

/// The handle that `make` writes.
#[track_caller]
fn made(make: impl FnOnce(*mut Handle) -> i32) -> Handle {
    let mut handle = null_mut();
    check(make(&mut handle));
    handle
}

impl BareHip {
    fn new(object: &[u8], stream: Handle, buffers: [&Buffer<f32>; 2]) -> Self {
        let spec = LibrarySpec {
            title: "HIP",
            linux_names: &["libamdhip64.so.6"],
            windows_names: &[],
            in_rocm: true,
            cure: "",
        };
        // SAFETY: the table follows HIP's header, and each call gets live handles.
        unsafe {
            let hip = Hip::load(&Library::load(&spec, &Settings::default()).unwrap()).unwrap();
            let module = made(|out| (hip.hipModuleLoadData)(out, object.as_ptr()));
            let mut bare = Self {
                function: made(|out| (hip.hipModuleGetFunction)(out, module, c"saxpy".as_ptr())),
                stream,
                buffers: buffers.map(|buffer| buffer.address().unwrap() as Handle),
                graph: null_mut(),
                hip,
            };
            check((bare.hip.hipStreamBeginCapture)(bare.stream, 0));
            (0..CHAIN).for_each(|_| bare.launch());
            let graph = made(|out| (bare.hip.hipStreamEndCapture)(bare.stream, out));
            bare.graph = made(|out| (bare.hip.hipGraphInstantiateWithFlags)(out, graph, 0));
            bare
        }
    }

    fn launch(&self) {
        let ([mut x, mut y], mut a, mut n, mut stride) = (self.buffers, 2.0f32, LEN, 1u64);
        let mut params: [Handle; 5] = [
            (&raw mut x).cast(),
            (&raw mut y).cast(),
            (&raw mut a).cast(),
            (&raw mut n).cast(),
            (&raw mut stride).cast(),
        ];
        let launch = self.hip.hipModuleLaunchKernel;
        // SAFETY: these are the kernel's five arguments.
        check(unsafe {
            launch(
                self.function,
                GROUPS,
                1,
                1,
                GROUP_SIZE,
                1,
                1,
                0,
                self.stream,
                params.as_mut_ptr(),
                null_mut(),
            )
        });
    }

    fn replay(&self) {
        // SAFETY: both handles are alive.
        check(unsafe { (self.hip.hipGraphLaunch)(self.graph, self.stream) });
    }

    fn finish(&self) {
        // SAFETY: the stream is alive.
        check(unsafe { (self.hip.hipStreamSynchronize)(self.stream) });
    }
}
