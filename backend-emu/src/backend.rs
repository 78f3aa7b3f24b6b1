//! The one device that the backend offers.

use anyroc_core::{Backend, Device, DeviceInfo, Error, ErrorKind, Feature, Result, Settings};
use anyroc_emulator::{MAX_PRIVATE_SEGMENT, Processor};
use anyroc_support::no_such_device;

use crate::context::Context;
use crate::describe::{describe, processor};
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
        describe(Processor::Gfx900).has(feature)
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
