//! LLVM's tools, and numbers that look random.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyroc_code_object::CodeObject;
use anyroc_emulator::Processor;
use anyroc_test_support::{Need, Trial, case, on_path, succeed_within};
use libloading::Library;

/// A way to compile OpenCL C.
#[derive(Clone, Copy)]
pub struct Build {
    pub clang: u32,
    pub processor: Processor,
    pub level: u8,
}

impl Build {
    /// A case for each build that CI tries, and for those of a long run if clang 22 is installed.
    pub fn cases(prefix: &str, check: fn(Self)) -> Vec<Trial> {
        use Processor::{Gfx900, Gfx942};
        // clang 15 does not know gfx942.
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
            let mut needs = Vec::from(
                [
                    format!("clang-{clang}"),
                    format!("ld.lld-{clang}"),
                    "clang-19".into(),
                ]
                .map(|tool| Need::tool(&tool)),
            );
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
