//! Earlier stages, linking, disassembly and prebuilt bundles.

use crate::toolchains::{SMALL_OPENCL, Toolchain, for_each, for_these, named};
use crate::{assert_mentions, cases, child};
use anyroc_code_object::{CodeObject, Container};
use anyroc_compiler::{Compiled, Compiler, ErrorKind, Language, Prebuild, Source, Stage};
use anyroc_test_support::{Trial, succeed_within};
use std::fs;

pub fn all() -> Vec<Trial> {
    let needs = [&named("comgr-5.2").needs[..], &named("clang-15").needs].concat();
    let mut all = cases!(&needs; both_disassemblers_agree, a_build_script_writes_a_bundle, temporaries_can_be_kept);
    all.extend(for_each(
        Language::OpenCl,
        "stages::each_stage_can_be_finished",
        each_stage_can_be_finished,
    ));
    all.extend(for_each(
        Language::OpenCl,
        "stages::opencl_units_link",
        opencl_units_link,
    ));
    all.extend(for_these(
        &["hiprtc-5.2", "hiprtc-6.3", "clang-15"],
        "stages::hip_units_link",
        hip_units_link,
    ));
    all.extend(for_each(Language::LlvmIr, "stages::textual_ir", textual_ir));
    all.extend(for_these(&["nvrtc"], "stages::ptx", ptx));
    all
}

fn object(compiled: anyroc_compiler::Result<Compiled>) -> CodeObject {
    CodeObject::parse(compiled.unwrap().bytes()).unwrap()
}

fn each_stage_can_be_finished(
    Toolchain {
        compiler, target, ..
    }: &Toolchain,
) {
    let source = Source::opencl(SMALL_OPENCL);
    let bitcode = compiler
        .compile_to(&source, target, Stage::Bitcode)
        .unwrap();
    let assembly = compiler
        .compile_to(&source, target, Stage::Assembly)
        .unwrap();
    assert!(bitcode.bytes().starts_with(b"BC"));
    for rest in [
        Source::llvm_ir(bitcode.bytes()),
        Source::assembly(str::from_utf8(assembly.bytes()).unwrap()),
    ] {
        let object = object(compiler.compile(&rest, target));
        assert_eq!(object.kernel("k").unwrap().args()[0].name(), Some("x"));
    }
}

fn opencl_units_link(
    Toolchain {
        compiler, target, ..
    }: &Toolchain,
) {
    let caller =
        Source::opencl("int answer(void); kernel void k(global int *x) { *x = answer(); }")
            .named("caller.cl");
    let callee = Source::opencl("int answer(void) { return 0x12345; }");
    let linked = object(compiler.link(&[caller.clone(), callee], target));
    assert_mentions(
        compiler.disassemble(&linked, Some("k")).unwrap(),
        &["0x12345"],
    );
    assert_mentions(
        compiler.link(&[caller], target).unwrap_err(),
        &["cannot link caller.cl", "undefined", "answer"],
    );
}

fn hip_units_link(
    Toolchain {
        compiler, target, ..
    }: &Toolchain,
) {
    let caller = Source::hip(
        "__device__ int answer(); template <class T> __global__ void k(T *x) { *x = answer(); }",
    );
    let callee = Source::hip("__device__ int answer() { return 0x12345; }");
    let linked = compiler
        .link(&[caller.name_expression("k<int>"), callee], target)
        .unwrap();
    assert_eq!(linked.lowered_name("k<int>"), Some("_Z1kIiEvPT_"));
    assert!(object(Ok(linked)).kernel("_Z1kIiEvPT_").is_some());
}

fn textual_ir(
    Toolchain {
        compiler, target, ..
    }: &Toolchain,
) {
    let text = "target triple = \"amdgcn-amd-amdhsa\"\n\
                define amdgpu_kernel void @k(ptr addrspace(1) %x) {\n store i32 1, ptr addrspace(1) %x\n ret void\n}";
    assert!(
        object(compiler.compile(&Source::llvm_ir(text), target))
            .kernel("k")
            .is_some()
    );
    let wrong = Source::llvm_ir(text.replace("store", "stow")).named("my.ll");
    assert_mentions(
        compiler.compile(&wrong, target).unwrap_err().log().unwrap(),
        &["my.ll:3:"],
    );
}

