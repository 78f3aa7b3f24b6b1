//! Which processor the emulator plays, and its description.

use std::num::NonZeroUsize;
use std::thread;

use anyroc_core::{
    CodeFormat, CodeObject, DeviceInfo, DeviceKind, Error, ErrorKind, Feature, Result, Settings,
};
use anyroc_emulator::{MAX_GROUP_SEGMENT, MAX_GROUP_SIZE, Processor};

use crate::space::CAPACITY;

pub(crate) fn processor(settings: &Settings) -> Result<Processor> {
    let Some(wanted) = &settings.emulated_target else {
        return Ok(Processor::Gfx900);
    };
    let is_wanted = |&processor: &Processor| {
        [processor.name(), &processor.target().to_string()]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(wanted))
    };
    Processor::ALL
        .iter()
        .copied()
        .find(is_wanted)
        .ok_or_else(|| {
            let known: Vec<_> = Processor::ALL
                .iter()
                .map(|processor| processor.name())
                .collect();
            let message = format!(
                "the emulator cannot play {wanted:?}, only {}",
                known.join(" or ")
            );
            Error::new(ErrorKind::Config, message)
        })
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
    info.compute_units = thread::available_parallelism().map_or(1, NonZeroUsize::get) as u32;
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
