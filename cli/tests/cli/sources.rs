//! `anyroc run` on sources.

use anyroc::Selector;
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, cases};

use crate::scratch::{ANYROC, Scratch, assert_has, exits_with, npy};

pub fn opencl() -> Need {
    let has_device = Selector::new()
        .backend("opencl")
        .survey()
        .is_ok_and(|reports| reports[0].devices.is_ok());
    Need::new("opencl", "an OpenCL device", has_device)
}

pub fn trials() -> Vec<Trial> {
    let (opencl, rocm) = (opencl(), Stack::V5_2.need());
    let mut trials = cases!([opencl.clone()];
        defines_and_includes_on_opencl,
        an_error_shows_the_file_and_line,
    );
    trials.extend(cases!([rocm.clone()];
        defines_and_includes_on_emu,
        a_template_is_instantiated,
        math_chooses_the_arithmetic,
        a_gpu_that_does_not_fit_is_passed_over,
    ));
    trials.extend(cases!([opencl, rocm]; hip_gets_a_device_that_runs_it));
    trials
}

fn defines_and_includes_on_opencl() {
    defines_and_includes("opencl");
}

fn defines_and_includes_on_emu() {
    defines_and_includes("emu");
}

fn defines_and_includes(backend: &str) {
    let scratch = Scratch::new();
    scratch.write("inc/offset.h", "#define OFFSET 100\n");
    let source = "\u{feff}#include \"anyroc.h\"\r\n#include <offset.h>\r\n// größer\r\n\
        KERNEL void k(GLOBAL int *out) { out[get_global_id(0)] = get_global_id(0) * STEP + OFFSET + FLAG; }\r\n";
    scratch.write("k.cl", source);
    scratch.succeeds(&format!(
        "run k.cl k --global 3 -D STEP=-5 -DFLAG -I inc out:i32:3:r.npy --backend {backend}"
    ));
    assert_eq!(scratch.read("r.npy"), npy("<i4", "(3,)", &[101, 96, 91]));
}

fn an_error_shows_the_file_and_line() {
    let scratch = Scratch::new();
    scratch.write(
        "broken.cl",
        "kernel void k(global int *out) {\n    *out = misspelt;\n}\n",
    );
    scratch.fails(
        1,
        "run broken.cl k --global 1 out:i32:1:r.npy --backend opencl",
        &["broken.cl:2", "misspelt"],
    );
}

fn hip_gets_a_device_that_runs_it() {
    let scratch = Scratch::new();
    scratch.write(
        "k.hip",
        "__global__ void k(int *out) { out[threadIdx.x] = 7 * threadIdx.x; }",
    );
    scratch.succeeds("run k.hip k --global 3 out:i32:3:r.npy");
    assert_eq!(scratch.read("r.npy"), npy("<i4", "(3,)", &[0, 7, 14]));
}

fn a_template_is_instantiated() {
    let scratch = Scratch::new();
    scratch.write(
        "k.hip",
        "template <int N> __global__ void k(int *out) { *out = N; }",
    );
    scratch.succeeds("run k.hip k<7> --instantiate k<7> --global 1 out:i32:1:r.npy --backend emu");
    assert_eq!(scratch.read("r.npy"), npy("<i4", "(1,)", &[7]));
}

fn a_gpu_that_does_not_fit_is_passed_over() {
    let scratch = Scratch::new();
    scratch.succeeds("extract common.hipfb --target gfx942 -o .");
    for (file, backend) in [("common.hipfb", "(hip 0)"), ("000-gfx942.co", "(emu 0)")] {
        let line = format!("run {file} visit --global 1 out:u32:1:r.npy");
        let printed = exits_with(
            0,
            &mut scratch.prepare(Sim::new(Stack::V5_2).command(ANYROC), &line),
        );
        assert_has(&printed.stdout, &[backend]);
        assert_eq!(printed.stderr.contains("emulator"), backend.contains("emu"));
        assert_eq!(scratch.read("r.npy"), npy("<u4", "(1,)", &[1u32]));
    }
}

fn math_chooses_the_arithmetic() {
    let scratch = Scratch::new();
    scratch.write(
        "k.cl",
        "kernel void k(global float *x) { x[0] = x[1] / x[2]; x[3] = x[4] * x[5] + x[6]; }",
    );
    // Only a correctly rounded division has the first, and only separate steps have the second.
    for (flag, expected) in [
        ("--math strict", [true, true]),
        ("", [true, false]),
        ("--math fast", [false, false]),
    ] {
        scratch.succeeds(&format!(
            "compile k.cl --target gfx900 --emit assembly {flag} -o k.s"
        ));
        let listing = String::from_utf8(scratch.read("k.s")).unwrap();
        assert_eq!(
            ["v_div_fixup_f32", "v_add_f32"].map(|name| listing.contains(name)),
            expected,
            "{flag}"
        );
    }
    scratch.fails(
        1,
        "compile k.s --target gfx900 --math fast -o k.co",
        &["no choice of math"],
    );
}
