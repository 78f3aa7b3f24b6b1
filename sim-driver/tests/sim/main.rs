//! The real ROCm libraries on the simulated driver. Each case runs in a process of its own.

mod check;
mod control;
mod hardware;
mod hsa;
mod planted;
mod programs;
mod script;
mod violations;
mod wrapper;

use std::process::ExitCode;

use anyroc_test_support::Need;

/// The time limit of a case.
const SECONDS: u64 = 120;

/// What compiles the kernels.
fn clang() -> [Need; 2] {
    ["clang-19", "ld.lld-19"].map(Need::tool)
}

fn main() -> ExitCode {
    let modules = [
        script::cases,
        wrapper::cases,
        check::cases,
        programs::cases,
        hardware::cases,
        control::cases,
        violations::cases,
    ];
    anyroc_test_support::run(modules.iter().flat_map(|cases| cases()).collect())
}
