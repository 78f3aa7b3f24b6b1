//! The committed bundles are what `scripts/prebuild` makes of today's sources.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyroc_test_support::{Need, Trial, case, succeed_within, workspace};

fn files_in(folder: &Path) -> BTreeMap<OsString, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap()))
        .collect()
}

pub fn trial() -> Trial {
    let script = workspace().join("scripts/prebuild");
    let checkout = Need::new("tools", "the checkout", script.exists());
    let needs = [
        checkout,
        Need::tool("clang-19"),
        Need::tool("ld.lld-19"),
        Need::tool("clang-offload-bundler-19"),
    ];
    case("prebuilt_bundles_match_their_sources", &needs, || {
        let fresh = tempfile::tempdir().unwrap();
        succeed_within(300, Command::new(script).arg(fresh.path()));
        for folder in ["conformance/kernels/prebuilt", "examples/kernels/prebuilt"] {
            let is_current =
                files_in(&workspace().join(folder)) == files_in(&fresh.path().join(folder));
            assert!(is_current, "{folder} is out of date: run scripts/prebuild");
        }
    })
}
