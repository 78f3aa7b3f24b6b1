//! Tries backends in turn until one has a device that fits.

use std::cell::OnceCell;
use std::sync::Arc;

use anyroc_core::{Backend, DeviceInfo, DeviceKind, Error, ErrorKind, Feature, Result};
use anyroc_support::visibility::hiding_settings;

use super::registry::{EMULATOR, backend_names, find_backend};
use crate::config::{Config, DeviceChoice, local_rank};
use crate::device::Device;
use crate::program::{all_missed, is_miss};

/// The combined wishes of the caller, the environment and the configuration file.
pub(super) struct Request {
    /// The backends that were asked for by name. Without any, all are probed.
    pub named: Option<Vec<String>>,
    pub choice: Option<DeviceChoice>,
    pub required: Vec<Feature>,
    pub allow_emulator: bool,
    pub config: Config,
}

/// A backend that may be tried. It is loaded only when its turn comes.
struct Candidate<'a> {
    name: &'a str,
    backend: Result<Arc<dyn Backend>>,
    devices: OnceCell<Result<Vec<DeviceInfo>>>,
}

/// The fitting devices of one kind that a backend has.
struct Offer<'a> {
    backend: &'a dyn Backend,
    devices: &'a [DeviceInfo],
    /// The indices in `devices` of those that fit. There is at least one.
    fitting: Vec<usize>,
}

impl Request {
    /// Runs `work` on each fitting device in turn, until it finds code for one, and returns its result.
    pub fn open_for<T>(&self, work: impl FnMut(&Device) -> Result<T>) -> Result<T> {
        let names = self.names();
        self.open_among(&candidates(&names)?, work)
    }

    /// Opens every fitting device of the best backend that has one.
    pub fn open_all(&self) -> Result<Vec<Device>> {
        let names = self.names();
        let candidates = candidates(&names)?;
        let offer = self
            .offers(&candidates)
            .next()
            .unwrap_or_else(|| Err(self.nothing_fits(&candidates)))?;
        self.chosen(&offer)?
            .into_iter()
            .map(|index| self.open(offer.backend, index))
            .collect()
    }

    fn names(&self) -> Vec<String> {
        self.named.clone().unwrap_or_else(|| {
            backend_names()
                .into_iter()
                .filter(|name| name != EMULATOR || self.allow_emulator)
                .collect()
        })
    }

