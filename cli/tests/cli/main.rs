//! Runs the `anyroc` binary as a user does.

mod binaries;

use std::process::Command;

fn anyroc() -> Command {
    Command::new(env!("CARGO_BIN_EXE_anyroc"))
}

/// The standard output of a command that must succeed.
#[track_caller]
fn succeed(command: &mut Command) -> String {
    anyroc_test_support::succeed_within(120, command)
}

/// The standard error of a command that must exit with `status` and print no result.
#[track_caller]
fn fail(status: i32, command: &mut Command) -> String {
    let output = anyroc_test_support::output_within(120, command);
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(
        (output.status.code(), &output.stdout[..]),
        (Some(status), &[][..]),
        "{stderr}"
    );
    stderr
}

#[test]
fn wrong_usage_exits_with_2() {
    fail(2, &mut anyroc());
    fail(2, anyroc().arg("inspect"));
}

#[test]
fn completions_know_the_subcommands() {
    assert!(succeed(anyroc().args(["completions", "bash"])).contains("extract"));
}
