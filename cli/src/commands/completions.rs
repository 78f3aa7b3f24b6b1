use std::io::Write;

use crate::output::Output;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example, for ~/.bashrc:\n  source <(anyroc completions bash)")]
pub struct Args {
    /// The shell that will load the script
    shell: clap_complete::Shell,
}

pub fn run(args: Args, grammar: clap::Command, out: &mut Output) -> anyhow::Result<()> {
    let mut grammar = grammar.mut_subcommands(|command| command.mut_args(suggest_values));
    // The generator panics if its writer fails.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut grammar, "anyroc", &mut script);
    Ok(out.write_all(&script)?)
}

/// These flags take more spellings than a list could hold, so only the script gets the lists.
fn suggest_values(arg: clap::Arg) -> clap::Arg {
    match arg.get_long() {
        Some("backend") => arg.value_parser(["hip", "hsa", "opencl", "emu"]),
        Some("device") => arg.value_parser(["gpu", "cpu", "local-rank"]),
        Some("compiler") => arg.value_parser(["hiprtc", "comgr", "clang", "nvrtc"]),
        _ => arg,
    }
}
