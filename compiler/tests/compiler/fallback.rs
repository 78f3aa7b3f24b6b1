//! Another compiler builds what the first cannot, and a failure leads with its cause.

use crate::toolchains::settings;
use crate::{assert_mentions, cases};
use anyroc_compiler::{
    CodeObject, Compiled, Compiler, ErrorKind, Provider, Result, Settings, Source,
};
use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Need, Trial};

pub fn all() -> Vec<Trial> {
    cases!(&[Stack::V5_2.need(), Need::tool("clang-15"), Need::tool("clang-19")];
        a_file_with_host_code_goes_to_clang_and_is_then_cached,
        a_mistake_among_host_code_is_the_cause,
        a_newer_compiler_takes_what_an_older_does_not_know,
        a_portable_source_is_not_let_off_as_cpp,
        a_long_log_is_shown_from_its_first_error,
    )
}

const PROGRAM: &str = "#include <vector>\n\
    __global__ void k(int *x) { *x = VALUE; }\n\
    int main() { std::vector<int> v(1); int *x; (void)hipMalloc(&x, 4); k<<<1, 1>>>(x); }";

fn with_every_provider() -> Settings {
    settings(Stack::V5_2, Provider::Hiprtc).providers([
        Provider::Hiprtc,
        Provider::Comgr,
        Provider::Clang,
    ])
}

fn compile(settings: Settings, source: &Source) -> Result<Compiled> {
    Compiler::new(settings).compile(source, &"gfx900".parse()?)
}

fn a_file_with_host_code_goes_to_clang_and_is_then_cached() {
    let cache = tempfile::tempdir().unwrap();
    let (settings, source) = (
        with_every_provider().cache_dir(cache.path()),
        Source::hip(PROGRAM).define("VALUE", 1),
    );
    let compiled = compile(settings.clone(), &source).unwrap();
    assert_eq!(compiled.compiler().unwrap().provider, Provider::Clang);
    assert!(
        CodeObject::parse(compiled.bytes())
            .unwrap()
            .kernel("_Z1kPi")
            .is_some()
    );
    // No compiler could finish within this limit, so not even the first may start.
    let hit = compile(
        settings.time_limit(std::time::Duration::from_nanos(1)),
        &source,
    );
    assert!(hit.unwrap().was_cached());
}

fn a_mistake_among_host_code_is_the_cause() {
    let source = Source::hip(PROGRAM).define("VALUE", "misspelt");
    let error = compile(with_every_provider().clang("clang-15"), &source).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Compile);
    assert_mentions(
        error.to_string().lines().next().unwrap(),
        &["source.hip:2:", "'misspelt'"],
    );
    assert!(!error.to_string().contains("hipMalloc"), "{error}");
}

fn a_newer_compiler_takes_what_an_older_does_not_know() {
    let ir = "target triple = \"amdgcn-amd-amdhsa\"\n\
        define amdgpu_kernel void @k() memory(none) { ret void }";
    let opencl = "kernel void k(global uint *x) { *x = __builtin_clzg(*x, 32); }";
    for source in [Source::llvm_ir(ir), Source::opencl(opencl)] {
        let compiled = compile(with_every_provider().clang("clang-19"), &source).unwrap();
        assert!(compiled.compiler().unwrap().version.starts_with("19"));
        compile(with_every_provider().providers([Provider::Comgr]), &source).unwrap_err();
    }
}

fn a_portable_source_is_not_let_off_as_cpp() {
    let source = Source::portable("KERNEL void k(GLOBAL int *x) { *x = nullptr == x; }");
    let providers = [Provider::Comgr, Provider::Hiprtc];
    let error = compile(with_every_provider().providers(providers), &source).unwrap_err();
    assert_mentions(error, &["with comgr", "'nullptr'"]);
}

fn a_long_log_is_shown_from_its_first_error() {
    let text = "#warning noise\n".repeat(100) + &"#error the cause\n".repeat(19);
    let only_comgr = with_every_provider().providers([Provider::Comgr]);
    let error = compile(only_comgr, &Source::opencl(text)).unwrap_err();
    let message = error.to_string();
    assert_mentions(
        message.lines().next().unwrap(),
        &["source.cl:101:2: error: the cause"],
    );
    assert!(
        message.lines().count() < 40 && !message.contains("noise"),
        "{message}"
    );
    assert_mentions(
        error.log().unwrap(),
        &["source.cl:1:2: warning: noise", "source.cl:119:"],
    );
}
