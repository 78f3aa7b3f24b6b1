//! Which processor the emulator plays, and its description.

use anyroc_code_object::TargetId;
use anyroc_core::{
    CodeFormat, CodeObject, DeviceInfo, DeviceKind, Error, ErrorKind, Feature, Result, Settings,
};
use anyroc_emulator::{MAX_GROUP_SEGMENT, MAX_GROUP_SIZE, Processor, RESIDENT_GROUPS};

use crate::space::CAPACITY;

/// The highest occupancy of any processor that is played.
const MOST_GROUPS_PER_UNIT: u32 = 64;

/// The one that is played unless another is named.
pub(crate) const DEFAULT: Processor = Processor::GFX900;

/// The configured processor if it fits the device that was asked for, or else the first that does.
pub(crate) fn processor(settings: &Settings) -> Result<Processor> {
    let configured = match &settings.emulated_target {
        Some(wanted) => named(wanted).ok_or_else(|| refusal(ErrorKind::Config, wanted))?,
        None => DEFAULT,
    };
    let Some(part) = &settings.device_name else {
        return Ok(configured);
    };
    let lower_case = part.to_lowercase();
    let fits = |processor: &Processor| processor.target().to_string().contains(&lower_case);
    let mut candidates = std::iter::once(configured).chain(Processor::ALL.iter().copied());
    match candidates.find(fits) {
        Some(processor) => Ok(processor),
        None if part.parse::<TargetId>().is_ok() => Err(refusal(ErrorKind::NoDevice, part)),
        None => Ok(configured),
    }
}

fn named(wanted: &str) -> Option<Processor> {
    Processor::ALL.iter().copied().find(|processor| {
        [processor.name(), &processor.target().to_string()]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(wanted))
    })
}

fn refusal(kind: ErrorKind, wanted: &str) -> Error {
    let known: Vec<_> = Processor::ALL.iter().map(|known| known.name()).collect();
    let message = format!(
        "the emulator cannot play {wanted:?}, only {}, each with xnack off",
        known.join(", ")
    );
    Error::new(kind, message)
}

pub(crate) fn describe(processor: Processor) -> DeviceInfo {
    let mut info = DeviceInfo::new(
        format!("anyroc emulator ({})", processor.name()),
        DeviceKind::Cpu,
    );
    info.target = Some(processor.target().to_string());
    info.formats = vec![CodeFormat::AmdGpu {
        max_version: CodeObject::MAX_VERSION,
    }];
    info.driver_version = Some(env!("CARGO_PKG_VERSION").into());
    // As on a GPU, a grid of units times occupancy must run all at once.
    info.compute_units = RESIDENT_GROUPS as u32 / MOST_GROUPS_PER_UNIT;
    let family = processor.facts().family;
    info.wave_size = Some(family.default_wave_size());
    info.max_groups = family.max_groups();
    info.total_memory = CAPACITY;
    info.max_allocation = CAPACITY;
    info.max_group_size = MAX_GROUP_SIZE;
    info.max_group_dims = [MAX_GROUP_SIZE; 3];
    info.max_group_memory = MAX_GROUP_SEGMENT;
    info.max_fill_pattern = 128;
    info.shares_host_memory = true;
    info.checks_bounds = true;
    info.features = vec![Feature::F16, Feature::F64];
    info
}
