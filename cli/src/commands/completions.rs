use std::io::Write;

use clap::CommandFactory;

use crate::output::Output;

/// Print a completion script for a shell
#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    shell: clap_complete::Shell,
}

pub fn run(args: Args, out: &mut Output) -> anyhow::Result<()> {
    // The generator panics if its writer fails.
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut crate::Cli::command(),
        "anyroc",
        &mut script,
    );
    Ok(out.write_all(&script)?)
}
