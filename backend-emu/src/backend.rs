//! The one device that the backend offers.

use anyroc_core::{Backend, Device, DeviceInfo, Error, ErrorKind, Feature, Result, Settings};
use anyroc_emulator::MAX_PRIVATE_SEGMENT;
use anyroc_support::no_such_device;

use crate::context::Context;
use crate::describe::{DEFAULT, describe, processor};
use crate::device::EmuDevice;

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
        describe(DEFAULT).has(feature)
    }

    fn devices(&self, settings: &Settings) -> Result<Vec<DeviceInfo>> {
        Ok(vec![describe(processor(settings)?)])
    }

    unsafe fn open(&self, index: usize, settings: &Settings) -> Result<Box<dyn Device>> {
        if index != 0 {
            return Err(no_such_device("the emulator", index, 1));
        }
        if settings.stack_size > MAX_PRIVATE_SEGMENT {
            let message = format!(
                "a stack_size of {} bytes is over the emulator's limit of {MAX_PRIVATE_SEGMENT}",
                settings.stack_size
            );
            return Err(Error::new(ErrorKind::Config, message));
        }
        let processor = processor(settings)?;
        Ok(Box::new(EmuDevice(Context::new(
            processor,
            describe(processor),
            settings,
        ))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(configured: Option<&str>, device: Option<&str>) -> Result<String> {
        let mut settings = Settings::default();
        settings.emulated_target = configured.map(String::from);
        settings.device_name = device.map(String::from);
        Ok(Emu.devices(&settings)?.remove(0).target.unwrap())
    }

    #[test]
    fn the_device_that_is_asked_for_comes_before_the_setting() {
        const GFX942: &str = "gfx942:sramecc+:xnack-";
        for (configured, device, expected) in [
            (None, None, "gfx900:xnack-"),
            (Some("GFX942"), None, GFX942),
            (None, Some("GFX942"), GFX942),
            (Some("gfx900"), Some(GFX942), GFX942),
            (None, Some("gfx94"), GFX942),
            (Some("gfx942"), Some("gfx9"), GFX942),
            (Some("gfx942"), Some("emulator"), GFX942),
        ] {
            assert_eq!(target(configured, device).unwrap(), expected, "{device:?}");
        }
    }

    #[test]
    fn a_processor_that_is_not_played_is_refused_with_those_that_are() {
        for (found, kind) in [
            (target(Some("gfx803"), None), ErrorKind::Config),
            (target(None, Some("gfx803")), ErrorKind::NoDevice),
            (target(None, Some("gfx942:xnack+")), ErrorKind::NoDevice),
        ] {
            let error = found.unwrap_err();
            assert_eq!(error.kind(), kind);
            assert!(error.to_string().contains("only gfx900, "), "{error}");
        }
    }
}
