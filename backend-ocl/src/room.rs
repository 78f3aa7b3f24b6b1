//! Makes sure of memory ahead of the calls of AMD's driver that do not survive a failed allocation.
//!
//! That driver shares its lower layers with HIP. Where they find no memory they abort, hang, or give
//! an error that names another cause. Other drivers need none of this.

use std::mem::MaybeUninit;

use anyroc_core::{Error, ErrorKind, MemoryKind, Queue, Region, Result};
use anyroc_support::lock;
use opencl3::memory::CL_MEM_READ_WRITE;

use crate::context::Context;
use crate::memory::OclMemory;
use crate::queue::OclQueue;
use crate::sys;

/// Enough for what the driver allocates for itself in one call, and more than it has cached.
const FOR_ONE_CALL: u64 = 8 << 20;
/// The driver copies a few bytes with a kernel or with the CPU, and this many with a DMA engine.
const ENGINE_COPY: usize = 256 << 10;

impl Context {
    /// Fails with `OutOfMemory` unless the driver can allocate `bytes` of device memory now.
    pub(crate) fn require_room(&self, bytes: u64) -> Result<()> {
        if !self.quirks.mishandles_failed_allocations {
            return Ok(());
        }
        let bytes = bytes.max(FOR_ONE_CALL);
        let size = bytes.min(self.info.max_allocation) as usize;
        // A buffer would prove nothing, since the driver puts one in host memory if it has to.
        // SAFETY: the context is alive, and the memory is freed without having been used.
        let has_room = unsafe {
            sys::table().is_none_or(|table| {
                let trial = table.clSVMAlloc(self.handle(), CL_MEM_READ_WRITE, size, 0);
                trial.is_none_or(|memory| {
                    !memory.is_null() && table.clSVMFree(self.handle(), memory).is_some()
                })
            })
        };
        has_room.then_some(()).ok_or_else(|| {
            let message = format!("out of memory: the driver cannot allocate {bytes} bytes");
            Error::new(ErrorKind::OutOfMemory, message)
        })
    }

    /// ROCr sets up each copy engine on its first use, which must not be left until memory has run
    /// out. The driver deals its two engines out to queues, so two queues make the first copies.
    pub(crate) fn start_copy_engines(&'static self) -> Result<()> {
        let mut are_started = lock(&self.copy_engines_are_started);
        if !self.quirks.mishandles_failed_allocations || *are_started {
            return Ok(());
        }
        let memory = OclMemory::allocate(self, ENGINE_COPY, MemoryKind::Device)?;
        let start = Region {
            memory: &memory,
            offset: 0,
        };
        let mut queues = [OclQueue::new(self)?, OclQueue::new(self)?];
        for queue in &mut queues {
            for size in [64, ENGINE_COPY] {
                // SAFETY: the buffer has this many bytes, and both calls wait.
                unsafe {
                    queue.write(start, &vec![0; size])?;
                    queue.read(&mut vec![MaybeUninit::uninit(); size], start)?;
                }
            }
        }
        *are_started = true;
        Ok(())
    }
}
