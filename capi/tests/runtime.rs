//! The tests in `c/`, on every backend and under valgrind. `ANYROC_TEST_TOPIC` narrows them to one file.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use anyroc_test_support::{Trial, workspace};

use crate::installed::{Place, capi, compile_c, run, scratch, tools};
use crate::wrong_calls;

pub fn cases() -> Vec<Trial> {
    let valgrind = Place::EMU.case("runtime::valgrind", &tools(&["valgrind"]), is_clean);
    let others = Place::all().map(|place| place.case("runtime::all_topics", &tools(&[]), passes));
    [valgrind].into_iter().chain(others).collect()
}

pub fn sources() -> Vec<PathBuf> {
    let files = fs::read_dir(capi("tests/c")).unwrap();
    let paths = files.map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension() == Some("c".as_ref()))
        .collect()
}

/// The compiler's flags for those sources.
pub static FLAGS: LazyLock<[String; 2]> = LazyLock::new(|| {
    fs::write(scratch("wrong_calls.inc"), wrong_calls::text()).unwrap();
    let generated = format!("-I{}", scratch("").display());
    ["-D_POSIX_C_SOURCE=200809L".into(), generated]
});

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let flags = FLAGS.iter().map(String::as_str).chain(["-pthread", "-ldl"]);
    let program = scratch("runtime");
    let arguments = sources().into_iter().chain(flags.map(PathBuf::from));
    compile_c(&program, arguments);
    program
});

fn check_output(place: Place, command: &mut Command) {
    let topic = env::var("ANYROC_TEST_TOPIC").ok();
    let output = run(command.args(&topic));
    let ending = format!(" passed on {}\n", place.backend);
    // Each source but the rig is a topic.
    let topics = topic.as_ref().map_or(sources().len() - 1, |_| 1);
    assert_eq!(output.matches(&ending).count(), topics, "{output}");
    for line in ["number 8\n", "released at exit\n"] {
        assert!(topic.is_some() || output.contains(line), "{output}");
    }
}

fn passes(place: Place) {
    check_output(place, &mut place.command(&*PROGRAM));
}

fn is_clean(place: Place) {
    let mut valgrind = place.command("valgrind");
    valgrind.args(["--quiet", "--error-exitcode=9", "--fair-sched=yes"]);
    valgrind.args(["--leak-check=full", "--child-silent-after-fork=yes"]);
    let loader = workspace().join("tests/stacks/valgrind.supp");
    valgrind.arg(format!("--suppressions={}", loader.display()));
    check_output(place, valgrind.arg(&*PROGRAM));
}
