//! Finds the devices of every OpenCL platform, once.

use std::env;
use std::sync::Mutex;

use anyroc_core::{Backend, Device, DeviceInfo, Error, ErrorKind, Feature, Result, Settings};
use anyroc_support::library::{self, Library, LibrarySpec};
use anyroc_support::{fork, lock, no_such_device, visibility};
use opencl3::device::CL_DEVICE_TYPE_ALL;
use opencl3::error_codes::CL_PLATFORM_NOT_FOUND_KHR;
use opencl3::platform::{Platform, get_platforms};

use crate::context::Context;
use crate::describe::{Description, Driver, describe};
use crate::device::OclDevice;
use crate::status::failure_of;
use crate::{listing, os};

const LOADER: LibrarySpec = LibrarySpec {
    title: "OpenCL",
    linux_names: &["libOpenCL.so.1"],
    windows_names: &["OpenCL.dll"],
    in_rocm: false,
    cure: INSTALL_A_DRIVER,
};
const INSTALL_A_DRIVER: &str =
    "Install your GPU's OpenCL driver (rocm-opencl-icd for AMD), or pocl-opencl-icd for the CPU.";

/// The OpenCL backend. It lists GPUs first, whatever the order of the platforms.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OpenCl;

struct Found {
    description: Description,
    context: Option<&'static Context>,
}

/// This lock is also held during discovery. If several threads make their first call at once, drivers
/// tell all but one of them that they have no device.
static FOUND: Mutex<Vec<Found>> = Mutex::new(Vec::new());

fn with_devices<T>(settings: &Settings, act: impl FnOnce(&mut [Found]) -> Result<T>) -> Result<T> {
    fork::enter_vendor_runtime()?;
    let mut found = lock(&FOUND);
    if found.is_empty() || settings.library.is_some() {
        load_loader(settings)?;
    }
    if found.is_empty() {
        // PoCL starts its threads and installs its signal handlers as it is first listed.
        *found = os::with_large_thread_stacks(|| os::isolated(discover))?;
    }
    act(&mut found)
}

// SAFETY: see the implementations of the other traits.
unsafe impl Backend for OpenCl {
    fn name(&self) -> &str {
        "opencl"
    }

    fn may_have(&self, feature: Feature) -> bool {
        feature != Feature::HipInterop
    }

    fn devices(&self, settings: &Settings) -> Result<Vec<DeviceInfo>> {
        with_devices(settings, |found| {
            Ok(found
                .iter()
                .map(|one| one.description.info.clone())
                .collect())
        })
    }

    unsafe fn open(&self, index: usize, settings: &Settings) -> Result<Box<dyn Device>> {
        let context = with_devices(settings, |found| {
            let count = found.len();
            let one = found
                .get_mut(index)
                .ok_or_else(|| no_such_device("OpenCL", index, count))?;
            if one.description.driver == Driver::Amd {
                library::check_temporary_folder("AMD's OpenCL")?;
            }
            if let Some(context) = one.context {
                return Ok(context);
            }
            let context = Box::new(os::isolated(|| Context::new(one.description.clone()))?);
            Ok(*one.context.insert(Box::leak(context)))
        })?;
        Ok(Box::new(OclDevice::new(context, settings.stack_size)?))
    }
}

/// `opencl3` cannot be given a path. So we open the loader first, and the system then gives it ours.
fn load_loader(settings: &Settings) -> Result<()> {
    if settings.library.is_some() || env::var_os("OPENCL_DYLIB_PATH").is_none() {
        Library::load(&LOADER, settings)?;
    }
    cl3::load_library().as_ref().map(drop).map_err(|cause| {
        let message = format!("OpenCL is not installed: {cause}. {INSTALL_A_DRIVER}");
        Error::new(ErrorKind::NotInstalled, message)
    })
}

fn discover() -> Result<Vec<Found>> {
    library::admit_opencl_drivers()?;
    let platforms = match crate::path_lists::keeping(get_platforms) {
        Err(error) if error.0 == CL_PLATFORM_NOT_FOUND_KHR => Vec::new(),
        other => other.map_err(failure_of("clGetPlatformIDs"))?,
    };
    let mut lists = Vec::new();
    let mut reasons = Vec::new();
    // One broken driver must not hide the others.
    for platform in &platforms {
        let name = platform.name().unwrap_or_default();
        let devices = devices_of(platform);
        if devices.is_empty() {
            reasons.push(format!("{name} has no device"));
        }
        let mut usable = Vec::new();
        for device in devices {
            match device {
                Ok(description) => usable.push(description),
                Err(error) => reasons.push(format!("{name}: {error}")),
            }
        }
        let has_usable = !usable.is_empty();
        let visible = listing::visible(&name, usable);
        if has_usable && visible.is_empty() {
            reasons.push(format!("the devices of {name} are hidden"));
        }
        lists.push(visible);
    }
    let descriptions = listing::merge(lists);
    if descriptions.is_empty() {
        if platforms.is_empty() {
            reasons.push("its loader finds no driver".into());
        }
        let (reasons, settings) = (reasons.join("; "), visibility::hiding_settings("opencl"));
        let message = format!("OpenCL is installed, but {reasons}.{settings} {INSTALL_A_DRIVER}");
        return Err(Error::new(ErrorKind::NoDevice, message));
    }
    let unopened = |description| Found {
        description,
        context: None,
    };
    Ok(descriptions.into_iter().map(unopened).collect())
}

fn devices_of(platform: &Platform) -> Vec<Result<Description>> {
    match platform.get_devices(CL_DEVICE_TYPE_ALL) {
        Ok(ids) => ids.into_iter().map(|id| describe(id.into())).collect(),
        Err(error) => vec![Err(failure_of("clGetDeviceIDs")(error))],
    }
}
