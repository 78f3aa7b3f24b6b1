//! Each backend, end to end: on the real ROCm libraries under the simulated driver, PoCL and the emulator.

mod closing;
mod emu;
mod fresh;
#[cfg(target_os = "linux")]
mod guest;
mod hip;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod host_state;
mod hsa;
mod library;
mod machines;
mod memory;
mod opencl;
#[cfg(target_os = "linux")]
mod ordering;
#[cfg(unix)]
mod overlap;
mod processors;
mod ranks;
mod selection;
mod services;
mod shortage;

use std::process::ExitCode;

fn main() -> ExitCode {
    let mut trials = Vec::new();
    trials.extend(hsa::trials());
    trials.extend(closing::trials());
    trials.extend(emu::trials());
    trials.extend(opencl::trials());
    #[cfg(target_os = "linux")]
    trials.extend(guest::trials());
    trials.extend(hip::trials());
    trials.extend(library::trials());
    trials.extend(machines::trials());
    trials.extend(memory::trials());
    #[cfg(target_os = "linux")]
    trials.extend(ordering::trials());
    trials.extend(shortage::trials());
    #[cfg(unix)]
    trials.extend(overlap::trials());
    trials.extend(processors::trials());
    trials.extend(ranks::trials());
    trials.extend(selection::trials());
    trials.extend(services::trials());
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    trials.extend(host_state::trials());
    anyroc_test_support::run(trials)
}