fn ptx(
    Toolchain {
        compiler, target, ..
    }: &Toolchain,
) {
    let source = Source::portable("KERNEL void k(LOCAL_ARG(int) x) { x[0] = 1; }");
    let ptx = compiler
        .compile_to(&source, target, Stage::Assembly)
        .unwrap();
    assert_mentions(
        str::from_utf8(ptx.bytes()).unwrap(),
        &[".target sm_90", "k_param_0[4]", "st.shared"],
    );
    assert!(!ptx.bytes().contains(&0));
    assert_eq!(
        compiler
            .compile_to(&source, target, Stage::Bitcode)
            .unwrap_err()
            .kind(),
        ErrorKind::Unsupported
    );
}

fn both_disassemblers_agree() {
    let (comgr, clang) = (named("comgr-5.2"), named("clang-15"));
    let source = Source::opencl(format!(
        "{SMALL_OPENCL} kernel void other(global float *x) {{ *x = sin(*x); }}"
    ));
    let object = object(comgr.compiler.compile(&source, &comgr.target));
    let listing = |toolchain: &Toolchain, kernel| {
        let text = toolchain.compiler.disassemble(&object, kernel).unwrap();
        // llvm-objdump also names where a branch goes.
        let words = text
            .split_whitespace()
            .filter(|word| !word.starts_with('<'));
        words.collect::<Vec<_>>().join(" ")
    };
    for kernel in [None, Some("other")] {
        assert_eq!(listing(comgr, kernel), listing(clang, kernel));
        assert_eq!(listing(comgr, kernel).contains("k:"), kernel.is_none());
        assert_mentions(
            listing(comgr, kernel),
            &["other: s_load", "s_endpgm //", "BF810000"],
        );
    }
    assert_mentions(
        comgr
            .compiler
            .disassemble(&object, Some("otter"))
            .unwrap_err(),
        &["nearest are [\"other\""],
    );
}

pub fn build_script(path: &str) {
    let targets = ["gfx900", "gfx1030", "gfx900"].map(|id| id.parse().unwrap());
    let prebuild = Prebuild::new(Source::from_file(path).unwrap(), targets).compress(true);
    prebuild
        .for_cargo_with(&named("comgr-5.2").compiler, "k.hipfb")
        .unwrap();
}

fn a_build_script_writes_a_bundle() {
    let folder = tempfile::tempdir().unwrap();
    let [source, header, bundle] = ["k.cl", "k.h", "k.hipfb"].map(|name| folder.path().join(name));
    fs::write(&source, "#include \"k.h\"\n#warning careful").unwrap();
    fs::write(&header, SMALL_OPENCL).unwrap();
    let printed = succeed_within(
        120,
        child::command("build-script")
            .arg(&source)
            .env("OUT_DIR", folder.path()),
    );
    let watched =
        [source, header].map(|path| format!("cargo::rerun-if-changed={}\n", path.display()));
    assert_mentions(
        printed,
        &[&watched[0], &watched[1], "cargo::warning=", "careful"],
    );
    let bundle = Container::open(bundle).unwrap();
    for device in ["gfx900:xnack-", "gfx1030"] {
        assert!(
            bundle.select(&device.parse().unwrap(), 4).unwrap()[0]
                .kernel("k")
                .is_some()
        );
    }
}

fn temporaries_can_be_kept() {
    for toolchain in [named("comgr-5.2"), named("clang-15")] {
        let compiler = Compiler::new(toolchain.settings.clone().keep_temporaries(true));
        let compiled = compiler
            .compile(&Source::assembly("s_endpgm"), &toolchain.target)
            .unwrap();
        drop(compiler);
        let folder = compiled.log().trim().rsplit_once("kept in ").unwrap().1;
        assert!(fs::read_dir(folder).unwrap().count() > 1);
        fs::remove_dir_all(folder).unwrap();
    }
}
