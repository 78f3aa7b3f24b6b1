//! The vendors' own handles, for sharing objects with code outside anyroc.

use std::ffi::c_void;

/// A vendor's handle to a device, a queue or memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RawHandle {
    /// The ordinal that `hipSetDevice` takes.
    HipDevice(i32),
    /// A `hipStream_t` of HIP on AMD.
    HipStream(*mut c_void),
    /// A `CUcontext`: the device's primary context.
    CudaContext(*mut c_void),
    /// A `CUstream`.
    CudaStream(*mut c_void),
    /// A `cl_context`.
    ClContext(*mut c_void),
    /// An in-order `cl_command_queue`.
    ClQueue(*mut c_void),
    /// A `cl_mem`.
    ClMem(*mut c_void),
    /// An `hsa_agent_t`.
    HsaAgent(u64),
    /// An address in device memory.
    DevicePointer(u64),
}

/// Who releases a handle that is given to anyroc.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ownership {
    /// The caller, after anyroc and the device have finished with it.
    Borrowed,
    /// anyroc, with the vendor's usual call.
    Owned,
}
