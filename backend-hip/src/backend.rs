//! Chooses the platform, starts its library and lists its devices.

use std::env;
use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyroc_core::{
    Backend, Device, DeviceInfo, DeviceKind, Error, ErrorKind, Feature, Result, Settings,
};
use anyroc_support::library;
use anyroc_support::visibility::{self, Runtime};
use anyroc_support::{fork, lock, no_such_device};

use crate::describe::describe;
use crate::device::HipDevice;
use crate::sys::{self, Api};
use crate::thread_end::on_live_thread;

/// HIP, on AMD or on NVIDIA.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Hip;

// SAFETY: streams run in order, events complete after their stream's earlier work, and reads wait.
unsafe impl Backend for Hip {
    fn name(&self) -> &str {
        "hip"
    }

    fn may_have(&self, feature: Feature) -> bool {
        !matches!(
            feature,
            Feature::Kind(DeviceKind::Cpu) | Feature::OpenClInterop
        )
    }

    fn devices(&self, settings: &Settings) -> Result<Vec<DeviceInfo>> {
        fork::enter_vendor_runtime()?;
        let list = || {
            Ok(start(settings)?
                .visible
                .into_iter()
                .map(|(_, info)| info)
                .collect())
        };
        // SAFETY: descriptions are plain data, the same on every thread.
        unsafe { on_live_thread(list) }
    }

    unsafe fn open(&self, index: usize, settings: &Settings) -> Result<Box<dyn Device>> {
        fork::enter_vendor_runtime()?;
        let open = || {
            let Started {
                api,
                count,
                visible,
            } = start(settings)?;
            let &(ordinal, _) = visible
                .get(index)
                .ok_or_else(|| no_such_device("HIP", index, visible.len()))?;
            HipDevice::open(api, ordinal, count, settings)
        };
        // SAFETY: a device is used from any thread.
        Ok(Box::new(unsafe { on_live_thread(open) }?))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Vendor {
    Amd,
    Nvidia,
}

/// The platforms to try, in order. A configured library file decides, and otherwise `HIP_PLATFORM`.
fn vendors(platform: &str, library_file: Option<&Path>) -> Result<&'static [Vendor]> {
    let file_name = library_file.and_then(Path::file_name);
    let is_cuda = file_name.map(|name| name.to_string_lossy().contains("cuda"));
    match (is_cuda, platform.trim().to_ascii_lowercase().as_str()) {
        (Some(false), _) | (None, "amd" | "hcc") => Ok(&[Vendor::Amd]),
        (Some(true), _) | (None, "nvidia" | "nvcc") => Ok(&[Vendor::Nvidia]),
        (None, "") => Ok(&[Vendor::Amd, Vendor::Nvidia]),
        (None, _) => Err(Error::new(
            ErrorKind::Config,
            format!("HIP_PLATFORM is {platform:?}; the known platforms are amd and nvidia"),
        )),
    }
}

/// A platform's library, once it has found a device that may be used.
struct Started {
    api: &'static Api,
    /// How many devices the library itself lists.
    count: c_int,
    /// The devices that no mask hides, each with its ordinal in the library.
    visible: Vec<(c_int, DeviceInfo)>,
}

/// Starts the first platform that has devices.
fn start(settings: &Settings) -> Result<Started> {
    let platform = env::var_os("HIP_PLATFORM").unwrap_or_default();
    let library_file = settings.library.as_deref().filter(|path| path.is_file());
    let mut failures = Vec::new();
    for &vendor in vendors(&platform.to_string_lossy(), library_file)? {
        match start_vendor(vendor, settings) {
            Ok(started) => return Ok(started),
            Err(error) => failures.push(error),
        }
    }
    // A platform that is installed but does not work matters more than one that is absent.
    failures.sort_by_key(|error| error.kind() == ErrorKind::NotInstalled);
    let messages: Vec<_> = failures.iter().map(Error::to_string).collect();
    let mut message = messages.join(" Also: ");
    if failures.len() == 1 && library_file.is_none() {
        message += &format!(" HIP_PLATFORM={platform:?} rules the other vendor's GPUs out.");
    }
    let error = Error::new(failures[0].kind(), message);
    Err(match failures[0].vendor_code() {
        Some(code) => error.with_vendor_code(code),
        None => error,
    })
}

fn start_vendor(vendor: Vendor, settings: &Settings) -> Result<Started> {
    type Origin = (Vendor, Option<PathBuf>, Option<PathBuf>);
    static LOADED: Mutex<Vec<(Origin, &'static Api)>> = Mutex::new(Vec::new());

    // The lock is held to the end, so that two threads never make a library's first call at once.
    let mut loaded = lock(&LOADED);
    let origin = (vendor, settings.library.clone(), settings.rocm_path.clone());
    let api = match loaded.iter().find(|(known, _)| *known == origin) {
        Some((_, api)) => *api,
        None => {
            let api = &*Box::leak(Box::new(match vendor {
                #[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
                Vendor::Amd => crate::exit::guard(|| Api::load_amd(settings))?,
                #[cfg(not(all(
                    target_os = "linux",
                    target_env = "gnu",
                    target_pointer_width = "64"
                )))]
                Vendor::Amd => Api::load_amd(settings)?,
                Vendor::Nvidia => Api::load_nvidia(settings)?,
            }));
            loaded.push((origin, api));
            api
        }
    };
    if vendor == Vendor::Amd && visibility::hides_every_amd_gpu() {
        library::withdraw("HIP");
        return Err(visibility::explain_hidden_amd_gpus("HIP"));
    }
    let count = count_devices(vendor, api)?;
    let listed = (0..count).map(|ordinal| describe(api, ordinal));
    let listed = listed.collect::<Result<Vec<_>>>()?;
    let visible = match vendor {
        Vendor::Amd => usable_amd_gpus(&listed)?,
        Vendor::Nvidia => (0..).zip(listed).collect(),
    };
    Ok(Started {
        api,
        count,
        visible,
    })
}

