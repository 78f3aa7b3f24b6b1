//! What an OpenCL device says about itself.

use anyroc_code_object::TargetId;
use anyroc_core::{CodeFormat, DeviceInfo, DeviceKind, Error, ErrorKind, Feature, Result};
use anyroc_support::{amdgpu, library};
use opencl3::device::{
    CL_DEVICE_PCI_BUS_INFO_KHR, CL_DEVICE_TOPOLOGY_AMD, CL_DEVICE_TYPE_CPU, Device,
};
use opencl3::platform::Platform;

use crate::quirks::Quirks;
use crate::status::failure_of;

/// The longest pattern of `clEnqueueFillBuffer`.
const MAX_FILL_PATTERN: usize = 128;

/// The drivers whose behaviour differs where the specification leaves room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Driver {
    /// ROCm's own driver, which loads code objects.
    Amd,
    Nvidia,
    /// PoCL on the host's processor.
    Pocl,
    Other,
}

impl Driver {
    /// Other drivers may move a buffer, or leave it out of memory when no argument names it.
    pub(crate) fn require_fixed_addresses(self) -> Result<()> {
        match self {
            Self::Amd | Self::Pocl => Ok(()),
            Self::Nvidia => Err(Error::unsupported(
                "device addresses, since NVIDIA's OpenCL may move buffers; the hip backend has them",
            )),
            Self::Other => Err(Error::unsupported(
                "device addresses, since its OpenCL driver may move buffers",
            )),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Description {
    pub(crate) device: Device,
    pub(crate) driver: Driver,
    pub(crate) quirks: Quirks,
    pub(crate) info: DeviceInfo,
    /// Bytes that a kernel's arguments may have.
    pub(crate) max_parameter_size: usize,
}

pub(crate) fn describe(device: Device) -> Result<Description> {
    let description = query(device).map_err(failure_of("clGetDeviceInfo"))?;
    let version = device.version().unwrap_or_default();
    let problem = if ["OpenCL 1.0", "OpenCL 1.1"]
        .iter()
        .any(|old| version.starts_with(old))
    {
        format!("has {version}, and 1.2 is needed")
    } else if device.available().is_ok_and(|available| !available) {
        "is not available".into()
    } else {
        return Ok(description);
    };
    let message = format!("{} {problem}", description.info.name);
    Err(Error::new(ErrorKind::NoDevice, message))
}

fn query(device: Device) -> opencl3::Result<Description> {
    let kind = match device.dev_type()? & CL_DEVICE_TYPE_CPU {
        0 => DeviceKind::Gpu,
        _ => DeviceKind::Cpu,
    };
    let mut info = DeviceInfo::new(device.name()?.trim(), kind);
    info.formats = vec![CodeFormat::OpenCl];
    info.driver_version = Some(device.driver_version()?);
    info.extensions = device
        .extensions()?
        .split_whitespace()
        .map(String::from)
        .collect();
    info.compute_units = device.max_compute_units()?;
    info.total_memory = device.global_mem_size()?;
    info.max_allocation = device.max_mem_alloc_size()?;
    info.max_group_size = saturate(device.max_work_group_size()?);
    for (limit, size) in info
        .max_group_dims
        .iter_mut()
        .zip(device.max_work_item_sizes()?)
    {
        *limit = saturate(size);
    }
    info.max_group_memory = saturate(device.local_mem_size()?);
    info.sub_range_alignment = (device.mem_base_addr_align()? as usize / 8).max(1);
    info.max_fill_pattern = MAX_FILL_PATTERN;
    info.shares_host_memory = device.host_unified_memory().unwrap_or(false);
    info.features = vec![Feature::OpenClInterop];
    for (extension, feature) in [("cl_khr_fp16", Feature::F16), ("cl_khr_fp64", Feature::F64)] {
        if has_extension(&info, extension) {
            info.features.push(feature);
        }
    }
    if has_extension(&info, "cl_khr_device_uuid") {
        info.uuid = device.uuid_khr().ok();
    }
    info.pci_address = pci_address(&device, &info);

    let platform = Platform::new(device.platform()?).name()?;
    let driver = driver(&platform, &info);
    match driver {
        Driver::Amd => add_amd(&device, &mut info),
        Driver::Nvidia => add_nvidia(&device, &mut info),
        Driver::Pocl | Driver::Other => {}
    }
    Ok(Description {
        device,
        driver,
        quirks: Quirks::of(driver, info.driver_version.as_deref().unwrap_or_default()),
        info,
        max_parameter_size: device.max_parameter_size()?,
    })
}

pub(crate) fn saturate(value: impl TryInto<u32>) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}

fn has_extension(info: &DeviceInfo, name: &str) -> bool {
    info.extensions.iter().any(|extension| extension == name)
}

/// A driver is recognised by its platform and not by the vendor, since Mesa and PoCL drive AMD's and
/// NVIDIA's GPUs too.
fn driver(platform: &str, info: &DeviceInfo) -> Driver {
    let uses_llvm = info
        .driver_version
        .as_ref()
        .is_some_and(|version| version.contains(",LC)"));
    match platform {
        "AMD Accelerated Parallel Processing"
            if uses_llvm && info.name.parse::<TargetId>().is_ok() =>
        {
            Driver::Amd
        }
        "NVIDIA CUDA" => Driver::Nvidia,
        "Portable Computing Language" if info.kind == DeviceKind::Cpu => Driver::Pocl,
        _ => Driver::Other,
    }
}

fn add_amd(device: &Device, info: &mut DeviceInfo) {
    info.target = Some(info.name.clone());
    info.max_groups = amdgpu::max_groups(&info.name);
    if let Some(product) = device.board_name_amd().ok().filter(|name| !name.is_empty()) {
        info.name = product;
    }
    info.wave_size = device.wavefront_width_amd().ok();
    if compiles_for_wave64() {
        info.wave_size = Some(64);
    }
    if let Ok(simds @ 1..) = device.simd_per_compute_unit_amd() {
        info.compute_units = amdgpu::compute_units(info.compute_units, simds);
    }
    // The standard query gives the default limit, which a kernel's attributes may raise to this.
    if let Ok(size) = device.max_work_group_size_amd() {
        info.max_group_size = saturate(size);
    }
    let max_version = max_code_object_version(
        info.driver_version.as_deref().unwrap_or_default(),
        library::is_loaded("libamd_comgr.so.3"),
    );
    info.formats.push(CodeFormat::AmdGpu { max_version });
}

/// AMD's driver obeys this variable in its compiler, but still reports the hardware's default.
fn compiles_for_wave64() -> bool {
    let is_on = |value: &str| value == "true" || value.trim().parse().is_ok_and(|n: i64| n != 0);
    std::env::var("GPU_ENABLE_WAVE32_MODE").is_ok_and(|value| !is_on(&value))
}

/// Build numbers rise up to ROCm 6.4 and then fall back, so newer stacks are known by their comgr.
fn max_code_object_version(driver_version: &str, has_comgr_3: bool) -> u32 {
    const BUILD_OF_ROCM_5_5: u32 = 3558;
    let build = driver_version
        .split('.')
        .next()
        .and_then(|build| build.parse().ok());
    match build.unwrap_or(0) {
        _ if has_comgr_3 => 6,
        BUILD_OF_ROCM_5_5.. => 5,
        _ => 4,
    }
}

fn add_nvidia(device: &Device, info: &mut DeviceInfo) {
    let major = device.compute_capability_major_nv();
    if let (Ok(major), Ok(minor)) = (major, device.compute_capability_minor_nv()) {
        info.target = Some(format!("sm_{major}{minor}"));
    }
    info.wave_size = device.wrap_size_nv().ok();
}

fn pci_address(device: &Device, info: &DeviceInfo) -> Option<String> {
    let [domain, bus, slot, function] = if has_extension(info, "cl_khr_pci_bus_info") {
        let bytes = device.get_data(CL_DEVICE_PCI_BUS_INFO_KHR).ok()?;
        let words: &[[u8; 4]; 4] = bytes.as_chunks().0.first_chunk()?;
        words.map(u32::from_ne_bytes)
    } else if has_extension(info, "cl_amd_device_attribute_query") {
        let bytes = device.get_data(CL_DEVICE_TOPOLOGY_AMD).ok()?;
        let &[bus, slot, function] = bytes.last_chunk()?;
        [0, bus, slot, function].map(u32::from)
    } else {
        return None;
    };
    Some(format!("{domain:04x}:{bus:02x}:{slot:02x}.{function:x}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rocms_own_driver_takes_code_objects() {
        let mut info = DeviceInfo::new("gfx90a:sramecc+:xnack-", DeviceKind::Gpu);
        info.driver_version = Some("3590.0 (HSA1.1,LC)".into());
        let amd = "AMD Accelerated Parallel Processing";
        assert_eq!(driver(amd, &info), Driver::Amd);
        assert_eq!(driver("rusticl", &info), Driver::Other);
        assert_eq!(driver("Portable Computing Language", &info), Driver::Other);
        info.driver_version = Some("3110.6 (PAL,HSAIL)".into());
        assert_eq!(driver(amd, &info), Driver::Other);
    }

    #[test]
    fn code_object_version_follows_the_stack() {
        assert_eq!(max_code_object_version("3452.0 (HSA1.1,LC)", false), 4);
        assert_eq!(max_code_object_version("3590.0 (HSA1.1,LC)", false), 5);
        assert_eq!(max_code_object_version("3581.0 (HSA1.1,LC)", true), 6);
    }
}
