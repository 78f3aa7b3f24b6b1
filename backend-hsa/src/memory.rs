//! Memory from ROCr's pools. The host and the GPU see a block at the same address.

use std::ptr::{self, NonNull};

use anyroc_core::{Error, Memory, MemoryKind, Ownership, Region, Result, downcast};

use crate::gpu::Gpu;
use crate::host::host_pointer;
use crate::status::call;
use crate::sys;

/// A page-aligned allocation, freed on drop.
pub struct Block {
    gpu: &'static Gpu,
    address: u64,
}

impl Block {
    /// Host memory on which all of a kernel's atomics work. The host and the GPU see each other's
    /// writes only across a fence at system scope.
    pub fn on_host(gpu: &'static Gpu, size: usize) -> Result<Self> {
        Self::new(gpu, gpu.agent.pools.host, size, 0, "pinned host memory")
    }

    /// Host memory that needs no fence, for copies and for a kernel that talks to the host as it runs.
    pub fn coherent(gpu: &'static Gpu, size: usize) -> Result<Self> {
        let pool = gpu.agent.pools.coherent_host;
        Self::new(gpu, pool, size, 0, "pinned host memory")
    }

    pub fn on_device(gpu: &'static Gpu, size: usize) -> Result<Self> {
        Self::new(gpu, gpu.agent.pools.device, size, 0, "device memory")
    }

    /// Host memory for `size` bytes of kernel arguments.
    pub fn for_arguments(gpu: &'static Gpu, size: usize) -> Result<Self> {
        // Compilers widen scalar loads, so a kernel may read a little past its last argument.
        const OVER_READ: usize = 64;
        // Newer command processors prefetch arguments as they do code, and fault if they may not.
        let flags = if gpu.agent.quirks.has_executable_flag {
            sys::ALLOCATE_EXECUTABLE
        } else {
            0
        };
        Self::new(
            gpu,
            gpu.agent.pools.arguments,
            size + OVER_READ,
            flags,
            "memory for kernel arguments",
        )
    }

    fn new(
        gpu: &'static Gpu,
        pool: sys::Pool,
        size: usize,
        flags: u32,
        what: &str,
    ) -> Result<Self> {
        let explain =
            |error: Error| error.context(format_args!("cannot allocate {size} bytes of {what}"));
        let (mut address, pools) = (0, &gpu.agent.pools);
        // SAFETY: the pool is ROCr's.
        unsafe {
            call!(
                gpu.api,
                hsa_amd_memory_pool_allocate(pool, size, flags, &mut address)
            )
        }
        .map_err(explain)?;
        let block = Self { gpu, address };
        if [pools.host, pools.coherent_host, pools.arguments].contains(&pool) {
            // SAFETY: the address starts an allocation, and the list has one agent.
            unsafe {
                call!(
                    gpu.api,
                    hsa_amd_agents_allow_access(1, &gpu.agent.handle, ptr::null(), address)
                )
            }
            .map_err(explain)?;
        }
        Ok(block)
    }

    #[inline]
    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // After a fault the block is leaked, because there is no telling when the other queues and
        // the copy engines stop using it.
        if !self.gpu.health.is_lost() {
            // SAFETY: the block is ours, and its owner has waited for the device.
            unsafe { (self.gpu.api.hsa_amd_memory_pool_free)(self.address) };
        }
    }
}

/// One end of a copy.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: u64,
    pub on_host: bool,
}

impl Place {
    pub fn of(region: Region<'_>) -> Result<Self> {
        Ok(downcast::<HsaMemory>(region.memory)?
            .start
            .skip(region.offset))
    }

    pub fn on_host(address: u64) -> Self {
        Self {
            address,
            on_host: true,
        }
    }

    pub fn skip(self, bytes: usize) -> Self {
        Self {
            address: self.address + bytes as u64,
            ..self
        }
    }
}

pub struct HsaMemory {
    start: Place,
    _owned: Option<Block>,
}

impl HsaMemory {
    pub fn allocate(gpu: &'static Gpu, size: usize, kind: MemoryKind) -> Result<Self> {
        let block = match kind {
            MemoryKind::Device => Block::on_device(gpu, size)?,
            MemoryKind::Host => Block::on_host(gpu, size)?,
            MemoryKind::Pinned => Block::coherent(gpu, size)?,
            _ => return Err(Error::unsupported(format_args!("{kind:?} memory"))),
        };
        let start = Place {
            address: block.address,
            on_host: kind != MemoryKind::Device,
        };
        Ok(Self {
            start,
            _owned: Some(block),
        })
    }

    /// # Safety
    /// The GPU can use the address. If it is `Owned`, it starts an allocation from one of ROCr's pools.
    pub unsafe fn import(gpu: &'static Gpu, address: u64, ownership: Ownership) -> Self {
        let owned = (ownership == Ownership::Owned).then(|| Block { gpu, address });
        Self {
            start: Place {
                address,
                on_host: false,
            },
            _owned: owned,
        }
    }
}

// SAFETY: see `Hsa`.
unsafe impl Memory for HsaMemory {
    fn handle(&self) -> u64 {
        self.start.address
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(host_pointer(self.start.address)).filter(|_| self.start.on_host)
    }
}
