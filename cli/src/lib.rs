//! The `anyroc` command. Results go to standard output and diagnostics to standard error; the exit
//! status is 0, 1 for a failure, or 2 for wrong usage.
//!
//! **This crate has no public Rust API.** It is a library so that the Python package can hold the
//! command too.

mod binary;
mod child;
mod commands;
mod config;
mod output;
mod output_files;
mod selection;
mod source;
mod survey;
mod usage;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use commands::Command;
use output::{Output, diagnose, with_causes};
use usage::UsageError;

/// Runs the command with this process's arguments.
#[doc(hidden)]
pub fn main() -> ExitCode {
    let mut out = Output::new();
    let result = Command::parse().run(&mut out);
    let flushed = out.flush();
    match result.and(flushed.map_err(Into::into)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            diagnose(&format!("error: {}", with_causes(&error)));
            ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
        }
    }
}
