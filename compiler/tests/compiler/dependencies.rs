//! A hit is never stale, whichever way the compiler came to read a file.

use crate::toolchains::{Toolchain, for_these};
use anyroc_compiler::{Compiler, Settings, Source, Target};
use anyroc_test_support::{Trial, downloads};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

pub fn all() -> Vec<Trial> {
    let mut all = for_these(
        &["comgr-5.2", "clang-19"],
        "dependencies::every_spelling_of_include",
        every_spelling_of_include,
    );
    let amd = ["comgr-5.2", "clang-19", "hiprtc-5.2", "hiprtc-6.3"];
    all.extend(for_these(
        &amd,
        "dependencies::a_system_header",
        a_system_header,
    ));
    all.extend(for_these(
        &["nvrtc"],
        "dependencies::a_cuda_header",
        a_cuda_header,
    ));
    all
}

const KERNEL: &str = "KERNEL void k(GLOBAL int *x) { *x = VALUE; }";

/// `header` defines `VALUE`.
#[track_caller]
fn assert_follows(settings: &Settings, target: &Target, source: &Source, header: &Path) {
    let cache = tempfile::tempdir().unwrap();
    let compile = || {
        let compiler = Compiler::new(settings.clone().cache_dir(cache.path()));
        compiler.compile(source, target).unwrap()
    };
    fs::create_dir_all(header.parent().unwrap()).unwrap();
    fs::write(header, "#define VALUE 1001\n").unwrap();
    let first = compile();
    assert!(
        first
            .included_files()
            .contains(&header.canonicalize().unwrap()),
        "{:?}",
        first.included_files()
    );
    assert!(compile().was_cached());
    // With the same size and time.
    let time = header.metadata().unwrap().modified().unwrap();
    fs::write(header, "#define VALUE 1002\n").unwrap();
    fs::File::open(header).unwrap().set_modified(time).unwrap();
    let second = compile();
    assert!(!second.was_cached() && second.bytes() != first.bytes());
    assert!(compile().was_cached());
}

fn every_spelling_of_include(toolchain: &Toolchain) {
    let folder = tempfile::Builder::new().prefix("a b$#").tempdir().unwrap();
    let header = folder.path().join("value.h");
    // The scan does not know the last, in which a space follows the backslash.
    let unscanned = format!("#inc\\ \nlude \"{}\"", header.display());
    for directive in ["%:include \"value.h\"", &unscanned] {
        let source = Source::portable(format!("{directive}\n{KERNEL}")).include_dir(folder.path());
        assert_follows(&toolchain.settings, &toolchain.target, &source, &header);
    }
}

fn a_system_header(toolchain: &Toolchain) {
    let root = tempfile::tempdir().unwrap();
    let source = Source::portable(format!("#include <value.h>\n{KERNEL}"));
    // This is how clang's driver names the system's folders.
    let options = [
        "-Xclang",
        "-internal-isystem",
        "-Xclang",
        root.path().to_str().unwrap(),
    ];
    assert_follows(
        &toolchain.settings,
        &toolchain.target,
        &options.into_iter().fold(source, Source::option),
        &root.path().join("value.h"),
    );
}

/// An installation that has headers beside its NVRTC, as a toolkit and the wheels do.
fn a_cuda_header(nvrtc: &Toolchain) {
    let root = tempfile::tempdir().unwrap();
    let include = root.path().join("include");
    fs::create_dir_all(include.join("cccl/cuda/std")).unwrap();
    fs::write(include.join("cccl/cuda/std/type_traits"), "").unwrap();
    fs::write(include.join("cuda_fp16.h"), "#include <nv/value.h>").unwrap();
    symlink(
        downloads().join("files/nvidia-cuda-nvrtc"),
        root.path().join("lib"),
    )
    .unwrap();
    let settings = nvrtc.settings.clone().nvrtc(root.path().join("lib"));
    let source =
        Source::hip("#include <hip/hip_fp16.h>\n__global__ void k(int *x) { *x = VALUE; }");
    assert_follows(
        &settings,
        &nvrtc.target,
        &source,
        &include.join("cccl/nv/value.h"),
    );
}
