//! LLVM's tools, and numbers that look random.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyroc_code_object::CodeObject;
use anyroc_emulator::Processor;
use anyroc_test_support::{Need, Trial, case, downloads, output_within, succeed_within};
use libloading::Library;

use crate::target::{FAMILIES, Target};

/// A way to compile OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Build {
    pub clang: u32,
    pub target: Target,
    pub level: u8,
}

impl Build {
    /// A case for each build that CI tries, and for the further ones of a long run.
    pub fn cases(prefix: &str, check: fn(Self)) -> Vec<Trial> {
        let build = |clang, target, level| Self {
            clang,
            target,
            level,
        };
        let mut builds = vec![
            build(15, Target::usual(Processor::GFX900), 3),
            build(19, Target::usual(Processor::GFX900), 0),
            build(19, Target::usual(Processor::GFX900), 2),
            build(19, Target::usual(Processor::GFX942), 0),
            build(19, Target::usual(Processor::GFX942), 3),
            build(19, Target::wave64(Processor::GFX1030), 2),
            build(22, Target::usual(Processor::GFX1201), 3),
        ];
        let usual = builds.len();
        for target in Target::each(&FAMILIES) {
            let further = [
                build(19, target, 1),
                build(19, target, 2),
                build(22, target, 0),
                build(22, target, 3),
            ];
            let further = further.map(|build| (!builds.contains(&build)).then_some(build));
            builds.extend(further.into_iter().flatten());
        }
        let make = |(index, build): (usize, Self)| {
            let mut needs = compiler_needs(build.clang);
            needs.push(Need::tool("llvm-objdump-22"));
            needs.extend((index >= usual).then(Need::long_run));
            let Self {
                clang,
                target,
                level,
            } = build;
            case(
                format!("{prefix}::clang{clang}_{target}_O{level}"),
                &needs,
                move || check(build),
            )
        };
        builds.into_iter().enumerate().map(make).collect()
    }

    pub fn knows_processor(self) -> bool {
        self.clang > 15 || self.target.processor == Processor::GFX900
    }

    /// A case for each family, with the folder of device libraries that suit its compiler.
    pub fn library_cases(prefix: &str, check: fn(Self, &Path)) -> Vec<Trial> {
        let usual = [Processor::GFX900, Processor::GFX942, Processor::GFX1100].map(Target::usual);
        let make = |target: Target| {
            let (clang, requirement, folder) = if target.processor == Processor::GFX900 {
                (
                    15,
                    "tools",
                    PathBuf::from("/usr/lib/x86_64-linux-gnu/amdgcn/bitcode"),
                )
            } else {
                (
                    19,
                    "rocm-6.3",
                    downloads().join("stacks/6.3/lib/amdgcn/bitcode"),
                )
            };
            let mut needs = compiler_needs(clang);
            needs.push(Need::new(
                requirement,
                "ROCm's device libraries",
                folder.exists(),
            ));
            needs.extend((!usual.contains(&target)).then(Need::long_run));
            let build = Self {
                clang,
                target,
                level: 2,
            };
            case(format!("{prefix}::{target}"), &needs, move || {
                check(build, &folder)
            })
        };
        Target::each(&FAMILIES).map(make).collect()
    }

    pub fn compile_with_libraries(self, source: &str, folder: &Path) -> CodeObject {
        const LIBRARIES: &str = "ocml ockl oclc_daz_opt_off oclc_finite_only_off oclc_unsafe_math_off \
            oclc_correctly_rounded_sqrt_on";
        let isa = format!("oclc_isa_version_{}", &self.target.processor.name()[3..]);
        let wave64 = format!(
            "oclc_wavefrontsize64_{}",
            if self.target.lanes == 64 { "on" } else { "off" }
        );
        let names = LIBRARIES.split(' ').chain([isa.as_str(), &wave64]);
        let paths: Vec<_> = names
            .map(|name| folder.join(name).with_extension("bc"))
            .collect();
        let options: Vec<_> = paths
            .iter()
            .flat_map(|path| {
                [
                    "-Xclang",
                    "-mlink-builtin-bitcode",
                    "-Xclang",
                    path.to_str().unwrap(),
                ]
            })
            .collect();
        self.compile(source, &options)
    }

