//! What a caller says about the device that it wants.

use std::path::PathBuf;

use anyroc_core::{DeviceInfo, Error, ErrorKind, Feature, Result};

use super::checking::Level;
use super::probe::Request;
use super::registry::{backend_names, canonical, find_backend};
use crate::config::{Config, DeviceChoice, switch, variable};
use crate::device::Device;

/// Says which device to open. Whatever it does not specify comes from the environment, and then
/// from the configuration file. If no backend is named anywhere, it tries `hip`, `hsa` and `opencl`
/// in that order, and prefers any GPU to any CPU.
///
/// ```
/// use anyroc::{Feature, Selector};
///
/// let device = Selector::new().require(Feature::F64).allow_emulator(true).open()?;
/// assert!(device.info().has(Feature::F64));
/// # Ok::<(), anyroc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Selector {
    backends: Vec<String>,
    device: Option<DeviceChoice>,
    required: Vec<Feature>,
    allow_emulator: bool,
    check: Option<bool>,
    config: Option<ConfigSource>,
}

#[derive(Clone, Debug)]
enum ConfigSource {
    File(PathBuf),
    Given(Box<Config>),
}

/// What one backend offers on this machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BackendReport {
    /// The backend's name.
    pub name: String,
    /// Its devices, or what was tried and the likely cure.
    pub devices: Result<Vec<DeviceInfo>>,
}

impl Selector {
    /// A selector that leaves every choice to the environment, the configuration file and probing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses this backend and no other, so it is an error if the backend cannot start. Each further
    /// call adds a backend to fall back on.
    pub fn backend(mut self, name: impl Into<String>) -> Self {
        self.backends.push(name.into());
        self
    }

    /// Asks for a device by index, `"gpu"`, `"cpu"`, `"local-rank"`, or a part of its name or target.
    /// The emulator plays the processor that is named here, such as `"gfx1100"`.
    pub fn device(mut self, choice: impl Into<DeviceChoice>) -> Self {
        self.device = Some(choice.into());
        self
    }

    /// Passes over devices that lack `feature`, and loads no backend that cannot have it.
    pub fn require(mut self, feature: Feature) -> Self {
        self.required.push(feature);
        self
    }

    /// Allows the emulator to be chosen when no other device fits.
    pub fn allow_emulator(mut self, allow: bool) -> Self {
        self.allow_emulator = allow;
        self
    }

    /// Runs kernels on the emulator under the checker, as `ANYROC_CHECK=1` does, whichever kind of
    /// device was asked for. It is an error to name only other [backends](Self::backend) here too.
    ///
    /// A bug in a kernel is then an error of the kind [`Finding`](crate::ErrorKind::Finding), from the
    /// first wait, download or future that follows it. It is reported once, and the device stays usable.
    ///
    /// ```
    /// # const PREBUILT: &[u8] = include_bytes!("../../examples/kernels/prebuilt/saxpy-v4.hipfb");
    /// use anyroc::{FindingKind, Grid, Selector};
    ///
    /// let device = Selector::new().check(true).open()?;
    /// let (queue, saxpy) = (device.queue()?, device.load(PREBUILT)?.kernel("saxpy")?);
    /// let (x, y) = (queue.zeros::<f32>(64)?, queue.zeros::<f32>(63)?);
    /// // SAFETY: the emulator stops the access past the end of `y`.
    /// unsafe { queue.launch(&saxpy, Grid::exact(64), (2.0f32, &x, &y, 64u32))? };
    /// let error = queue.download(&y).unwrap_err();
    /// assert_eq!(error.findings()[0].kind, FindingKind::OutOfBounds);
    /// # Ok::<(), anyroc::Error>(())
    /// ```
    pub fn check(mut self, check: bool) -> Self {
        self.check = Some(check);
        self
    }