fn usable_amd_gpus(listed: &[DeviceInfo]) -> Result<Vec<(c_int, DeviceInfo)>> {
    let visible = visibility::visible_amd_gpus(Runtime::Hip, listed);
    if visible.is_empty() {
        return Err(visibility::explain_hidden_amd_gpus("HIP"));
    }
    library::check_temporary_folder("HIP")?;
    let with_ordinal = |place: usize| (place as c_int, listed[place].clone());
    Ok(visible.iter().map(|gpu| with_ordinal(gpu.place)).collect())
}

fn count_devices(vendor: Vendor, api: &Api) -> Result<c_int> {
    let mut count = 0;
    // SAFETY: the flags must be 0, and the count is one integer.
    let status = unsafe {
        match (api.table.hipInit)(0) {
            sys::SUCCESS => (api.table.hipGetDeviceCount)(&mut count),
            failure => failure,
        }
    };
    let none = match (status, vendor) {
        (sys::SUCCESS, _) if count > 0 => return Ok(count),
        // 5.2 says "invalid device" where later versions say "no device".
        (sys::SUCCESS | sys::NO_DEVICE | sys::INVALID_DEVICE, Vendor::Amd) => {
            library::withdraw("HIP");
            return Err(visibility::explain_no_amd_device("HIP").with_vendor_code(status));
        }
        (sys::SUCCESS | sys::NO_DEVICE, Vendor::Nvidia) => Error::new(
            ErrorKind::NoDevice,
            "the CUDA driver is installed, but it finds no device. Check that nvidia-smi lists one.",
        ),
        (_, Vendor::Amd) => api.error(status, ErrorKind::NoDevice, "start HIP"),
        (_, Vendor::Nvidia) => api.error(status, ErrorKind::NoDevice, "start the CUDA driver"),
    };
    Err(visibility::name_hiding_settings(
        none.with_vendor_code(status),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_platform_comes_from_the_library_file_and_then_the_variable() {
        assert_eq!(vendors("", None).unwrap(), [Vendor::Amd, Vendor::Nvidia]);
        assert_eq!(vendors("AMD", None).unwrap(), [Vendor::Amd]);
        assert_eq!(vendors("nvidia", None).unwrap(), [Vendor::Nvidia]);
        let file = |path| Some(Path::new(path));
        assert_eq!(
            vendors("amd", file("/lib/libcuda.so.1")).unwrap(),
            [Vendor::Nvidia]
        );
        assert_eq!(
            vendors("", file("/cuda/libamdhip64.so")).unwrap(),
            [Vendor::Amd]
        );

        let error = vendors("intel", None).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(error.to_string().contains("amd and nvidia"), "{error}");
    }
}
