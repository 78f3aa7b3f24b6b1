//! Tries backends in turn until one has a device that fits.

use std::sync::Arc;

use super::registry::{self, EMULATOR};
use crate::backend::Backend;
use crate::config::local_rank;
use crate::{
    Config, Device, DeviceChoice, DeviceInfo, DeviceKind, Error, ErrorKind, Feature, Result,
    backend_names,
};

/// What the caller, the environment and the file ask for between them.
pub(super) struct Request {
    pub named: Option<Vec<String>>,
    pub choice: Option<DeviceChoice>,
    pub required: Vec<Feature>,
    pub allow_emulator: bool,
    pub config: Config,
}

/// A backend with at least one device that fits.
struct Offer {
    backend: Arc<dyn Backend>,
    devices: Vec<DeviceInfo>,
    /// The places of those that fit: the GPUs alone, if there are any.
    best: Vec<usize>,
}

impl Request {
    pub fn open(&self) -> Result<Device> {
        let names = self.named.clone().unwrap_or_else(|| {
            backend_names()
                .into_iter()
                .filter(|name| name != EMULATOR || self.allow_emulator)
                .collect()
        });
        // A mistyped name is an error even when an earlier one would do.
        let backends = names
            .iter()
            .map(|name| registry::find(name))
            .collect::<Result<Vec<_>>>()?;
        self.open_first(&names, backends)
    }

    fn open_first(
        &self,
        names: &[String],
        backends: Vec<Result<Arc<dyn Backend>>>,
    ) -> Result<Device> {
        let wants_cpu = self
            .features()
            .any(|feature| feature == Feature::Kind(DeviceKind::Cpu));
        let mut first_cpu = None;
        let mut misses = Vec::new();
        for (name, backend) in names.iter().zip(backends) {
            if first_cpu.is_some()
                && !backend
                    .as_ref()
                    .is_ok_and(|b| b.may_have(Feature::Kind(DeviceKind::Gpu)))
            {
                continue;
            }
            match backend.and_then(|backend| self.probe(backend)) {
                Ok(offer)
                    if self.named.is_some()
                        || wants_cpu
                        || offer.devices[offer.best[0]].kind == DeviceKind::Gpu =>
                {
                    return self.open_from(&offer);
                }
                Ok(offer) => first_cpu = first_cpu.or(Some(offer)),
                Err(error) if error.kind() == ErrorKind::Config => return Err(error),
                Err(error) => {
                    tracing::info!(backend = name, %error, "passed over");
                    misses.push((name, error));
                }
            }
        }
        first_cpu.map_or_else(
            || Err(self.nothing_fits(&misses)),
            |offer| self.open_from(&offer),
        )
    }

    fn features(&self) -> impl Iterator<Item = Feature> {
        let kind = match self.choice {
            Some(DeviceChoice::Kind(kind)) => Some(Feature::Kind(kind)),
            _ => None,
        };
        self.required.iter().copied().chain(kind)
    }

    fn probe(&self, backend: Arc<dyn Backend>) -> Result<Offer> {
        let _span = tracing::info_span!("probe", backend = backend.name()).entered();
        if let Some(feature) = self.features().find(|&feature| !backend.may_have(feature)) {
            return Err(Error::new(
                ErrorKind::NoDevice,
                format!("none of its devices can offer {feature}"),
            ));
        }
        let devices = backend.devices(&self.config.backend_settings(backend.name()))?;
        let mut best: Vec<_> = (0..devices.len())
            .filter(|&index| self.misfit(&devices[index]).is_none())
            .collect();
        let is_gpu = |&index: &usize| devices[index].kind == DeviceKind::Gpu;
        if best.iter().any(is_gpu) {
            best.retain(is_gpu);
        }
        if best.is_empty() {
            let reasons: Vec<_> = devices
                .iter()
                .filter_map(|device| self.misfit(device))
                .collect();
            return Err(Error::new(
                ErrorKind::NoDevice,
                format!("no device fits: {}", reasons.join("; ")),
            ));
        }
        Ok(Offer {
            backend,
            devices,
            best,
        })
    }

    /// Why `device` will not do.
    fn misfit(&self, device: &DeviceInfo) -> Option<String> {
        let name = &device.name;
        if let Some(feature) = self.features().find(|&feature| !device.has(feature)) {
            return Some(format!("{name:?} does not offer {feature}"));
        }
        let choice = self
            .choice
            .as_ref()
            .filter(|choice| !choice.admits(device))?;
        Some(format!("{name:?} does not match {:?}", choice.to_string()))
    }

    fn open_from(
        &self,
        Offer {
            backend,
            devices,
            best,
        }: &Offer,
    ) -> Result<Device> {
        let index = match self.choice {
            Some(DeviceChoice::Index(index)) => index,
            Some(DeviceChoice::LocalRank) => best[local_rank()? % best.len()],
            _ => best[0],
        };
        let problem = devices.get(index).map_or_else(
            || {
                let list: Vec<_> = devices
                    .iter()
                    .enumerate()
                    .map(|(index, device)| format!("{index} ({})", device.name))
                    .collect();
                Some(format!("it has only {}", list.join(", ")))
            },
            |device| self.misfit(device),
        );
        if let Some(problem) = problem {
            return Err(Error::new(
                ErrorKind::NoDevice,
                format!("cannot use device {index} of {}: {problem}", backend.name()),
            ));
        }
        Device::open(&**backend, index, &self.config)
    }

    fn nothing_fits(&self, misses: &[(&String, Error)]) -> Error {
        if let ([(name, error)], Some(_)) = (misses, &self.named) {
            return error
                .clone()
                .context(format_args!("cannot use the backend {name}"));
        }
        let mut message: String = misses
            .iter()
            .map(|(name, error)| format!("\n- {name}: {error}"))
            .collect();
        if cfg!(feature = "emu") && self.named.is_none() && !self.allow_emulator {
            message += "\nANYROC_BACKEND=emu runs kernels on the CPU, with no vendor library.";
        }
        let is_denied = misses
            .iter()
            .any(|(_, error)| error.kind() == ErrorKind::NoPermission);
        Error::new(
            if is_denied {
                ErrorKind::NoPermission
            } else {
                ErrorKind::NoDevice
            },
            format!("no usable device{message}"),
        )
    }
}

#[cfg(test)]
mod tests;
