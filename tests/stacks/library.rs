//! Kernel libraries, on the emulator and on each backend under the simulated driver.

mod launching;
mod loading;
mod rocblas;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyroc::{Buffer, Code, Error, ErrorKind, Grid, Invocation, Library, Queue, Selector};
use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, succeed_within, workspace};
use tempfile::TempDir;

pub fn trials() -> Vec<Trial> {
    [launching::cases(), loading::cases(), rocblas::cases()]
        .into_iter()
        .flatten()
        .collect()
}

/// `body` as a case for each of the backends that load AMD's code objects.
fn on_each_backend(name: &str, needs: &[Need], body: fn(&Queue)) -> Vec<Trial> {
    let mut trials = vec![on_emu(name, needs, body)];
    for (backend, stack) in [
        ("hip", Stack::V5_2),
        ("hsa", Stack::V6_3),
        ("opencl", Stack::V5_7),
    ] {
        let name = format!("library::{backend}::{name}");
        trials.push(Sim::new(stack).case(name, needs, 240, move || body(&open(backend))));
    }
    trials
}

fn on_emu(name: &str, needs: &[Need], body: fn(&Queue)) -> Trial {
    anyroc_test_support::case(format!("library::emu::{name}"), needs, move || {
        body(&open("emu"))
    })
}

fn open(backend: &str) -> Queue {
    Selector::new()
        .backend(backend)
        .open()
        .unwrap()
        .queue()
        .unwrap()
}

fn clang() -> [Need; 1] {
    [Need::tool("clang-19")]
}

/// Builds `kernels.hip` into `folder`. Its kernel `only_SCALE` is in no other build.
fn build(folder: &Path, file: &str, target: &str, scale: u32) -> PathBuf {
    let path = folder.join(file);
    let options = format!(
        "-x hip -nogpuinc -nogpulib --cuda-device-only --no-gpu-bundle-output -O2 -mcode-object-version=4 --offload-arch={target} -DSCALE={scale} -DOWN_NAME=only_{scale}"
    );
    let source = workspace().join("tests/stacks/library/kernels.hip");
    succeed_within(
        120,
        Command::new("clang-19")
            .args(options.split(' '))
            .arg(source)
            .arg("-o")
            .arg(&path),
    );
    path
}

fn folder() -> TempDir {
    TempDir::with_prefix("kernel bücherei ").unwrap()
}

/// A library of one module, whose scale is 1.
fn library(queue: &Queue) -> Library {
    let (library, folder) = (Library::new("test", queue).unwrap(), folder());
    assert!(
        library
            .add(Code::file(build(folder.path(), "one.co", "gfx900", 1)))
            .unwrap()
    );
    library
}

fn single(kernel: &str) -> Invocation {
    Invocation::new(kernel, Grid::groups(1, 1))
}

fn add(out: &Buffer<u32>, index: u32, value: u32) -> Invocation {
    single("add")
        .arg("out", out)
        .arg("index", index)
        .arg("value", value)
}

fn launch(library: &Library, invocation: &Invocation) -> anyroc::Result<()> {
    // SAFETY: the tests give the kernels buffers that hold all they touch.
    unsafe { library.launch(invocation) }
}

fn launch_all(library: &Library, invocations: &[Invocation]) -> anyroc::Result<()> {
    // SAFETY: as in `launch`.
    unsafe { library.launch_all(invocations) }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Error>, kind: ErrorKind, parts: &[&str]) {
    crate::fresh::assert_error(&outcome.unwrap_err(), kind, parts);
}
