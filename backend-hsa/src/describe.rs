//! Describes a GPU.

use anyroc_code_object::TargetId;
use anyroc_core::{CodeFormat, DeviceInfo, DeviceKind, Error, ErrorKind, Feature, Result};
use anyroc_support::amdgpu;
use anyroc_support::text_in;

use crate::quirks::Quirks;
use crate::sys::{self, Api};

/// The longest pattern of a fill.
const LONGEST_PATTERN: usize = 4096;

pub fn target(api: &Api, isa: u64) -> Result<TargetId> {
    if api.isa_info(isa, sys::ISA_NAME_LENGTH)? >= 256 {
        return Err(Error::new(
            ErrorKind::Vendor,
            "ROCr names an ISA with more than 255 bytes",
        ));
    }
    Ok(text_in(&api.isa_info(isa, sys::ISA_NAME)?).parse()?)
}

/// `memory` is the pool of device memory.
pub fn describe(
    api: &Api,
    quirks: Quirks,
    agent: sys::Agent,
    target: &TargetId,
    memory: sys::Pool,
) -> Result<DeviceInfo> {
    let mut name = text_in(&api.agent_info(agent, sys::AGENT_PRODUCT_NAME)?);
    if name.is_empty() {
        name = text_in(&api.agent_info(agent, sys::AGENT_NAME)?);
    }
    let location = api.agent_info(agent, sys::AGENT_PCI_LOCATION)?;
    let domain = api.agent_info(agent, sys::AGENT_PCI_DOMAIN)?;
    let version = [
        api.system_info(sys::SYSTEM_VERSION_MAJOR)?,
        api.system_info(sys::SYSTEM_VERSION_MINOR)?,
    ];
    // HIP's UUID is these 16 hexadecimal digits as text. A card without one has "GPU-XX".
    let uuid = text_in(&api.agent_info(agent, sys::AGENT_UUID)?);

    let mut info = DeviceInfo::new(name, DeviceKind::Gpu);
    info.target = Some(target.to_string());
    info.max_groups = amdgpu::max_groups(target.processor());
    info.formats = vec![CodeFormat::AmdGpu {
        max_version: quirks.max_code_object_version,
    }];
    info.pci_address = Some(format!(
        "{domain:04x}:{:02x}:{:02x}.{:x}",
        location >> 8 & 0xff,
        location >> 3 & 0x1f,
        location & 7
    ));
    info.uuid = uuid
        .strip_prefix("GPU-")
        .and_then(|digits| digits.as_bytes().try_into().ok());
    info.driver_version = Some(format!("HSA {}.{}", version[0], version[1]));
    info.compute_units = amdgpu::compute_units(
        api.agent_info(agent, sys::AGENT_COMPUTE_UNITS)?,
        api.agent_info(agent, sys::AGENT_SIMDS_PER_UNIT)?,
    );
    info.wave_size = Some(api.agent_info(agent, sys::AGENT_WAVE_SIZE)?);
    info.total_memory = api.pool_info(memory, sys::POOL_SIZE)? as u64;
    info.max_allocation = info
        .total_memory
        .min(api.pool_info(memory, sys::POOL_MAX_ALLOCATION)? as u64);
    info.max_group_size = api.agent_info(agent, sys::AGENT_GROUP_MAX_SIZE)?;
    info.max_group_dims = api
        .agent_info(agent, sys::AGENT_GROUP_MAX_DIMS)?
        .map(u32::from);
    info.max_fill_pattern = LONGEST_PATTERN;
    info.features = vec![Feature::F16, Feature::F64];
    Ok(info)
}
