//! Each backend, end to end: on the real ROCm libraries under the simulated driver, PoCL and the emulator.

mod hsa;

use std::process::ExitCode;

fn main() -> ExitCode {
    let mut trials = Vec::new();
    trials.extend(hsa::trials());
    anyroc_test_support::run(trials)
}
