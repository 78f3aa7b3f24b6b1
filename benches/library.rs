//! What a kernel library adds to a launch and to loading, on rocBLAS's 2,239 kernels for gfx900.
//! `scripts/bench library` runs it, on the simulated null device.

#[path = "../examples/tensile_sgemm/sgemm.rs"]
mod sgemm;

use std::hint::black_box;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyroc::{ArgList, Buffer, Device, Invocation, Kernel, Library, ParamKind, Queue, Selector};
use anyroc_test_support::bench::{Report, interleaved, time};
use anyroc_test_support::downloads;
use anyroc_test_support::sim::Driver;
use sgemm::{Sgemm, Sizes};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

const FOLDER: &str = "files/librocblas0/usr/lib/x86_64-linux-gnu/rocblas/2.47.0/library";
const SIZES: Sizes = Sizes {
    m: 128,
    n: 32,
    k: 32,
};
const BURST: usize = 250;
const LAUNCH_ROUNDS: usize = 401;
const LOAD_ROUNDS: usize = 9;

fn main() {
    let (Some(driver), Some(templates)) = (Driver::find(), std::env::var_os("ANYROC_BENCH_OBJECT"))
    else {
        return eprintln!("skipped: run this with `scripts/bench library`");
    };
    let folder = downloads().join(FOLDER);
    let mut report = Report::new(
        "library",
        "a simulated null gfx900 under ROCm 6.3: the host's cost",
    );
    for backend in ["hsa", "hip"] {
        launches(&mut report, driver, &open(backend), &folder);
    }
    demangled_names(&mut report, open("hsa").0.device(), templates.as_ref());
    // Last, since a subscriber wakes every span in the process.
    loading(&mut report, &open("hip"), &folder);
    report.save();
}

/// A queue, and a buffer that is large enough for each matrix.
fn open(backend: &str) -> (Queue, Buffer<f32>) {
    let queue = Selector::new()
        .backend(backend)
        .open()
        .unwrap()
        .queue()
        .unwrap();
    let matrix = queue.zeros((SIZES.m * SIZES.n) as usize).unwrap();
    queue.finish().unwrap();
    (queue, matrix)
}

/// From nothing to a first launch.
fn start(queue: &Queue, matrix: &Buffer<f32>, folder: &Path) -> (Library, Invocation) {
    let library = Library::new("rocblas", queue).unwrap();
    library.add_folder(folder).unwrap();
    let mut invocation = Sgemm::find(&library).unwrap().invocation(SIZES);
    sgemm::bind(&mut invocation, [matrix; 4]).unwrap();
    // SAFETY: the null device runs no kernel.
    unsafe { library.launch(&invocation) }.unwrap();
    (library, invocation)
}

/// Arguments of the sizes that `kernel` takes.
fn arguments(kernel: &Kernel, matrix: &Buffer<f32>) -> ArgList {
    let mut list = ArgList::new();
    for param in &kernel.properties().params {
        match param.kind {
            ParamKind::Buffer => list.push(matrix),
            _ => list.push_bytes(&vec![0; param.size.unwrap() as usize]),
        };
    }
    list
}

