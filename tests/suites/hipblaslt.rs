//! `hipblaslt-test`, whose kernels are the only ones here that use gfx1201's WMMA from assembly:
//! one small case for each of its named tests and each pair of input types.

use std::sync::LazyLock;

use anyroc_test_support::Trial;

use crate::spread::{DataFile, Record, Spread};
use crate::{Place, fetched, gtest, libraries, suite_case};

const PACKAGE: &str = "hipblaslt-7.2";
/// Debian builds the library for these.
const GPUS: [&str; 4] = ["gfx90a", "gfx1100", "gfx1151", "gfx1201"];

// Offsets in hipBLASLt's `struct Arguments`.
const FUNCTION: usize = 0;
const NAME: usize = 64;
const CATEGORY: usize = 128;
const ALPHA: usize = 256;
const SIZES: [usize; 3] = [1552, 1808, 2064];
const INPUT_TYPES: usize = 3624;
const ALGORITHM_METHOD: usize = 3784;

static SPREAD: LazyLock<Spread<(String, [u32; 2])>> = LazyLock::new(|| {
    let file = DataFile {
        mark: b"HIPblaslT\0",
        record_size: 4072,
    };
    let path = fetched(PACKAGE).join("usr/share/hipblaslt/1.1.0/test/hipblaslt_gtest.data");
    file.choose(&path, 1, classify)
});

pub fn cases() -> Vec<Trial> {
    GPUS.map(|gpu| suite_case(["hipblaslt", gpu, "matmul"], &[PACKAGE], move || run(gpu)))
        .into()
}

fn classify(record: &Record) -> Option<((String, [u32; 2]), u32)> {
    let (name, sizes) = (record.text(NAME), SIZES.map(|at| record.value::<i64>(at)));
    let is_wanted = record.text(FUNCTION) == "matmul"
        && (record.text(CATEGORY) == "smoke" || name.starts_with("matmul_bias_") || name == "matmul_medium")
        && record.value::<f32>(ALPHA) != 0.0
        && sizes.iter().all(|size| (8..=129).contains(size))
        // The other methods try every kernel of the library.
        && record.value::<u32>(ALGORITHM_METHOD) == 0;
    let is_small = sizes.iter().any(|size| *size < 32);
    is_wanted.then(|| ((name.into(), record.value(INPUT_TYPES)), is_small.into()))
}

fn run(gpu: &'static str) {
    let data = tempfile::NamedTempFile::new().unwrap();
    // The program leaves out the cases that are for other processors.
    SPREAD.write(data.path(), |_| true);
    let program = fetched(PACKAGE).join("usr/libexec/rocm/libhipblaslt1-tests/hipblaslt-test");
    let passed = gtest::pass(
        Place::plain(gpu),
        &program,
        &[libraries(PACKAGE)],
        |command| {
            command
                .env(
                    "HIPBLASLT_TENSILE_LIBPATH",
                    libraries(PACKAGE).join("hipblaslt/library"),
                )
                .env("GTEST_FILTER", "_/matmul_test.*")
                .env("GTEST_LISTENER", "PASS_LINE_IN_LOG")
                .env("OMP_NUM_THREADS", "1")
                .arg("--data")
                .arg(data.path())
        },
    );
    println!("hipblaslt-test on {gpu}: {passed}");
    let products = passed
        .launches
        .iter()
        .filter(|name| name.starts_with("Cijk_") && name.contains("_MI"));
    assert!(passed.tests >= 20 && products.count() >= 20);
}
