//! Starts ROCr and lists its GPUs.

use std::sync::Mutex;

use anyroc_core::{
    Backend, Device, DeviceInfo, DeviceKind, Error, ErrorKind, Feature, Result, Settings,
};
use anyroc_support::library::{Library, explain_no_amd_device};
use anyroc_support::{lock, no_such_device};

use crate::device::HsaDevice;
use crate::gpu::{self, Gpu};
use crate::status::call;
use crate::sys::{self, Api};
use crate::{agent, fault};

/// The `hsa` backend: AMD GPUs through ROCr, without HIP.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Hsa;

// SAFETY: `stream.rs` sets out how queues keep their order and what their events guarantee.
unsafe impl Backend for Hsa {
    fn name(&self) -> &str {
        "hsa"
    }

    fn may_have(&self, feature: Feature) -> bool {
        !matches!(
            feature,
            Feature::Kind(DeviceKind::Cpu) | Feature::HipInterop | Feature::OpenClInterop
        )
    }

    fn devices(&self, settings: &Settings) -> Result<Vec<DeviceInfo>> {
        Ok(start(settings)?
            .iter()
            .map(|gpu| gpu.agent.info.clone())
            .collect())
    }

    unsafe fn open(&self, index: usize, settings: &Settings) -> Result<Box<dyn Device>> {
        let gpus = start(settings)?;
        let gpu = gpus
            .get(index)
            .ok_or_else(|| no_such_device("ROCr", index, gpus.len()))?;
        Ok(Box::new(HsaDevice::open(gpu, settings)?))
    }
}

/// Starts ROCr if this is the first call, and lists one or more GPUs.
fn start(settings: &Settings) -> Result<&'static [Gpu]> {
    static STARTING: Mutex<()> = Mutex::new(());
    let library = Library::load(&sys::LIBRARY, settings)?;
    // SAFETY: the table follows ROCr's headers.
    let api = unsafe { Api::load(&library) }?;
    let _alone = lock(&STARTING);
    match gpu::started().first() {
        None => initialize(api)?,
        Some(gpu) if std::ptr::fn_addr_eq(gpu.api.hsa_init, api.hsa_init) => {}
        Some(_) => {
            let message = format!(
                "cannot use {:?}: this process already runs another ROCr",
                library.path()
            );
            return Err(Error::new(ErrorKind::LibraryConflict, message));
        }
    }
    Ok(gpu::started())
}

fn initialize(api: Api) -> Result<()> {
    // SAFETY: it has no preconditions, and counts its calls.
    unsafe { call!(api, hsa_init()) }.map_err(|error| match error.kind() {
        ErrorKind::OutOfMemory => {
            explain_no_amd_device("ROCr").with_vendor_code(sys::ERROR_OUT_OF_RESOURCES)
        }
        _ => error,
    })?;
    let agents = agent::gpus(&api)?;
    if agents.is_empty() {
        return Err(explain_no_amd_device("ROCr"));
    }
    let ticks_per_second = api.system_info(sys::SYSTEM_TIMESTAMP_FREQUENCY)?.max(1);
    // SAFETY: the callback has ROCr's signature and ignores its data.
    unsafe {
        call!(
            api,
            hsa_amd_register_system_event_handler(fault::on_system_event, std::ptr::null_mut())
        )
    }?;
    gpu::register(api, agents, ticks_per_second);
    Ok(())
}