fn launches(
    report: &mut Report,
    driver: Driver,
    (queue, matrix): &(Queue, Buffer<f32>),
    folder: &Path,
) {
    let (library, invocation) = start(queue, matrix, folder);
    let name = invocation.kernel_name();
    let kernel = library.kernel(name).unwrap();
    let (grid, list) = (
        anyroc::Grid::groups([1, 1], 256),
        arguments(&kernel, matrix),
    );
    library
        .warm_up(
            library
                .module("TensileLibrary_gfx900.co")
                .unwrap()
                .kernel_names(),
        )
        .unwrap();
    queue.finish().unwrap();

    let template = Sgemm::find(&library).unwrap().invocation(SIZES);
    let bind_and_launch = || {
        let mut fresh = black_box(&template).clone();
        sgemm::bind(&mut fresh, [matrix; 4])?;
        // SAFETY: the null device runs no kernel.
        unsafe { library.launch(&fresh) }
    };
    let burst = |launch: &dyn Fn() -> anyroc::Result<()>| {
        let before = driver.completed_dispatches(0);
        driver.pause();
        let took = time(|| (0..BURST).for_each(|_| launch().unwrap()));
        driver.resume();
        queue.finish().unwrap();
        assert_eq!(
            driver.completed_dispatches(0) - before,
            BURST as u64,
            "every kernel completed"
        );
        took
    };
    // SAFETY: the null device runs no kernel.
    let medians = unsafe {
        interleaved(
            LAUNCH_ROUNDS,
            [
                &mut || burst(&|| library.launch(black_box(&invocation))),
                &mut || burst(&bind_and_launch),
                &mut || {
                    burst(&|| {
                        queue.launch(&library.kernel(black_box(name))?, grid, black_box(&list))
                    })
                },
                &mut || burst(&|| queue.launch(black_box(&kernel), grid, black_box(&list))),
            ],
        )
    };
    let [by_name, fresh, looked_up, in_hand] = medians.map(|ns| ns / BURST as f64);
    let backend = queue.device().backend();
    report.row(
        &format!("{backend} launch of an invocation"),
        by_name,
        "kernel in hand",
        in_hand,
    );
    report.row(
        &format!("{backend} clone, bind and launch"),
        fresh,
        "kernel in hand",
        in_hand,
    );
    report.row(
        &format!("{backend} look-up ({} bytes) and launch", name.len()),
        looked_up,
        "kernel in hand",
        in_hand,
    );
}

/// Looks each kernel of a newly loaded program up once.
fn demangled_names(report: &mut Report, device: &Device, file: &Path) {
    let symbols = device.load_file(file).unwrap().kernel_names().to_vec();
    let readable: Vec<_> = (0..symbols.len()).map(|n| format!("tile<{n}>")).collect();
    let look_up = |names: &[String]| {
        let program = device.load_file(file).unwrap();
        time(|| {
            names
                .iter()
                .for_each(|name| drop(program.kernel(name).unwrap()))
        })
    };
    let medians = interleaved(
        LOAD_ROUNDS,
        [&mut || look_up(&readable), &mut || look_up(&symbols)],
    );
    let [by_readable, by_symbol] = medians.map(|ns| ns / symbols.len() as f64);
    let case = format!("demangled look-up, each of {}", symbols.len());
    report.row(&case, by_readable, "by its symbol", by_symbol);
}

fn loading(report: &mut Report, (queue, matrix): &(Queue, Buffer<f32>), folder: &Path) {
    let clock = Arc::new(VendorClock::default());
    tracing::subscriber::set_global_default(clock.clone()).unwrap();
    let file = folder.join("TensileLibrary_gfx900.co");
    let mut ours = || {
        let began = Instant::now();
        let started = start(queue, matrix, folder);
        let (took, vendor) = (
            began.elapsed(),
            std::mem::take(&mut clock.0.lock().unwrap().1),
        );
        assert!(!vendor.is_zero(), "the vendor's loader was timed");
        drop(started);
        queue.device().finish().unwrap();
        took - vendor
    };
    let mut read_twice = || {
        let mut copies = Vec::new();
        time(|| copies.extend([(); 2].map(|()| black_box(std::fs::read(&file).unwrap()))))
    };
    let [ours, read_twice] = interleaved(LOAD_ROUNDS, [&mut ours, &mut read_twice]);
    report.row(
        "hip first launch, less HIP's loader",
        ours,
        "reading the file twice",
        read_twice,
    );
}

/// Adds up the time inside HIP's loader. Every other call to HIP counts as ours.
#[derive(Default)]
struct VendorClock(Mutex<(Option<Instant>, Duration)>);

impl Subscriber for VendorClock {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.name() == "hipModuleLoadDataEx"
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn enter(&self, _: &Id) {
        self.0.lock().unwrap().0 = Some(Instant::now());
    }

    fn exit(&self, _: &Id) {
        let (entered, total) = &mut *self.0.lock().unwrap();
        *total += entered.take().unwrap().elapsed();
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &Event<'_>) {}
}
