//! ROCr's list of GPUs, in which the masks count.

use std::ffi::c_void;
use std::fs;

use anyroc_core::DeviceInfo;

use super::Runtime;
use super::mask::{rocr_mask, select_as_rocr};
use crate::library::Library;
use crate::text_in;

const SUCCESS: u32 = 0;
const AGENT_DEVICE_TYPE: u32 = 17;
const AGENT_PCI_LOCATION: u32 = 0xa006;
const AGENT_PCI_DOMAIN: u32 = 0xa00f;
const AGENT_UUID: u32 = 0xa011;
const DEVICE_TYPE_GPU: u32 = 1;

type Visit = unsafe extern "C" fn(agent: u64, data: *mut c_void) -> u32;

crate::function_table! {
    struct Rocr {
        required {
            fn hsa_iterate_agents(visit: Visit, data: *mut c_void) -> u32;
            fn hsa_agent_get_info(agent: u64, attribute: u32, value: *mut c_void) -> u32;
        }
    }
}

/// What identifies one GPU.
#[derive(Clone, Debug)]
pub(super) struct Gpu {
    pub pci_address: String,
    /// `GPU-` and 16 hexadecimal digits, or `GPU-XX` for a card that has none.
    pub uuid: String,
}

/// The GPUs of the ROCr that runs in this process, if one does. None is loaded or started for this.
pub(super) fn gpus() -> Option<Vec<Gpu>> {
    unsafe extern "C" fn push(agent: u64, agents: *mut c_void) -> u32 {
        // SAFETY: the data is the list below, which nothing else uses during the call.
        unsafe { (*agents.cast::<Vec<u64>>()).push(agent) };
        SUCCESS
    }
    // SAFETY: the table follows ROCr's header.
    let rocr = unsafe { Rocr::load(&Library::loaded_rocr()?) }.ok()?;
    let mut agents = Vec::<u64>::new();
    // SAFETY: `push` gets the data that it expects. A ROCr that is not started returns an error.
    if unsafe { (rocr.hsa_iterate_agents)(push, (&raw mut agents).cast()) } != SUCCESS {
        return None;
    }
    let describe = |agent| {
        let query = |attribute| {
            let mut value = [0u32; 8];
            // SAFETY: none of these attributes is longer than the buffer. A failure leaves it zero.
            unsafe { (rocr.hsa_agent_get_info)(agent, attribute, value.as_mut_ptr().cast()) };
            value
        };
        (query(AGENT_DEVICE_TYPE)[0] == DEVICE_TYPE_GPU).then(|| {
            let (domain, location) = (query(AGENT_PCI_DOMAIN)[0], query(AGENT_PCI_LOCATION)[0]);
            let (bus, slot, function) = (location >> 8 & 0xff, location >> 3 & 0x1f, location & 7);
            Gpu {
                pci_address: format!("{domain:04x}:{bus:02x}:{slot:02x}.{function:x}"),
                uuid: text_in(query(AGENT_UUID).map(u32::to_ne_bytes).as_flattened()),
            }
        })
    };
    Some(agents.into_iter().filter_map(describe).collect())
}

pub(crate) fn is_running_with_gpus() -> bool {
    gpus().is_some_and(|gpus| !gpus.is_empty())
}

/// The list that ROCr would have, for a runtime that does without it. AMD's runtimes have their
/// own order. For others it is that of the PCI addresses, in which the kernel finds GPUs.
pub(super) fn guess_gpus(listed: &[DeviceInfo], runtime: Runtime) -> Vec<Gpu> {
    let describe = |device: &DeviceInfo| {
        let pci_address = device.pci_address.clone().unwrap_or_default();
        let id = fs::read_to_string(format!("/sys/bus/pci/devices/{pci_address}/unique_id"));
        let uuid = format!("GPU-{}", id.as_deref().map_or("XX", str::trim));
        Gpu { pci_address, uuid }
    };
    let mut gpus: Vec<_> = listed.iter().map(describe).collect();
    if runtime != Runtime::Other {
        return gpus;
    }
    gpus.sort_by(|one, other| one.pci_address.cmp(&other.pci_address));
    let Some(mask) = rocr_mask() else { return gpus };
    let selected = select_as_rocr(&mask, &gpus).into_iter();
    selected.map(|ordinal| gpus[ordinal].clone()).collect()
}
