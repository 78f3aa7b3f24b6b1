//! `scripts/sim` itself.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyroc_test_support::sim::{Sim, Stack, VIOLATION};
use anyroc_test_support::{Need, Trial, case, output_within, succeed_within, workspace};

use crate::SECONDS;
use crate::hsa::hsa;

pub fn cases() -> Vec<Trial> {
    let system = [Stack::V5_2.need(), Need::tool("rocminfo")];
    let mut cases = vec![
        case("script::wrong_usage", &system, wrong_usage),
        case(
            "script::refuses_cards_that_it_cannot_play",
            &system,
            refuses_cards_that_it_cannot_play,
        ),
        case(
            "script::passes_arguments_and_status",
            &system,
            passes_arguments_and_status,
        ),
        case(
            "script::a_failed_child_fails_the_run",
            &system,
            a_failed_child_fails_the_run,
        ),
        case(
            "script::ready_means_no_fetching",
            &system,
            ready_means_no_fetching,
        ),
    ];
    for stack in Stack::ALL {
        let name = format!("script::builds_programs::{}", stack.name());
        cases.push(case(name, &[stack.need()], move || builds_programs(stack)));
        let name = format!("script::only_its_stack_is_loaded::{}", stack.name());
        cases.push(
            Sim::new(stack).case(name, &[], SECONDS, move || only_its_stack_is_loaded(stack)),
        );
    }
    cases
}

fn wrong_usage() {
    for (arguments, complaint) in [
        (&["--stack", "4.5", "--", "true"][..], "unknown stack 4.5"),
        (&["--gpus", "3", "--", "true"], "1 or 2 GPUs"),
        (&["--fail-allocation", "0", "--", "true"], "N, N-M or N-"),
        (&["--log", "--", "true"], "--log <FILE>"),
        (&["--null"], "no command"),
    ] {
        let output = output_within(
            SECONDS,
            Command::new(workspace().join("scripts/sim")).args(arguments),
        );
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && stderr.contains(complaint),
            "{arguments:?}: {stderr}"
        );
    }
}

fn refuses_cards_that_it_cannot_play() {
    for (gpu, complaint) in [
        ("gfx942", "does not know gfx942"),
        ("gfx803", "unknown GPU gfx803; the emulator plays gfx900, "),
        ("gfx11-generic", "unknown GPU gfx11-generic"),
    ] {
        let output = output_within(SECONDS, &mut Sim::new(Stack::V5_2).gpu(gpu).command("true"));
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && stderr.contains(complaint),
            "{gpu}: {stderr}"
        );
    }
}

fn passes_arguments_and_status() {
    let script = r#"printf '%s\n' "$ANYROC_SIM_FOLDER" "$1"; exit 3"#;
    let output = output_within(
        SECONDS,
        Sim::new(Stack::V5_2)
            .command("sh")
            .args(["-c", script, "sh", "a  $b *"]),
    );
    let stdout = String::from_utf8(output.stdout).unwrap();
    let (folder, argument) = stdout.split_once('\n').unwrap();
    assert_eq!((output.status.code(), argument), (Some(3), "a  $b *\n"));
    assert!(
        folder.contains("anyroc-sim") && !Path::new(folder).exists(),
        "{folder} is left behind"
    );
}

fn a_failed_child_fails_the_run() {
    let output = output_within(
        SECONDS,
        Sim::new(Stack::V5_2)
            .command("sh")
            .args(["-c", "ANYROC_SIM_GPUS=9 rocminfo; true"]),
    );
    assert_eq!(output.status.code(), Some(VIOLATION));
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .contains("ANYROC_SIM_GPUS is \"9\"; expected 1 or 2")
    );
}

fn ready_means_no_fetching() {
    let empty = tempfile::tempdir().unwrap();
    let mut command = Sim::new(Stack::V5_2)
        .options(["--stack", "5.7"])
        .command("true");
    let output = output_within(SECONDS, command.env("ANYROC_DOWNLOADS", empty.path()));
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("run scripts/fetch 5.7"));
    assert_eq!(fs::read_dir(empty.path()).unwrap().count(), 0);
}

/// What `scripts/sim -- cargo run` relies on, and what it leaves in `target/`.
fn builds_programs(stack: Stack) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("hello.rs"),
        r#"fn main() { print!("hello") }"#,
    )
    .unwrap();
    let mut inside = Sim::new(stack).command("sh");
    inside
        .args(["-c", "rustc hello.rs && ./hello"])
        .current_dir(&folder);
    assert_eq!(succeed_within(SECONDS, &mut inside), "hello");
    let mut outside = Command::new(folder.path().join("hello"));
    assert_eq!(succeed_within(SECONDS, &mut outside), "hello");
}

fn only_its_stack_is_loaded(stack: Stack) {
    assert_eq!(Stack::current(), Some(stack));
    hsa("init", &[]);
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let rocr = maps
        .lines()
        .find(|line| line.contains("libhsa-runtime64"))
        .unwrap();
    let folder = stack.libraries().canonicalize().unwrap();
    assert!(
        rocr.contains(&format!(" {}/libhsa-runtime64", folder.display())),
        "{rocr}"
    );
    assert!(folder.starts_with(env::var_os("ROCM_PATH").unwrap()));

    let other = Stack::ALL
        .into_iter()
        .find(|&other| other != stack)
        .unwrap();
    let mut nested = Command::new(workspace().join("scripts/sim"));
    let output = output_within(
        SECONDS,
        nested.args(["--stack", other.name(), "--", "true"]),
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("from inside a run"));

    let listing = succeed_within(
        SECONDS,
        Command::new(env::current_exe().unwrap()).arg("--list"),
    );
    assert!(
        listing.contains("script::wrong_usage"),
        "a program can start itself again"
    );
}
