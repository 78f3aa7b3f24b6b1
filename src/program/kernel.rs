//! The handle to one kernel.

use std::fmt;
use std::sync::Arc;

use super::Module;
use crate::launch::Signature;
use crate::{Device, KernelProperties, Result};

/// A kernel, from [`Program::kernel`](crate::Program::kernel). It keeps its program loaded.
#[derive(Clone)]
pub struct Kernel {
    // Dropped first, so that the module's own reference is the last.
    pub(super) signature: Arc<Signature>,
    pub(super) module: Arc<Module>,
}

impl Kernel {
    /// Its name in the binary.
    pub fn name(&self) -> &str {
        &self.signature.name
    }

    /// The device that it is loaded on.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.module.device
    }

    /// Its parameters, its largest group, and the registers and memory that it needs.
    pub fn properties(&self) -> &KernelProperties {
        &self.signature.properties
    }

    /// How many groups of this size, with this much dynamic group memory, one compute unit runs at
    /// once. `None` if the backend cannot tell.
    pub fn occupancy(&self, group_size: u32, group_memory: u32) -> Result<Option<u32>> {
        let (kernel, device) = (self.properties(), self.device().info());
        let fits = (1..=kernel.max_group_size).contains(&group_size)
            && group_memory.saturating_add(kernel.group_memory) <= device.max_group_memory;
        if fits {
            self.signature.backend.occupancy(group_size, group_memory)
        } else {
            Ok(Some(0))
        }
    }

    #[inline]
    pub(crate) fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Its signature, if it is a kernel of `device`.
    #[inline]
    pub(crate) fn signature_on(&self, device: &Device) -> Result<&Signature> {
        let found = self.device();
        if found == device {
            return Ok(&self.signature);
        }
        Err(self.signature.refuse(format_args!(
            "expected a kernel of {device}, but it belongs to another device, {found}"
        )))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({:?} on {})", self.name(), self.device())
    }
}
