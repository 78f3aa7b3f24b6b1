//! What `run` and `disasm` offer for sources, and what the commands make of NVIDIA's files.

use anyroc::{Code, ErrorKind, Selector};
use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Need, Trial, cases, downloads};

use crate::scratch::{Scratch, assert_has, npy};
use crate::sources::opencl;

pub fn trials() -> Vec<Trial> {
    let rocm = Stack::V5_2.need();
    let mut trials = cases!([rocm.clone()];
        variables_options_and_templates,
        disasm_takes_what_run_takes,
    );
    trials.extend(
        cases!([rocm, opencl()]; the_named_compiler_is_the_one_used, no_output_replaces_a_header),
    );
    trials.extend(cases!([Need::file("nvidia-cuda-nvrtc"), opencl()]; code_for_other_devices_is_named_and_passed_over));
    trials
}

const TEMPLATE: &str = "namespace n { __constant__ float table[2]; }\n__device__ int offset = 1;\n\
    template <unsigned N> __global__ void k(float *out) { *out = N * n::table[1] + offset + EXTRA; }";

fn variables_options_and_templates() {
    let scratch = Scratch::new();
    scratch.write("k.hip", TEMPLATE);
    scratch.write("table.npy", npy("<f4", "(2,)", &[0f32, 0.5]));
    scratch.write("offset.npy", npy("<i4", "(1,)", &[100]));
    let line = |offset: &str, output: &str| {
        format!(
            "run k.hip k<16> --global 1 out:f32:1:{output} --backend emu --compiler hiprtc \
             --set n::table=table.npy --set offset={offset} -- -DEXTRA=1000"
        )
    };
    scratch.succeeds(&line("offset.npy", "r.npy"));
    assert_eq!(scratch.read("r.npy"), npy("<f4", "(1,)", &[1108f32]));
    scratch.fails(
        1,
        &line("table.npy", "r.npy"),
        &["\"offset\" has 4 bytes", "has 8"],
    );
    scratch.fails(2, &line("offset.npy", "offset.npy"), &["also an input"]);
    scratch.fails(
        2,
        "run common.hipfb k --global 1 -- -O1",
        &["is for sources"],
    );
}

fn disasm_takes_what_run_takes() {
    let scratch = Scratch::new();
    scratch.write("k.hip", TEMPLATE);
    let flags = "-DEXTRA=0 --instantiate k<16> --instantiate k<24>";
    scratch.succeeds(&format!("compile k.hip {flags} --target gfx900 -o k.hipfb"));
    for line in [
        "disasm k.hipfb k<24>".into(),
        format!("disasm k.hip k<24> {flags} --target gfx900"),
        "disasm k.hip k<24> -DEXTRA=0".into(),
    ] {
        let listing = scratch.succeeds(&line).stdout;
        assert_has(&listing, &["gfx900", "_Z1kILj24EEvPf:", "0x41c00000"]);
        assert!(!listing.contains("Lj16E"), "{listing}");
    }
    scratch.fails(1, "disasm k.hipfb k<8>", &["the nearest are"]);
}

fn no_output_replaces_a_header() {
    let scratch = Scratch::new();
    scratch.write("value.h", "#define VALUE 1");
    let kernel = "kernel void k(global int *x) { *x = VALUE; }";
    for directive in [
        "#include \"value.h\"",
        "#define NAME \"value.h\"\n#include NAME",
    ] {
        scratch.write("k.cl", format!("{directive}\n{kernel}"));
        for line in [
            "compile k.cl --target gfx900 -o value.h",
            "run k.cl k --global 1 out:i32:1:./value.h --backend emu",
            "run k.cl k --global 1 out:i32:1:./value.h --backend opencl",
        ] {
            scratch.fails(2, line, &["value.h is also an input"]);
        }
    }
}

fn the_named_compiler_is_the_one_used() {
    let scratch = Scratch::new();
    let source = "#include \"anyroc.h\"\nKERNEL void k(GLOBAL int *x) {\n#ifdef __HIPCC_RTC__\n*x = 1;\n#endif\n}";
    scratch.write("k.cl", source);
    let line = "run k.cl k --global 1 out:i32:1:r.npy --compiler hiprtc";
    scratch.succeeds(line);
    assert_eq!(scratch.read("r.npy"), npy("<i4", "(1,)", &[1]));
    scratch.fails(
        1,
        &format!("{line} --backend opencl"),
        &["--compiler cannot apply"],
    );
}

fn code_for_other_devices_is_named_and_passed_over() {
    let scratch = Scratch::new();
    let nvrtc = downloads().join("files/nvidia-cuda-nvrtc");
    scratch.write("anyroc/config.toml", format!("compiler.nvrtc = {nvrtc:?}"));
    scratch.write("k.hip", "__global__ void k() {}");
    scratch.succeeds("compile k.hip --target sm_90 -o k.cubin");
    scratch.succeeds("compile k.hip --target sm_90 --emit assembly -o k.ptx");
    scratch.write("k.fatbin", b"\x50\xed\x55\xba\x01\0\x10\0\0\0\0\0\0\0\0\0");
    scratch.write("k.spv", b"\x03\x02\x23\x07\0\0\x01\0");
    let open = |backend| Selector::new().backend(backend).open().unwrap();
    let (emu, pocl) = (open("emu"), open("opencl"));
    let source = anyroc::Source::opencl("kernel void k(global int *x) { *x = 1; }");
    scratch.write("k.bin", pocl.compile(&source).unwrap().binary().unwrap());

    let files = [
        ("k.cubin", "NVIDIA cubin"),
        ("k.ptx", "NVIDIA PTX"),
        ("k.fatbin", "NVIDIA fatbin"),
        ("k.spv", "SPIR-V"),
        ("k.bin", "OpenCL driver's binary"),
    ];
    for (file, name) in files {
        scratch.fails(1, &format!("inspect {file}"), &[name]);
        assert_eq!(
            emu.load_file(scratch.path(file)).unwrap_err().kind(),
            ErrorKind::NoCodeForDevice
        );
    }
    let all = || {
        files
            .map(|(file, _)| file)
            .into_iter()
            .chain(["common.hipfb"])
            .map(|file| Code::file(scratch.path(file)))
    };
    assert!(emu.load_first(all()).unwrap().kernel("saxpy").is_ok());
    assert_eq!(pocl.load_first(all()).unwrap().kernel_names(), ["k"]);
    scratch.fails(
        1,
        "run k.cubin k --global 1 --backend emu",
        &["NVIDIA cubin", "does not run"],
    );
}
