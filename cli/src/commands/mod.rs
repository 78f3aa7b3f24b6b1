//! One module for each subcommand, with its `Args` and a `run` that writes results to `out`.

mod completions;
mod extract;
mod inspect;

use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    Inspect(inspect::Args),
    Extract(extract::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, out: &mut Output) -> anyhow::Result<()> {
        match self {
            Self::Inspect(args) => inspect::run(args, out),
            Self::Extract(args) => extract::run(args, out),
            Self::Completions(args) => completions::run(args, out),
        }
    }
}
