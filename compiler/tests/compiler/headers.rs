//! The headers that HIP sources include, on each compiler.

use crate::assert_mentions;
use crate::toolchains::{Toolchain, for_these};
use anyroc_compiler::{Compiler, ErrorKind, Provider, Settings, Source};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial};
use std::fs;

const STANDARD_LIBRARY: &str = include_str!("standard_library.hip");

pub fn all() -> Vec<Trial> {
    let mut all = for_these(
        &["hiprtc-5.2", "hiprtc-6.3", "nvrtc", "clang-15"],
        "headers::the_standard_library_agrees",
        |toolchain| the_standard_library_agrees(&toolchain.compiler, &toolchain.target.to_string()),
    );
    for (stack, needs) in [(Stack::V5_7, vec![]), (Stack::V7_2, vec![Need::long_run()])] {
        let only_hiprtc = Settings::default()
            .without_disk_cache()
            .providers([Provider::Hiprtc]);
        let run = move || the_standard_library_agrees(&Compiler::new(only_hiprtc), "gfx900");
        all.push(Sim::new(stack).case(
            format!(
                "headers::the_standard_library_agrees::hiprtc-{}",
                stack.name()
            ),
            &needs,
            300,
            run,
        ));
    }
    let run_time = ["hiprtc-5.2", "nvrtc"];
    all.extend(for_these(
        &run_time,
        "headers::the_users_own_come_first",
        the_users_own_come_first,
    ));
    all.extend(for_these(
        &run_time,
        "headers::host_code_is_explained",
        host_code_is_explained,
    ));
    all.extend(for_these(
        &["nvrtc", "clang-15"],
        "headers::half_types_and_groups_compile",
        half_types_and_groups_compile,
    ));
    all.extend(for_these(&["nvrtc", "hiprtc-6.3"], "headers::complex_numbers_compile", |toolchain| {
        let text = "#include <hip/hip_complex.h>\n\
            __global__ void k(hipComplex *z) { *z = hipCmulf(*z, make_hipFloatComplex(hipCabsf(*z), 1)); }";
        toolchain.compiler.compile(&Source::hip(text), &toolchain.target).unwrap();
    }));
    all
}

fn the_standard_library_agrees(compiler: &Compiler, target: &str) {
    let mut source = Source::hip(STANDARD_LIBRARY);
    if target.starts_with("gfx") {
        source = source.options("-Wall -Wextra");
    }
    let compiled = compiler.compile(&source, &target.parse().unwrap());
    assert_eq!(compiled.unwrap().log().trim(), "");
}

/// The conformance suite runs this with hiprtc, and with NVRTC where there is a GPU.
fn half_types_and_groups_compile(toolchain: &Toolchain) {
    let text = include_str!("../../../conformance/kernels/headers.hip");
    // ROCm 5.2's own tiles cannot tell their size or rank.
    let source = Source::hip(
        text.replace("tile.size()", "16")
            .replace("tile.thread_rank()", "0"),
    );
    let compiled = toolchain.compiler.compile(&source, &toolchain.target);
    assert_eq!(compiled.unwrap().log().trim(), "");
}

fn the_users_own_come_first(toolchain: &Toolchain) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("math.h"), "#define MINE 1").unwrap();
    for text in [
        "#include <math.h>\n#include <limits>\nstatic_assert(MINE + std::numeric_limits<short>::max() == 32768);",
        // What a source had to write for itself while there were no standard headers.
        "#include <hip/hip_runtime.h>\ntypedef char int8_t; constexpr float M_PI = 3;\n\
         namespace std { template <class> struct numeric_limits {}; }",
    ] {
        let source = Source::hip(text).include_dir(folder.path());
        toolchain
            .compiler
            .compile(&source, &toolchain.target)
            .unwrap();
    }
}

fn host_code_is_explained(toolchain: &Toolchain) {
    let source =
        Source::hip("#include <iostream>\nvoid greet() { std::cout << 1; }").named("k.hip");
    let error = toolchain
        .compiler
        .compile(&source, &toolchain.target)
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Compile);
    let message = error.to_string();
    assert_mentions(
        message.lines().next().unwrap(),
        &["k.hip", "error: ", "cout"],
    );
    assert_mentions(&message, &["device code alone"]);
    assert!(message.lines().count() < 12, "{message}");
}
