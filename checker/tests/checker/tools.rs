//! Builds code objects with clang, with line tables.

use std::path::PathBuf;
use std::process::Command;
use std::{fmt, fs};

use anyroc_emulator::Processor;
use anyroc_test_support::{Need, Trial, case, downloads, succeed_within};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub processor: Processor,
    pub lanes: u32,
}

pub const GFX900: Target = Target::new(Processor::GFX900, 64);
pub const GFX90A: Target = Target::new(Processor::GFX90A, 64);
pub const GFX942: Target = Target::new(Processor::GFX942, 64);
pub const GFX1030: Target = Target::new(Processor::GFX1030, 32);
pub const GFX1100: Target = Target::new(Processor::GFX1100, 32);
pub const GFX1201: Target = Target::new(Processor::GFX1201, 32);

/// One processor for each way of ordering memory.
pub const GENERATIONS: &[Target] = &[GFX900, GFX90A, GFX942, GFX1030, GFX1100, GFX1201];
/// One with waves of 64 lanes, and one with waves of 32.
pub const WAVE_SIZES: &[Target] = &[GFX900, GFX1100];

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_wave{}", self.processor.name(), self.lanes)
    }
}

fn device_libraries() -> PathBuf {
    downloads().join("stacks/6.3/lib/amdgcn/bitcode")
}

pub fn needs() -> [Need; 3] {
    let has_libraries = device_libraries().exists();
    [
        Need::tool("clang-19"),
        Need::tool("ld.lld-19"),
        Need::new("rocm-6.3", "ROCm's device libraries", has_libraries),
    ]
}

/// A case for each of `targets`.
pub fn on_each(name: &str, targets: &[Target], test: fn(Target)) -> Vec<Trial> {
    let make = |&target: &Target| case(format!("{name}::{target}"), &needs(), move || test(target));
    targets.iter().map(make).collect()
}

impl Target {
    pub const fn new(processor: Processor, lanes: u32) -> Self {
        Self { processor, lanes }
    }

    /// Compiles OpenCL C 2.0 as `kernel.cl`. It has -O2 unless `options` say otherwise.
    pub fn opencl(self, source: &str, options: &[&str]) -> Vec<u8> {
        let libraries = format!("--rocm-device-lib-path={}", device_libraries().display());
        let fixed = ["-cl-std=CL2.0", &libraries, "-O2"];
        self.build("kernel.cl", source, &[&fixed, options].concat())
    }

    /// Compiles HIP as `kernel.hip`, with `kernels/prelude.hip` in place of HIP's headers.
    pub fn hip(self, source: &str, options: &[&str]) -> Vec<u8> {
        let prelude = include_str!("kernels/prelude.hip");
        let source = format!("{prelude}\n#line 1\n{source}");
        let fixed = "--cuda-device-only --no-gpu-bundle-output -nogpulib -nogpuinc -O2";
        let fixed: Vec<_> = fixed.split(' ').collect();
        self.build("kernel.hip", &source, &[&fixed, options].concat())
    }

    /// Assembles a kernel named `kernel`, whose instructions may be separated by `;`.
    ///
    /// `s[0:1]` points to 64 bytes of arguments, and `v0` is the work-item's ID. The group's ID is in
    /// `s2`, or on RDNA 4 in `ttmp9`. It has 1024 bytes of LDS.
    pub fn assembly(self, body: &str) -> Vec<u8> {
        let facts = self.processor.facts();
        let special = match (facts.version.major, facts.name) {
            (10.., _) => format!(".amdhsa_wavefront_size32 {}", u32::from(self.lanes == 32)),
            (_, "gfx90a" | "gfx942") => ".amdhsa_accum_offset 64".into(),
            _ => String::new(),
        };
        let (body, lanes) = (body.replace(';', "\n"), self.lanes);
        let argument = |index| {
            format!(
                "{{ .offset: {}, .size: 8, .value_kind: by_value }}",
                8 * index
            )
        };
        let arguments = (0..8).map(argument).collect::<Vec<_>>().join(", ");
        let source = format!(
            ".text\n.globl kernel\n.p2align 8\n.type kernel,@function\nkernel:\n{body}
s_endpgm
.rodata
.p2align 6
.amdhsa_kernel kernel
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_group_segment_fixed_size 1024
.amdhsa_next_free_vgpr 128
.amdhsa_next_free_sgpr 64
{special}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {{ .name: kernel, .symbol: kernel.kd, .kernarg_segment_size: 64, .kernarg_segment_align: 8,
      .group_segment_fixed_size: 1024, .private_segment_fixed_size: 0, .wavefront_size: {lanes},
      .sgpr_count: 64, .vgpr_count: 128, .max_flat_workgroup_size: 1024,
      .args: [{arguments}] }}
.end_amdgpu_metadata
"
        );
        self.build("kernel.s", &source, &[])
    }

    fn build(self, file: &str, source: &str, options: &[&str]) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(file), source).unwrap();
        let (mut clang, name) = (Command::new("clang-19"), self.processor.name());
        if file.ends_with(".hip") {
            clang.arg(format!("--offload-arch={name}"));
        } else {
            clang.args(["-target", "amdgcn-amd-amdhsa", &format!("-mcpu={name}")]);
        }
        clang.args((self.lanes == 64).then_some("-mwavefrontsize64"));
        clang.args(["-w", "-gline-tables-only"]).args(options);
        succeed_within(
            300,
            clang.args([file, "-o", "kernel.co"]).current_dir(&folder),
        );
        fs::read(folder.path().join("kernel.co")).unwrap()
    }
}

/// The names of the kernels in a source, each of which starts a line.
pub fn kernel_names(source: &str) -> impl Iterator<Item = &str> {
    source.lines().filter_map(|line| {
        let rest = (line.strip_prefix("__global__ void ")).or(line.strip_prefix("kernel void "))?;
        rest.split('(').next()
    })
}
