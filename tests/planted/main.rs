//! Kernels with planted bugs, through the public API: each is found at its line, and its twin is not.

mod builds;
mod kernels;
mod lines;
mod rig;

use std::process::ExitCode;

fn main() -> ExitCode {
    let modules = [kernels::trials(), lines::trials(), builds::trials()];
    anyroc_test_support::run(modules.into_iter().flatten().collect())
}
