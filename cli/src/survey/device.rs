//! A device, as `devices` and `selftest` show it.

use anyroc::{DeviceInfo, DeviceKind, Feature};
use serde::{Deserialize, Serialize};

use crate::output::count;

#[derive(Serialize, Deserialize)]
pub struct Device {
    pub backend: String,
    pub index: usize,
    pub name: String,
    pub target: Option<String>,
    pub kind: String,
    pub driver_version: Option<String>,
    pub pci_address: Option<String>,
    pub uuid: Option<String>,
    pub compute_units: u32,
    pub wave_size: Option<u32>,
    pub total_memory: u64,
    pub max_allocation: u64,
    pub max_group_size: u32,
    pub max_group_memory: u32,
    pub max_code_object_version: Option<u32>,
    pub f16: bool,
    pub f64: bool,
    pub extensions: Vec<String>,
}

impl Device {
    pub fn new(backend: &str, index: usize, info: DeviceInfo) -> Self {
        Self {
            backend: backend.into(),
            index,
            kind: if info.kind == DeviceKind::Cpu {
                "cpu"
            } else {
                "gpu"
            }
            .into(),
            uuid: info
                .uuid
                .map(|bytes| format!("{:032x}", u128::from_be_bytes(bytes))),
            max_code_object_version: info.max_code_object_version(),
            f16: info.has(Feature::F16),
            f64: info.has(Feature::F64),
            name: info.name,
            target: info.target,
            driver_version: info.driver_version,
            pci_address: info.pci_address,
            compute_units: info.compute_units,
            wave_size: info.wave_size,
            total_memory: info.total_memory,
            max_allocation: info.max_allocation,
            max_group_size: info.max_group_size,
            max_group_memory: info.max_group_memory,
            extensions: info.extensions,
        }
    }

    pub fn describe(&self) -> String {
        let facts = [
            Some(self.kind.to_uppercase()),
            self.target.clone(),
            Some(count(self.compute_units as usize, "compute unit")),
            Some(format!(
                "{:.1} GiB",
                self.total_memory as f64 / f64::from(1 << 30)
            )),
            self.pci_address
                .as_ref()
                .map(|address| format!("PCI {address}")),
            self.driver_version
                .as_ref()
                .map(|version| format!("driver {version}")),
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
