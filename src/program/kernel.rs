//! The handle to one kernel.

use std::fmt;
use std::sync::Arc;

use anyroc_core::{KernelProperties, Result};

use super::module::Module;
use crate::device::Device;
use crate::identity::identify_by;
use crate::launch::Signature;
use crate::memory::ElementType;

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
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, and
    /// [`Vendor`](crate::ErrorKind::Vendor) if the driver refuses the call.
    pub fn occupancy(&self, group_size: u32, group_memory: usize) -> Result<Option<u32>> {
        self.device().context().timelines.check_process()?;
        let group_memory = u32::try_from(group_memory).unwrap_or(u32::MAX);
        let (kernel, device) = (self.properties(), self.device().info());
        let fits = (1..=kernel.max_group_size).contains(&group_size)
            && group_memory.saturating_add(kernel.group_memory) <= device.max_group_memory;
        if fits {
            self.signature.backend.occupancy(group_size, group_memory)
        } else {
            Ok(Some(0))
        }
    }

    /// The number type that a parameter has, or with `of_pointer` that it points to. It is for
    /// callers that learn their arguments' types only at run time.
    #[doc(hidden)]
    pub fn element_type(&self, index: usize, of_pointer: bool) -> ElementType {
        self.signature.element_type(index, of_pointer)
    }

    #[inline]
    pub(crate) fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Its signature, if it is a kernel of `device`.
    #[inline]
    pub(crate) fn signature_on(&self, device: &Device) -> Result<&Signature> {
        match device.check_owns("a kernel", self.device()) {
            Ok(()) => Ok(&self.signature),
            Err(error) => Err(self.signature.refuse(error)),
        }
    }
}

identify_by!(Kernel, |kernel| Arc::as_ptr(&kernel.signature));

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({:?} on {})", self.name(), self.device())
    }
}
