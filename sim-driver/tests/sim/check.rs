//! `--check`, and what the driver says of a kernel that faults or never ends.

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use anyroc_test_support::sim::{Sim, Stack, anyroc_command};
use anyroc_test_support::{Need, Trial, case, output_within, succeed_within};
use serde_json::Value;

use crate::SECONDS;
use crate::planted::{self, WAVE32, WAVE64, checked, places, program};

/// A scenario of `planted.hip`, the kind of its finding, and the comment on its line.
type Bug = (&'static str, &'static str, &'static str);

/// The program goes on after these.
const SURVIVED: [Bug; 16] = [
    ("over_4", "out-of-bounds", "PUT"),
    ("over_256", "out-of-bounds", "PUT"),
    ("over_read", "out-of-bounds", "USE"),
    ("over_pooled", "out-of-bounds", "PUT"),
    ("over_pitched", "out-of-bounds", "PUT"),
    ("over_managed", "out-of-bounds", "PUT"),
    ("over_host", "out-of-bounds", "PUT"),
    ("over_registered", "out-of-bounds", "PUT"),
    ("unset_fill", "uninitialised", "USE"),
    ("unset_small_upload", "uninitialised", "USE"),
    ("unset_large_upload", "uninitialised", "USE"),
    ("unset_copy", "uninitialised", "USE"),
    ("unset_rectangle", "uninitialised", "USE"),
    ("unset_store", "uninitialised", "USE"),
    ("race", "race", "SHARE"),
    ("repeated", "out-of-bounds", "PUT"),
];
/// ROCm or the program ends the process after each of these.
const FATAL: [Bug; 5] = [
    ("over_page", "out-of-bounds", "PUT"),
    ("under", "out-of-bounds", "PUT"),
    ("freed", "use-after-free", "PUT"),
    ("freed_pooled", "use-after-free", "PUT"),
    ("aborts", "out-of-bounds", "PUT"),
];

pub fn cases() -> Vec<Trial> {
    let mut cases = Vec::new();
    let mut add = |name: &str, sim: &Sim, is_usual: bool, body: fn(&Sim)| {
        let (mut needs, own) = (planted::needs(sim.stack()), sim.clone());
        needs.extend((!is_usual).then(Need::long_run));
        cases.push(case(format!("check::{name}::{sim}"), &needs, move || {
            body(&own)
        }));
    };
    for stack in Stack::ALL {
        for gpu in [WAVE64, WAVE32] {
            let sim = &Sim::new(stack).gpu(gpu);
            let [is_old, is_new] =
                [(Stack::V5_2, WAVE64), (Stack::V6_3, WAVE32)].map(|usual| usual == (stack, gpu));
            add("twins", sim, is_old || is_new, twins_have_no_finding);
            add("survived", sim, is_old || is_new, survived_bugs_are_found);
            add("fatal", sim, is_old || is_new, fatal_bugs_are_found);
            add("full_grid", sim, is_old, a_full_grid_runs_at_once);
            add(
                "rectangles",
                sim,
                is_old || stack == Stack::V7_2,
                rectangles_share_a_start,
            );
            add("fault", sim, is_old, an_unchecked_fault_has_its_line);
            add("limit", sim, is_new, the_limit_stops_a_kernel);
            add("ctrl_c", sim, is_old, ctrl_c_says_where_the_waves_are);
            add("hip", sim, is_new, |sim| through_anyroc(sim, "hip"));
            add("hsa", sim, is_old, |sim| through_anyroc(sim, "hsa"));
            if matches!(stack, Stack::V5_7 | Stack::V7_2) {
                let is_usual = (stack, gpu) == (Stack::V5_7, WAVE64);
                add("opencl", sim, is_usual, |sim| through_anyroc(sim, "opencl"));
            }
        }
    }
    cases
}

fn twins_have_no_finding(sim: &Sim) {
    let names = SURVIVED.iter().chain(&FATAL).map(|bug| bug.0);
    let run = checked(sim, program(sim.stack()), |command| {
        command.args(["twin", "prints"]).args(names)
    });
    assert_eq!(run.status, Some(0), "{}", run.stderr);
    assert_eq!(run.stdout, "hello\n".repeat(128) + "done\n");
    let summary = format!("no findings in {} launches\n", run.launches);
    assert!(run.stderr.ends_with(&summary), "{}", run.stderr);
    assert_eq!((run.findings.len(), run.launches), (0, 29));
}

/// Each bug has one finding, which standard error shows once and at the right line.
#[track_caller]
fn assert_finds<'a>(run: &'a planted::Checked, bugs: &[Bug]) -> &'a Value {
    let stderr = &run.stderr;
    for &(name, kind, mark) in bugs {
        let is_it = |finding: &&Value| {
            let kernel = finding["sites"][0]["kernel"].as_str().unwrap();
            kernel.contains(&format!("<{name}>"))
        };
        let found = run.findings.iter().find(is_it);
        let found = found.unwrap_or_else(|| panic!("nothing for {name}:\n{stderr}"));
        let place = format!("planted.hip:{}:", found["sites"][0]["lines"][0]["line"]);
        assert_eq!(found["kind"], kind, "{name}:\n{stderr}");
        assert!(places(mark).contains(&place), "{name}:\n{stderr}");
        assert!(stderr.contains(&place), "{name}:\n{stderr}");
    }
    let counts = [run.findings.len(), stderr.matches(": error: ").count()];
    assert_eq!((run.status, counts), (Some(1), [bugs.len(); 2]), "{stderr}");
    run.findings.last().unwrap()
}

