//! `rocblas-test`, which compares rocBLAS with a BLAS on the CPU: one of its quick cases for each
//! function and each combination of types, and for GEMM also for each transposition.

use std::path::PathBuf;
use std::sync::LazyLock;

use anyroc_test_support::Trial;

use crate::spread::{DataFile, Record, Spread};
use crate::{Place, fetched, gtest, libraries, suite_case};

pub const PACKAGE: &str = "rocblas-7.2";

// Offsets in rocBLAS's `struct Arguments`.
const FUNCTION: usize = 0;
const CATEGORY: usize = 128;
const ALPHA: usize = 256;
const SIZES: usize = 344;
const LEADING_DIMENSIONS: usize = 384;
const BATCH_COUNT: usize = 432;
const TYPES: usize = 480;
const API: usize = 516;
const TRANSPOSITIONS: usize = 553;

// Values of `rocblas_datatype`.
const F16: u32 = 150;
const F32: u32 = 151;
const F64: u32 = 152;
const COMPLEX: [u32; 2] = [154, 155];
const I8: u32 = 160;
const BF16: u32 = 168;

/// Each part of the spread that has GEMM, with the types of its matrix A.
const GEMM_PARTS: [(&str, &[u32]); 6] = [
    ("gemm_f16", &[F16]),
    ("gemm_bf16", &[BF16]),
    ("gemm_f32", &[F32]),
    ("gemm_f64", &[F64]),
    ("gemm_i8", &[I8]),
    ("gemm_complex", &COMPLEX),
];
const OTHER_PART: &str = "other_functions";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    part: &'static str,
    function: String,
    types: [u32; 5],
    transposed: [bool; 2],
}

static SPREAD: LazyLock<Spread<Kind>> = LazyLock::new(|| {
    let file = DataFile {
        mark: b"ROCblas\0",
        record_size: 576,
    };
    let path = fetched(PACKAGE).join("usr/share/librocblas5-tests/data/rocblas_gtest.data");
    file.choose(&path, 1, classify)
});

pub fn tensile_folder() -> PathBuf {
    libraries(PACKAGE).join("rocblas/5/library")
}

pub fn cases() -> Vec<Trial> {
    let parts = GEMM_PARTS.iter().map(|part| part.0).chain([OTHER_PART]);
    let cases = parts.flat_map(|part| {
        Place::all().map(move |gpu| {
            suite_case(["rocblas", &gpu.to_string(), part], &[PACKAGE], move || {
                run(gpu, part)
            })
        })
    });
    cases.collect()
}

fn classify(record: &Record) -> Option<(Kind, u32)> {
    if record.text(CATEGORY) != "quick" || record.value::<u32>(API) != 0 {
        return None;
    }
    let (function, types) = (record.text(FUNCTION), record.value::<[u32; 5]>(TYPES));
    let sizes: [i64; 3] = record.value(SIZES);
    let batch: i64 = record.value(BATCH_COUNT);
    let launches = record.value::<f64>(ALPHA) != 0.0 && sizes.iter().all(|size| *size > 0);
    if !launches || batch < 1 || function.contains("bad_arg") || function == "logging" {
        return None;
    }

    let is_gemm = function == "gemm" || function.starts_with("gemm_");
    // The data has combinations of types that rocBLAS lacks, for which the program has no test.
    if is_gemm && matches!(types, [.., BF16] | [F32, _, F16, ..]) {
        return None;
    }
    let gemm_part = GEMM_PARTS.iter().find(|part| part.1.contains(&types[0]));
    let transposed = record
        .value::<[u8; 2]>(TRANSPOSITIONS)
        .map(|how| how != b'N');
    let kind = Kind {
        part: if is_gemm { gemm_part?.0 } else { OTHER_PART },
        function: function.into(),
        types,
        transposed: transposed.map(|transposed| transposed && is_gemm),
    };
    Some((kind, rank(record, sizes, batch)))
}

/// The best case fills whole tiles and leaves an edge, yet is cheap. Many cases have a leading
/// dimension that is too short, and only check that the call is refused.
fn rank(record: &Record, sizes: [i64; 3], batch: i64) -> u32 {
    let (smallest, largest) = (
        sizes[0].min(sizes[1]).min(sizes[2]),
        sizes[0].max(sizes[1]).max(sizes[2]),
    );
    let leading: [i64; 3] = record.value(LEADING_DIMENSIONS);
    let flaws = [
        largest > 2100 || batch > 100,
        leading.iter().any(|step| *step != 0 && *step < smallest),
        largest > 300 || batch > 5,
        smallest < 5,
        smallest < 33,
    ];
    flaws
        .iter()
        .fold(0, |rank, flaw| 2 * rank + u32::from(*flaw))
}

fn run(gpu: Place, part: &str) {
    let data = tempfile::NamedTempFile::new().unwrap();
    let chosen = SPREAD.write(data.path(), |kind| kind.part == part);
    let program = fetched(PACKAGE).join("usr/libexec/rocm/librocblas5-tests/rocblas-test");
    let folders = [libraries(PACKAGE), libraries(PACKAGE).join("blas")];
    let passed = gtest::pass(gpu, &program, &folders, |command| {
        command
            .env("ROCBLAS_TENSILE_LIBPATH", tensile_folder())
            .env("GTEST_LISTENER", "PASS_LINE_IN_LOG")
            .arg("--data")
            .arg(data.path())
    });
    println!("rocblas-test on {gpu}, {part}: {passed}");
    // Outside GEMM, the program has no test for a few combinations of types in its data.
    let least = if part == OTHER_PART {
        chosen * 9 / 10
    } else {
        chosen
    };
    assert!(
        passed.tests >= least && passed.launches.len() >= passed.tests,
        "of {chosen} cases"
    );
    assert!(passed.launches.iter().any(|name| name.starts_with("Cijk_")));
}
