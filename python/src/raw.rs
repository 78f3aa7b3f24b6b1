//! The vendors' handles, which are plain integers in Python.

use std::ffi::c_void;

use anyroc::{Device, Error, RawHandle, Result};

/// What kind of handle it is, and its value.
pub fn describe(handle: RawHandle) -> (&'static str, u64) {
    use RawHandle::*;
    match handle {
        HipDevice(ordinal) => ("hip", ordinal as u64),
        HipStream(pointer) => ("hip", pointer as u64),
        CudaContext(pointer) | CudaStream(pointer) => ("cuda", pointer as u64),
        ClContext(pointer) | ClQueue(pointer) | ClMem(pointer) => ("opencl", pointer as u64),
        HsaAgent(agent) => ("hsa", agent),
        DevicePointer(address) => ("pointer", address),
        _ => ("other", 0),
    }
}

fn handle_of(device: &Device) -> Option<RawHandle> {
    // SAFETY: only its kind is looked at.
    unsafe { device.raw() }
}

/// A stream or a command queue, of the kind that `device` has.
pub fn stream(device: &Device, handle: usize) -> Result<RawHandle> {
    let pointer = handle as *mut c_void;
    match handle_of(device) {
        Some(RawHandle::HipDevice(_)) => Ok(RawHandle::HipStream(pointer)),
        Some(RawHandle::CudaContext(_)) => Ok(RawHandle::CudaStream(pointer)),
        Some(RawHandle::ClContext(_)) => Ok(RawHandle::ClQueue(pointer)),
        _ => Err(Error::unsupported("a raw queue")),
    }
}

/// Memory, of the kind that `device` has.
pub fn memory(device: &Device, handle: u64) -> RawHandle {
    match handle_of(device) {
        Some(RawHandle::ClContext(_)) => RawHandle::ClMem(handle as *mut c_void),
        _ => RawHandle::DevicePointer(handle),
    }
}
