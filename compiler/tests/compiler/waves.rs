//! Every compiler links the device library of the right wave size, and `Stage::Assembly` shows the
//! code that would run.

use crate::toolchains::{for_these, named};
use anyroc_compiler::{CodeObject, Compiler, Provider, Settings, Source, Stage};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, case};

/// The library counts a lane's number with one instruction for each 32 lanes.
const LANE_IN_HIP: &str = "__device__ int unused(int x) { return 3 * x; }\n\
    extern \"C\" __global__ void k(float *x) { x[__ockl_lane_u32()] = sinf(*x) / x[1]; }";
const LANE_IN_OPENCL: &str = "uint __ockl_lane_u32(void);\n\
    kernel void k(global float *x) { x[__ockl_lane_u32()] = sin(*x); }";

pub fn all() -> Vec<Trial> {
    let mut all = for_these(&["hiprtc-5.2", "hiprtc-6.3"], "waves::hip", |toolchain| {
        check(&toolchain.compiler, &Source::hip(LANE_IN_HIP))
    });
    let clang = named("clang-15");
    let needs = [&clang.needs[..], &[Need::long_run()]].concat();
    all.push(case("waves::hip::clang-15", &needs, || {
        check(&clang.compiler, &Source::hip(LANE_IN_HIP))
    }));
    all.extend(for_these(
        &["comgr-5.2", "clang-15", "clang-19"],
        "waves::opencl",
        |toolchain| check(&toolchain.compiler, &Source::opencl(LANE_IN_OPENCL)),
    ));
    // With `printf`, comgr 2 is told of the libraries one by one.
    all.extend(for_these(
        &["comgr-5.2"],
        "waves::opencl_with_printf",
        |toolchain| {
            let text = format!("{LANE_IN_OPENCL}\nvoid printf_is_named(void);");
            check_wave_sizes(&toolchain.compiler, &Source::opencl(text))
        },
    ));
    for stack in [Stack::V5_7, Stack::V7_2] {
        all.push(Sim::new(stack).case(
            format!("waves::both_languages::{}", stack.name()),
            &[Need::long_run()],
            600,
            || {
                let providers = [Provider::Hiprtc, Provider::Comgr];
                let compiler = Compiler::new(
                    Settings::default()
                        .without_disk_cache()
                        .providers(providers),
                );
                check(&compiler, &Source::hip(LANE_IN_HIP));
                check(&compiler, &Source::opencl(LANE_IN_OPENCL));
            },
        ));
    }
    all
}

fn check_wave_sizes(compiler: &Compiler, source: &Source) {
    for (target, option, lanes) in [
        ("gfx900", "", 64),
        ("gfx1030", "", 32),
        ("gfx1030", "-mwavefrontsize64", 64),
    ] {
        let (source, parsed) = (source.clone().options(option), target.parse().unwrap());
        let object =
            CodeObject::parse(compiler.compile(&source, &parsed).unwrap().bytes()).unwrap();
        let listing = named("clang-19")
            .compiler
            .disassemble(&object, None)
            .unwrap();
        assert_eq!(
            object.kernel("k").unwrap().wave_size(),
            lanes,
            "{target} {option}"
        );
        assert!(listing.contains("v_mbcnt_lo"), "{listing}");
        assert_eq!(
            listing.contains("v_mbcnt_hi"),
            lanes == 64,
            "{target} {option}: {listing}"
        );
    }
}

fn check(compiler: &Compiler, source: &Source) {
    check_wave_sizes(compiler, source);
    let target = "gfx900".parse().unwrap();
    let object = CodeObject::parse(compiler.compile(source, &target).unwrap().bytes()).unwrap();
    let listing = named("clang-19")
        .compiler
        .disassemble(&object, None)
        .unwrap();
    let assembly = compiler
        .compile_to(source, &target, Stage::Assembly)
        .unwrap();
    assert_eq!(
        mnemonics(str::from_utf8(assembly.bytes()).unwrap()),
        mnemonics(&listing)
    );
}

fn mnemonics(listing: &str) -> Vec<&str> {
    // LLVM 22 keeps a local copy of each OpenCL kernel, and a disassembly has only exported functions.
    let listing = listing.split("\n__clang_ocl_kern_imp_").next().unwrap();
    let first_words = listing
        .lines()
        .filter_map(|line| line.split_whitespace().next());
    let is_instruction = |word: &&str| {
        ["s_", "v_", "global_"]
            .iter()
            .any(|start| word.starts_with(start))
    };
    first_words.filter(is_instruction).collect()
}
