//! Asks whether memory can be had, ahead of HIP's calls that do not survive a failed allocation.
//!
//! HIP on AMD drops a command for which it finds no memory and reports success, or crashes. The CUDA
//! driver returns an error, so it needs none of this.

use std::ptr;

use anyroc_core::{Error, ErrorKind, Result};

use crate::context::Context;
use crate::memory::HipMemory;
use crate::sys::{self, Platform};

/// Enough for what HIP allocates for itself in one call, such as a queue or a graph's arguments.
pub const FOR_ONE_CALL: u64 = 8 << 20;
/// Enough for the hostcall buffer and the heap that HIP makes for the first kernel that declares them.
pub const FOR_HOSTCALL: u64 = 128 << 20;
/// Early HIP leaves ROCr's own allocations out of its count of free memory, so the count is trusted
/// only with this much to spare.
const MARGIN: u64 = 256 << 20;

impl Context {
    /// The bytes of device memory that HIP counts as free.
    pub fn free_memory(&self) -> Result<u64> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: it writes two integers.
        self.call("ask for the free memory", |hip| unsafe {
            (hip.hipMemGetInfo)(&mut free, &mut total)
        })?;
        Ok(free as u64)
    }

    /// The bytes of device memory that are free even if HIP's count is too high.
    pub fn surely_free_memory(&self) -> u64 {
        self.free_memory().unwrap_or(0).saturating_sub(MARGIN)
    }

    /// Fails with `OutOfMemory` unless the driver still pins host memory and has `bytes` of device memory.
    pub fn require_room(&self, bytes: u64) -> Result<()> {
        if !self.api.quirks.ignores_failed_allocations {
            return Ok(());
        }
        if !self.with(|| Ok(self.can_pin_a_page()))? {
            let message = "out of memory: the driver refuses to pin any more host memory";
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        if self.surely_free_memory() >= bytes {
            return Ok(());
        }
        // A trial gives the exact answer. It comes last because freeing it waits for every stream.
        // That wait is made first, or the trial could hold the scratch that a stream is waiting for.
        if let Platform::Amd(hip, _) = &self.api.platform {
            // SAFETY: it takes nothing.
            self.call("wait for the device", |_| unsafe {
                (hip.hipDeviceSynchronize)()
            })?;
        }
        HipMemory::on_device(*self, bytes.max(FOR_ONE_CALL) as usize).map(drop)
    }

    /// This goes to the ROCr beneath HIP, since HIP's own way to unpin waits for every stream.
    fn can_pin_a_page(&self) -> bool {
        #[repr(align(4096))]
        struct Page(#[expect(dead_code, reason = "only its address is used")] [u8; 4096]);

        let Platform::Amd(_, optional) = &self.api.platform else {
            return true;
        };
        let (Some(pin), Some(unpin)) =
            (optional.hsa_amd_memory_lock, optional.hsa_amd_memory_unlock)
        else {
            return true;
        };
        let mut page = Box::new(Page([0; 4096]));
        let host = ptr::from_mut(&mut *page).cast();
        // SAFETY: the page is ours, and is unpinned before it is freed. No agents means all of them.
        unsafe {
            let status = pin(
                host,
                size_of::<Page>(),
                ptr::null(),
                0,
                &mut ptr::null_mut(),
            );
            if status == sys::SUCCESS {
                unpin(host);
            }
            // ROCr's errors are no more precise than this, but one says that it has not been started.
            matches!(status, sys::SUCCESS | sys::amd::ROCR_NOT_INITIALIZED)
        }
    }
}
