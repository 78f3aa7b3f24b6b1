//! rocRAND's test programs. Many of their tests draw billions of numbers, or start every generator
//! in every work-item, so each program runs with a filter.

use anyroc_test_support::Trial;

use crate::{Place, fetched, gtest, libraries, suite_case};

const PACKAGE: &str = "rocrand-7.2";

/// The generators of the programs `kernel_*`, which call them from kernels of their own.
const DEVICE_GENERATORS: [&str; 11] = [
    "lfsr113",
    "mrg",
    "mtgp32",
    "philox4x32_10",
    "sobol32",
    "sobol64",
    "threefry2x32_20",
    "threefry2x64_20",
    "threefry4x32_20",
    "threefry4x64_20",
    "xorwow",
];
const DEVICE_FILTER: &str = "-*_range";

/// Programs that use the library's kernels. Where the generator is a parameter, 0 is Philox.
const LIBRARY_PROGRAMS: [(&str, &str); 9] = [
    // These compare the device's numbers with those of the same code on the CPU.
    ("host", "*parity_test/0"),
    ("generate", "*_test/0"),
    ("generate_poisson", "*/0"),
    ("hipgraphs", "*/0"),
    ("config_dispatch", "*"),
    ("mtgp32_prng", "*/generator_prng_tests/0.*"),
    ("threefry4x64_20_prng", "*/generator_prng_tests/0.*"),
    ("sobol64_qrng", "*/0.*-*offsets*:*continuity*"),
    ("scrambled_sobol32_qrng", "*/0.*-*offsets*:*continuity*"),
];

pub fn cases() -> Vec<Trial> {
    let device = DEVICE_GENERATORS.map(|generator| (format!("kernel_{generator}"), DEVICE_FILTER));
    let library = LIBRARY_PROGRAMS.map(|(program, filter)| (program.to_owned(), filter));
    let cases = device
        .into_iter()
        .chain(library)
        .flat_map(|(program, filter)| {
            Place::all().map(move |gpu| {
                let name = program.clone();
                suite_case(
                    ["rocrand", &gpu.to_string(), &program],
                    &[PACKAGE],
                    move || run(gpu, &name, filter),
                )
            })
        });
    cases.collect()
}

fn run(gpu: Place, name: &str, filter: &str) {
    let folder = fetched(PACKAGE).join("usr/libexec/rocm/librocrand1-tests");
    let program = folder.join(format!("test_rocrand_{name}"));
    let passed = gtest::pass(gpu, &program, &[libraries(PACKAGE)], |command| {
        command.env("GTEST_FILTER", filter)
    });
    println!("test_rocrand_{name} on {gpu}: {passed}");
    assert!(passed.tests > 0 && !passed.launches.is_empty());
}
