//! The `anyroc` command. Results go to standard output and diagnostics to standard error; the exit
//! status is 0, 1 for a failure, or 2 for wrong usage.

mod binary;
mod commands;
mod compiler_settings;
mod output;
mod selection;
mod survey;

use std::fmt;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use output::Output;

/// Inspect, compile and run GPU kernels on any ROCm stack.
#[derive(Parser)]
#[command(name = "anyroc", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Wrong usage that clap cannot see. As a command's error, it makes the exit status 2.
#[derive(Debug)]
struct UsageError(String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let mut out = Output::new();
    let result = cli.command.run(&mut out);
    let flushed = out.flush();
    match result.and(flushed.map_err(Into::into)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // There is nowhere left to report a failure to write to standard error.
            let _ = writeln!(
                io::stderr(),
                "error: {}",
                output::escape_lines(&format!("{error:#}"))
            );
            ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
        }
    }
}
