//! This program as its own child process, where a driver can abort or hang and do no harm.

use std::env;
use std::ffi::OsString;
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, bail};
use anyroc_support::child::{Stderr, run_within};
use serde::de::DeserializeOwned;

use crate::selection::SelectionArgs;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// The command line that starts this program, if its own file is another's, such as Python's.
static RESTART: OnceLock<Vec<OsString>> = OnceLock::new();

pub fn restart_with(command_line: Vec<OsString>) {
    RESTART.get_or_init(|| command_line);
}

pub fn this_program() -> anyhow::Result<Command> {
    if let Some((program, arguments)) = RESTART.get().and_then(|line| line.split_first()) {
        let mut command = Command::new(program);
        command.args(arguments);
        return Ok(command);
    }
    Ok(Command::new(
        env::current_exe().context("cannot find this program's own file")?,
    ))
}

/// Runs `anyroc devices` with a hidden `flag`, and reads the line of JSON that it prints.
pub fn ask_child<T: DeserializeOwned>(flag: &str, selection: &SelectionArgs) -> anyhow::Result<T> {
    let mut command = this_program()?;
    command.args(["devices", flag]).args(selection.to_flags());
    let Some(finished) = run_within(Some(TIME_LIMIT), &mut command, Stderr::Merged)? else {
        bail!(
            "its driver did not answer within {} s",
            TIME_LIMIT.as_secs()
        );
    };
    let status = finished
        .status
        .map_or("no status".into(), |status| status.to_string());
    let output = String::from_utf8_lossy(&finished.stdout);
    // Drivers print as they please, before and after.
    let answer = output
        .lines()
        .find_map(|line| serde_json::from_str(&line[line.find("{\"")?..]).ok());
    answer.with_context(|| {
        format!("probing it ended with {status}\n{output}")
            .trim_end()
            .to_owned()
    })
}
