//! rocBLAS's own kernels, through the code of the example.

#[path = "../../../examples/tensile_sgemm/product.rs"]
mod product;
#[path = "../../../examples/tensile_sgemm/sgemm.rs"]
mod sgemm;

use std::fs;
use std::path::{Path, PathBuf};

use anyroc::{Library, Queue};
use anyroc_test_support::{Need, Trial, downloads};
use product::Product;
use sgemm::{Sgemm, Sizes};

use super::{on_each_backend, on_emu};

const FOLDER: &str = "librocblas0/usr/lib/x86_64-linux-gnu/rocblas/2.47.0/library";
const READ_COUNTER: &str = "/proc/thread-self/io";

pub fn cases() -> Vec<Trial> {
    let mut trials = on_each_backend(
        "tensile_sgemm",
        &[Need::file(FOLDER)],
        sgemm_matches_the_cpu,
    );
    let needs = [
        Need::file(FOLDER),
        Need::new("", READ_COUNTER, Path::new(READ_COUNTER).exists()),
    ];
    trials.push(on_emu(
        "unwanted_files_are_not_read",
        &needs,
        unwanted_files_are_not_read,
    ));
    trials
}

fn folder() -> PathBuf {
    downloads().join("files").join(FOLDER)
}

fn sgemm_matches_the_cpu(queue: &Queue) {
    let library = Library::new("rocblas", queue).unwrap();
    assert_eq!(library.add_folder(folder()).unwrap(), 2);
    let sgemm = Sgemm::find(&library).unwrap();
    for [m, n, k] in [[128, 32, 16], [1, 1, 1], [131, 67, 37], [3, 290, 5]] {
        let mut product = Product::compute(&library, &sgemm, Sizes { m, n, k }).unwrap();
        assert_eq!(product.check(), Ok(()), "{m} x {n} x {k}");
        assert!(!product.device_time.is_zero());
        *product.result.last_mut().unwrap() += 0.01;
        assert!(product.check().is_err());
    }
}

/// By this thread so far.
fn bytes_read() -> u64 {
    let counters = fs::read_to_string(READ_COUNTER).unwrap();
    counters
        .lines()
        .find_map(|line| line.strip_prefix("rchar: ")?.parse().ok())
        .unwrap()
}

fn unwanted_files_are_not_read(queue: &Queue) {
    let size = |file| fs::metadata(folder().join(file)).unwrap().len();
    let (wanted, unwanted) = (
        size("TensileLibrary_gfx900.co"),
        size("Kernels.so-000-gfx900.hsaco"),
    );
    let [by_file, by_search] = [(); 2].map(|()| Library::new("rocblas", queue).unwrap());

    let before = bytes_read();
    by_file.add_folder(folder()).unwrap();
    let sgemm = Sgemm::find(&by_file).unwrap();
    assert!((wanted..wanted + 4096).contains(&(bytes_read() - before)));

    let before = bytes_read();
    by_search.add_folder(folder()).unwrap();
    by_search.warm_up([sgemm.name]).unwrap();
    assert!((wanted..wanted + unwanted / 3).contains(&(bytes_read() - before)));
}
