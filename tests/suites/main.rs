//! Other people's tests and kernels, unmodified, on each simulated GPU under ROCm 7.2.
//!
//! All of these need `ANYROC_TEST_ALL=1` and large downloads: see `docs/internals/outside-suites.md`.

mod findings;
mod gtest;
mod hipblaslt;
mod rocblas;
mod rocrand;
mod spread;
mod tensile;
mod triton;

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyroc_test_support::sim::{Sim, Stack};
use anyroc_test_support::{Need, Trial, case, downloads};

const GPUS: [&str; 6] = [
    "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1151", "gfx1201",
];

/// One with each wave size.
const CHECKED_GPUS: [&str; 2] = ["gfx942", "gfx1100"];

/// The time limit of one program, which is only there to end a hang.
const SECONDS: u64 = 1800;

fn main() -> ExitCode {
    let suites = [
        hipblaslt::cases,
        rocblas::cases,
        rocrand::cases,
        tensile::cases,
        triton::cases,
    ];
    anyroc_test_support::run(suites.iter().flat_map(|cases| cases()).collect())
}

fn sim(gpu: &'static str) -> Sim {
    Sim::new(Stack::V7_2).gpu(gpu)
}

/// Where a suite runs. It displays as `gfx942` or `gfx942::checked`.
#[derive(Clone, Copy)]
struct Place {
    gpu: &'static str,
    is_checked: bool,
}

impl Place {
    fn plain(gpu: &'static str) -> Self {
        let is_checked = false;
        Self { gpu, is_checked }
    }

    fn all() -> impl Iterator<Item = Self> {
        let is_checked = true;
        let checked = CHECKED_GPUS.map(|gpu| Self { gpu, is_checked });
        GPUS.map(Self::plain).into_iter().chain(checked)
    }

    /// A checked run writes its report to `findings`.
    fn sim(self, findings: &Path) -> Sim {
        let options = [Path::new("--check"), Path::new("--json"), findings];
        sim(self.gpu).options(options.into_iter().filter(|_| self.is_checked))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = if self.is_checked { "::checked" } else { "" };
        write!(f, "{}{suffix}", self.gpu)
    }
}

/// `packages` are names that `scripts/fetch` knows.
fn needs(packages: &[&str]) -> Vec<Need> {
    let files = packages.iter().map(|package| Need::file(package));
    let always = [Need::long_run(), Stack::V7_2.need()];
    always.into_iter().chain(files).collect()
}

/// A case named `SUITE::GPU::PART`, whose body starts the simulated driver itself.
fn suite_case(
    [suite, gpu, part]: [&str; 3],
    packages: &[&str],
    body: impl FnOnce() + Send + 'static,
) -> Trial {
    case(format!("{suite}::{gpu}::{part}"), &needs(packages), body)
}

fn fetched(package: &str) -> PathBuf {
    downloads().join("files").join(package)
}

/// The folder of a Debian package's libraries.
fn libraries(package: &str) -> PathBuf {
    fetched(package).join("usr/lib/x86_64-linux-gnu")
}
