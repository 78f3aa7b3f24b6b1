//! What a shell sees of every command: exit statuses, closed pipes and completions.

use std::fs::File;
use std::io;
use std::process::{Command, Stdio};

use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Need, Trial, cases};

use crate::scratch::{ANYROC, Scratch, assert_has, exits_with};

pub fn trials() -> Vec<Trial> {
    let mut trials = cases!([];
        wrong_usage_exits_with_2,
        a_closed_pipe_is_no_failure,
        a_closed_pipe_keeps_a_failure,
        a_full_disk_is_a_failure,
    );
    trials.extend(cases!([Stack::V5_2.need()]; a_closed_pipe_is_no_failure_with_a_compiler));
    trials.extend(cases!([Need::tool("bash")]; bash_completes));
    trials
}

fn wrong_usage_exits_with_2() {
    let scratch = Scratch::new();
    scratch.fails(2, "", &["Usage"]);
    scratch.fails(2, "inspect", &["<FILE>"]);
    scratch.fails(2, "inspekt", &["inspect"]);
}

fn closed_pipe() -> Stdio {
    io::pipe().unwrap().1.into()
}

#[track_caller]
fn assert_quiet(scratch: &Scratch, lines: &[&str]) {
    for line in lines {
        let mut command = scratch.command(line);
        command.env("ANYROC_CACHE_DIR", scratch.path("cache"));
        let output = command.stdout(closed_pipe()).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), &*stderr), (Some(0), ""), "{line}");
    }
}

fn a_closed_pipe_is_no_failure() {
    let scratch = Scratch::new();
    assert_quiet(
        &scratch,
        &[
            "--help",
            "--version",
            "devices --backend emu",
            "devices --backend emu --json",
            "run --backend emu common.hipfb visit --global 1 out:u32:1:r.npy",
            "inspect common.hipfb",
            "inspect common.hipfb --kernels",
            "inspect common.hipfb --json",
            "extract common.hipfb -o objects",
            "cache info",
            "cache clear",
            "selftest --backend emu",
            "completions bash",
        ],
    );
    for written in ["r.npy", "objects/000-gfx900.co", "objects/000-gfx942.co"] {
        assert!(scratch.path(written).exists(), "{written}");
    }
}

fn a_closed_pipe_is_no_failure_with_a_compiler() {
    let scratch = Scratch::new();
    scratch.write("k.cl", r#"kernel void k(void) { printf("%d\n", 7); }"#);
    assert_quiet(
        &scratch,
        &[
            "compile k.cl --target gfx900 -o -",
            "compile k.cl --target gfx900 -o /dev/stdout",
            "disasm common.hipfb --target gfx900",
            "run --backend emu k.cl k --global 4",
        ],
    );
}

fn a_closed_pipe_keeps_a_failure() {
    let scratch = Scratch::new();
    let mut command = scratch.command("inspect absent");
    let status = command.stdout(closed_pipe()).stderr(closed_pipe()).status();
    assert_eq!(status.unwrap().code(), Some(1));
}

fn a_full_disk_is_a_failure() {
    let scratch = Scratch::new();
    let mut command = scratch.command("inspect common.hipfb");
    let output = command.stdout(File::create("/dev/full").unwrap()).output();
    let output = output.unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(
        &String::from_utf8_lossy(&output.stderr),
        &["cannot write to standard output"],
    );
}

fn bash_completes() {
    // As bash does on Tab: it calls the function that the script has registered.
    const PRESS_TAB: &str = r#"
        source <("$0" completions bash)
        function=$(complete -p anyroc | sed 's/.*-F \([^ ]*\).*/\1/')
        COMP_WORDS=(anyroc "$@") COMP_CWORD=$#
        "$function" anyroc "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo -n "${COMPREPLY[*]}"
    "#;
    let scratch = Scratch::new();
    for (typed, offered) in [
        ("ex", "extract"),
        ("cache cl", "clear"),
        ("run k.cl k --gl", "--global"),
        ("run --backend h", "hip hsa"),
        ("compile --emit a", "assembly"),
        ("devices --config com", "common.hipfb"),
    ] {
        let mut bash = Command::new("bash");
        bash.args(["-c", PRESS_TAB, ANYROC]);
        let printed = exits_with(0, &mut scratch.prepare(bash, typed));
        assert_eq!(printed.stdout, offered, "{typed}");
    }
}
