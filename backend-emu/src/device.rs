//! An open emulated device.

use std::sync::Arc;

use anyroc_core::{Device, DeviceInfo, Error, Image, Memory, MemoryKind, Program, Queue, Result};

use crate::block::Purpose;
use crate::context::Context;
use crate::memory::EmuMemory;
use crate::program::EmuProgram;
use crate::queue::EmuQueue;

pub(crate) struct EmuDevice(pub(crate) Arc<Context>);

// SAFETY: each method hands its work to the type that upholds its terms.
unsafe impl Device for EmuDevice {
    fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    fn free_memory(&self) -> Result<Option<u64>> {
        Ok(Some(self.0.space.free_bytes()))
    }

    fn allocate(&self, size: usize, kind: MemoryKind) -> Result<Box<dyn Memory>> {
        self.0.check()?;
        let allocation = self.0.space.allocate(size as u64, Purpose::Buffer)?;
        Ok(Box::new(EmuMemory::new(Arc::new(allocation), 0, kind)))
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        self.0.check()?;
        Ok(Box::new(EmuQueue::new(&self.0)?))
    }

    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Program>> {
        self.0.check()?;
        let Image::CodeObject(object) = image else {
            return Err(Error::unsupported(
                "loading any binary but an AMD code object",
            ));
        };
        Ok(Box::new(EmuProgram::load(&self.0, object)?))
    }
}
