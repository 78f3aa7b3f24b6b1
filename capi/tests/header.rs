//! The header is current, valid in every dialect, and only grows. The C and C++ sources pass their lints.

use std::collections::BTreeSet;
use std::process::Command;
use std::{env, fs};

use anyroc_test_support::{Need, Trial, cases, workspace};

use crate::examples::needs_hip_headers;
use crate::installed::{STRICT, capi, run};
use crate::{interface, runtime};

pub fn cases() -> Vec<Trial> {
    let compilers = ["gcc", "g++", "clang-19"].map(Need::tool);
    let linter = [Need::tool("clang-tidy-19"), needs_hip_headers()];
    [
        cases!([Need::tool("cbindgen")]; is_current),
        cases!(compilers; is_valid_c_and_cpp),
        cases!([]; keeps_the_promises_of_the_last_release),
        cases!(linter; c_sources_pass_clang_tidy, cpp_sources_pass_clang_tidy),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn is_current() {
    run(Command::new(capi("write-header")).arg("--verify"));
}

fn is_valid_c_and_cpp() {
    let c = ["-xc", "-Wstrict-prototypes"];
    let cpp = ["-xc++", "-Wold-style-cast"];
    let dialects = [("c99", c), ("c2x", c), ("c++11", cpp), ("c++20", cpp)];
    for compiler in ["gcc", "clang-19"] {
        for (standard, flags) in dialects {
            let mut command = Command::new(compiler);
            command
                .args(STRICT)
                .args(flags)
                .arg(format!("-std={standard}"));
            // A later field must not land in what an older program leaves as padding.
            command.args(["-Wpadded", "-Wconversion", "-Wshadow", "-Wundef"]);
            let header = capi("include/anyroc/runtime.h");
            for _twice in 0..2 {
                command.arg("-include").arg(&header);
            }
            run(command.args(["-fsyntax-only", "/dev/null"]));
        }
    }
}

/// At a release, `ANYROC_RECORD_API=1` makes today's interface the baseline.
fn keeps_the_promises_of_the_last_release() {
    let (path, current) = (capi("tests/released.txt"), interface::promises());
    if env::var_os("ANYROC_RECORD_API").is_some() {
        fs::write(&path, current.join("\n") + "\n").unwrap();
    }
    let released = fs::read_to_string(path).unwrap();
    let current: BTreeSet<_> = current.iter().map(String::as_str).collect();
    let broken = Vec::from_iter(released.lines().filter(|line| !current.contains(line)));
    assert!(!released.is_empty());
    assert!(broken.is_empty(), "gone or changed: {broken:#?}");
}

fn clang_tidy() -> Command {
    let mut command = Command::new("clang-tidy-19");
    command.arg("--quiet").current_dir(capi(""));
    command.args(["--config-file=.clang-tidy", "--extra-arg=-Iinclude"]);
    command
}

fn c_sources_pass_clang_tidy() {
    let mut command = clang_tidy();
    command.args(runtime::sources()).arg("examples/saxpy.c");
    command.arg(workspace().join("benches/dispatch.c"));
    run(command.args(["--", "-std=c99"]).args(&*runtime::FLAGS));
}

fn cpp_sources_pass_clang_tidy() {
    let mut command = clang_tidy();
    command.args(["examples/hip_stream.cpp", "examples/tensile_sgemm.cpp"]);
    run(command.args(["--", "-std=c++11", "-D__HIP_PLATFORM_AMD__"]));
}
