//! Starts ROCr and lists its GPUs.

use std::sync::Mutex;

use anyroc_core::{Backend, Device, DeviceInfo, DeviceKind, ErrorKind, Feature, Result, Settings};
use anyroc_support::library::Library;
use anyroc_support::visibility::{self, Runtime, explain_no_amd_device};
use anyroc_support::{fork, lock, no_such_device};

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

/// Starts ROCr if this is the first call, and lists the GPUs that no mask hides. There is at least one.
fn start(settings: &Settings) -> Result<Vec<&'static Gpu>> {
    static STARTING: Mutex<()> = Mutex::new(());
    fork::enter_vendor_runtime()?;
    let library = Library::load(&sys::LIBRARY, settings)?;
    // SAFETY: the table follows ROCr's headers.
    let api = unsafe { Api::load(&library) }?;
    if visibility::hides_every_amd_gpu() {
        return Err(visibility::explain_hidden_amd_gpus("ROCr"));
    }
    let _alone = lock(&STARTING);
    if gpu::started().is_empty() {
        initialize(api)?;
    }
    let gpus = gpu::started();
    let listed: Vec<_> = gpus.iter().map(|gpu| gpu.agent.info.clone()).collect();
    let visible = visibility::visible_amd_gpus(Runtime::Rocr, &listed);
    if visible.is_empty() {
        return Err(visibility::explain_hidden_amd_gpus("ROCr"));
    }
    Ok(visible.iter().map(|gpu| &gpus[gpu.place]).collect())
}

fn initialize(api: Api) -> Result<()> {
    // SAFETY: it has no preconditions, and counts its calls.
    unsafe { call!(api, hsa_init()) }.map_err(|error| match error.kind() {
        ErrorKind::OutOfMemory => {
            explain_no_amd_device("ROCr").with_vendor_code(sys::ERROR_OUT_OF_RESOURCES)
        }
        _ => visibility::name_hiding_settings(error),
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
