//! The one device that the backend offers.

use std::num::NonZeroUsize;
use std::thread;

use anyroc_core::code_object::CodeObject;
use anyroc_core::{
    Backend, CodeFormat, Device, DeviceInfo, DeviceKind, Error, ErrorKind, Feature, Result,
    Settings,
};
use anyroc_emulator::{MAX_GROUP_SEGMENT, MAX_GROUP_SIZE, MAX_PRIVATE_SEGMENT, Processor};

use crate::device::EmuDevice;
use crate::machine::Machine;
use crate::space::CAPACITY;

/// The emulator backend: a gfx900, or the processor that the settings name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Emu;

// SAFETY: see the implementations of the other traits.
unsafe impl Backend for Emu {
    fn name(&self) -> &str {
        "emu"
    }

    fn may_have(&self, feature: Feature) -> bool {
        describe(Processor::Gfx900).has(feature)
    }

    fn devices(&self, settings: &Settings) -> Result<Vec<DeviceInfo>> {
        Ok(vec![describe(processor(settings)?)])
    }

    unsafe fn open(&self, index: usize, settings: &Settings) -> Result<Box<dyn Device>> {
        if index != 0 {
            let message = format!("the emulator has one device, and so no device {index}");
            return Err(Error::new(ErrorKind::NoDevice, message));
        }
        if settings.stack_size > MAX_PRIVATE_SEGMENT {
            let message = format!(
                "a stack_size of {} bytes is over the emulator's limit of {MAX_PRIVATE_SEGMENT}",
                settings.stack_size
            );
            return Err(Error::new(ErrorKind::Config, message));
        }
        let processor = processor(settings)?;
        Ok(Box::new(EmuDevice(Machine::new(
            processor,
            describe(processor),
            settings,
        ))))
    }
}

fn processor(settings: &Settings) -> Result<Processor> {
    let Some(wanted) = &settings.emulated_target else {
        return Ok(Processor::Gfx900);
    };
    let is_wanted = |&processor: &Processor| {
        [processor.name(), &target(processor)]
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

fn target(processor: Processor) -> String {
    let sramecc = if processor == Processor::Gfx942 {
        ":sramecc+"
    } else {
        ""
    };
    format!("{}{sramecc}:xnack-", processor.name())
}

fn describe(processor: Processor) -> DeviceInfo {
    let mut info = DeviceInfo::new(
        format!("anyroc emulator ({})", processor.name()),
        DeviceKind::Cpu,
    );
    info.target = Some(target(processor));
    info.formats = vec![CodeFormat::AmdGpu {
        max_version: CodeObject::MAX_VERSION,
    }];
    info.driver_version = Some(env!("CARGO_PKG_VERSION").into());
    info.compute_units = thread::available_parallelism().map_or(1, NonZeroUsize::get) as u32;
    info.wave_size = Some(64);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_setting_chooses_the_target() {
        let target = |name: Option<&str>| {
            let mut settings = Settings::default();
            settings.emulated_target = name.map(String::from);
            Emu.devices(&settings)
                .map(|devices| devices[0].target.clone().unwrap())
        };
        assert_eq!(target(None).unwrap(), "gfx900:xnack-");
        assert_eq!(target(Some("GFX942")).unwrap(), "gfx942:sramecc+:xnack-");
        let error = target(Some("gfx1100")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(error.to_string().contains("gfx900 or gfx942"), "{error}");
    }
}
