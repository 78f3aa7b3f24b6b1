//! Code objects that HIP, left to itself, runs wrongly or dies of.

use std::fs;
use std::process::Command;

use anyroc::{ErrorKind, Grid, GroupMemory};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, succeed_within};

use super::{on, open, stack};

pub fn cases() -> Vec<Trial> {
    let needs = [Need::tool("clang-15"), Need::tool("clang-19")];
    let per_stack = Stack::ALL.map(Sim::new).into_iter().flat_map(|sim| {
        [
            on(
                sim.clone(),
                "each_version_runs_or_is_refused",
                &needs,
                each_version_runs_or_is_refused,
            ),
            on(
                sim,
                "odd_objects_do_not_abort",
                &needs,
                odd_objects_do_not_abort,
            ),
        ]
    });
    per_stack.collect()
}

fn compile(source: &str, version: u32, options: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernel.cl"), source).unwrap();
    let mut clang = Command::new(if version < 4 { "clang-15" } else { "clang-19" });
    clang.current_dir(folder.path()).args([
        format!("-mcode-object-version={version}"),
        format!("-DVERSION={version}"),
    ]);
    clang.args([
        "-target",
        "amdgcn-amd-amdhsa",
        "-mcpu=gfx900",
        "-cl-std=CL2.0",
        "-nogpulib",
        "-cl-no-stdinc",
    ]);
    succeed_within(
        60,
        clang.args(options).args(["kernel.cl", "-o", "kernel.co"]),
    );
    fs::read(folder.path().join("kernel.co")).unwrap()
}

/// Unoptimised, it also declares the hidden arguments of device-side enqueue and, from version 5
/// on, the size of dynamic group memory.
const LOCAL_POINTERS: &str =
    "kernel void run(global int *out, local volatile int *a, local volatile int *b) {
    for (int i = 0; i < 4; i++) a[i] = i, b[i] = 10 + i;
    for (int i = 0; i < 4; i++) out[i] = a[i] * 100 + b[i];
    out[4] = VERSION < 5 ? 32 : ((constant int *)__builtin_amdgcn_implicitarg_ptr())[30];
}";

fn each_version_runs_or_is_refused() {
    let device = open(0);
    let queue = device.queue().unwrap();
    let loadable = match stack() {
        Stack::V5_2 => 3..=4,
        Stack::V5_7 => 3..=5,
        Stack::V6_3 => 3..=6,
        Stack::V7_2 => 4..=6,
    };
    for version in 2..=6 {
        let program = match device.load(&compile(
            LOCAL_POINTERS,
            version,
            &["-O0", "-mcpu=gfx900:xnack-"],
        )) {
            Ok(program) => program,
            Err(error) => {
                assert!(!loadable.contains(&version), "{error}");
                assert_eq!(error.kind(), ErrorKind::NoCodeForDevice, "{error}");
                continue;
            }
        };
        let (kernel, out) = (
            program.kernel("run").unwrap(),
            queue.zeros::<i32>(5).unwrap(),
        );
        // SAFETY: `out` has five integers, and each area four.
        unsafe {
            queue.launch(
                &kernel,
                Grid::exact(1),
                (&out, GroupMemory(16), GroupMemory(16)),
            )
        }
        .unwrap();
        assert_eq!(queue.download(&out).unwrap(), [10, 111, 212, 313, 32]);
    }
}

fn odd_objects_do_not_abort() {
    let device = open(0);
    let queue = device.queue().unwrap();
    let run = |object: &[u8]| {
        let (kernel, out) = (device.load(object)?.kernel("run")?, queue.zeros::<i32>(1)?);
        // SAFETY: each kernel here writes one integer.
        unsafe { queue.launch(&kernel, Grid::exact(1), (&out,))? };
        queue.download(&out).map(|out| out[0])
    };
    let plain = "kernel void run(global int *out) { *out = 7; }";

    let undefined = "extern global __attribute__((visibility(\"default\"))) int elsewhere; kernel void run(global int *out) { *out = elsewhere; }";
    let error = run(&compile(undefined, 4, &["-Wl,-z,undefs"])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidBinary, "{error}");
    assert!(error.to_string().contains("elsewhere"), "{error}");

    for target in ["-mcpu=gfx906", "-mcpu=gfx900:xnack+"] {
        let error = run(&compile(plain, 4, &[target])).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoCodeForDevice, "{error}");
    }

    match run(&compile(plain, 6, &["-mcpu=gfx9-generic"])) {
        Ok(out) => assert_eq!(out, 7),
        Err(error) => assert!(
            stack() < Stack::V7_2 && error.kind() == ErrorKind::NoCodeForDevice,
            "{error:?}"
        ),
    }

    let globals = "#pragma GCC visibility push(protected)\nglobal int empty[0]; global int answer = 42; constant int table[2] = {1, 2}; global char a[5] = {1}, b[4] = {1}, c[4] = {1};\n#pragma GCC visibility pop\n";
    for source in [globals.to_owned(), format!("{globals}{plain}")] {
        let program = device.load(&compile(&source, 4, &[])).unwrap();
        let read = |name| {
            program
                .global::<i32>(name)
                .and_then(|global| queue.download(&global))
        };
        assert_eq!(read("answer").unwrap(), [42]);
        assert_eq!(read("table").unwrap(), [1, 2]);
        // At least one of the two lies at an odd address.
        for name in ["b", "c"] {
            let bytes = program.global::<[u8; 4]>(name).unwrap();
            queue.fill(&bytes, [1, 2, 3, 4]).unwrap();
            assert_eq!(queue.download(&bytes).unwrap(), [[1, 2, 3, 4]]);
        }
        match read("empty") {
            Ok(values) => assert!(values.is_empty(), "{values:?}"),
            Err(error) => assert_eq!(error.kind(), ErrorKind::NotFound, "{error}"),
        }
        assert_eq!(read("run.kd").unwrap_err().kind(), ErrorKind::NotFound);
    }
    assert_eq!(run(&compile(plain, 4, &[])).unwrap(), 7);
}
