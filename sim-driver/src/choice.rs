//! Chooses the card for a process of a run that has no `--gpu`.

use std::cmp::Reverse;
use std::fmt;
use std::path::Path;

use anyroc_code_object::{Container, Entry, TargetId};
use anyroc_emulator::Processor;

use crate::{preflight, process, report};

/// The order among processors that suit equally well. Every ROCm knows the first, and AMD builds
/// all its libraries for it.
const FAVOURITES: [Processor; 6] = [
    Processor::GFX90A,
    Processor::GFX1100,
    Processor::GFX942,
    Processor::GFX1030,
    Processor::GFX1201,
    Processor::GFX1151,
];

/// The targets that a program or a library was built for.
pub struct DeviceCode(Vec<TargetId>);

impl DeviceCode {
    pub fn of_program() -> Option<Self> {
        Self::of(Path::new("/proc/self/exe"))
    }

    /// The first bundle speaks for all, since a large library has thousands to inflate. What a scan would
    /// find is mere data, which the program may never load.
    fn of(file: &Path) -> Option<Self> {
        let bundle = Container::open_unscanned(file)
            .ok()?
            .bundles()
            .next()?
            .ok()?;
        let targets = Vec::from_iter(bundle.entries().iter().filter_map(Entry::target_hint));
        (!targets.is_empty()).then_some(Self(targets))
    }

    pub fn runs_on(&self, processor: Processor) -> bool {
        let device = processor.target();
        self.0.iter().any(|target| target.runs_on(&device))
    }
}

impl fmt::Display for DeviceCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.iter().map(ToString::to_string).collect();
        f.write_str(&names.join(", "))
    }
}

/// Of the processors that the process's ROCm knows, the one for which the program has code, and
/// after that most of its libraries.
pub fn for_this_process() -> Processor {
    let program = DeviceCode::of_program();
    let files = process::libraries();
    let libraries = Vec::from_iter(files.iter().filter_map(|file| DeviceCode::of(file)));
    let mut candidates = [&FAVOURITES, Processor::ALL].concat();
    candidates.sort_by_cached_key(|&processor| {
        let runs = |code: &&DeviceCode| code.runs_on(processor);
        Reverse([program.as_slice(), &libraries].map(|files| files.iter().filter(runs).count()))
    });
    let serves_program = |processor| program.as_ref().is_none_or(|code| code.runs_on(processor));
    // If ROCm knows none that the program has code for, the refusal of the best one says so.
    let chosen = (candidates.iter().copied())
        .find(|&processor| {
            serves_program(processor) && preflight::library_without(processor).is_none()
        })
        .unwrap_or(candidates[0]);
    let name = chosen.name();
    if report::mark(&format!("chose-{name}")) {
        report::note(format_args!("playing {name}; --gpu chooses another"));
    }
    chosen
}