    /// Reads this configuration file in place of the user's.
    pub fn config_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.config = Some(ConfigSource::File(path.into()));
        self
    }

    /// Uses this configuration in place of the user's file.
    pub fn config(mut self, config: Config) -> Self {
        self.config = Some(ConfigSource::Given(Box::new(config)));
        self
    }

    /// Opens the first device that fits.
    ///
    /// # Errors
    /// [`Config`](crate::ErrorKind::Config) if the configuration or a variable is wrong.
    /// [`NoDevice`](crate::ErrorKind::NoDevice) or [`NoPermission`](crate::ErrorKind::NoPermission),
    /// with each backend's reason, if no device fits. If only one backend was named, its own error, such
    /// as [`NotInstalled`](crate::ErrorKind::NotInstalled).
    pub fn open(&self) -> Result<Device> {
        self.open_for(|device| Ok(device.clone()))
    }

    /// Opens the devices that fit, one at a time and best first, until `load` finds code for one,
    /// and gives what `load` returned. As in [`Device::load_first`], code for other devices or a
    /// missing compiler means "try the next", and any other failure ends the search. An index or
    /// `"local-rank"` leaves only one device to try.
    ///
    /// ```
    /// # const PREBUILT: &[u8] = include_bytes!("../../examples/kernels/prebuilt/saxpy-v4.hipfb");
    /// let selector = anyroc::Selector::new().allow_emulator(true);
    /// let program = selector.open_for(|device| device.load(PREBUILT))?;
    /// println!("running on {}", program.device());
    /// # Ok::<(), anyroc::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`open`](Self::open) and of `load`, and
    /// [`NoCodeForDevice`](crate::ErrorKind::NoCodeForDevice) if `load` finds code for none of the
    /// devices.
    pub fn open_for<T>(&self, load: impl FnMut(&Device) -> Result<T>) -> Result<T> {
        self.request()?.open_for(load)
    }

    /// Opens the device that [`open`](Self::open) would, and every other that fits and is of the
    /// same backend and kind. No hardware comes twice, though several backends may reach it.
    ///
    /// # Errors
    /// Those of [`open`](Self::open).
    pub fn open_all(&self) -> Result<Vec<Device>> {
        self.request()?.open_all()
    }

    /// Lists the devices of each backend that was named with [`backend`](Self::backend), or else of
    /// all. It loads every one of them; where two cannot share a process, the second says so.
    ///
    /// # Errors
    /// [`Config`](crate::ErrorKind::Config) if the configuration or a backend's name is wrong. A backend
    /// that cannot start is reported in the list.
    pub fn survey(&self) -> Result<Vec<BackendReport>> {
        let config = self.read_config()?;
        let names = if self.backends.is_empty() {
            backend_names()
        } else {
            self.backends.clone()
        };
        let report = |written: &String| {
            let name = canonical(written);
            let devices = find_backend(written)?
                .and_then(|backend| backend.devices(&config.backend_settings(&name)))
                .map(|infos| {
                    infos
                        .into_iter()
                        .map(|info| config.describe(info))
                        .collect()
                });
            Ok(BackendReport { name, devices })
        };
        names.iter().map(report).collect()
    }

    /// The configuration, with this selector's and the environment's choices in place of its own.
    fn read_config(&self) -> Result<Config> {
        let mut config = match &self.config {
            Some(ConfigSource::File(path)) => Config::from_file(path)?,
            Some(ConfigSource::Given(config)) => (**config).clone(),
            None => Config::discover()?,
        };
        config.keys.device = (self.device.clone())
            .or_else(|| Some(variable("ANYROC_DEVICE")?.as_str().into()))
            .or(config.keys.device);
        config.with_wave_size_of_environment()
    }

    fn request(&self) -> Result<Request> {
        let mut config = self.read_config()?;
        let listed = |list: String| list.split(',').map(str::to_owned).collect();
        let (named, backends_from) = first_of(
            Some(self.backends.clone()).filter(|names| !names.is_empty()),
            variable("ANYROC_BACKEND").map(listed),
            (config.keys.backend.as_ref()).map(|names| names.as_slice().to_vec()),
        );
        let (check, check_from) =
            first_of(self.check, switch("ANYROC_CHECK")?, config.keys.emu.check);
        config.keys.emu.check = check;
        if named.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::new(
                ErrorKind::Config,
                "the list of backends is empty; leave it out to probe them all",
            ));
        }
        let request = Request {
            named,
            choice: config.keys.device.clone(),
            required: self.required.clone(),
            allow_emulator: self.allow_emulator || config.keys.allow_emulator == Some(true),
            config,
        };
        match check {
            Some(true) => request.checked(check_from, backends_from),
            _ => Ok(request),
        }
    }
}

/// The wish that takes precedence, and where it was made.
fn first_of<T>(own: Option<T>, variable: Option<T>, key: Option<T>) -> (Option<T>, Level) {
    match (own, variable) {
        (own @ Some(_), _) => (own, Level::Selector),
        (_, variable @ Some(_)) => (variable, Level::Environment),
        _ => (key, Level::Configuration),
    }
}
