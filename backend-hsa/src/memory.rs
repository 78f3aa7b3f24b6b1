//! Memory from ROCr's pools, which the host and the GPU see at the same address, and the caller's
//! own memory, which they may not.

use std::ptr::{self, NonNull};
use std::sync::Mutex;

use anyroc_core::{
    Error, ErrorKind, HostAccess, Memory, MemoryKind, Ownership, Region, Result, downcast,
};
use anyroc_support::{Registration, lock};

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
    /// Where the GPU sees it.
    pub address: u64,
    /// Where the host sees it, if it is host memory.
    host: Option<u64>,
}

impl Place {
    pub fn of(region: Region<'_>) -> Result<Self> {
        Ok(downcast::<HsaMemory>(region.memory)?
            .start
            .skip(region.offset))
    }

    pub fn on_host(address: u64) -> Self {
        let host = Some(address);
        Self { address, host }
    }

    pub fn on_device(address: u64) -> Self {
        let host = None;
        Self { address, host }
    }

    pub fn is_on_host(self) -> bool {
        self.host.is_some()
    }

    pub fn host_pointer(self) -> Option<NonNull<u8>> {
        NonNull::new(host_pointer(self.host?))
    }

    pub fn skip(self, bytes: usize) -> Self {
        Self {
            address: self.address + bytes as u64,
            host: self.host.map(|host| host + bytes as u64),
        }
    }
}

pub struct HsaMemory {
    pub gpu: &'static Gpu,
    start: Place,
    block: Option<Block>,
    registration: Option<Registration>,
    /// The other GPUs that have been given access.
    peers: Mutex<Vec<sys::Agent>>,
}

impl HsaMemory {
    fn new(gpu: &'static Gpu, start: Place, block: Option<Block>) -> Self {
        Self {
            gpu,
            start,
            block,
            registration: None,
            peers: Mutex::default(),
        }
    }

    pub fn allocate(gpu: &'static Gpu, size: usize, kind: MemoryKind) -> Result<Self> {
        let block = match kind {
            MemoryKind::Device => Block::on_device(gpu, size)?,
            MemoryKind::Host => Block::on_host(gpu, size)?,
            MemoryKind::Pinned => Block::coherent(gpu, size)?,
            _ => return Err(Error::unsupported(format_args!("{kind:?} memory"))),
        };
        let start = match kind {
            MemoryKind::Device => Place::on_device(block.address),
            _ => Place::on_host(block.address),
        };
        Ok(Self::new(gpu, start, Some(block)))
    }

    /// # Safety
    /// The GPU can use the address. If it is `Owned`, it starts an allocation from one of ROCr's pools.
    pub unsafe fn import(gpu: &'static Gpu, address: u64, ownership: Ownership) -> Self {
        let block = (ownership == Ownership::Owned).then(|| Block { gpu, address });
        Self::new(gpu, Place::on_device(address), block)
    }

    /// Maps the caller's memory on every GPU as coarse-grained, so that all atomics work on it.
    ///
    /// # Safety
    /// The terms of [`Device::register`](anyroc_core::Device::register).
    pub unsafe fn register(
        gpu: &'static Gpu,
        start: NonNull<u8>,
        size: usize,
        access: HostAccess,
    ) -> Result<Self> {
        let pools = &gpu.agent.pools;
        let drops_atomics = pools.host == pools.coherent_host && !gpu.agent.info.shares_host_memory;
        if access != HostAccess::ReadOnly && drops_atomics {
            return Err(Error::unsupported(
                "writable loans of host memory, since ROCr has no pool in which their atomics would work",
            ));
        }
        let lock_pages = || {
            let (host, every_gpu, mut address) = (start.as_ptr(), ptr::null(), 0);
            // SAFETY: the caller keeps the bytes until they are unlocked.
            let locked = unsafe {
                call!(
                    gpu.api,
                    hsa_amd_memory_lock_to_pool(
                        host,
                        size,
                        every_gpu,
                        0,
                        pools.host,
                        0,
                        &mut address
                    )
                )
            };
            locked.map(|()| address).map_err(explain_refused_lock)
        };
        let (registration, address) =
            Registration::acquire(gpu.api, start, size, access, lock_pages)?;
        let host = Some(start.as_ptr().expose_provenance() as u64);
        let mut memory = Self::new(gpu, Place { address, host }, None);
        memory.registration = Some(registration);
        Ok(memory)
    }

    /// Lets `peer` reach this device memory.
    pub fn open_to(&self, peer: &Gpu) -> Result<()> {
        let mut peers = lock(&self.peers);
        if ptr::eq(self.gpu, peer) || peers.contains(&peer.agent.handle) {
            return Ok(());
        }
        let block = self.block.as_ref().ok_or_else(|| {
            Error::unsupported("direct copies between GPUs of memory that it did not allocate")
        })?;
        // The new list takes the place of the old one.
        let agents = [&peers[..], &[self.gpu.agent.handle, peer.agent.handle]].concat();
        let (count, no_flags) = (agents.len() as u32, ptr::null());
        // SAFETY: the address starts an allocation, and the list has that many agents.
        let allowed = unsafe {
            call!(
                self.gpu.api,
                hsa_amd_agents_allow_access(count, agents.as_ptr(), no_flags, block.address)
            )
        };
        // The kernel driver has the last word on whether PCIe leads from one GPU to the other.
        allowed.map_err(|cause| {
            Error::unsupported(format_args!("another GPU access to its memory: {cause}"))
        })?;
        peers.push(peer.agent.handle);
        Ok(())
    }
}

/// ROCr has one status for every range that the kernel driver refuses.
fn explain_refused_lock(error: Error) -> Error {
    if error.kind() == ErrorKind::OutOfMemory {
        return error.context("cannot lock the host memory");
    }
    let message = format!(
        "the driver refuses to lock this host memory ({error}). It may be too large, \
         or read-only on a kernel without shared virtual memory (HMM)"
    );
    Error::new(ErrorKind::Unsupported, message).with_source(error)
}

// SAFETY: see `Hsa`.
unsafe impl Memory for HsaMemory {
    fn handle(&self) -> u64 {
        self.start.address
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        self.start.host_pointer()
    }
}

impl Drop for HsaMemory {
    fn drop(&mut self) {
        // This is done even for a lost GPU, since the owner is about to use the bytes for something else.
        if let Some((registration, start)) = self.registration.take().zip(self.host_pointer()) {
            let unlock = self.gpu.api.hsa_amd_memory_unlock;
            // SAFETY: this range was locked, and its last user has gone.
            registration.release(|| _ = unsafe { unlock(start.as_ptr()) });
        }
    }
}
