use std::io::Write;

use crate::output::Output;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example, for ~/.bashrc:\n  source <(anyroc completions bash)")]
pub struct Args {
    /// The shell that will load the script
    shell: clap_complete::Shell,
}

pub fn run(args: Args, mut grammar: clap::Command, out: &mut Output) -> anyhow::Result<()> {
    // The generator panics if its writer fails.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut grammar, "anyroc", &mut script);
    Ok(out.write_all(&script)?)
}
