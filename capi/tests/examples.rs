//! The examples, built by CMake against the prefix.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyroc_test_support::sim::Stack;
use anyroc_test_support::{Need, Trial, downloads};

use crate::installed::{PREFIX, Place, capi, run, scratch, tools};

const ROCBLAS: &str = "librocblas0/usr/lib/x86_64-linux-gnu/rocblas/2.47.0/library";

pub fn needs_hip_headers() -> Need {
    let header = Path::new("/usr/include/hip/hip_runtime_api.h");
    Need::new("rocm-5.2", "HIP's headers", header.exists())
}

pub fn cases() -> Vec<Trial> {
    let cmake = tools(&["cmake", "make", "g++"]);
    let with = |need| [&cmake[..], &[need]].concat();
    let [hip, hsa] = ["hip", "hsa"].map(|backend| Place::simulated(backend, Stack::V5_2));
    let mut trials = Vec::new();
    for place in [Place::EMU, Place::POCL, hip, hsa] {
        trials.push(place.case("examples::saxpy", &cmake, saxpy));
    }
    for place in [Place::EMU, hip, hsa] {
        let needs = with(Need::file(ROCBLAS));
        trials.push(place.case("examples::tensile_sgemm", &needs, tensile_sgemm));
    }
    let needs = with(needs_hip_headers());
    trials.push(hip.case("examples::hip_stream", &needs, hip_stream));
    trials
}

/// Configures and builds the project in `source` against the prefix.
pub fn cmake(source: &Path, build: &Path) {
    let mut configure = Command::new("cmake");
    configure.arg("-S").arg(source).arg("-B").arg(build);
    configure.arg(format!("-DCMAKE_PREFIX_PATH={}", PREFIX.display()));
    run(configure.env_remove("ROCM_PATH"));
    run(Command::new("cmake").arg("--build").arg(build));
}

static BUILD: LazyLock<PathBuf> = LazyLock::new(|| {
    let build = scratch("examples");
    cmake(&capi("examples"), &build);
    build
});

#[track_caller]
fn expect(command: &mut Command, ending: &str) {
    let output = run(command);
    assert!(output.trim_end().ends_with(ending), "{output}");
}

pub fn saxpy_ending(place: Place) -> String {
    format!("({}): 1000 of 1000 match the host", place.backend)
}

fn saxpy(place: Place) {
    for program in ["saxpy", "saxpy_static"] {
        expect(
            &mut place.command(BUILD.join(program)),
            &saxpy_ending(place),
        );
    }
}

fn tensile_sgemm(place: Place) {
    let mut command = place.command(BUILD.join("tensile_sgemm"));
    let ending = format!("on {}: 8777 of 8777 match the host", place.backend);
    expect(
        command.arg(downloads().join("files").join(ROCBLAS)),
        &ending,
    );
}

fn hip_stream(place: Place) {
    let ending = "stream: 1000 of 1000 match the host";
    expect(&mut place.command(BUILD.join("hip_stream")), ending);
}
