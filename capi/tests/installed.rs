//! The prefix that all tests build against, and the places where they run what they have built.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, process};

use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, case, succeed_within, workspace};

pub const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-pedantic"];

/// A path in this run's own folder.
pub fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("capi-{}", process::id()));
    fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

pub fn remove() {
    fs::remove_dir_all(scratch("")).unwrap();
}

pub fn capi(path: &str) -> PathBuf {
    workspace().join("capi").join(path)
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    // Cargo's own folders must not stand in for the prefix.
    succeed_within(600, command.env_remove("LD_LIBRARY_PATH"))
}

/// `capi/install`, for the libraries that Cargo has built beside this test.
pub fn installer() -> Command {
    let mut command = Command::new(capi("install"));
    let test = env::current_exe().unwrap();
    command.arg("--from").arg(test.parent().unwrap());
    command
}

/// It is staged with `DESTDIR` and then moved, to a path with a space in it.
pub static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let (stage, prefix) = (scratch("a stage"), scratch("moved prefix"));
    run(installer()
        .arg("--prefix=/opt/any roc")
        .env("DESTDIR", &stage));
    fs::rename(stage.join("opt/any roc"), &prefix).unwrap();
    prefix
});

/// What [`PREFIX`] and [`compile_c`] need, and these further programs.
pub fn tools(others: &[&str]) -> Vec<Need> {
    let own = ["gcc", "ld", "nm", "objcopy", "readelf"];
    own.iter().chain(others).copied().map(Need::tool).collect()
}

/// Compiles strict C99 into `program`, with the shared library.
pub fn compile_c(program: &Path, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) {
    let (include, lib) = (PREFIX.join("include"), PREFIX.join("lib"));
    let mut gcc = Command::new("gcc");
    gcc.args(["-std=c99", "-g"]).args(STRICT).args(arguments);
    gcc.arg("-I").arg(include).arg("-o").arg(program);
    gcc.arg("-L").arg(&lib).arg("-lanyroc");
    run(gcc.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(lib));
}

/// A backend, and the ROCm that it runs on if it needs one.
#[derive(Clone, Copy)]
pub struct Place {
    pub backend: &'static str,
    stack: Option<Stack>,
}

impl Place {
    pub const EMU: Self = Self::native("emu");
    pub const POCL: Self = Self::native("opencl");

    const fn native(backend: &'static str) -> Self {
        let stack = None;
        Self { backend, stack }
    }

    pub const fn simulated(backend: &'static str, stack: Stack) -> Self {
        let stack = Some(stack);
        Self { backend, stack }
    }

    pub fn all() -> [Self; 4] {
        let [hip, hsa] = ["hip", "hsa"].map(|backend| Self::simulated(backend, Stack::V6_3));
        [Self::EMU, Self::POCL, hip, hsa]
    }

    pub fn needs(self) -> Need {
        let pocl = Path::new("/etc/OpenCL/vendors/pocl.icd");
        match (self.backend, self.stack) {
            (_, Some(stack)) => stack.need(),
            ("opencl", _) => Need::new("opencl", "PoCL", pocl.exists()),
            // The emulator takes its compiler from there.
            _ => Stack::V5_2.need(),
        }
    }

    /// Runs `program` here, in the root of the checkout.
    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let mut command = match self.stack {
            Some(stack) => Sim::new(stack).command(program),
            None => Command::new(program),
        };
        command.current_dir(workspace()).env_remove("ANYROC_DEVICE");
        command.env("ANYROC_BACKEND", self.backend);
        command
    }

    pub fn case(self, name: &str, needs: &[Need], body: fn(Self)) -> Trial {
        let needs = [needs, &[self.needs()]].concat();
        case(format!("{name}::{}", self.backend), &needs, move || {
            body(self)
        })
    }
}
