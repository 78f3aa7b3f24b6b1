//! Child processes with a time limit, since a mistake near a GPU shows as a hang.

use std::process::{Command, Output};
use std::time::Duration;

use anyroc_support::child::{Stderr, run_within};

/// Runs `command` to its end. Kills it and panics if that takes more than `seconds`.
#[track_caller]
pub fn output_within(seconds: u64, command: &mut Command) -> Output {
    let limit = Some(Duration::from_secs(seconds));
    let finished = run_within(limit, command, Stderr::Apart)
        .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"))
        .unwrap_or_else(|| panic!("{command:?} ran for more than {seconds} s"));
    Output {
        status: finished.status.expect("the child can be waited for"),
        stdout: finished.stdout,
        stderr: finished.stderr,
    }
}

/// As [`output_within`], but panics unless it exits with 0, and returns its standard output.
#[track_caller]
pub fn succeed_within(seconds: u64, command: &mut Command) -> String {
    let output = output_within(seconds, command);
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success(),
        "{command:?}: {}\n{stdout}\n{stderr}",
        output.status
    );
    stdout
}