fn survived_bugs_are_found(sim: &Sim) {
    let run = checked(sim, program(sim.stack()), |command| {
        command.arg("bug").args(SURVIVED.map(|bug| bug.0))
    });
    let repeated = assert_finds(&run, &SURVIVED);
    assert_eq!(run.stdout, "done\n");
    assert_eq!([&repeated["launches"], &repeated["count"]], [5, 5]);
    assert!(run.stderr.contains("came in 5 launches"), "{}", run.stderr);
}

/// The parent hides its children's output and their statuses, and runs the last one twice.
fn fatal_bugs_are_found(sim: &Sim) {
    let script = r#"for name; do "$0" bug $name >/dev/null 2>&1; done; true"#;
    let run = checked(sim, "sh", |command| {
        command.args(["-c", script]).arg(program(sim.stack()));
        command.args(FATAL.map(|bug| bug.0)).arg("aborts")
    });
    assert_eq!(assert_finds(&run, &FATAL)["launches"], 2);
}

fn a_full_grid_runs_at_once(sim: &Sim) {
    let arguments = ["twin", "full_grid"];
    let mut unchecked = sim.command(program(sim.stack()));
    let printed = succeed_within(SECONDS, unchecked.args(arguments));
    let groups: usize = printed.split(' ').next().unwrap().parse().unwrap();
    assert!(groups > anyroc_emulator::RESIDENT_GROUPS || sim.processor() == WAVE32);
    let run = checked(sim, program(sim.stack()), |it| it.args(arguments));
    assert_eq!(
        (run.status, run.stdout),
        (Some(0), printed),
        "{}",
        run.stderr
    );
}

fn rectangles_share_a_start(sim: &Sim) {
    let mut command = sim.command(program(sim.stack()));
    let printed = succeed_within(SECONDS, command.args(["twin", "rectangles"]));
    assert_eq!(printed, "32\ndone\n");
}

#[track_caller]
fn assert_names_line(stderr: &[u8], mark: &str, words: &str) {
    let stderr = String::from_utf8_lossy(stderr);
    let is_it = |line: &str| line.contains(&places(mark)[0]) && line.contains(words);
    assert!(stderr.lines().any(is_it), "{stderr}");
}

fn an_unchecked_fault_has_its_line(sim: &Sim) {
    let mut command = sim.command(program(sim.stack()));
    command.env("HSA_DISABLE_FRAGMENT_ALLOCATOR", "1");
    let output = output_within(SECONDS, command.args(["bug", "under"]));
    assert!(!output.status.success());
    assert_names_line(&output.stderr, "PUT", "invalid write of 4 bytes");
}

fn the_limit_stops_a_kernel(sim: &Sim) {
    let sim = sim.clone().options(["--instruction-limit", "100000"]);
    let (program, arguments) = (program(sim.stack()), ["twin", "endless"]);
    let output = output_within(SECONDS, sim.command(program).args(arguments));
    assert!(!output.status.success());
    assert_names_line(&output.stderr, "COUNT", "100000 instructions");
    let run = checked(&sim, program, |command| command.args(arguments));
    assert_eq!(run.status, Some(1));
    assert_names_line(run.stderr.as_bytes(), "COUNT", "100000 instructions");
}

fn ctrl_c_says_where_the_waves_are(sim: &Sim) {
    // The limit is only there to end a hang.
    let sim = sim.clone().options(["--instruction-limit", "5000000000"]);
    for (variant, signals) in [("twin", 1), ("bug", 2)] {
        let sim = sim.clone().options((signals == 2).then_some("--check"));
        let mut command = sim.command(program(sim.stack()));
        // SAFETY: `signal` is safe between `fork` and `exec`. A shell has a job in the background
        // ignore this one.
        unsafe {
            command.args([variant, "endless"]).pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut child = (command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn())
        .unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "running");
        for _ in 0..signals {
            assert!(child.try_wait().unwrap().is_none());
            // SAFETY: the process is our child.
            unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
            thread::sleep(Duration::from_secs(signals - 1));
        }
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(libc::SIGINT), "{output:?}");
        assert_names_line(&output.stderr, "COUNT", "still running");
    }
}

/// anyroc loads each of ROCm's libraries privately, and finds their functions with `dlsym`.
fn through_anyroc(sim: &Sim, backend: &str) {
    let folder = tempfile::tempdir().unwrap();
    let [source, object] = ["put.cl", "put.co"].map(|name| folder.path().join(name));
    let kernel = "kernel void put(global int *cells, int index) {\n    cells[index] += 1;\n}";
    fs::write(&source, kernel).unwrap();
    let mut clang = Command::new("clang-19");
    clang.args(["-target", "amdgcn-amd-amdhsa", "-nogpulib", "-O2", "-g"]);
    clang.args(["-mcode-object-version=4", "-cl-kernel-arg-info"]);
    clang.arg(format!("-mcpu={}", sim.processor()));
    succeed_within(SECONDS, clang.arg(source).arg("-o").arg(&object));
    let [right, wrong] = ["i32:249", "i32:250"].map(|index| {
        checked(sim, anyroc_command(), |command| {
            command.args(["run", "--backend", backend, "--global", "1"]);
            (command.arg(&object)).args(["put", "out:i32:250:cells.npy", index])
        })
    });
    assert_eq!(
        (right.status, right.launches),
        (Some(0), 1),
        "{}",
        right.stderr
    );
    assert_eq!(wrong.status, Some(1), "{}", wrong.stderr);
    assert!(!wrong.findings.is_empty(), "{}", wrong.stderr);
    for finding in &wrong.findings {
        let named = [&finding["kind"], &finding["argument"]];
        assert_eq!(named, ["out-of-bounds", "cells"], "{}", wrong.stderr);
        assert_eq!(finding["sites"][0]["lines"][0]["line"], 2);
    }
}
