//! Describes a device without opening it: on NVIDIA, none of this makes a context.

use std::ffi::c_int;

use anyroc_core::{CodeFormat, DeviceInfo, DeviceKind, Error, ErrorKind, Feature, Result};
use anyroc_support::{amdgpu, text_in};

use crate::sys::{self, Api, Platform, amd, nvidia};

const ACTION: &str = "describe the device";

impl Api {
    /// The `hipDevice_t` or `CUdevice` with this ordinal.
    pub fn device(&self, ordinal: c_int) -> Result<c_int> {
        let mut device = 0;
        // SAFETY: it writes one integer.
        let status = unsafe { (self.table.hipDeviceGet)(&mut device, ordinal) };
        self.check(status, ACTION)?;
        Ok(device)
    }

    /// Whether HIP on AMD says that the GPU's atomics reach the host. Before 6.0 it never does.
    pub fn has_host_atomics(&self, ordinal: c_int) -> bool {
        self.attribute(ordinal, amd::HAS_HOST_ATOMICS)
            .is_ok_and(|answer| answer != 0)
    }

    pub fn attribute(&self, device: c_int, attribute: c_int) -> Result<u32> {
        let mut value = 0;
        // SAFETY: it writes one integer.
        let status = unsafe { (self.table.hipDeviceGetAttribute)(&mut value, attribute, device) };
        self.check(status, ACTION)?;
        Ok(value.cast_unsigned())
    }
}

pub fn describe(api: &Api, ordinal: c_int) -> Result<DeviceInfo> {
    let device = api.device(ordinal)?;
    let attribute = |number| api.attribute(device, number);
    let per_axis = |x| Ok::<_, Error>([attribute(x)?, attribute(x + 1)?, attribute(x + 2)?]);
    let (major, minor) = api.version;
    let (title, numbers, target, format) = match &api.platform {
        Platform::Amd(hip, optional) => {
            let max_version = max_code_object_version(api)?;
            let target = amd_target(hip.hipGetDeviceProperties, optional, device)?;
            (
                "HIP",
                amd::ATTRIBUTES,
                target,
                CodeFormat::AmdGpu { max_version },
            )
        }
        Platform::Nvidia(_) => {
            let sm =
                attribute(nvidia::CAPABILITY_MAJOR)? * 10 + attribute(nvidia::CAPABILITY_MINOR)?;
            (
                "CUDA",
                nvidia::ATTRIBUTES,
                format!("sm_{sm}"),
                CodeFormat::Cuda { sm },
            )
        }
    };

    let (mut name, mut pci_address, mut uuid, mut memory) = ([0u8; 256], [0u8; 32], [0; 16], 0);
    let table = &api.table;
    // SAFETY: each call gets a buffer of the size that it is told, or of its type.
    let (has_pci_address, has_uuid) = unsafe {
        api.check(
            (table.hipDeviceGetName)(name.as_mut_ptr().cast(), 255, device),
            ACTION,
        )?;
        api.check((table.hipDeviceTotalMem)(&mut memory, device), ACTION)?;
        (
            (table.hipDeviceGetPCIBusId)(pci_address.as_mut_ptr().cast(), 31, device)
                == sys::SUCCESS,
            (table.hipDeviceGetUuid)(&mut uuid, device) == sys::SUCCESS,
        )
    };

    // AMD's names come from a file of libdrm, which may be missing or older than the card.
    let name = Some(text_in(&name)).filter(|name| !name.is_empty());
    let mut info = DeviceInfo::new(name.unwrap_or_else(|| target.clone()), DeviceKind::Gpu);
    info.compute_units = attribute(numbers.compute_units)?;
    // HIP counts RDNA's compute units in pairs, unless GPU_ENABLE_WGP_MODE is 0.
    if let Some(family) =
        amdgpu::family_of(&target).filter(|family| family.simds_per_compute_unit == 2)
    {
        let per_simd = family.max_waves_per_simd * family.default_wave_size();
        let is_single = attribute(amd::WORK_ITEMS_PER_UNIT)? <= 2 * per_simd;
        info.compute_units =
            amdgpu::compute_units(info.compute_units, if is_single { 2 } else { 4 });
    }
    info.target = Some(target);
    info.formats = vec![format];
    info.pci_address = has_pci_address.then(|| text_in(&pci_address).to_ascii_lowercase());
    info.uuid = has_uuid.then_some(uuid);
    info.driver_version = Some(format!("{title} {major}.{minor}"));
    info.wave_size = Some(attribute(numbers.wave_size)?);
    info.total_memory = memory as u64;
    info.max_allocation = memory as u64;
    info.max_group_size = attribute(numbers.max_group_size)?;
    info.max_group_dims = per_axis(numbers.max_group_dims)?;
    info.max_groups = per_axis(numbers.max_groups)?;
    info.max_group_memory = attribute(numbers.max_group_memory)?;
    info.max_fill_pattern = size_of::<u32>();
    info.shares_host_memory = attribute(numbers.integrated)? != 0;
    info.features = vec![Feature::F16, Feature::F64, Feature::HipInterop];
    Ok(info)
}

