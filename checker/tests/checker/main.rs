//! The checker on compiled kernels: planted bugs must be found, and correct code must pass.

mod gpu;
mod schedule;
mod tools;

fn main() -> std::process::ExitCode {
    let modules = [
        schedule::cases, //
    ];
    anyroc_test_support::run(modules.iter().flat_map(|cases| cases()).collect())
}
