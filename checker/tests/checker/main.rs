//! The checker on compiled kernels: planted bugs must be found, and correct code must pass.

mod barriers;
mod bounds;
mod gpu;
mod races;
mod schedule;
mod steps;
mod tools;
mod values;
mod waits;

fn main() -> std::process::ExitCode {
    let modules = [
        schedule::cases,
        races::cases,
        steps::cases,
        barriers::cases,
        bounds::cases,
        values::cases,
        waits::cases,
    ];
    anyroc_test_support::run(modules.iter().flat_map(|cases| cases()).collect())
}
