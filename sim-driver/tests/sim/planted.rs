//! Builds `planted.hip`, and reads what `--check` finds in a command.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{LazyLock, OnceLock};

use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, output_within, succeed_within};
use serde_json::Value;

use crate::SECONDS;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sim/planted.hip");
/// It has waves of 64 lanes and a large BAR.
pub const WAVE64: &str = "gfx90a";
pub const WAVE32: &str = "gfx1030";

pub fn needs(stack: Stack) -> Vec<Need> {
    vec![stack.need(), Need::tool("hipcc")]
}

fn built(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// It is compiled once, with Debian 12's headers, whose launch interface later runtimes keep.
pub fn program(stack: Stack) -> &'static Path {
    static OBJECT: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut compiler = Command::new("hipcc");
        compiler.args([WAVE64, WAVE32].map(|gpu| format!("--offload-arch={gpu}")));
        compiler.args(["-std=c++17", "-O1", "-gline-tables-only", "-c", SOURCE]);
        compiler.args(["-Wall", "-Wextra", "-Werror", "-o"]);
        succeed_within(5 * SECONDS, compiler.arg(built("planted.o")));
        built("planted.o")
    });
    static PROGRAMS: [OnceLock<PathBuf>; 4] = [const { OnceLock::new() }; _];
    PROGRAMS[stack as usize].get_or_init(|| {
        let program = built(&format!("planted-{}", stack.name()));
        let mut linker = Command::new("c++");
        linker.args(["-no-pie", "-Wl,--allow-shlib-undefined", "-o"]);
        succeed_within(
            SECONDS,
            linker.args([&program, &OBJECT, &stack.hip_library()]),
        );
        program
    })
}

/// `planted.hip:LINE:` for each line that has this comment.
pub fn places(mark: &str) -> Vec<String> {
    let source = fs::read_to_string(SOURCE).unwrap();
    let lines = (1..).zip(source.lines());
    let marked = lines.filter(|(_, text)| text.ends_with(&format!("// {mark}")));
    Vec::from_iter(marked.map(|(line, _)| format!("planted.hip:{line}:")))
}

pub struct Checked {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub findings: Vec<Value>,
    pub launches: u64,
}

pub fn checked(
    sim: &Sim,
    program: impl AsRef<Path>,
    configure: impl FnOnce(&mut Command) -> &mut Command,
) -> Checked {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("findings.json");
    let sim = (sim.clone()).options([Path::new("--check"), Path::new("--json"), &file]);
    let mut command = sim.command(program.as_ref());
    let Output {
        status,
        stdout,
        stderr,
    } = output_within(SECONDS, configure(command.current_dir(&folder)));
    let [stdout, stderr] = [stdout, stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    let report: Value = serde_json::from_slice(&fs::read(file).expect(&stderr)).expect(&stderr);
    Checked {
        status: status.code(),
        stdout,
        stderr,
        findings: report["findings"].as_array().unwrap().clone(),
        launches: report["launches"].as_u64().unwrap(),
    }
}
