//! `anyroc sim` by itself, on the machine's own ROCm, as a wrapper of other programs.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use anyroc_test_support::sim::{Stack, anyroc_command};
use anyroc_test_support::{Need, Trial, cases, output_within, succeed_within};

use crate::SECONDS;
use crate::planted::{self, program};

pub fn cases() -> Vec<Trial> {
    let system = [Stack::V5_2.need(), Need::tool("rocminfo")];
    let mut cases = cases!(system.clone();
        wrong_usage_is_refused,
        a_command_that_cannot_start_has_the_shells_status,
        input_and_the_ending_signal_pass_through,
        a_signal_reaches_the_command_and_nothing_is_left,
        the_command_dies_with_the_wrapper,
        other_preloads_stay_and_an_inner_run_replaces_the_outer,
        a_check_of_nothing_says_so,
    );
    let mut probe = Command::new("unshare");
    let has_namespaces = probe.args(["-rm", "true"]).output();
    let has_namespaces = has_namespaces.is_ok_and(|output| output.status.success());
    let namespaces = [Need::new("", "user namespaces", has_namespaces)];
    cases.extend(cases!([&system[..], &namespaces].concat();
        any_temporary_folder_will_do,
        without_rocm_it_says_what_to_install,
    ));
    cases.extend(cases!(planted::needs(Stack::V5_2); the_gpu_suits_the_program));
    let other = [Stack::V6_3.need(), Need::tool("rocminfo")];
    cases.extend(cases!([&system[..], &other].concat(); a_program_may_bring_its_own_rocm));
    cases
}

fn sim(arguments: &[&str]) -> Command {
    let mut command = Command::new(anyroc_command());
    command.arg("sim").args(arguments);
    command
}

#[track_caller]
fn assert_ends(command: &mut Command, status: i32, words: &str) {
    let output = output_within(SECONDS, command);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{command:?}: {stderr}");
    assert!(stderr.contains(words), "{command:?}: {stderr}");
}

fn wrong_usage_is_refused() {
    for (arguments, words) in [
        (&[][..], "<COMMAND>"),
        (
            &["--gpu", "gfx90a:xnack+", "true"],
            "gfx90a:sramecc+:xnack-",
        ),
        (&["--check", "--null", "true"], "--null"),
        (&["--json", "out.json", "true"], "--check"),
        (&["--fail-allocation", "3-2", "true"], "N, N-M or N-"),
        (
            &["--gpu", "gfx942", "sh", "-c", "rocminfo; true"],
            "does not know gfx942",
        ),
    ] {
        assert_ends(&mut sim(arguments), 2, words);
    }
    assert_ends(&mut sim(&["--log", "/no/log", "true"]), 1, "/no/log");
}

fn a_command_that_cannot_start_has_the_shells_status() {
    assert_ends(&mut sim(&["--", "no such program"]), 127, "no such program");
    assert_ends(&mut sim(&["--", "/etc/passwd"]), 126, "/etc/passwd");
}

fn input_and_the_ending_signal_pass_through() {
    let mut command = sim(&["sh", "-c", "cat; kill -USR1 $$"]);
    let output = command.stdin(File::open("Cargo.toml").unwrap()).output();
    let output = output.unwrap();
    assert_eq!(output.stdout, fs::read("Cargo.toml").unwrap());
    assert_eq!(output.status.signal(), Some(libc::SIGUSR1));
}

/// Signals the wrapper once `script` has printed a line. Returns its status, the rest of the output,
/// which ends only when the command has, and the number of temporary files that are left.
fn signalled(script: &str, signal: i32) -> (Option<i32>, String, usize) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = sim(&["sh", "-c", script]);
    command.env("TMPDIR", folder.path()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (mut output, mut rest) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    output.read_line(&mut String::new()).unwrap();
    // SAFETY: the process is our child.
    unsafe { libc::kill(child.id() as i32, signal) };
    output.read_to_string(&mut rest).unwrap();
    let status = child.wait().unwrap().code();
    (status, rest, fs::read_dir(&folder).unwrap().count())
}

const WAITS: &str =
    "trap 'echo got it; exit 5' TERM; echo; for _ in $(seq 300); do sleep 0.1; done; echo outlived";

fn a_signal_reaches_the_command_and_nothing_is_left() {
    let expected = (Some(5), "got it\n".into(), 0);
    assert_eq!(signalled(WAITS, libc::SIGTERM), expected);
}

fn the_command_dies_with_the_wrapper() {
    assert_eq!(signalled(WAITS, libc::SIGKILL).1, "");
}

fn other_preloads_stay_and_an_inner_run_replaces_the_outer() {
    let mut command = sim(&["--gpu", "gfx900", "--gpus", "2", anyroc_command(), "sim"]);
    command.args(["--gpu", "gfx1030", "sh", "-c", "echo $LD_PRELOAD; rocminfo"]);
    let printed = succeed_within(SECONDS, command.env("LD_PRELOAD", "libm.so.6 libz.so.1"));
    let preloads = Vec::from_iter(printed.lines().next().unwrap().split(':'));
    assert!(matches!(preloads[..], ["libm.so.6", "libz.so.1", _]));
    let listed = ["amdhsa--gfx1030", "gfx900"].map(|name| printed.matches(name).count());
    assert_eq!(listed, [1, 0]);
}

fn a_check_of_nothing_says_so() {
    assert_ends(&mut sim(&["--check", "true"]), 0, "nothing was checked");
}

/// Runs `script` with private mounts, with the `anyroc` command as `$0`.
fn with_mounts(script: &str) -> Command {
    let mut command = Command::new("unshare");
    command.args(["-rm", "sh", "-ec", script, anyroc_command()]);
    command
}

fn any_temporary_folder_will_do() {
    let folder = tempfile::Builder::new().prefix("a b:c").tempdir().unwrap();
    fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
    let script = r#"mount -t tmpfs -o noexec none "$TMPDIR"; "$0" sim --gpu gfx906 rocminfo"#;
    let listing = succeed_within(SECONDS, with_mounts(script).env("TMPDIR", folder.path()));
    assert!(listing.contains("amdhsa--gfx906"), "{listing}");
}

fn without_rocm_it_says_what_to_install() {
    let libraries = Stack::V5_2.libraries();
    let rocr = libraries.join("libhsa-runtime64.so.1");
    let script = r#"mount --bind /dev/null "$1"; exec env -i PATH=/usr/bin "$0" sim true"#;
    assert_ends(with_mounts(script).arg(rocr), 1, "apt install");
}

fn the_gpu_suits_the_program() {
    let program = program(Stack::V5_2).to_str().unwrap();
    assert_ends(&mut sim(&[program, "twin", "over_4"]), 0, "playing gfx90a");
    let mut unsuited = sim(&["--gpu", "gfx900", program, "twin", "over_4"]);
    let stderr = output_within(SECONDS, &mut unsuited).stderr;
    let stderr = String::from_utf8_lossy(&stderr);
    assert!(
        stderr.contains("code for gfx1030, gfx90a, and none for gfx900"),
        "{stderr}"
    );
}

/// The machine's own ROCm does not know this processor, and only the child's environment names the other.
fn a_program_may_bring_its_own_rocm() {
    let own = format!("LD_LIBRARY_PATH={}", Stack::V6_3.libraries().display());
    let mut command = sim(&["--gpu", "gfx1201", "env", &own, "rocminfo"]);
    assert!(succeed_within(SECONDS, &mut command).contains("amdhsa--gfx1201"));
}
