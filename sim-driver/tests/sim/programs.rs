//! Programs and libraries that know nothing of anyroc.

use std::path::Path;
use std::process::Command;

use anyroc_emulator::Processor;
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, case, on_path, output_within, succeed_within};
use libloading::Library;

use crate::SECONDS;
use crate::hsa::{call, out};

const ROCRAND: &str = "/usr/lib/x86_64-linux-gnu/librocrand.so.1";

pub fn cases() -> Vec<Trial> {
    let mut cases = Vec::new();
    for sim in Sim::all() {
        let (stack, copy) = (sim.stack().need(), sim.clone());
        let needs = [stack, Need::tool("rocminfo")];
        cases.push(case(
            format!("programs::rocminfo::{sim}"),
            &needs,
            move || rocminfo(copy),
        ));
    }
    let usual = Sim::all().map(|sim| (sim, Vec::new()));
    for (sim, mut needs) in usual.chain(Sim::newer_cards()) {
        let stack = sim.stack();
        needs.push(stack.need());
        match own_clang(stack) {
            // Neither is promised: Debian may have moved on from the release that a stack has.
            Some(clang) => needs.extend([
                Need::new("", clang, on_path(clang).is_some()),
                Need::new(
                    "",
                    "HIP's headers",
                    stack.root().join("include/hip").is_dir(),
                ),
            ]),
            None => needs.push(Need::tool("hipcc")),
        }
        cases.push(case(format!("programs::hip::{sim}"), &needs, move || {
            hip_program(sim)
        }));
    }
    for stack in Stack::ALL {
        let mut needs = vec![stack.need(), Need::tool("rocminfo")];
        needs.extend((stack != Stack::V6_3).then(Need::long_run));
        let name = format!(
            "programs::every_card_is_listed_or_refused::{}",
            stack.name()
        );
        cases.push(case(name, &needs, move || {
            every_card_is_listed_or_refused(stack)
        }));
    }
    let rocrand = [Need::new(
        "tools",
        "Debian's rocRAND",
        Path::new(ROCRAND).exists(),
    )];
    cases.push(Sim::new(Stack::V5_2).case("programs::rocrand_philox", &rocrand, SECONDS, philox));
    for sim in [Stack::V5_7, Stack::V7_2].map(Sim::new) {
        cases.push(sim.case(format!("programs::opencl::{sim}"), &[], SECONDS, opencl));
    }
    cases
}

/// The fence's macro makes comgr open clang's header on disk.
fn opencl() {
    const ALL_DEVICES: u64 = 0xffff_ffff;
    const READ_WRITE: u64 = 1;
    let source = c"kernel void k(global int *p) { barrier(CLK_LOCAL_MEM_FENCE); p[get_global_id(0)] = 3 * get_global_id(0); }";
    // SAFETY: loading the ICD loader runs nothing but its own constructors.
    let loader = unsafe { Library::new("libOpenCL.so.1") }.unwrap();
    let create = |name: &str, arguments: &[u64]| call(&loader, name, arguments);
    let check =
        |name: &str, arguments: &[u64]| assert_eq!(create(name, arguments) as i32, 0, "{name}");
    let (mut platform, mut platforms, mut device, mut numbers) = (0, 0_u32, 0, [0_i32; 4]);
    check(
        "clGetPlatformIDs",
        &[1, out(&mut platform), out(&mut platforms)],
    );
    assert_eq!(platforms, 1);
    check(
        "clGetDeviceIDs",
        &[platform, ALL_DEVICES, 1, out(&mut device)],
    );
    let context = create("clCreateContext", &[0, 1, out(&mut device)]);
    let queue = create("clCreateCommandQueue", &[context, device]);
    let program = create(
        "clCreateProgramWithSource",
        &[context, 1, out(&mut source.as_ptr())],
    );
    check("clBuildProgram", &[program]);
    let kernel = create("clCreateKernel", &[program, c"k".as_ptr() as u64]);
    let mut buffer = create("clCreateBuffer", &[context, READ_WRITE, 16]);
    check("clSetKernelArg", &[kernel, 0, 8, out(&mut buffer)]);
    check(
        "clEnqueueNDRangeKernel",
        &[queue, kernel, 1, 0, out(&mut 4_usize)],
    );
    check(
        "clEnqueueReadBuffer",
        &[queue, buffer, 1, 0, 16, out(&mut numbers)],
    );
    assert_eq!(numbers, [0, 3, 6, 9]);
    // It has threads, so it must stay loaded.
    std::mem::forget(loader);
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

fn every_card_is_listed_or_refused(stack: Stack) {
    let mut refused = Vec::new();
    for processor in Processor::ALL {
        let name = processor.name();
        let output = output_within(SECONDS, &mut Sim::new(stack).gpu(name).command("rocminfo"));
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        if stderr.contains(&format!("does not know {name}")) {
            refused.push(name);
            continue;
        }
        let isa = format!("amdgcn-amd-amdhsa--{}", processor.target());
        assert!(
            stdout.split_whitespace().any(|word| word == isa),
            "{name}: {stdout}{stderr}"
        );
    }
    for (name, oldest) in [
        ("gfx90a", Stack::V5_2),
        ("gfx1030", Stack::V5_2),
        ("gfx1100", Stack::V5_7),
        ("gfx1151", Stack::V6_3),
        ("gfx1201", Stack::V6_3),
        ("gfx1153", Stack::V7_2),
    ] {
        assert_eq!(
            refused.contains(&name),
            stack < oldest,
            "{name}: {refused:?}"
        );
    }
}

/// The compiler that goes with a stack's own headers and device libraries, where it has them.
fn own_clang(stack: Stack) -> Option<&'static str> {
    match stack {
        Stack::V6_3 => Some("clang++-19"),
        Stack::V7_2 => Some("clang++-22"),
        Stack::V5_2 | Stack::V5_7 => None,
    }
}

/// A stack without headers gets Debian 12's, whose launch interface later runtimes keep.
fn hip_program(sim: Sim) {
    let folder = tempfile::tempdir().unwrap();
    let (object, program) = (
        folder.path().join("program.o"),
        folder.path().join("program"),
    );
    let mut compiler = Command::new("hipcc");
    if let Some(clang) = own_clang(sim.stack()) {
        let root = sim.stack().root();
        compiler = Command::new(clang);
        compiler.arg(format!("--rocm-path={}", root.display()));
        compiler.arg("-isystem").arg(root.join("include"));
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
