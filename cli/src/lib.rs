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

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyroc::ErrorKind;
use clap::Parser;

use binary::BinaryArgs;
use commands::Command;
use output::{Output, diagnose, with_causes};
use usage::UsageError;

/// Runs the command with this process's arguments.
#[doc(hidden)]
pub fn main() -> ExitCode {
    ExitCode::from(run(Command::parse()))
}

/// Runs the command inside another program, such as Python, and returns its exit status. `restart` is
/// a command line that does the same in a new process, with the arguments that are added to it.
#[doc(hidden)]
pub fn main_within(restart: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    child::restart_with(restart);
    run(Command::parse_from(
        ["anyroc".into()].into_iter().chain(arguments),
    ))
}

/// What `anyroc inspect --json` prints.
///
/// # Errors
/// The file cannot be read, is damaged, or has nothing for `target`.
#[doc(hidden)]
pub fn inspect(file: PathBuf, target: Option<&str>) -> anyroc::Result<String> {
    let target = target.map(str::parse).transpose()?;
    commands::describe_binary(&BinaryArgs { file, target }).map_err(|error| {
        let message = with_causes(&error);
        let kind = match error.downcast::<anyroc_code_object::Error>() {
            Ok(cause) => anyroc::Error::from(cause).kind(),
            Err(other) if other.is::<std::io::Error>() => ErrorKind::Io,
            Err(_) => ErrorKind::InvalidArgument,
        };
        anyroc::Error::new(kind, message)
    })
}

fn run(command: Command) -> u8 {
    let mut out = Output::new();
    let result = command.run(&mut out);
    let flushed = out.flush();
    match result.and(flushed.map_err(Into::into)) {
        Ok(()) => 0,
        Err(error) => {
            diagnose(&format!("error: {}", with_causes(&error)));
            if error.is::<UsageError>() { 2 } else { 1 }
        }
    }
}
