use crate::toolchains::{SMALL_HIP, SMALL_OPENCL, named, settings};
use crate::{assert_mentions, cases, child};
use anyroc_code_object::CodeObject;
use anyroc_compiler::{Compiler, ErrorKind, Language, Provider, Settings, Source, Target};
use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Need, Trial, case, succeed_within};
use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, fs};

pub fn all() -> Vec<Trial> {
    let clangs = || {
        [
            Need::tool("clang-15"),
            Need::tool("clang-19"),
            Stack::V5_2.need(),
            Stack::V6_3.need(),
        ]
    };
    let mut all = cases!(&clangs();
        the_first_that_suits_is_taken,
        the_code_object_version_is_one_that_loads,
        a_hip_library_without_hiprtc_is_passed_over,
        a_clang_without_device_libraries_says_so,
    );
    all.extend(cases!(&[]; having_no_compiler_is_explained));
    all.extend(cases!(&named("nvrtc").needs; nvidia_gets_cubin_or_else_ptx));
    all.push(under_its_own_loader(Stack::V5_7, "2.6", &[]));
    all.push(under_its_own_loader(
        Stack::V7_2,
        "3.0",
        &[Need::long_run()],
    ));
    all
}

fn target(id: &str, max_version: u32) -> Target {
    Target::amd(id.parse().unwrap(), max_version)
}

fn any_provider(stack: Stack) -> Compiler {
    Compiler::new(
        settings(stack, Provider::Hiprtc)
            .providers([Provider::Hiprtc, Provider::Comgr, Provider::Clang])
            .clang("clang-19"),
    )
}

fn the_first_that_suits_is_taken() {
    let (old, conda) = (any_provider(Stack::V5_2), any_provider(Stack::V6_3));
    for (compiler, language, id, expected) in [
        (&old, Language::Hip, "gfx900", "hiprtc with comgr 2.4"),
        (&old, Language::Portable, "gfx900", "comgr 2.4"),
        (&old, Language::Assembly, "gfx942", "clang 19"),
        (&conda, Language::Hip, "gfx942", "hiprtc with comgr 2.8"),
        (&conda, Language::Assembly, "gfx942", "comgr 2.8"),
        (&conda, Language::OpenCl, "gfx942", "clang 19"),
    ] {
        let chosen = compiler.toolchain_for(language, &target(id, 6)).unwrap();
        assert!(
            chosen.to_string().starts_with(expected),
            "{language} for {id}: {chosen}"
        );
    }
    let clang_only = Compiler::new(settings(Stack::V5_2, Provider::Clang));
    let chosen = clang_only
        .toolchain_for(Language::OpenCl, &target("gfx900", 6))
        .unwrap();
    assert!(
        chosen.version.starts_with("15."),
        "the one that matches the device libraries, not {chosen}"
    );
    assert!(chosen.targets.contains(&"gfx90a".into()));

    let error = old
        .toolchain_for(Language::Hip, &target("gfx90b", 6))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoCompiler);
    assert_mentions(
        error,
        &[
            "nearest targets are gfx90",
            "comgr 2.4",
            "does not know gfx90b",
        ],
    );
}

fn the_code_object_version_is_one_that_loads() {
    let version = |name: &str, source: &Source, target: Target| {
        let compiled = named(name).compiler.compile(source, &target)?;
        anyroc_compiler::Result::<_>::Ok(CodeObject::parse(compiled.bytes()).unwrap().version())
    };
    let (opencl, hip) = (Source::opencl(SMALL_OPENCL), Source::hip(SMALL_HIP));
    assert_eq!(
        version("comgr-5.2", &opencl, target("gfx900", 6)).unwrap(),
        4
    );
    assert_eq!(
        version("comgr-5.2", &opencl, target("gfx900", 3)).unwrap(),
        3
    );
    assert_eq!(version("hiprtc-6.3", &hip, target("gfx900", 4)).unwrap(), 4);
    assert_eq!(version("hiprtc-6.3", &hip, target("gfx900", 6)).unwrap(), 5);
    assert_eq!(
        version("clang-19", &opencl, "gfx9-generic".parse().unwrap()).unwrap(),
        6
    );
    let error = version("clang-19", &opencl, target("gfx900", 3)).unwrap_err();
    assert_mentions(error, &["version 4 or later, but 3"]);
    let error = version(
        "clang-19",
        &opencl.option("-mcode-object-version=5"),
        target("gfx900", 4),
    )
    .unwrap_err();
    assert_mentions(error, &["is version 5, but 4"]);
}

