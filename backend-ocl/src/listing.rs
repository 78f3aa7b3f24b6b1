//! Makes one list of the devices of all platforms: no hidden GPU, and no hardware twice.

use std::env;

use anyroc_core::{DeviceInfo, DeviceKind};
use anyroc_support::visibility::{Runtime, visible_amd_gpus};

use crate::describe::{Description, Driver};

const VENDOR_AMD: u32 = 0x1002;
const VENDOR_NVIDIA: u32 = 0x10de;

/// The devices of one platform that the visibility variables leave.
pub(crate) fn visible(platform_name: &str, devices: Vec<Description>) -> Vec<Description> {
    let is_gpu_of = |vendor, one: &Description| {
        one.info.kind == DeviceKind::Gpu && one.device.vendor_id().is_ok_and(|id| id == vendor)
    };
    let (amd, mut others): (Vec<_>, Vec<_>) = devices
        .into_iter()
        .partition(|one| is_gpu_of(VENDOR_AMD, one));

    // Only CUDA knows its own numbering, so only the drivers that run on it can obey its mask.
    let runs_on_cuda = matches!(platform_name, "NVIDIA CUDA" | "Portable Computing Language");
    if !runs_on_cuda && env::var_os("CUDA_VISIBLE_DEVICES").is_some() {
        others.retain(|one| !is_gpu_of(VENDOR_NVIDIA, one));
    }
    if amd.is_empty() {
        return others;
    }

    let runtime = match platform_name {
        "AMD Accelerated Parallel Processing" => Runtime::AmdOpenCl,
        _ => Runtime::Other,
    };
    let infos: Vec<_> = amd.iter().map(|one| one.info.clone()).collect();
    let visible = visible_amd_gpus(runtime, &infos).into_iter().map(|gpu| {
        let mut one = amd[gpu.place].clone();
        one.info.pci_address = gpu.pci_address.or(one.info.pci_address);
        one
    });
    visible.chain(others).collect()
}

/// Joins the platforms' lists, with the GPUs first. Where several platforms offer one piece of
/// hardware, its vendor's own driver is kept, or else the first.
pub(crate) fn merge(mut platforms: Vec<Vec<Description>>) -> Vec<Description> {
    let is_vendors_own = |one: &Description| matches!(one.driver, Driver::Amd | Driver::Nvidia);
    platforms.sort_by_key(|devices| !devices.iter().any(is_vendors_own));
    let mut merged: Vec<Description> = Vec::new();
    for mut devices in platforms {
        // Partitions of one card share its address, so a platform is not compared with itself.
        devices.retain(|one| {
            !merged
                .iter()
                .any(|kept| is_same_hardware(&kept.info, &one.info))
        });
        merged.append(&mut devices);
    }
    merged.sort_by_key(|one| one.info.kind != DeviceKind::Gpu);
    merged
}

fn is_same_hardware(one: &DeviceInfo, other: &DeviceInfo) -> bool {
    let uuid = |info: &DeviceInfo| info.uuid.filter(|uuid| *uuid != [0; 16]);
    match (&one.pci_address, &other.pci_address, uuid(one), uuid(other)) {
        (Some(address), Some(other_address), ..) => address == other_address,
        (.., Some(uuid), Some(other_uuid)) => uuid == other_uuid,
        // Without either, only a driver that is installed twice can be recognised.
        _ => one.name == other.name && one.driver_version == other.driver_version,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hardware_is_compared_by_its_address_and_not_by_its_name() {
        let card = |name, address: &str| {
            let mut info = DeviceInfo::new(name, DeviceKind::Gpu);
            info.pci_address = Some(address.into());
            info
        };
        let by_rocm = card("Radeon RX 7900 XTX", "0001:03:00.0");
        assert!(is_same_hardware(
            &by_rocm,
            &card("radeonsi, navi31", "0001:03:00.0")
        ));
        assert!(!is_same_hardware(
            &by_rocm,
            &card("Radeon RX 7900 XTX", "0002:03:00.0")
        ));
    }
}
