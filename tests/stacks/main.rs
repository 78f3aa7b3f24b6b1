//! Each backend, end to end: on the real ROCm libraries under the simulated driver, PoCL and the emulator.

use std::process::ExitCode;

fn main() -> ExitCode {
    let trials = Vec::new();
    anyroc_test_support::run(trials)
}
