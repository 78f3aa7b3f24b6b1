mod json;
mod kernels;
mod summary;

pub use json::describe_binary;

use crate::binary::BinaryArgs;
use crate::output::Output;

/// Show the targets and kernels in a binary
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    binary: BinaryArgs,
    /// List every kernel, with its resources and arguments
    #[arg(long)]
    kernels: bool,
    /// Print every object and kernel as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut Output) -> anyhow::Result<()> {
    if args.json {
        json::print(&args.binary, out)
    } else if args.kernels {
        kernels::print(&args.binary, out)
    } else {
        summary::print(&args.binary, out)
    }
}
