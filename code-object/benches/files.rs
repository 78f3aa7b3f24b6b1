//! The table of `scripts/bench files`, which builds the command and fetches the files first.

mod inputs;
#[path = "../tests/files/io_counter.rs"]
mod io_counter;

use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, io};

use anyroc_code_object::{Container, HiddenValues};
use anyroc_test_support::bench::{Report, interleaved, time};
use anyroc_test_support::downloads;
use io_counter::bytes_read;

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const ROCSPARSE: &str = "files/librocsparse0/usr/lib/x86_64-linux-gnu/librocsparse.so.0.1";
const TENSILE: &str =
    "files/librocblas0/usr/lib/x86_64-linux-gnu/rocblas/2.47.0/library/TensileLibrary_gfx900.co";

fn main() {
    let Some(anyroc) = env::var_os("ANYROC_BENCH_CLI") else {
        eprintln!("skipped: run this as `scripts/bench files`");
        return;
    };
    let mut report = Report::new("files", "the CPU, with files in the page cache");
    let mut memory = Vec::new();
    inspect(&mut report, Path::new(&anyroc));
    find(&mut report, &mut memory);
    growth(&mut report, &mut memory);
    hidden_arguments(&mut report);
    println!("\n{}", memory.join("\n"));
    report.save();
}

fn inspect(report: &mut Report, anyroc: &Path) {
    let run = |program: &Path, args: &[&str]| {
        let mut command = Command::new(program);
        command
            .args(args)
            .arg(downloads().join(TENSILE))
            .stdout(Stdio::null());
        time(|| assert!(command.status().expect("the program starts").success()))
    };
    let [ours, theirs] = interleaved(
        7,
        [&mut || run(anyroc, &["inspect", "--kernels"]), &mut || {
            run(Path::new("llvm-readelf-19"), &["-n"])
        }],
    );
    report.row(
        "inspect --kernels, Tensile gfx900",
        ours,
        "llvm-readelf-19 -n",
        theirs,
    );
}

fn find(report: &mut Report, memory: &mut Vec<String>) {
    let path = downloads().join(ROCSPARSE);
    let find = || {
        Container::open(&path)
            .unwrap()
            .find(&inputs::device(), 4)
            .unwrap()
    };
    let read_all = || {
        io::copy(
            &mut io::BufReader::with_capacity(1 << 20, fs::File::open(&path).unwrap()),
            &mut io::sink(),
        )
        .unwrap()
    };
    let [ours, theirs] = interleaved(
        5,
        [&mut || time(|| drop(find())), &mut || {
            time(|| _ = read_all())
        }],
    );
    report.row(
        "find gfx1030 in librocsparse",
        ours,
        "reading the file once",
        theirs,
    );

    let mut measure = |what: &str, work: &dyn Fn()| {
        let before = bytes_read();
        let heap = peak_heap(work);
        memory.push(format!(
            "librocsparse, {what}: {heap:.2} MiB of heap, {:.2} MiB read",
            mib(bytes_read() - before)
        ));
    };
    measure("finding the objects", &|| drop(find()));
    measure("loading them one at a time", &|| {
        find().iter().for_each(|entry| drop(entry.load().unwrap()))
    });
}

/// Proportional growth shows as a speed-up near 1.
fn growth(report: &mut Report, memory: &mut Vec<String>) {
    for (what, count, make) in inputs::SHAPES {
        let (small, large) = (make(count), make(10 * count));
        let [ours, theirs] = interleaved(
            7,
            [&mut || time(|| drop(inputs::select(&large))), &mut || {
                time(|| drop([(); 10].map(|()| inputs::select(&small))))
            }],
        );
        report.row(
            &format!("select, {} {what}", 10 * count),
            ours,
            &format!("10 files of {count}"),
            theirs,
        );
        let [small, large] = [small, large].map(|file| peak_heap(&|| drop(inputs::select(&file))));
        memory.push(format!(
            "{count} {what}: {small:.2} MiB of heap; ten times as many: {large:.2} MiB"
        ));
    }
}

fn hidden_arguments(report: &mut Report) {
    const CALLS: u32 = 1_000_000;
    fn repeat(mut work: impl FnMut()) -> Duration {
        time(|| (0..CALLS).for_each(|_| work()))
    }
    let (layout, values) = (
        inputs::layout(),
        HiddenValues::new([3, 2, 1], [64, 2, 1], 2),
    );
    let [mut block, mut copy, template] = [(); 3].map(|()| vec![0; layout.size()]);
    let [ours, theirs] = interleaved(
        15,
        [
            &mut || {
                repeat(|| {
                    black_box(&layout).write_hidden(black_box(&mut block), black_box(&values))
                })
            },
            &mut || repeat(|| black_box(&mut copy).copy_from_slice(black_box(&template))),
        ],
    );
    report.row(
        "write hidden arguments, v5",
        ours / f64::from(CALLS),
        "copying a finished block",
        theirs / f64::from(CALLS),
    );
}

fn peak_heap(work: &dyn Fn()) -> f64 {
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    work();
    mib(HEAP.peak_usage() - before)
}

fn mib(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}
