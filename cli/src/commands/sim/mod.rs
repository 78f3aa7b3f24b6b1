//! `anyroc sim`: any program, on its own ROCm and a simulated GPU.

#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    target_arch = "x86_64",
    not(target_feature = "crt-static")
))]
mod linux;
#[cfg(not(all(
    target_os = "linux",
    target_env = "gnu",
    target_arch = "x86_64",
    not(target_feature = "crt-static")
)))]
#[path = "unsupported.rs"]
mod linux;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ValueHint;

pub use linux::run;

/// Run any program on this machine's ROCm, with a simulated GPU
///
/// The exit status is the command's own. It is 1 if --check found something, 70 if a process broke
/// a rule of the simulated driver, and 2 if its ROCm does not know the GPU.
#[derive(clap::Args)]
#[command(args_override_self = true)]
#[allow(
    dead_code,
    reason = "where it is unsupported, the options are only parsed"
)]
pub struct Args {
    /// The GPU's processor, such as gfx942 [default: one that the program has code for]
    #[arg(long, value_name = "TARGET")]
    gpu: Option<String>,
    /// Report races, bad accesses and uninitialised values in the program's kernels
    #[arg(long, conflicts_with = "null")]
    check: bool,
    /// Also write the findings to this file, as JSON
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "check")]
    json: Option<PathBuf>,
    /// Stop a kernel when one of its waves has run this many instructions
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    instruction_limit: Option<u64>,
    /// The number of GPUs: 1 or 2
    #[arg(long, value_name = "N", default_value = "1", value_parser = gpu_count)]
    gpus: u8,
    /// Complete the program's kernels without running them
    #[arg(long)]
    null: bool,
    /// Play a link to the host that carries no atomics
    #[arg(long)]
    no_pcie_atomics: bool,
    /// Play a GPU that shares the host's memory
    #[arg(long)]
    apu: bool,
    /// Write each packet that reaches the GPU to this file, as a line of JSON
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    log: Option<PathBuf>,
    /// Make these allocations fail, counted from 1 in each process
    #[arg(long, value_name = "N|N-M|N-", value_parser = allocation_numbers)]
    fail_allocation: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

fn gpu_count(text: &str) -> Result<u8, &'static str> {
    let count = text.parse().ok().filter(|count| matches!(count, 1 | 2));
    count.ok_or("there can be 1 or 2 GPUs")
}

fn allocation_numbers(text: &str) -> Result<String, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, ""));
    let is_valid = first.parse::<u64>().is_ok_and(|first| {
        first > 0 && (last.is_empty() || last.parse().is_ok_and(|last: u64| last >= first))
    });
    (is_valid.then(|| text.to_owned())).ok_or("expected N, N-M or N-, with N from 1 and M from N")
}
