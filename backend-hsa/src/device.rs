//! An open GPU.

use std::any::Any;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use anyroc_core::{
    Command, Device, DeviceInfo, Error, ErrorKind, HostAccess, Image, Memory, MemoryKind,
    Ownership, Program, Queue, RawHandle, Recording, Result, Settings,
};

use crate::context::Context;
use crate::engines::Engines;
use crate::gpu::Gpu;
use crate::memory::HsaMemory;
use crate::program::HsaProgram;
use crate::queue::HsaQueue;
use crate::recording::HsaRecording;
use crate::status::call;
use crate::sys;

const DEFAULT_RING_SIZE: u32 = 4096;

pub struct HsaDevice {
    context: Arc<Context>,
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
        Engines::set_up(gpu)?;
        Ok(Self {
            context: Arc::new(Context::new(gpu, settings.stack_size, ring_size)),
        })
    }

    /// The GPU, unless it is lost.
    fn gpu(&self) -> Result<&'static Gpu> {
        self.context.gpu.health.check().map(|()| self.context.gpu)
    }
}

/// Whether a link leads from `gpu` to the memory of `owner`.
fn can_map(gpu: &Gpu, owner: &Gpu) -> Result<bool> {
    let (agent, pool, mut access) = (gpu.agent.handle, owner.agent.pools.device, 0u32);
    let answer = (&raw mut access).cast();
    // SAFETY: both handles are ROCr's, and this attribute is one integer.
    unsafe {
        call!(
            gpu.api,
            hsa_amd_agent_memory_pool_get_info(agent, pool, sys::POOL_ACCESS, answer)
        )
    }?;
    Ok(access != sys::ACCESS_NEVER_ALLOWED)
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
        Ok(Box::new(HsaQueue::new(
            self.gpu()?,
            self.context.ring_size,
        )?))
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
        let recording = HsaRecording::new(self.gpu()?, commands, None)?;
        Ok(recording.map(|recording| Box::new(recording) as _))
    }

    unsafe fn record_graph(
        &self,
        commands: &[Command<'_>],
        after: &[Vec<usize>],
    ) -> Result<Option<Box<dyn Recording>>> {
        let recording = HsaRecording::new(self.gpu()?, commands, Some(after))?;
        Ok(recording.map(|recording| Box::new(recording) as _))
    }

    fn reach_peer(&self, peer: &dyn Device) -> Result<bool> {
        let Some(peer) = (peer as &dyn Any).downcast_ref::<Self>() else {
            return Ok(false);
        };
        let (own, other) = (self.gpu()?, peer.context.gpu);
        Ok(ptr::eq(own, other) || can_map(own, other)? && can_map(other, own)?)
    }

    unsafe fn register(
        &self,
        start: NonNull<u8>,
        size: usize,
        access: HostAccess,
    ) -> Result<Box<dyn Memory>> {
        // SAFETY: the caller's terms are the same.
        Ok(Box::new(unsafe {
            HsaMemory::register(self.gpu()?, start, size, access)
        }?))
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
