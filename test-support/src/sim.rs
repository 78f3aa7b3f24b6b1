//! Running on the simulated driver: [`Sim`] from outside, and [`Driver`] from inside.

use std::ffi::{CStr, OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;
use std::{env, fmt, fs};

use crate::{Need, Trial, case, downloads, output_within, succeed_within, workspace};

/// The exit status of a run in which the driver reported a violation.
pub const VIOLATION: i32 = 70;

/// A release of ROCm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Stack {
    V5_2,
    V5_7,
    V6_3,
    V7_2,
}

impl Stack {
    /// Oldest first.
    pub const ALL: [Self; 4] = [Self::V5_2, Self::V5_7, Self::V6_3, Self::V7_2];

    /// The stack that this process runs on, if it is under `scripts/sim`.
    pub fn current() -> Option<Self> {
        let name = env::var("ANYROC_SIM_STACK").ok()?;
        Self::ALL.into_iter().find(|stack| stack.name() == name)
    }

    /// As `--stack` takes it.
    pub fn name(self) -> &'static str {
        ["5.2", "5.7", "6.3", "7.2"][self as usize]
    }

    /// The folder of its libraries.
    pub fn libraries(self) -> PathBuf {
        match self {
            Self::V5_2 => "/usr/lib/x86_64-linux-gnu".into(),
            _ => self.root().join("lib"),
        }
    }

    /// The folder that `ROCM_PATH` names under `scripts/sim`.
    pub fn root(self) -> PathBuf {
        match self {
            Self::V5_2 => "/usr".into(),
            _ => downloads().join("stacks").join(self.name()),
        }
    }

    /// Its HIP runtime.
    pub fn hip_library(self) -> PathBuf {
        self.libraries()
            .join(format!("libamdhip64.so.{}", &self.name()[..1]))
    }

    /// Required as `rocm-5.2` and so on.
    pub fn need(self) -> Need {
        let name = self.name();
        Need::new(
            &format!("rocm-{name}"),
            &format!("ROCm {name}"),
            self.hip_library().exists(),
        )
    }
}

/// A way to call `scripts/sim`. It displays as, for example, `6.3-gfx942`.
#[derive(Clone, Debug)]
pub struct Sim {
    stack: Stack,
    gpu: &'static str,
    options: Vec<OsString>,
}

impl Sim {
    /// One gfx900.
    pub fn new(stack: Stack) -> Self {
        Self {
            stack,
            gpu: "gfx900",
            options: Vec::new(),
        }
    }

    /// Every stack with gfx900, and those that know it with gfx942.
    pub fn all() -> impl Iterator<Item = Self> {
        let gfx942 = [Stack::V6_3, Stack::V7_2].map(|stack| Self::new(stack).gpu("gfx942"));
        Stack::ALL.map(Self::new).into_iter().chain(gfx942)
    }

    /// A card of each family that came after those of [`all`](Self::all), with what its cases need.
    /// Only gfx1100 on ROCm 6.3 is in the default run.
    pub fn newer_cards() -> impl Iterator<Item = (Self, Vec<Need>)> {
        let newest = ["gfx90a", "gfx1030", "gfx1100", "gfx1151", "gfx1201"]
            .map(|gpu| (Self::new(Stack::V7_2).gpu(gpu), vec![Need::long_run()]));
        std::iter::once((Self::new(Stack::V6_3).gpu("gfx1100"), Vec::new())).chain(newest)
    }

    /// Any processor that the emulator plays.
    #[must_use]
    pub fn gpu(self, gpu: &'static str) -> Self {
        Self { gpu, ..self }
    }

    /// Adds options of `scripts/sim`, such as `["--gpus", "2"]` or `["--null"]`.
    #[must_use]
    pub fn options(mut self, options: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.options
            .extend(options.into_iter().map(|option| option.as_ref().to_owned()));
        self
    }

    /// Its stack.
    pub fn stack(&self) -> Stack {
        self.stack
    }

    /// Its GPU's processor.
    pub fn processor(&self) -> &'static str {
        self.gpu
    }

    /// Runs `program` on the simulated driver, through [`anyroc_command`]. Nothing is fetched.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(workspace().join("scripts/sim"));
        command
            .args(["--stack", self.stack.name(), "--gpu", self.gpu])
            .env("ANYROC_SIM_DRIVER", anyroc_command())
            .args(&self.options)
            .arg("--")
            .arg(program);
        command
    }

    /// A case whose `body` runs on the simulated driver, in a new process of this test binary,
    /// and must pass within `seconds`. It needs the stack as well as `needs`.
    pub fn case(
        &self,
        name: impl Into<String>,
        needs: &[Need],
        seconds: u64,
        body: impl FnOnce() + Send + 'static,
    ) -> Trial {
        self.checked_case(name, needs, seconds, body, |output| {
            let [stdout, stderr] =
                [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
            assert!(
                output.status.success() && stdout.contains("1 passed"),
                "{}\n{stdout}\n{stderr}",
                output.status
            );
        })
    }

    /// As [`case`](Self::case), but `check` judges how that process ended.
    pub fn checked_case(
        &self,
        name: impl Into<String>,
        needs: &[Need],
        seconds: u64,
        body: impl FnOnce() + Send + 'static,
        check: impl FnOnce(Output) + Send + 'static,
    ) -> Trial {
        const INSIDE: &str = "ANYROC_SIM_CASE";
        let (sim, name) = (self.clone(), name.into());
        case(
            name.clone(),
            &[needs, &[self.stack.need()]].concat(),
            move || {
                if env::var(INSIDE).is_ok_and(|inside| inside == name) {
                    return body();
                }
                let mut command =
                    sim.command(env::current_exe().expect("the test binary has a path"));
                check(output_within(
                    seconds,
                    command.args(["--exact", &name]).env(INSIDE, &name),
                ));
            },
        )
    }
}

