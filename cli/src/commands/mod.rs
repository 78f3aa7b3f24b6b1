//! One module for each subcommand, with its `Args` and a `run` that writes results to `out`.

mod cache;
mod compile;
mod completions;
mod devices;
mod disasm;
mod extract;
mod inspect;
mod run;
mod selftest;
mod sim;

use clap::CommandFactory;
pub use inspect::describe_binary;

use crate::output::Output;

/// Inspect, compile and run GPU kernels on any ROCm stack
#[derive(clap::Parser)]
#[command(name = "anyroc", version)]
pub enum Command {
    Devices(devices::Args),
    Run(run::Args),
    Sim(sim::Args),
    Inspect(inspect::Args),
    Extract(extract::Args),
    Compile(compile::Args),
    Disasm(disasm::Args),
    Cache(cache::Args),
    Selftest(selftest::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, out: &mut Output) -> anyhow::Result<()> {
        match self {
            Self::Devices(args) => devices::run(args, out),
            Self::Run(args) => run::run(args, out),
            Self::Sim(args) => sim::run(args),
            Self::Inspect(args) => inspect::run(args, out),
            Self::Extract(args) => extract::run(args, out),
            Self::Compile(args) => compile::run(args, out),
            Self::Disasm(args) => disasm::run(args, out),
            Self::Cache(args) => cache::run(args, out),
            Self::Selftest(args) => selftest::run(args, out),
            Self::Completions(args) => completions::run(args, Self::command(), out),
        }
    }
}
