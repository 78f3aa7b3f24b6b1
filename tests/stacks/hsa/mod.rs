//! The `hsa` backend, beyond what the conformance suite asks of every backend.

mod faults;
mod flow;
mod loading;
mod packets;
mod printing;
mod sharing;

use std::process::Command;

use anyroc::{Arguments, Config, Device, Grid, Kernel, Program, Queue, Selector};
use anyroc_test_support::sim::{Driver, Sim, Stack};
use anyroc_test_support::{Need, Trial, succeed_within, workspace};

const SECONDS: u64 = 240;

pub fn trials() -> Vec<Trial> {
    let modules = [
        faults::trials,
        flow::trials,
        loading::trials,
        packets::trials,
        printing::trials,
        sharing::trials,
    ];
    modules.into_iter().flat_map(|trials| trials()).collect()
}

/// The oldest ROCr and the newest, and a GPU whose memory the host can map.
fn sims() -> [Sim; 3] {
    [
        Sim::new(Stack::V5_2),
        Sim::new(Stack::V6_3).gpu("gfx942"),
        Sim::new(Stack::V7_2),
    ]
}

/// A case, with these options of `scripts/sim`, on each of [`sims`].
fn cases(name: &str, options: &[&str], body: fn()) -> [Trial; 3] {
    sims().map(|sim| {
        let name = format!("hsa::{name}::{sim}");
        sim.options(options)
            .case(name, &[Need::tool("clang-19")], SECONDS, body)
    })
}

fn open(config: &str) -> Device {
    Selector::new()
        .backend("hsa")
        .config(Config::from_toml(config).unwrap())
        .open()
        .unwrap()
}

fn driver() -> Driver {
    Driver::find().expect("the case runs on the simulated driver")
}

/// The code object versions, from v4, that this stack loads.
fn versions() -> &'static [u32] {
    if Stack::current() == Some(Stack::V5_2) {
        &[4]
    } else {
        &[4, 5, 6]
    }
}

/// `kernels.hip` as a code object for the simulated GPU.
fn build(version: u32, options: &str) -> Vec<u8> {
    build_for(&std::env::var("ANYROC_SIM_GPU").unwrap(), version, options)
}

fn build_for(target: &str, version: u32, options: &str) -> Vec<u8> {
    let output = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let mut clang = Command::new(if version < 4 { "clang-15" } else { "clang-19" });
    clang.args([
        "-x",
        "hip",
        "-nogpuinc",
        "-nogpulib",
        "--cuda-device-only",
        "--no-gpu-bundle-output",
        "-w",
    ]);
    clang.args(options.split(' '));
    clang.arg(format!("--offload-arch={target}"));
    // Before v5 the compiler guesses a recursive kernel's stack. Its usual guess is more than HIP passes on.
    clang.args(
        ["-mllvm", "-amdgpu-assume-external-call-stack-size=1024"]
            .iter()
            .filter(|_| version < 5),
    );
    clang.args([
        format!("-mcode-object-version={version}"),
        format!("-DVERSION={version}"),
    ]);
    succeed_within(
        SECONDS,
        clang
            .arg(workspace().join("tests/stacks/hsa/kernels.hip"))
            .arg("-o")
            .arg(&output),
    );
    std::fs::read(output).unwrap()
}

fn kernels(device: &Device) -> Program {
    device
        .load(&build(versions()[versions().len() / 2], "-O2"))
        .unwrap()
}

fn one_item() -> Grid {
    Grid::groups(1, 1)
}

#[track_caller]
fn launch(queue: &Queue, kernel: &Kernel, grid: Grid, args: impl Arguments) {
    // SAFETY: the kernels keep to their buffers, and the simulated driver stops those that fault on purpose.
    unsafe { queue.launch(kernel, grid, args) }.unwrap();
}
