//! Runs a GoogleTest program on the simulated driver, and reads its verdict.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};

use anyroc_test_support::output_within;
use anyroc_test_support::sim::read_log;
use serde_json::Value;

use crate::{Place, SECONDS, findings};

/// What a program did, none of whose tests failed.
pub struct Passed {
    /// The tests that ran and were not skipped.
    pub tests: usize,
    /// The name of each kernel that it launched, but for those of ROCm's runtime.
    pub launches: Vec<String>,
}

impl fmt::Display for Passed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tests, launches) = (self.tests, self.launches.len());
        let kernels = BTreeSet::from_iter(&self.launches).len();
        write!(f, "{tests} tests, {launches} launches of {kernels} kernels")
    }
}

/// Panics unless `program` passes. `configure` adds its arguments and variables.
pub fn pass(
    gpu: Place,
    program: &Path,
    libraries: &[PathBuf],
    configure: impl FnOnce(&mut Command) -> &mut Command,
) -> Passed {
    let folder = tempfile::tempdir().unwrap();
    let [log, report, found] =
        ["packets.jsonl", "report.json", "findings.json"].map(|name| folder.path().join(name));
    let mut command = gpu
        .sim(&found)
        .options([Path::new("--log"), &log])
        .command(program);
    command
        .current_dir(&folder)
        .env("LD_LIBRARY_PATH", env::join_paths(libraries).unwrap())
        .env("GTEST_OUTPUT", format!("json:{}", report.display()));
    let output = output_within(SECONDS, configure(&mut command));
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    let has_real_bugs = gpu.is_checked && findings::require_real(&found, &stderr) > 0;
    assert!(
        output.status.code() == Some(has_real_bugs.into()) && report.exists(),
        "{program:?} on {gpu}: {}\n{}\n{stderr}",
        output.status,
        without_passes(&stdout)
    );

    let report: Value = serde_json::from_slice(&fs::read(report).unwrap()).unwrap();
    assert_eq!(report["failures"], 0);
    let suites = report["testsuites"].as_array().unwrap().iter();
    let tests = suites.flat_map(|suite| suite["testsuite"].as_array().unwrap());
    let launches = read_log(log).into_iter().filter_map(|packet| {
        let name = packet["kernel"].as_str()?;
        (packet["internal"] == false).then(|| name.to_owned())
    });
    Passed {
        tests: tests.filter(|test| test["result"] == "COMPLETED").count(),
        launches: launches.collect(),
    }
}

/// What is left names each failure, and ends with the test that was running.
fn without_passes(stdout: &str) -> String {
    let mut kept: Vec<&str> = Vec::new();
    for line in stdout.lines() {
        if line.starts_with("[       OK ]") {
            kept.pop_if(|last| last.starts_with("[ RUN      ]"));
        } else if !line.is_empty() && !line.starts_with("[----------]") {
            kept.push(line);
        }
    }
    kept.join("\n")
}
