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

fn everywhere(_: &Device) -> bool {
    true
}

/// Whether OpenCL C goes to the driver's own compiler.
pub fn has_own_compiler(device: &Device) -> bool {
    device.info().formats.contains(&CodeFormat::OpenCl)
}

/// These launch more work-items than their buffers have elements, and count on the slack of a
/// driver's allocations. They get some; for all others `emu` keeps its exact bounds.
pub const OVERRUN_THEIR_BUFFERS: &[&str] = &["bswap.cl"];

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
        |device| device.backend() == "hip",
        "HIP always reports three dimensions",
    ),
    Exclusion {
        file: "amdgcn-f32-inline-immediates.cl",
        launch: Some("add integer 64"),
        applies: |device| !device.info().has(Feature::CodeObjects),
        reason: "it expects a denormal to be flushed, which -cl-denorms-are-zero allows but does not demand",
    },
];