fn a_hip_library_without_hiprtc_is_passed_over() {
    let (root, system) = (tempfile::tempdir().unwrap(), Stack::V5_2.libraries());
    let libraries = root.path().join("lib");
    fs::create_dir(&libraries).unwrap();
    symlink(system.join("libm.so.6"), libraries.join("libamdhip64.so.5")).unwrap();
    symlink(
        system.join("libamd_comgr.so.2"),
        libraries.join("libamd_comgr.so.2"),
    )
    .unwrap();
    let only_hiprtc = settings(Stack::V5_2, Provider::Hiprtc).rocm_path(root.path());
    let source = Source::hip("extern \"C\" __attribute__((global)) void k(int *x) { *x = 1; }");
    let error = Compiler::new(only_hiprtc.clone())
        .compile(&source, &target("gfx900", 4))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoCompiler);
    assert_mentions(error, &["lacks the symbol hiprtc"]);

    let with_comgr = Compiler::new(only_hiprtc.providers([Provider::Hiprtc, Provider::Comgr]));
    let compiled = with_comgr.compile(&source, &target("gfx900", 4)).unwrap();
    assert!(
        CodeObject::parse(compiled.bytes())
            .unwrap()
            .kernel("k")
            .is_some()
    );
}

fn a_clang_without_device_libraries_says_so() {
    let (compiler, gfx942) = (
        Compiler::new(settings(Stack::V5_2, Provider::Clang)),
        target("gfx942", 5),
    );
    compiler
        .compile(
            &Source::opencl("kernel void k(global int *x) { *x = 1; }"),
            &gfx942,
        )
        .unwrap();
    let error = compiler
        .compile(&Source::opencl(SMALL_OPENCL), &gfx942)
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoCompiler);
    assert_mentions(
        error,
        &["get_global_id", "lacks ROCm's device libraries for gfx942"],
    );
    let mistaken = compiler.compile(&Source::opencl("no_such_type x;"), &gfx942);
    assert_eq!(mistaken.unwrap_err().kind(), ErrorKind::Compile);
}

fn having_no_compiler_is_explained() {
    let empty = tempfile::tempdir().unwrap();
    let nothing = Settings::default()
        .without_disk_cache()
        .rocm_path(empty.path())
        .nvrtc(empty.path());
    let compiler = Compiler::new(nothing.clang("no-such-clang"));
    assert!(compiler.toolchains().is_empty());
    let error = compiler
        .compile(&Source::hip(""), &target("gfx900", 4))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoCompiler);
    assert_mentions(
        error,
        &[
            "libhiprtc.so.7",
            "libamd_comgr.so.2",
            "no-such-clang",
            "ROCM_PATH",
        ],
    );
    assert_mentions(
        compiler
            .compile(&Source::hip(""), &Target::nvidia(90))
            .unwrap_err(),
        &["libnvrtc.so.13"],
    );
    let error = compiler
        .compile(&Source::opencl(""), &Target::nvidia(90))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NoCodeForDevice);
    assert_mentions(
        "gcc".parse::<Provider>().unwrap_err(),
        &["hiprtc, comgr, clang, nvrtc"],
    );
}

fn nvidia_gets_cubin_or_else_ptx() {
    let compile = |sm| {
        named("nvrtc")
            .compiler
            .compile(&Source::hip(SMALL_HIP), &Target::nvidia(sm))
    };
    assert!(compile(90).unwrap().bytes().starts_with(b"\x7fELF"));
    let ptx = compile(990).unwrap();
    assert_mentions(String::from_utf8_lossy(ptx.bytes()), &[".entry k("]);
    assert_eq!(ptx.bytes().last(), Some(&0));
    assert_mentions(compile(20).unwrap_err(), &["knows sm_20"]);
}

pub fn compile_every_language() {
    let compiler = Compiler::new(Settings::default().without_disk_cache());
    let fence = "kernel void k(global int *x) { barrier(CLK_GLOBAL_MEM_FENCE); }";
    let ir = "target triple = \"amdgcn-amd-amdhsa\" define amdgpu_kernel void @k() { ret void }";
    for source in [
        Source::llvm_ir(ir),
        Source::opencl(fence),
        Source::hip(SMALL_HIP),
    ] {
        let compiled = compiler.compile(&source, &target("gfx900", 6)).unwrap();
        assert!(
            CodeObject::parse(compiled.bytes())
                .unwrap()
                .kernel("k")
                .is_some()
        );
        println!(
            "{}",
            compiler
                .toolchain_for(source.language(), &target("gfx900", 6))
                .unwrap()
        );
    }
}

/// These stacks need a newer C library, so the application is an argument of their loader.
fn under_its_own_loader(stack: Stack, comgr: &'static str, needs: &[Need]) -> Trial {
    let name = format!("selection::under_its_own_loader::{}", stack.name());
    case(name, &[&[stack.need()], needs].concat(), move || {
        let mut command = Command::new(stack.libraries().join("ld-linux-x86-64.so.2"));
        command
            .arg("--library-path")
            .arg(stack.libraries())
            .arg(env::current_exe().unwrap());
        let printed = succeed_within(120, child::as_role(&mut command, "compile-every-language"));
        assert!(printed.starts_with(&format!("comgr {comgr}")), "{printed}");
        assert_mentions(printed, &[&format!("hiprtc with comgr {comgr}")]);
    })
}
