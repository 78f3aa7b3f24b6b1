//! What the library tells the checker, and how a finding reaches the application.

mod batches;
mod delivery;
mod endless;
mod memory;
mod portability;
mod rig;
mod selection;

use std::process::ExitCode;

fn main() -> ExitCode {
    if let Some(part) = std::env::var_os(delivery::CHILD) {
        return delivery::child(part.to_str().unwrap());
    }
    let modules = [
        endless::trials(),
        batches::trials(),
        delivery::trials(),
        memory::trials(),
        portability::trials(),
        selection::trials(),
    ];
    anyroc_test_support::run(modules.into_iter().flatten().collect())
}