impl fmt::Display for Sim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.stack.name(), self.gpu)
    }
}

/// The `anyroc` command. The first call in a process builds it, unless `ANYROC_SIM_DRIVER` names one.
pub fn anyroc_command() -> &'static str {
    static PATH: OnceLock<String> = OnceLock::new();
    let mut script = Command::new(workspace().join("scripts/sim"));
    (PATH.get_or_init(|| succeed_within(1200, script.arg("--prepare")))).trim_end()
}

/// The entries of a log that `--log` wrote. Inside the run, `ANYROC_SIM_LOG` holds its path.
pub fn read_log(path: impl AsRef<Path>) -> Vec<serde_json::Value> {
    let text = fs::read_to_string(path).expect("the packet log is readable");
    // A read can see the first part of a write that spans two pages.
    text.split_inclusive('\n')
        .filter(|line| line.ends_with('\n'))
        .map(|line| serde_json::from_str(line).expect("a line of JSON"))
        .collect()
}

/// The bytes in a log entry's `packet` or `kernarg`.
pub fn log_bytes(hex: &serde_json::Value) -> Vec<u8> {
    let hex = hex.as_str().expect("a string");
    (0..hex.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).expect("hexadecimal"))
        .collect()
}

/// The simulated driver of this process.
#[derive(Clone, Copy, Debug)]
pub struct Driver(());

/// Calls one of the functions in `sim-driver/src/control.rs`.
macro_rules! control {
    ($name:literal($($argument:ident: $type:ty),*) -> $result:ty) => {{
        let address = symbol($name).expect("the simulated driver exports this");
        // SAFETY: the driver defines the function with this signature, and it has no preconditions.
        let function = unsafe { std::mem::transmute::<*mut (), extern "C" fn($($type),*) -> $result>(address) };
        function($($argument),*)
    }};
}

#[cfg(unix)]
fn symbol(name: &CStr) -> Option<*mut ()> {
    // SAFETY: `name` is a C string.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.cast::<()>())
        .filter(|address| !address.is_null())
}

#[cfg(not(unix))]
fn symbol(_: &CStr) -> Option<*mut ()> {
    None
}

impl Driver {
    /// `None` unless this process is under `scripts/sim`.
    pub fn find() -> Option<Self> {
        symbol(c"anyroc_sim_set_paused").map(|_| Self(()))
    }

    /// No queue starts another packet until [`resume`](Self::resume); a running kernel goes on.
    /// Unless the device is null, each call also has it note all arguments submitted so far.
    pub fn pause(self) {
        self.set_paused(true);
    }

    /// Ends a pause.
    pub fn resume(self) {
        self.set_paused(false);
    }

    fn set_paused(self, paused: bool) {
        control!(c"anyroc_sim_set_paused"(paused: bool) -> ());
    }

    /// Users' kernels that have finished on a GPU. ROCm's own, for copies and fills, do not count.
    pub fn completed_dispatches(self, gpu: usize) -> u64 {
        control!(c"anyroc_sim_completed_dispatches"(gpu: usize) -> u64)
    }

    /// Allocations in the driver. ROCr carves small buffers out of 2 MiB blocks, which it keeps,
    /// unless `HSA_DISABLE_FRAGMENT_ALLOCATOR=1` is set.
    pub fn live_allocations(self) -> u64 {
        control!(c"anyroc_sim_live_allocations"() -> u64)
    }

    /// The bytes in [`live_allocations`](Self::live_allocations).
    pub fn live_bytes(self) -> u64 {
        control!(c"anyroc_sim_live_bytes"() -> u64)
    }

    /// Fails `count` allocations from the `nth` on, where 1 is the next; a `count` of 0 disarms.
    /// ROCr tries again after a failure, so a single one is seldom seen above it.
    pub fn fail_allocations(self, nth: u64, count: u64) {
        control!(c"anyroc_sim_fail_allocations"(nth: u64, count: u64) -> ());
    }

    /// Whether the allocation that holds `address` on a GPU was asked for as executable.
    pub fn is_executable(self, gpu: usize, address: u64) -> bool {
        control!(c"anyroc_sim_is_executable"(gpu: usize, address: u64) -> bool)
    }

    /// How many allocations have been made to fail so far.
    pub fn failed_allocations(self) -> u64 {
        control!(c"anyroc_sim_failed_allocations"() -> u64)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_line_that_is_still_being_written_is_no_entry_yet() {
        let (first, second) = ("{\"index\":0}\n", "{\"kernel\":\"add\"}\n");
        let log = tempfile::NamedTempFile::new().unwrap();
        for written in 0..second.len() {
            fs::write(&log, [first, &second[..written]].concat()).unwrap();
            assert_eq!(read_log(&log), [json!({ "index": 0 })], "{written}");
        }
        fs::write(&log, [first, second].concat()).unwrap();
        assert_eq!(read_log(&log)[1], json!({ "kernel": "add" }));
    }
}
