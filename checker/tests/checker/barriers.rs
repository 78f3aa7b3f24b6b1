//! Barriers that only a part of the group reaches, in each language.

use anyroc_core::FindingKind::DivergentBarrier;
use anyroc_core::Report;
use anyroc_test_support::Trial;

use crate::gpu::Gpu;
use crate::tools::{GFX900, GFX1100, GFX1201, Target, on_each};

/// A kernel's body, and whether it is a bug in OpenCL C and in HIP.
#[rustfmt::skip]
const BODIES: &[(&str, [bool; 2])] = &[
    ("t[l] = l; SYNC; o[l] = t[127 - l];", [false, false]),
    ("t[l] = l; if (o[200]) SYNC; o[l] = l;", [false, false]),
    ("t[l] = l; if (o[l]) SYNC; o[l] = l;", [false, false]),
    ("t[l] = l; if (l >= 64) return; SYNC; o[l] = t[63 - l];", [true, false]),
    ("t[l] = l; if (l >= 70) { o[l] = 0; return; } SYNC; o[l] = t[63 - l % 64];", [true, false]),
    ("for (int i = l; i < 200 + o[255]; i += 128) { t[l] = o[i]; SYNC; }", [true, false]),
    ("t[l] = l; if (l < 64) SYNC; o[l] = t[l ^ 1];", [true, true]),
    ("t[l] = l; if (l >= 64) SYNC; o[l] = t[l ^ 1];", [true, true]),
    ("t[l] = l; if (l % 2) SYNC; o[l] = t[l ^ 1];", [true, true]),
    ("if (l % 2) SYNC; t[l] = l; o[l] = 1; SYNC;", [true, true]),
    ("if (l < 64) { o[l] = 1; SYNC; t[l] = 1; }\n else { t[l] = 2; SYNC; o[l] = 2; }", [true, true]),
];

pub fn cases() -> Vec<Trial> {
    on_each("barriers", &[GFX900, GFX1100, GFX1201], check)
}

fn check(target: Target) {
    let source = |head: &str, start: &str| {
        let kernel = |(index, (body, _))| {
            format!(
                "{} {{ {start} {body} }}\n",
                head.replace('#', &format!("{index}"))
            )
        };
        String::from_iter(BODIES.iter().copied().enumerate().map(kernel))
    };
    let opencl = source(
        "kernel void k#(global int *o)",
        "local int t[128]; int l = get_local_id(0);",
    );
    let hip = source(
        "__global__ void k#(int *o)",
        "__shared__ int t[128]; int l = threadIdx.x;",
    );
    let files = [
        target.opencl(&opencl, &["-DSYNC=barrier(CLK_LOCAL_MEM_FENCE)"]),
        target.hip(&hip, &["-DSYNC=__syncthreads()"]),
    ];
    for (language, file) in files.into_iter().enumerate() {
        let mut gpu = Gpu::new(target);
        let module = gpu.load(file);
        for (index, (body, is_bug)) in BODIES.iter().enumerate() {
            let out = gpu.zeros(256);
            let findings = gpu.launch(&module, &format!("k{index}"), (128, 128), &[out]);
            let is_found = findings
                .iter()
                .any(|finding| finding.kind == DivergentBarrier);
            let report = Report(&findings);
            assert_eq!(
                is_found, is_bug[language],
                "language {language}: {body}\n{report}"
            );
            assert!(is_found || findings.is_empty(), "{body}\n{report}");
        }
    }
}