fn max_code_object_version(api: &Api) -> Result<u32> {
    let versions = api.quirks.code_object_versions.as_ref();
    versions.map(|versions| *versions.end()).ok_or_else(|| {
        let (major, minor) = api.version;
        let message = format!("this is HIP {major}.{minor}; ROCm 5.2 or later is needed");
        Error::new(ErrorKind::Unsupported, message)
    })
}

/// The device's full target ID, such as `gfx90a:xnack-`. ROCm 6 moved that field within the struct
/// of properties and added a function for the new layout, while the plain function kept the old
/// one.
fn amd_target(
    plain: amd::GetProperties,
    optional: &amd::Optional,
    device: c_int,
) -> Result<String> {
    let (get, offset) = match optional.hipGetDevicePropertiesR0600 {
        Some(get) => (get, amd::TARGET_OFFSET_R0600),
        None => (plain, amd::TARGET_OFFSET),
    };
    let mut properties = amd::Properties([0; _]);
    // SAFETY: the buffer is larger than any version of the struct.
    let status = unsafe { get(&mut properties, device) };
    let target = text_in(&properties.0[offset..][..256]);
    if status == sys::SUCCESS && target.starts_with("gfx") {
        return Ok(target);
    }
    let message = format!(
        "HIP names the target of device {device} {target:?}, with status {status}; expected a name such as gfx90a"
    );
    Err(Error::new(ErrorKind::Vendor, message).with_vendor_code(status))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TARGET: &str = "gfx90a:sramecc+:xnack-";

    /// Fills a struct of `SIZE` bytes that has the target at `OFFSET`.
    unsafe extern "C" fn properties<const SIZE: usize, const OFFSET: usize>(
        out: *mut amd::Properties,
        _: c_int,
    ) -> sys::Status {
        // SAFETY: `amd_target` passes its own buffer.
        let bytes = unsafe { &mut (&mut (*out).0)[..SIZE] };
        bytes.fill(b'x');
        bytes[OFFSET..][..TARGET.len()].copy_from_slice(TARGET.as_bytes());
        bytes[OFFSET + TARGET.len()] = 0;
        sys::SUCCESS
    }

    #[test]
    fn each_layout_of_the_properties_gives_the_full_target() {
        let (old, new) = (properties::<792, 396>, properties::<1472, 1160>);
        let mut optional = amd::Optional::default();
        assert_eq!(amd_target(old, &optional, 0).unwrap(), TARGET);
        assert_eq!(
            amd_target(new, &optional, 0).unwrap_err().kind(),
            ErrorKind::Vendor
        );
        optional.hipGetDevicePropertiesR0600 = Some(new);
        assert_eq!(amd_target(old, &optional, 0).unwrap(), TARGET);
    }
}
