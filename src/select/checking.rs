//! Settles a wish for the checker against the other wishes for a device.

use anyroc_core::{Error, ErrorKind, Feature, Result};

use super::probe::Request;
use super::registry::{EMULATOR, backend_name};

/// Where a wish was made. A later variant takes precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Configuration,
    Environment,
    Selector,
}

impl Request {
    /// Turns it into a request for the emulator, which stands in for whatever device was meant.
    /// Backends that were named at a lower level than the checker give way, and others are a conflict.
    pub fn checked(mut self, check_from: Level, backends_from: Level) -> Result<Self> {
        let written = self.named.replace(vec![EMULATOR.into()]);
        let names = written.iter().flatten().map(|name| backend_name(name));
        let names = names.collect::<Result<Vec<_>>>()?;
        if written.is_some() && backends_from >= check_from && !names.contains(&EMULATOR.into()) {
            let check = match check_from {
                Level::Configuration => "the key emu.check",
                Level::Environment => "ANYROC_CHECK",
                Level::Selector => "--check or Selector::check",
            };
            let backends = match backends_from {
                Level::Configuration => "the key backend",
                Level::Environment => "ANYROC_BACKEND",
                Level::Selector => "--backend or Selector::backend",
            };
            let message = format!(
                "{check} asks for the checker, which runs only on emu, but {backends} asks for {}; name no backend, or add emu to the list",
                names.join(", ")
            );
            return Err(Error::new(ErrorKind::Config, message));
        }
        (self.required).retain(|feature| !matches!(feature, Feature::Kind(_)));
        // The emulator reads a processor's name from the configuration, and says if it cannot play it.
        self.choice = None;
        Ok(self)
    }
}
