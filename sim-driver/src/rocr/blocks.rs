//! Tells the checker of each block of memory that ROCr hands out or takes back.

use super::{SUCCESS, Status, hooks, machine};

hooks! {
    fn hsa_amd_memory_pool_allocate(pool: u64, size: u64, flags: u32, address: *mut u64) |next| {
        allocated(next(pool, size, flags, address), address, size)
    }

    fn hsa_memory_allocate(region: u64, size: u64, address: *mut u64) |next| {
        allocated(next(region, size, address), address, size)
    }

    fn hsa_amd_memory_pool_free(address: u64) |next| {
        free(address, next)
    }

    fn hsa_memory_free(address: u64) |next| {
        free(address, next)
    }
}

fn allocated(status: Status, address: *const u64, size: u64) -> Status {
    if let (SUCCESS, Some(check)) = (status, &machine().check) {
        // SAFETY: ROCr has just stored the address there.
        let start = unsafe { address.read_unaligned() };
        check.allocated(&machine().memory, start..start + size);
    }
    status
}

fn free(address: u64, next: extern "C" fn(u64) -> Status) -> Status {
    match &machine().check {
        Some(check) => check.free(address, || next(address)),
        None => next(address),
    }
}
