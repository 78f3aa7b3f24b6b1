//! An open emulated device.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;

use anyroc_checker::Contents;
use anyroc_core::{
    Checks, Command, Device, DeviceInfo, Error, HostAccess, Image, Memory, MemoryKind, Program,
    Queue, Recording, Result,
};

use crate::context::Context;
use crate::memory::EmuMemory;
use crate::program::EmuProgram;
use crate::queue::EmuQueue;
use crate::recording::EmuRecording;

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
        let contents = match kind {
            MemoryKind::Device => Contents::Undefined,
            _ => Contents::Defined,
        };
        let allocation = self.0.space.allocate_buffer(size as u64, contents)?;
        Ok(Box::new(EmuMemory::new(Arc::new(allocation), 0, kind)))
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        self.0.check()?;
        Ok(Box::new(EmuQueue::new(&self.0)?))
    }

    unsafe fn record_graph(
        &self,
        commands: &[Command<'_>],
        after: &[Vec<usize>],
    ) -> Result<Option<Box<dyn Recording>>> {
        Ok(EmuRecording::new(commands, after)?.map(|recording| Box::new(recording) as _))
    }

    fn reach_peer(&self, peer: &dyn Device) -> Result<bool> {
        // Through the host, a copy shows each device's checker its own half.
        let is_unchecked = |device: &Self| device.0.checks.is_none();
        Ok(is_unchecked(self) && (peer as &dyn Any).downcast_ref().is_some_and(is_unchecked))
    }

    fn checks(&self) -> Option<Arc<dyn Checks>> {
        Some(self.0.checks.clone()?)
    }

    fn interrupt(&self) -> bool {
        self.0.interrupt();
        true
    }

    unsafe fn register(
        &self,
        start: NonNull<u8>,
        size: usize,
        access: HostAccess,
    ) -> Result<Box<dyn Memory>> {
        self.0.check()?;
        // SAFETY: the caller's terms are the same.
        let allocation = unsafe { self.0.space.register(start, size, access) }?;
        Ok(Box::new(EmuMemory::new(
            Arc::new(allocation),
            0,
            MemoryKind::Host,
        )))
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