    fn open_among<T>(
        &self,
        candidates: &[Candidate<'_>],
        mut work: impl FnMut(&Device) -> Result<T>,
    ) -> Result<T> {
        let mut misses = Vec::new();
        for offer in self.offers(candidates) {
            let offer = offer?;
            for index in self.chosen(&offer)? {
                let device = self.open(offer.backend, index)?;
                match work(&device) {
                    Err(error) if is_miss(&error) => misses.push((device.to_string(), error)),
                    outcome => return outcome,
                }
            }
            // The same index could name other hardware in the next backend's list.
            if matches!(
                self.choice,
                Some(DeviceChoice::Index(_) | DeviceChoice::LocalRank)
            ) {
                break;
            }
        }
        if misses.is_empty() {
            return Err(self.nothing_fits(candidates));
        }
        Err(all_missed("no device runs this code", misses))
    }

    /// The backends' offers, best first. A backend is probed only when the iterator reaches it.
    /// Named backends keep their order, and otherwise every GPU comes before any CPU.
    fn offers<'a>(
        &'a self,
        candidates: &'a [Candidate<'a>],
    ) -> impl Iterator<Item = Result<Offer<'a>>> {
        let mut turns: Vec<_> = candidates
            .iter()
            .flat_map(|candidate| [(candidate, DeviceKind::Gpu), (candidate, DeviceKind::Cpu)])
            .collect();
        if self.named.is_none() {
            turns.sort_by_key(|&(_, kind)| kind == DeviceKind::Cpu);
        }
        turns
            .into_iter()
            .filter_map(|(candidate, kind)| self.offer(candidate, kind).transpose())
    }

    fn offer<'a>(
        &self,
        candidate: &'a Candidate<'a>,
        kind: DeviceKind,
    ) -> Result<Option<Offer<'a>>> {
        let wants_other_kind = self
            .features()
            .any(|feature| matches!(feature, Feature::Kind(wanted) if wanted != kind));
        let backend = match &candidate.backend {
            Ok(backend) if !wants_other_kind && backend.may_have(Feature::Kind(kind)) => &**backend,
            _ => return Ok(None),
        };
        let devices = match self.devices(candidate) {
            Ok(devices) => devices,
            Err(error) if error.kind() == ErrorKind::Config => return Err(error.clone()),
            Err(_) => return Ok(None),
        };
        let fits =
            |&index: &usize| devices[index].kind == kind && self.misfit(&devices[index]).is_none();
        let fitting: Vec<_> = (0..devices.len()).filter(fits).collect();
        Ok((!fitting.is_empty()).then_some(Offer {
            backend,
            devices,
            fitting,
        }))
    }

    fn features(&self) -> impl Iterator<Item = Feature> {
        let kind = match self.choice {
            Some(DeviceChoice::Kind(kind)) => Some(Feature::Kind(kind)),
            _ => None,
        };
        self.required.iter().copied().chain(kind)
    }

    /// All of the candidate's devices, or the reason why none of them fits. It is probed only once.
    fn devices<'a>(&self, candidate: &'a Candidate<'a>) -> &'a Result<Vec<DeviceInfo>> {
        candidate.devices.get_or_init(|| {
            candidate
                .backend
                .clone()
                .and_then(|backend| self.probe(&*backend))
                .inspect_err(
                    |error| tracing::info!(backend = candidate.name, %error, "passed over"),
                )
        })
    }

    fn probe(&self, backend: &dyn Backend) -> Result<Vec<DeviceInfo>> {
        let _span = tracing::info_span!("probe", backend = backend.name()).entered();
        if let Some(feature) = self.features().find(|&feature| !backend.may_have(feature)) {
            return Err(Error::new(
                ErrorKind::NoDevice,
                format!("none of its devices can offer {feature}"),
            ));
        }
        let devices = backend.devices(&self.config.backend_settings(backend.name()))?;
        let reasons: Option<Vec<_>> = devices.iter().map(|device| self.misfit(device)).collect();
        reasons.map_or(Ok(devices), |reasons| {
            Err(Error::new(
                ErrorKind::NoDevice,
                missing(backend, format!("no device fits: {}", reasons.join("; "))),
            ))
        })
    }

    /// The reason why `device` does not meet the request, or `None` if it does.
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

    /// The indices of the devices to try. An index or a rank narrows the offer down to one.
    fn chosen(&self, offer: &Offer<'_>) -> Result<Vec<usize>> {
        let Offer {
            backend,
            devices,
            fitting,
        } = offer;
        let index = match self.choice {
            Some(DeviceChoice::Index(index)) => index,
            Some(DeviceChoice::LocalRank) => fitting[local_rank()? % fitting.len()],
            _ => return Ok(fitting.clone()),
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
                missing(
                    *backend,
                    format!("cannot use device {index} of {}: {problem}", backend.name()),
                ),
            ));
        }
        Ok(vec![index])
    }

    fn open(&self, backend: &dyn Backend, index: usize) -> Result<Device> {
        let is_last_resort = self.named.is_none() && backend.name() == EMULATOR;
        Device::open(backend, index, &self.config, is_last_resort)
    }

    fn nothing_fits(&self, candidates: &[Candidate<'_>]) -> Error {
        let misses: Vec<_> = candidates
            .iter()
            .filter_map(|candidate| {
                Some((
                    candidate.name,
                    self.devices(candidate).as_ref().err()?.clone(),
                ))
            })
            .collect();
        if let ([(name, error)], Some(_)) = (&misses[..], &self.named) {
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

/// Adds to the reason why `backend` lacks a device the settings that may have hidden it.
fn missing(backend: &dyn Backend, reason: String) -> String {
    match hiding_settings(backend.name()) {
        settings if settings.is_empty() => reason,
        settings => format!("{reason}.{settings}"),
    }
}

/// Looks all the names up at once, so that a mistyped one is an error even when an earlier one would do.
fn candidates(names: &[String]) -> Result<Vec<Candidate<'_>>> {
    names
        .iter()
        .map(|name| {
            Ok(Candidate {
                name,
                backend: find_backend(name)?,
                devices: OnceCell::new(),
            })
        })
        .collect()
}

#[cfg(test)]
mod tests;
