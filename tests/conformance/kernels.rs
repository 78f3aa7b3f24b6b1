//! The kernels of the suite and of the examples: their committed bundles, and their sources.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyroc_compiler::{Compiler, Settings, Source};
use anyroc_test_support::{Need, Trial, case, downloads, succeed_within, test_all, workspace};

const FOLDERS: [&str; 2] = ["conformance/kernels", "examples/kernels"];

pub fn trials() -> Vec<Trial> {
    let nvrtc = [Need::file("nvidia-cuda-nvrtc")];
    vec![
        bundles_match_their_sources(),
        case("kernels::compile_for_nvidia", &nvrtc, compile_for_nvidia),
        case(
            "kernels::every_listed_name_is_tested",
            &[],
            every_listed_name_is_tested,
        ),
    ]
}

/// No device here compiles them as CUDA C++, so this is all the warning there is before a GPU does.
fn compile_for_nvidia() {
    let compiler =
        Compiler::new(Settings::default().nvrtc(downloads().join("files/nvidia-cuda-nvrtc")));
    for text in anyroc_conformance::portable_texts(test_all()) {
        compiler
            .compile(&Source::portable(text), &"sm_90".parse().unwrap())
            .unwrap();
    }
    for folder in FOLDERS.into_iter().chain(["examples/decode"]) {
        let paths = fs::read_dir(workspace().join(folder))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| Source::is_source_path(path) && !path.ends_with("init.cl"))
        {
            compiler
                .compile(&Source::from_file(path).unwrap(), &"sm_90".parse().unwrap())
                .unwrap();
        }
    }
}

fn files_in(folder: &Path) -> BTreeMap<OsString, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap()))
        .collect()
}

fn bundles_match_their_sources() -> Trial {
    let script = workspace().join("scripts/prebuild");
    let checkout = Need::new("tools", "the checkout", script.exists());
    let needs = [
        checkout,
        Need::tool("clang-19"),
        Need::tool("ld.lld-19"),
        Need::tool("clang-offload-bundler-19"),
    ];
    case("kernels::bundles_match_their_sources", &needs, || {
        let fresh = tempfile::tempdir().unwrap();
        succeed_within(300, Command::new(script).arg(fresh.path()));
        for folder in &FOLDERS.map(|folder| format!("{folder}/prebuilt")) {
            let is_current =
                files_in(&workspace().join(folder)) == files_in(&fresh.path().join(folder));
            assert!(is_current, "{folder} is out of date: run scripts/prebuild");
        }
    })
}

/// The manual's tables and the suite's cases are kept apart, so they could drift.
fn every_listed_name_is_tested() {
    let page = fs::read_to_string(workspace().join("docs/portable.md")).unwrap();
    let tested = anyroc_conformance::portable_texts(true).concat();
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let words: HashSet<_> = tested.split(|c| !is_in_word(c)).collect();
    let tables = &page[page.find("## Functions").unwrap()..page.find("## Floating").unwrap()];
    let rows = tables.lines().filter(|line| line.starts_with('|'));
    let quoted = rows.flat_map(|row| row.split('`').skip(1).step_by(2));
    let names = quoted.filter_map(|text| text.split('(').next());
    // The rest are patterns, or parts of names.
    let is_whole = |name: &&str| {
        name.len() > 2
            && !["_T", "_OP", "_"].iter().any(|end| name.ends_with(end))
            && !name.starts_with('_')
            && *name != "DBL"
    };
    let is_pasted = |name: &str| {
        name.strip_prefix("atomic")
            .is_some_and(|rest| words.contains(rest) || rest.starts_with("_add_"))
    };
    let untested: Vec<_> = names
        .filter(is_whole)
        .filter(|name| !words.contains(name) && !is_pasted(name) && *name != "add")
        .collect();
    assert_eq!(untested, [""; 0]);
}
