//! An open GPU.

use std::sync::Arc;

use anyroc_core::{
    Command, Device, DeviceInfo, Error, ErrorKind, Image, Memory, MemoryKind, Ownership, Program,
    Queue, RawHandle, Recording, Result, Settings,
};

use crate::context::Context;
use crate::gpu::Gpu;
use crate::memory::HsaMemory;
use crate::program::HsaProgram;
use crate::queue::HsaQueue;
use crate::recording::HsaRecording;
use crate::{sys, transfer};

const DEFAULT_RING_SIZE: u32 = 4096;

pub struct HsaDevice {
    context: Arc<Context>,
    ring_size: u32,
}

impl HsaDevice {
    pub fn open(gpu: &'static Gpu, settings: &Settings) -> Result<Self> {
        gpu.health.check()?;
        let (fewest, most) = gpu.agent.ring_sizes;
        let ring_size = settings
            .queue_size
            .unwrap_or(DEFAULT_RING_SIZE.max(fewest).min(most));
        if !ring_size.is_power_of_two() || !(fewest..=most).contains(&ring_size) {
            let message = format!(
                "queue_size is {ring_size}, but must be a power of two from {fewest} to {most}"
            );
            return Err(Error::new(ErrorKind::Config, message));
        }
        gpu.engines.set_up_once(|| transfer::start_engines(gpu))?;
        Ok(Self {
            context: Arc::new(Context::new(gpu, settings.stack_size)),
            ring_size,
        })
    }

    /// The GPU, unless it is lost.
    fn gpu(&self) -> Result<&'static Gpu> {
        self.context.gpu.health.check().map(|()| self.context.gpu)
    }
}

// SAFETY: see `Hsa`.
unsafe impl Device for HsaDevice {
    fn info(&self) -> &DeviceInfo {
        &self.context.gpu.agent.info
    }

    fn free_memory(&self) -> Result<Option<u64>> {
        let gpu = self.gpu()?;
        // Older runtimes and kernel drivers cannot tell, and an APU can report more than its total.
        let free = gpu.api.agent_info(gpu.agent.handle, sys::AGENT_FREE_MEMORY);
        Ok(free.ok().map(|free| free.min(gpu.agent.info.total_memory)))
    }

    fn allocate(&self, size: usize, kind: MemoryKind) -> Result<Box<dyn Memory>> {
        let gpu = self.gpu()?;
        if kind == MemoryKind::Device {
            let free = || self.free_memory().ok().flatten();
            gpu.scratch.admit_allocation(size as u64, free)?;
        }
        let memory = HsaMemory::allocate(gpu, size, kind)?;
        if kind == MemoryKind::Device {
            gpu.scratch
                .note_allocation(|bytes| gpu.require_room(bytes))?;
        }
        Ok(Box::new(memory))
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(HsaQueue::new(self.gpu()?, self.ring_size)?))
    }

    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Program>> {
        self.gpu()?;
        let Image::CodeObject(object) = image else {
            return Err(Error::unsupported("binaries other than AMD code objects"));
        };
        // SAFETY: the caller vouches for the init and fini kernels.
        Ok(Box::new(unsafe {
            HsaProgram::load(self.context.clone(), object)
        }?))
    }

    unsafe fn record(&self, commands: &[Command<'_>]) -> Result<Option<Box<dyn Recording>>> {
        Ok(HsaRecording::new(self.gpu()?, commands)?.map(|recording| Box::new(recording) as _))
    }

    fn raw(&self) -> Option<RawHandle> {
        Some(RawHandle::HsaAgent(self.context.gpu.agent.handle))
    }

    unsafe fn import_memory(
        &self,
        handle: RawHandle,
        _size: usize,
        ownership: Ownership,
    ) -> Result<Box<dyn Memory>> {
        let RawHandle::DevicePointer(address) = handle else {
            return Err(Error::unsupported(format_args!("a buffer from {handle:?}")));
        };
        // SAFETY: the caller vouches for the address.
        Ok(Box::new(unsafe {
            HsaMemory::import(self.gpu()?, address, ownership)
        }))
    }
}
