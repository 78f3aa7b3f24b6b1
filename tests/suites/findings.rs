//! What `--check` finds in other people's kernels. Anything that is not listed here is a false alarm.
//!
//! `docs/internals/outside-suites.md` has the evidence for each entry.

use std::fs;
use std::path::Path;

use serde_json::Value;

/// The kind of a real bug, and a part of the name of each kernel that has it.
const REAL: [(&str, &str); 2] = [
    ("race", "void rocblas_check_numerics_"),
    ("race", "void rocblas_trsv_device<"),
];

/// Panics if the report in `file` has any other finding. Returns how many it has.
pub fn require_real(file: &Path, stderr: &str) -> usize {
    let report: Value = serde_json::from_slice(&fs::read(file).unwrap()).expect(stderr);
    assert!(report["launches"].as_u64() > Some(0), "{stderr}");
    let findings = report["findings"].as_array().unwrap();
    let is_real = |finding: &&Value| {
        let kernel = finding["sites"][0]["kernel"].as_str().unwrap_or_default();
        (REAL.iter()).any(|(kind, name)| finding["kind"] == *kind && kernel.contains(name))
    };
    let others = findings.iter().filter(|finding| !is_real(finding));
    let others = Vec::from_iter(others.map(Value::to_string));
    assert!(others.is_empty(), "false alarms:\n{}", others.join("\n"));
    findings.len()
}
