//! `anyroc run --check`, the instruction limit and Ctrl-C.

use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Trial, cases};
use serde_json::{Value, json};

use crate::scratch::{Scratch, assert_has, exits_with, npy};

pub fn trials() -> Vec<Trial> {
    let mut trials = cases!([];
        a_binary_is_checked_without_a_compiler,
        the_environment_asks_for_the_checker,
    );
    trials.extend(cases!([Stack::V5_2.need()];
        a_finding_has_its_line_and_writes_nothing,
        json_is_alone_on_standard_output,
        the_instruction_limit_has_a_flag,
    ));
    #[cfg(target_os = "linux")]
    trials.extend(cases!([Stack::V5_2.need()]; ctrl_c_says_where_the_waves_are));
    trials
}

const SOURCE: &str = "\
kernel void add(global int *out, int shift) {
    out[get_global_id(0) + shift] += 1;
}
kernel void greet(global int *out, int shift) {
    if (get_global_id(0) == 0) printf(\"hello\\n\");
    out[get_global_id(0) + shift] = 1;
}
kernel void slow(global ulong *out) {
    ulong state = 1;
    if (get_local_id(0) < 64)
        while (state != 0) state = state * 3 ^ 4;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = state;
}";

const SAXPY: &str = "run common.hipfb saxpy --global 64 f32:2 out:f32:64:x.npy u32:64";

fn with_source() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("k.cl", SOURCE);
    scratch
}

fn saxpy(len: usize) -> String {
    SAXPY.replace("u32:", &format!("out:f32:{len}:y.npy u32:"))
}

fn a_binary_is_checked_without_a_compiler() {
    let scratch = Scratch::new();
    let words = ["[out-of-bounds]", "instruction 0x", "1 finding"];
    scratch.fails(1, &format!("{} --check", saxpy(63)), &words);
    let printed = scratch.succeeds(&format!("{} --check --device gfx1100", saxpy(64)));
    assert_has(&printed.stdout, &["gfx1100", "no findings"]);
    assert_eq!(printed.stderr, "");
    for (flags, status, word) in [
        ("--check --backend hip", 1, "only on emu"),
        ("--check --dry-run", 2, "--dry-run"),
        ("--json", 2, "--check"),
    ] {
        scratch.fails(status, &format!("{} {flags}", saxpy(64)), &[word]);
    }
}

fn the_environment_asks_for_the_checker() {
    let scratch = Scratch::new();
    let run = |status, flags: &str, variables: &[(&str, &str)]| {
        let mut command = scratch.command(&format!("{} {flags}", saxpy(63)));
        exits_with(status, command.envs(variables.iter().copied())).stderr
    };
    let (check, hip) = (("ANYROC_CHECK", "1"), ("ANYROC_BACKEND", "hip"));
    let found = ["[out-of-bounds]"];
    assert_has(&run(1, "", &[check, ("ANYROC_DEVICE", "gpu")]), &found);
    assert_has(&run(1, "--check", &[hip]), &found);
    assert_has(
        &run(1, "", &[check, hip]),
        &["ANYROC_CHECK", "ANYROC_BACKEND"],
    );
    assert_has(
        &run(1, "", &[("ANYROC_CHECK", "yes")]),
        &["ANYROC_CHECK", "\"yes\""],
    );
    scratch.write("anyroc/config.toml", "backend = 'hip'");
    assert_has(&run(1, "", &[check]), &found);
    scratch.write("anyroc/config.toml", "emu.check = true");
    assert_has(&run(1, "", &[]), &found);
    let unchecked = run(1, "--backend emu", &[("ANYROC_CHECK", "0")]);
    assert_has(&unchecked, &["stopped the device"]);
}

fn a_finding_has_its_line_and_writes_nothing() {
    let scratch = with_source();
    let line = "run k.cl add --check --global 4 --repeat 3 out:i32:4:out.npy i32:";
    scratch.succeeds(&format!("{line}0"));
    assert_eq!(scratch.read("out.npy"), npy("<i4", "(4,)", &[3; 4]));
    let words = ["k.cl:2:", "shift] += 1", "argument `out`", "(3, 0, 0)"];
    scratch.fails(1, &format!("{line}1"), &words);
}

fn json_is_alone_on_standard_output() {
    let scratch = with_source();
    let run = |status, shift| {
        let line =
            format!("run k.cl greet --check --json --global 4 out:i32:4:out.npy i32:{shift}");
        let printed = exits_with(status, &mut scratch.command(&line));
        assert_has(&printed.stderr, &["hello"]);
        (
            serde_json::from_str::<Value>(&printed.stdout).unwrap(),
            printed.stderr,
        )
    };
    let clean = json!({"kernel": "greet", "target": "gfx900:xnack-", "findings": []});
    assert_eq!(run(0, 0).0, clean);
    let (document, stderr) = run(1, 1);
    assert_has(&stderr, &["k.cl:6:"]);
    assert_eq!(document["findings"][0]["kind"], "out-of-bounds");
    assert_eq!(document["findings"][0]["sites"][0]["lines"][0]["line"], 6);
    assert_eq!(run(1, 1), (document, stderr));
}

const SLOW: &str = "run k.cl slow --global 128 --local 128 out:u64:128:out.npy";

fn the_instruction_limit_has_a_flag() {
    let scratch = with_source();
    for flag in ["--check", "--backend emu"] {
        let line = format!("{SLOW} {flag} --instruction-limit 10000");
        scratch.fails(1, &line, &["10000", "k.cl:11", "k.cl:12"]);
    }
}

#[cfg(target_os = "linux")]
fn ctrl_c_says_where_the_waves_are() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};
    use std::{fs, thread, time::Duration};

    let scratch = with_source();
    for flag in ["--check", "--backend emu"] {
        let mut command = scratch.command(&format!("{SLOW} {flag}"));
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        // The queue's thread uses the processor only once the kernel runs.
        let is_running = |task: fs::DirEntry| {
            let stat = fs::read_to_string(task.path().join("stat")).unwrap_or_default();
            let ticks = stat.split(' ').nth(13).and_then(|ticks| ticks.parse().ok());
            stat.contains("(anyroc-emu-queu") && ticks > Some(10u64)
        };
        let tasks = format!("/proc/{}/task", child.id());
        while !fs::read_dir(&tasks).unwrap().flatten().any(is_running) {
            assert_eq!(child.try_wait().unwrap(), None);
            thread::sleep(Duration::from_millis(20));
        }
        let interrupt = format!("kill -INT {}", child.id());
        Command::new("sh")
            .args(["-c", &interrupt])
            .status()
            .unwrap();
        let output = child.wait_with_output().unwrap();
        let places = ["k.cl:11: 1 wave running", "k.cl:12: 1 wave at a barrier"];
        assert_has(&String::from_utf8_lossy(&output.stderr), &places);
        assert_eq!(output.status.signal(), Some(2));
        assert!(!scratch.path("out.npy").exists());
    }
}
