//! The kernels of the suite and of the examples: their committed bundles, and their sources.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyroc_compiler::{Compiler, Settings, Source};
use anyroc_test_support::{Need, Trial, case, downloads, succeed_within, workspace};

const FOLDERS: [&str; 2] = ["conformance/kernels", "examples/kernels"];

pub fn trials() -> Vec<Trial> {
    let nvrtc = [Need::file("nvidia-cuda-nvrtc")];
    vec![
        bundles_match_their_sources(),
        case("kernels::compile_for_nvidia", &nvrtc, compile_for_nvidia),
    ]
}

/// No device here compiles them as CUDA C++, so this is all the warning there is before a GPU does.
fn compile_for_nvidia() {
    let compiler =
        Compiler::new(Settings::default().nvrtc(downloads().join("files/nvidia-cuda-nvrtc")));
    for folder in FOLDERS {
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
