//! The C interface as its users meet it: installed under a prefix, and called from C and C++.

mod examples;
mod header;
mod installed;
mod interface;
mod manual;
mod packaging;
mod runtime;
mod wrong_calls;

use std::process::ExitCode;

fn main() -> ExitCode {
    let topics = [
        runtime::cases,
        examples::cases,
        manual::cases,
        header::cases,
        packaging::cases,
    ];
    let status = anyroc_test_support::run(topics.iter().flat_map(|cases| cases()).collect());
    installed::remove();
    status
}
