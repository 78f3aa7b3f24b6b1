//! The tests that are not run, and why.

use anyroc::{CodeFormat, Device, Feature};

pub struct Exclusion {
    /// The start of the test's path.
    pub file: &'static str,
    /// The name of one of its launches, or `None` for all.
    pub launch: Option<&'static str>,
    pub applies: fn(&Device) -> bool,
    pub reason: &'static str,
}

const fn file(file: &'static str, applies: fn(&Device) -> bool, reason: &'static str) -> Exclusion {
    Exclusion {
        file,
        launch: None,
        applies,
        reason,
    }
}

const fn wrong_launch(file: &'static str, launch: &'static str, reason: &'static str) -> Exclusion {
    Exclusion {
        file,
        launch: Some(launch),
        applies: everywhere,
        reason,
    }
}

fn everywhere(_: &Device) -> bool {
    true
}

/// Whether OpenCL C goes to the driver's own compiler.
pub fn has_own_compiler(device: &Device) -> bool {
    device.info().formats.contains(&CodeFormat::OpenCl)
}

/// These reach past the buffers that they declare, into the slack of a driver's allocations. They
/// get some; for all others `emu` keeps its exact bounds. Without it, the checker has to name
/// exactly these kernels, and find nothing else.
pub const OVERRUN_THEIR_BUFFERS: &[(&str, &[&str])] = &[
    // 24 work-items each read an element of a buffer of 8.
    ("bswap.cl", &["v_bswap_v2u16"]),
    // These take the file's grid of 34 work-items, and have buffers of 18.
    ("clz-optimizations.cl", &["v_clz_u16", "v_firstbit_u16"]),
    // It stores an `int2` in a buffer of one `int`.
    ("constant-load.cl", &["constant_load_global_store_1"]),
    // It stores a struct of 10 words in a buffer of 8.
    ("pyrit-wpa-psk.cl", &["opencl_pmk_kernel"]),
];

pub const EXCLUSIONS: &[Exclusion] = &[
    file("image-", everywhere, "anyroc has no images"),
    file("sampler.cl", everywhere, "anyroc has no samplers"),
    file(
        "global-offset.cl",
        everywhere,
        "anyroc has no global offsets",
    ),
    file(
        "program-tester-check-",
        everywhere,
        "it tests piglit's own runner, with a group that no device takes",
    ),
    file(
        "get-work-dim.cl",
        |device| device.backend() == "hip" && device.info().max_code_object_version() < Some(5),
        "HIP reports three dimensions to an old code object, so anyroc refuses other grids",
    ),
    Exclusion {
        file: "amdgcn-f32-inline-immediates.cl",
        launch: Some("add integer 64"),
        applies: |device| !device.info().has(Feature::CodeObjects),
        reason: "it expects a denormal to be flushed, which -cl-denorms-are-zero allows but does not demand",
    },
    wrong_launch(
        "fdiv-modifiers-f",
        "fdiv 4.0, y",
        "it expects NaN of 4 / 0, which is infinity",
    ),
    wrong_launch(
        "call-clobbers-amdgcn.cl",
        "callee saved sgpr",
        "it keeps a value in s40, which ROCm 7's calls no longer preserve",
    ),
    wrong_launch("call-clobbers-amdgcn.cl", "Conditional call", KEEPS_V32),
    wrong_launch(
        "call-clobbers-amdgcn.cl",
        "Conditional call partial dispatch",
        KEEPS_V32,
    ),
];

const KEEPS_V32: &str = "it keeps a value in v32, which calls no longer preserve";
