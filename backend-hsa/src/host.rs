//! The host's view of memory that ROCr has mapped at one address for it and for the GPU.

use std::ptr;

/// The host's pointer to an address in host memory that ROCr mapped.
#[inline]
pub fn host_pointer(address: u64) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address as usize)
}

/// Starts to fetch these bytes into the CPU's cache for writing. The device has read a ring since
/// the host last wrote to it, so stores would miss the cache, and the caller's next atomic
/// operation would wait for each of them.
#[inline]
pub fn prefetch(address: u64, size: usize) {
    for line in (address..address + size as u64).step_by(64) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: it is a hint, which never faults.
        unsafe {
            std::arch::asm!("prefetchw [{}]", in(reg) line, options(nostack, readonly, preserves_flags));
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = line;
    }
}