    pub fn compile(self, source: &str, options: &[&str]) -> CodeObject {
        let folder = tempfile::tempdir().unwrap();
        let (input, object) = (
            folder.path().join("kernel.cl"),
            folder.path().join("kernel.o"),
        );
        fs::write(&input, source).unwrap();
        let mut clang = Command::new(format!("clang-{}", self.clang));
        clang.args([
            "-target",
            "amdgcn-amd-amdhsa",
            "-nogpulib",
            "-cl-std=CL2.0",
            "-w",
            "-c",
        ]);
        clang.args([
            format!("-mcpu={}", self.target.processor.name()),
            format!("-O{}", self.level),
        ]);
        clang.args((self.target.lanes == 64).then_some("-mwavefrontsize64"));
        succeed_within(300, clang.args(options).arg(input).arg("-o").arg(&object));
        let linked = folder.path().join("kernel.co");
        succeed_within(
            60,
            Command::new(format!("ld.lld-{}", self.clang))
                .arg("-shared")
                .arg(object)
                .arg("-o")
                .arg(&linked),
        );
        CodeObject::parse(fs::read(linked).unwrap()).unwrap()
    }
}

/// This version of clang and its linker, and the clang that builds for the host.
pub fn compiler_needs(clang: u32) -> Vec<Need> {
    [
        format!("clang-{clang}"),
        format!("ld.lld-{clang}"),
        "clang-19".into(),
    ]
    .map(|tool| Need::tool(&tool))
    .into()
}

/// Compiles OpenCL C for the host, without optimisation.
pub fn host_library(source: &str) -> Library {
    let folder = tempfile::tempdir().unwrap();
    let (input, library) = (folder.path().join("host.cl"), folder.path().join("host.so"));
    fs::write(&input, source).unwrap();
    let mut clang = Command::new("clang-19");
    clang.args([
        "-cl-std=CL2.0",
        "-O0",
        "-fwrapv",
        "-w",
        "-shared",
        "-fPIC",
        "-fmax-type-align=8",
    ]);
    succeed_within(300, clang.arg(input).args(["-lm", "-o"]).arg(&library));
    // SAFETY: the library was built just now, and has no initialisers.
    unsafe { Library::new(&library) }.unwrap()
}

pub fn assembler_needs() -> [Need; 2] {
    [Need::tool("llvm-mc-22"), Need::tool("llvm-objcopy-22")]
}

/// The error is the assembler's report.
pub fn assemble_to(
    source: &str,
    target: Target,
    true16: bool,
    object: &Path,
) -> Result<(), String> {
    let input = object.with_extension("s");
    fs::write(&input, source).unwrap();
    let mut assembler = Command::new("llvm-mc-22");
    assembler.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj"]);
    assembler.args(target.llvm_options(true16));
    let output = output_within(300, assembler.arg(input).arg("-o").arg(object));
    if output.status.success() {
        return Ok(());
    }
    Err(String::from_utf8_lossy(&output.stderr).into())
}

pub fn try_to_assemble(source: &str, target: Target, true16: bool) -> Result<Vec<u32>, String> {
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("code.o");
    assemble_to(source, target, true16, &object)?;
    Ok(text_section(&object))
}

/// Instructions may also be separated by `;`.
pub fn assemble(source: &str, target: Target) -> Vec<u32> {
    try_to_assemble(&source.replace(';', "\n"), target, false)
        .unwrap_or_else(|report| panic!("{report}"))
}

/// Replaces an ELF file with its code, and returns that.
pub fn text_section(object: &Path) -> Vec<u32> {
    let mut objcopy = Command::new("llvm-objcopy-22");
    succeed_within(
        60,
        objcopy.args(["-O", "binary", "-j", ".text"]).arg(object),
    );
    let bytes = fs::read(object).unwrap();
    bytes.chunks(4).map(bytemuck::pod_read_unaligned).collect()
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}
