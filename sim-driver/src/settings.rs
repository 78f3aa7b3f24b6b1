//! What `anyroc sim` asked for, read from the environment.

use std::env;
use std::ops::Range;
use std::path::PathBuf;

use anyroc_emulator::Processor;

use crate::card::Card;
use crate::choice;

pub const MAX_GPUS: usize = 2;

pub struct Settings {
    /// The run's temporary folder.
    pub folder: PathBuf,
    pub card: Card,
    pub gpus: usize,
    /// Complete users' kernels without running them.
    pub null: bool,
    /// Whether the link to the host carries atomics. Chipset slots and virtual machines often do not.
    pub pcie_atomics: bool,
    /// Play an APU, whose driver can report more free memory than the GPU's total.
    pub apu: bool,
    pub check: bool,
    /// The most that one wave of a user's kernel may run.
    pub instruction_limit: Option<u64>,
    pub log: Option<PathBuf>,
    /// The allocations that fail, counted from 1.
    pub failing_allocations: Range<u64>,
}

/// The run's temporary folder. Outside `anyroc sim` there is none, and the library does nothing.
pub fn folder() -> Option<PathBuf> {
    env::var_os("ANYROC_SIM_FOLDER").map(PathBuf::from)
}

impl Settings {
    pub fn from_environment(folder: PathBuf) -> Result<Self, String> {
        let expected = "a processor that the emulator plays";
        let asked = variable("ANYROC_SIM_GPU", expected, Processor::from_name)?;
        let card = Card::of(asked.unwrap_or_else(choice::for_this_process));
        let gpus = variable("ANYROC_SIM_GPUS", "1 or 2", |count| {
            count
                .parse()
                .ok()
                .filter(|count| (1..=MAX_GPUS).contains(count))
        })?;
        let failing = variable("ANYROC_SIM_FAIL_ALLOCATION", "N, N-M or N-", parse_range)?;
        Ok(Self {
            folder,
            gpus: gpus.unwrap_or(1),
            null: is_set("ANYROC_SIM_NULL"),
            pcie_atomics: !is_set("ANYROC_SIM_NO_PCIE_ATOMICS"),
            apu: card.is_apu || is_set("ANYROC_SIM_APU"),
            card,
            check: is_set("ANYROC_SIM_CHECK"),
            instruction_limit: variable("ANYROC_SIM_INSTRUCTION_LIMIT", "a number", |limit| {
                limit.parse().ok()
            })?,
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
