//! Programs and libraries that know nothing of anyroc.

use std::path::Path;
use std::process::Command;

use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, case, succeed_within};
use libloading::Library;

use crate::SECONDS;
use crate::hsa::{call, out};

const ROCRAND: &str = "/usr/lib/x86_64-linux-gnu/librocrand.so.1";

pub fn cases() -> Vec<Trial> {
    let mut cases = Vec::new();
    for sim in Sim::all() {
        let (stack, copy) = (sim.stack().need(), sim.clone());
        let needs = [stack.clone(), Need::tool("rocminfo")];
        cases.push(case(
            format!("programs::rocminfo::{sim}"),
            &needs,
            move || rocminfo(copy),
        ));

        let mut needs = vec![stack, Need::tool("hipcc")];
        if sim.processor() == "gfx942" {
            needs.extend(crate::clang());
        }
        cases.push(case(format!("programs::hip::{sim}"), &needs, move || {
            hip_program(sim)
        }));
    }
    let rocrand = [Need::new(
        "tools",
        "Debian's rocRAND",
        Path::new(ROCRAND).exists(),
    )];
    cases.push(Sim::new(Stack::V5_2).case("programs::rocrand_philox", &rocrand, SECONDS, philox));
    cases
}

fn rocminfo(sim: Sim) {
    let isa = format!("amdgcn-amd-amdhsa--{}", sim.processor());
    for gpus in [1, 2] {
        let listing = succeed_within(
            SECONDS,
            &mut sim
                .clone()
                .options(["--gpus", &gpus.to_string()])
                .command("rocminfo"),
        );
        assert_eq!(
            [&isa, "anyroc simulated GPU"].map(|text| listing.matches(text).count()),
            [gpus; 2],
            "{listing}"
        );
    }
}

/// Compiles against Debian 12's headers, whose launch interface later runtimes keep.
fn hip_program(sim: Sim) {
    let folder = tempfile::tempdir().unwrap();
    let (object, program) = (
        folder.path().join("program.o"),
        folder.path().join("program"),
    );
    let mut compiler = Command::new("hipcc");
    if sim.processor() == "gfx942" {
        compiler = Command::new("clang-19");
        compiler.args(["--rocm-path=/usr", "-mcode-object-version=5", "-fPIC"]);
        compiler.arg(format!(
            "--rocm-device-lib-path={}/amdgcn/bitcode",
            Stack::V6_3.libraries().display()
        ));
    }
    compiler
        .arg(format!("--offload-arch={}", sim.processor()))
        .args(["-O2", "-c", "-o"])
        .arg(&object);
    succeed_within(
        SECONDS,
        compiler.arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/sim/program.hip"
        )),
    );
    let mut linker = Command::new("c++");
    linker
        .args(["-no-pie", "-Wl,--allow-shlib-undefined", "-o"])
        .args([&program, &object, &sim.stack().hip_library()]);
    succeed_within(SECONDS, &mut linker);

    let ramp: u64 = (0..10_000).sum();
    let columns: u64 = (0..10_000).filter(|index| index % 100 < 4).sum();
    let expected = |gpu| {
        format!(
            "fill {}\ncopy {ramp}\nsaxpy {}\ncolumns {columns}\nhello from GPU {gpu}\n",
            3 * 40_000,
            3 * ramp
        )
    };
    let printed = succeed_within(SECONDS, &mut sim.options(["--gpus", "2"]).command(program));
    assert_eq!(printed, expected(0) + &expected(1));
}

fn philox() {
    const PHILOX_4X32_10: u64 = 404;
    const DEVICE_TO_HOST: u64 = 2;
    // SAFETY: loading rocRAND, and HIP with it, runs nothing but their own constructors.
    let rocrand = unsafe { Library::new(ROCRAND) }.unwrap();
    let check = |name: &str, arguments: &[u64]| {
        assert_eq!(call(&rocrand, name, arguments) as u32, 0, "{name}")
    };
    let (mut generator, mut buffer, mut numbers) = (0, 0, [0_u32; 4]);
    check("hipMalloc", &[out(&mut buffer), 16]);
    check(
        "rocrand_create_generator",
        &[out(&mut generator), PHILOX_4X32_10],
    );
    check("rocrand_set_seed", &[generator, 0]);
    check("rocrand_generate", &[generator, buffer, 4]);
    check(
        "hipMemcpy",
        &[out(&mut numbers), buffer, 16, DEVICE_TO_HOST],
    );
    // The known answer of Random123, where Philox was published, for a zero key and counter.
    assert_eq!(
        numbers,
        [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]
    );
}
