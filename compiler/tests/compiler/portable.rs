//! Portable sources that a compiler cannot honour are refused, with what to write instead. The
//! conformance suite checks what the others compute.

use crate::assert_mentions;
use crate::toolchains::{Toolchain, for_these};
use anyroc_compiler::{ErrorKind, Source, Stage};
use anyroc_test_support::Trial;

pub fn all() -> Vec<Trial> {
    let mut all = for_these(
        &["hiprtc-5.2", "nvrtc"],
        "portable::refusals_give_advice",
        refusals_give_advice,
    );
    all.extend(for_these(
        &["comgr-5.2", "hiprtc-5.2", "clang-19", "hiprtc-6.3"],
        "portable::sub_groups_follow_the_wave_size",
        sub_groups_follow_the_wave_size,
    ));
    all
}

fn refusals_give_advice(toolchain: &Toolchain) {
    let refuses = |source: Source, advice| {
        let error = toolchain
            .compiler
            .compile(&source.named("k.cl"), &toolchain.target)
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Compile, "{error}");
        assert_mentions(error.log().unwrap().replace('(', ":"), &["k.cl:3", advice]);
    };
    let kernel = |statement| {
        format!(
            "#include \"anyroc.h\"\nKERNEL void k(GLOBAL float4 *v, GLOBAL long *n) {{\n{statement}\n}}"
        )
    };
    for (statement, advice) in [
        ("float8 wide;", "vectors of 2, 3 or 4"),
        ("v->x = length(v[1]);", "dot:v, v)"),
        ("v[0].xy = v[1].zw;", "one at a time"),
        ("v->x = v[1].lo.x;", "as in v.x"),
        ("v[0] = v[1] < v[2] ? v[1] : v[2];", "select"),
        ("half h = 1.0f;", "vload_half"),
        ("atomic_add(n, 1L);", "atom_*"),
        ("GLOBAL void *any = n; n = any;", "cast a void pointer"),
        ("printf(\"%v4hlf\", *v);", "one by one"),
        (
            "} __attribute__((reqd_work_group_size(8, 1, 1))) KERNEL void other() {",
            "MAX_GROUP_SIZE",
        ),
    ] {
        refuses(Source::portable(kernel(statement)), advice);
    }
    refuses(Source::hip(kernel("LOCAL int tile[64];")), "SHARED");
    let pointer = Source::hip(kernel("SHARED int tile[64]; LOCAL int *p = tile; *n = *p;"));
    toolchain
        .compiler
        .compile(&pointer, &toolchain.target)
        .unwrap();
}

/// It reads the code, so that it covers compilers which the conformance suite does not reach.
fn sub_groups_follow_the_wave_size(toolchain: &Toolchain) {
    let text = "KERNEL void k(GLOBAL uint *x) {
        x[0] = 0x7700 + get_max_sub_group_size();
        x[1] = 0x5500 + __AMDGCN_WAVEFRONT_SIZE;
        x[get_local_id(0) + 2] = sub_group_reduce_add(x[get_local_id(0) + 2]);
    }";
    // On RDNA, the instruction reaches only 32 lanes.
    for (target, option, lanes, reads_lanes) in [
        ("gfx900", "", 64, false),
        ("gfx1030", "", 32, false),
        ("gfx1030", "-mwavefrontsize64", 64, true),
    ] {
        let (source, target) = (
            Source::portable(text).options(option),
            target.parse().unwrap(),
        );
        let compiled = toolchain
            .compiler
            .compile_to(&source, &target, Stage::Assembly)
            .unwrap();
        let listing = String::from_utf8_lossy(compiled.bytes());
        let facts = [
            format!(".wavefront_size: {lanes}"),
            format!("77{lanes:x}"),
            format!("55{lanes:x}"),
        ];
        assert_mentions(&listing, &facts.each_ref().map(String::as_str));
        let found = ["ds_bpermute", "v_readlane"].map(|name| listing.contains(name));
        assert_eq!(found, [true, reads_lanes], "{target} {option}");
    }
}
