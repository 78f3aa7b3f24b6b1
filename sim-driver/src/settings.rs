//! What `scripts/sim` asked for, read from the environment.

use std::env;
use std::ops::Range;
use std::path::PathBuf;

use anyroc_emulator::Processor;

pub const MAX_GPUS: usize = 2;

pub struct Settings {
    /// The run's temporary folder.
    pub folder: PathBuf,
    pub model: Model,
    pub gpus: usize,
    /// Complete users' kernels without running them.
    pub null: bool,
    /// Whether the link to the host carries atomics. Chipset slots and virtual machines often do not.
    pub pcie_atomics: bool,
    /// Play an APU, whose driver can report more free memory than the GPU's total.
    pub apu: bool,
    pub log: Option<PathBuf>,
    /// The allocations that fail, counted from 1.
    pub failing_allocations: Range<u64>,
}

/// A kind of card. Each has few compute units, because ROCm sizes its copy kernels by them.
pub struct Model {
    pub processor: Processor,
    pub device_id: u32,
    pub firmware: u64,
    pub compute_dies: u64,
    pub compute_units: u64,
    pub memory: u64,
    /// Whether the host can reach all of the device's memory.
    pub large_bar: bool,
}

const GFX900: Model = Model {
    processor: Processor::Gfx900,
    device_id: 0x6860,
    firmware: 464,
    compute_dies: 1,
    compute_units: 8,
    memory: 4 << 30,
    large_bar: false,
};

const GFX942: Model = Model {
    processor: Processor::Gfx942,
    device_id: 0x74a1,
    firmware: 150,
    compute_dies: 8,
    compute_units: 16,
    memory: 8 << 30,
    large_bar: true,
};

/// The run's temporary folder. Outside `scripts/sim` there is none, and the library does nothing.
pub fn folder() -> Option<PathBuf> {
    env::var_os("ANYROC_SIM_FOLDER").map(PathBuf::from)
}

impl Settings {
    pub fn from_environment(folder: PathBuf) -> Result<Self, String> {
        let model = variable("ANYROC_SIM_GPU", "gfx900 or gfx942", |name| {
            [GFX900, GFX942]
                .into_iter()
                .find(|model| model.processor.name() == name)
        })?;
        let gpus = variable("ANYROC_SIM_GPUS", "1 or 2", |count| {
            count
                .parse()
                .ok()
                .filter(|count| (1..=MAX_GPUS).contains(count))
        })?;
        let failing = variable("ANYROC_SIM_FAIL_ALLOCATION", "N, N-M or N-", parse_range)?;
        Ok(Self {
            folder,
            model: model.unwrap_or(GFX900),
            gpus: gpus.unwrap_or(1),
            null: is_set("ANYROC_SIM_NULL"),
            pcie_atomics: !is_set("ANYROC_SIM_NO_PCIE_ATOMICS"),
            apu: is_set("ANYROC_SIM_APU"),
            log: env::var_os("ANYROC_SIM_LOG")
                .filter(|path| !path.is_empty())
                .map(PathBuf::from),
            failing_allocations: failing.unwrap_or(0..0),
        })
    }
}

fn is_set(name: &str) -> bool {
    env::var_os(name).is_some_and(|value| value == "1")
}

fn variable<T>(
    name: &str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, String> {
    let value = env::var(name).ok().filter(|value| !value.is_empty());
    value
        .map(|value| {
            parse(&value).ok_or_else(|| format!("{name} is {value:?}; expected {expected}"))
        })
        .transpose()
}

fn parse_range(text: &str) -> Option<Range<u64>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let last = if last.is_empty() {
        u64::MAX
    } else {
        last.parse().ok()?
    };
    Some(first.parse().ok()?..last.saturating_add(1))
        .filter(|range| range.start > 0 && !range.is_empty())
}
