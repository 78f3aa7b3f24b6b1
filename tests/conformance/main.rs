//! The conformance suite on every device. The program needs no file beside it, so it can be copied
//! to a machine without Rust.

#[path = "../harness/mod.rs"]
mod harness;
mod outside;
mod prebuilt;

use std::process::ExitCode;

use anyroc_conformance::CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn main() -> ExitCode {
    anyroc::register_backend(outside::Outside).expect("the name is free");
    // One process for each device, as an application has: what a case leaves behind meets the next.
    harness::main(anyroc_conformance::cases(), 1, vec![prebuilt::trial()])
}
