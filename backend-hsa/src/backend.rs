//! The backend's entry point.

use anyroc_core::{
    Backend, Device, DeviceInfo, DeviceKind, Error, ErrorKind, Feature, Result, Settings,
};

use crate::device::HsaDevice;
use crate::gpu;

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
        Ok(gpu::start(settings)?
            .iter()
            .map(|gpu| gpu.agent.info.clone())
            .collect())
    }

    unsafe fn open(&self, index: usize, settings: &Settings) -> Result<Box<dyn Device>> {
        let gpus = gpu::start(settings)?;
        let gpu = gpus.get(index).ok_or_else(|| {
            Error::new(
                ErrorKind::NoDevice,
                format!("ROCr has no device {index}: it lists {}", gpus.len()),
            )
        })?;
        Ok(Box::new(HsaDevice::open(gpu, settings)?))
    }
}
