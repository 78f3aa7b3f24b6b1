//! Runs the `anyroc` binary as a user does.

mod binaries;
mod check;
mod compile;
mod debugging;
mod hip_files;
mod listing;
mod run;
mod scratch;
mod shell;
mod sources;
mod troubleshooting;

use std::process::ExitCode;

fn main() -> ExitCode {
    let modules = [
        binaries::trials(),
        check::trials(),
        compile::trials(),
        debugging::trials(),
        hip_files::trials(),
        listing::trials(),
        run::trials(),
        shell::trials(),
        sources::trials(),
        troubleshooting::trials(),
    ];
    anyroc_test_support::run(modules.into_iter().flatten().collect())
}
