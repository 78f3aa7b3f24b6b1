//! LLVM's tools, and numbers that look random.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyroc_code_object::CodeObject;
use anyroc_emulator::Processor;
use anyroc_test_support::{Need, Trial, case, downloads, on_path, succeed_within};
use libloading::Library;

/// A way to compile OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Build {
    pub clang: u32,
    pub processor: Processor,
    pub level: u8,
}

impl Build {
    /// A case for each build that CI tries, and for those of a long run if clang 22 is installed.
    pub fn cases(prefix: &str, check: fn(Self)) -> Vec<Trial> {
        use Processor::{Gfx900, Gfx942};
        let usual = [
            (15, Gfx900, 3),
            (19, Gfx900, 0),
            (19, Gfx900, 2),
            (19, Gfx942, 0),
            (19, Gfx942, 3),
        ];
        let newest = [
            (22, Gfx900, 0),
            (22, Gfx900, 3),
            (22, Gfx942, 1),
            (22, Gfx942, 2),
        ];
        let make = |(clang, processor, level): (u32, Processor, u8)| {
            let mut needs = compiler_needs(clang);
            needs.push(Need::tool("llvm-objdump-19"));
            if clang == 22 {
                needs.extend([
                    Need::long_run(),
                    Need::new("", "clang-22", on_path("clang-22").is_some()),
                ]);
            }
            let name = format!("{prefix}::clang{clang}_{}_O{level}", processor.name());
            case(name, &needs, move || {
                check(Self {
                    clang,
                    processor,
                    level,
                })
            })
        };
        usual.into_iter().chain(newest).map(make).collect()
    }

    pub fn knows_processor(self) -> bool {
        self.clang > 15 || self.processor == Processor::Gfx900
    }

    /// A case for each processor, with the folder of device libraries that suit its compiler.
    pub fn library_cases(prefix: &str, check: fn(Self, &Path)) -> Vec<Trial> {
        let debian = PathBuf::from("/usr/lib/x86_64-linux-gnu/amdgcn/bitcode");
        let fetched = downloads().join("stacks/6.3/lib/amdgcn/bitcode");
        let make = |(clang, processor, requirement, folder): (u32, Processor, &str, PathBuf)| {
            let mut needs = compiler_needs(clang);
            needs.push(Need::new(
                requirement,
                "ROCm's device libraries",
                folder.exists(),
            ));
            let build = Self {
                clang,
                processor,
                level: 2,
            };
            case(
                format!("{prefix}::{}", processor.name()),
                &needs,
                move || check(build, &folder),
            )
        };
        [
            (15, Processor::Gfx900, "tools", debian),
            (19, Processor::Gfx942, "rocm-6.3", fetched),
        ]
        .map(make)
        .into()
    }

    pub fn compile_with_libraries(self, source: &str, folder: &Path) -> CodeObject {
        const LIBRARIES: &str = "ocml ockl oclc_daz_opt_off oclc_finite_only_off oclc_unsafe_math_off \
            oclc_correctly_rounded_sqrt_on oclc_wavefrontsize64_on";
        let isa = format!("oclc_isa_version_{}", &self.processor.name()[3..]);
        let names = LIBRARIES.split(' ').chain([isa.as_str()]);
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
            format!("-mcpu={}", self.processor.name()),
            format!("-O{}", self.level),
        ]);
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
    [Need::tool("llvm-mc-19"), Need::tool("llvm-objcopy-19")]
}

pub fn assemble_to(source: &str, processor: Processor, object: &Path) {
    let input = object.with_extension("s");
    fs::write(&input, source).unwrap();
    let mut assembler = Command::new("llvm-mc-19");
    assembler.args([
        "-triple=amdgcn-amd-amdhsa",
        "-filetype=obj",
        "-mcpu",
        processor.name(),
    ]);
    succeed_within(60, assembler.arg(input).arg("-o").arg(object));
}

pub fn assemble(source: &str, processor: Processor) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("code.o");
    assemble_to(source, processor, &object);
    succeed_within(
        60,
        Command::new("llvm-objcopy-19")
            .args(["-O", "binary", "-j", ".text"])
            .arg(&object),
    );
    fs::read(object)
        .unwrap()
        .chunks(4)
        .map(bytemuck::pod_read_unaligned)
        .collect()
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
