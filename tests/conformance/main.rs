//! The conformance suite on every device. The program needs no file beside it, so it can be copied
//! to a machine without Rust.

mod examples;
mod faults;
#[path = "../harness/mod.rs"]
mod harness;
mod kernels;
mod outside;

use std::process::ExitCode;

use anyroc_conformance::CountingAllocator;
use anyroc_test_support::Trial;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn main() -> ExitCode {
    anyroc::register_backend(outside::Outside).expect("the name is free");
    // One process for each device, as an application has: what a case leaves behind meets the next.
    harness::main(anyroc_conformance::cases(), 1, others)
}

fn others() -> Vec<Trial> {
    let mut others = examples::on_each_backend();
    // A run for one backend or on one stack is one of many, and need not repeat these.
    if ["ANYROC_BACKEND", "ANYROC_SIM_STACK"]
        .iter()
        .all(|name| std::env::var_os(name).is_none())
    {
        others.extend(kernels::trials());
        others.extend(faults::trials());
        others.extend(examples::trials());
    } else if std::env::var_os("ANYROC_CHECK").is_some() {
        others.extend(examples::under_the_checker());
    }
    others
}
