//! The types, constants and functions that both platforms have.

use std::ffi::{c_char, c_int, c_uint, c_void};

use anyroc_support::function_table;

/// `hipError_t` or `CUresult`. The two agree on every code that this crate looks at.
pub type Status = c_int;
/// `hipDeviceptr_t` or `CUdeviceptr`.
pub type Address = u64;

/// A stream, event, module, function, graph, node or context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(pub *mut c_void);

// SAFETY: a handle is only ever passed back to the library, which takes it on any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub const NULL: Self = Self(std::ptr::null_mut());
}

pub const SUCCESS: Status = 0;
pub const INVALID_VALUE: Status = 1;
pub const OUT_OF_MEMORY: Status = 2;
pub const NO_DEVICE: Status = 100;
pub const INVALID_DEVICE: Status = 101;
pub const NO_BINARY_FOR_GPU: Status = 209;
pub const NOT_FOUND: Status = 500;
pub const NOT_READY: Status = 600;
pub const LAUNCH_OUT_OF_RESOURCES: Status = 701;
pub const PEER_ALREADY_ENABLED: Status = 704;
pub const NOT_SUPPORTED: Status = 801;

pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const STREAM_PER_THREAD: usize = 2;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
pub const HOST_PORTABLE: c_uint = 1;
pub const HOST_MAPPED: c_uint = 2;
pub const REGISTER_PORTABLE: c_uint = 1;
pub const REGISTER_MAPPED: c_uint = 2;
pub const CAPTURE_RELAXED: c_int = 2;
pub const LIMIT_STACK_SIZE: c_int = 0;

pub const FUNCTION_MAX_THREADS: c_int = 0;
pub const FUNCTION_SHARED_BYTES: c_int = 1;
pub const FUNCTION_LOCAL_BYTES: c_int = 3;
pub const FUNCTION_REGISTERS: c_int = 4;
pub const FUNCTION_MAX_DYNAMIC_SHARED_BYTES: c_int = 8;

/// A platform's numbers for the device attributes that both have.
pub struct Attributes {
    pub max_group_size: c_int,
    /// The attribute for x. Those for y and z are the next two numbers.
    pub max_group_dims: c_int,
    /// The attribute for x. Those for y and z are the next two numbers.
    pub max_groups: c_int,
    pub max_group_memory: c_int,
    pub compute_units: c_int,
    pub wave_size: c_int,
    pub integrated: c_int,
}

function_table! {
    /// What both platforms offer, under HIP's names. The symbols are CUDA's.
    pub struct Table {
        required {
            fn hipInit(flags: c_uint) -> Status = "cuInit";
            fn hipRuntimeGetVersion(version: *mut c_int) -> Status = "cuDriverGetVersion";
            fn hipGetDeviceCount(count: *mut c_int) -> Status = "cuDeviceGetCount";
            fn hipDeviceGet(device: *mut c_int, ordinal: c_int) -> Status = "cuDeviceGet";
            fn hipDeviceGetName(name: *mut c_char, size: c_int, device: c_int) -> Status = "cuDeviceGetName";
            fn hipDeviceGetPCIBusId(id: *mut c_char, size: c_int, device: c_int) -> Status = "cuDeviceGetPCIBusId";
            fn hipDeviceGetUuid(uuid: *mut [u8; 16], device: c_int) -> Status = "cuDeviceGetUuid_v2";
            fn hipDeviceTotalMem(bytes: *mut usize, device: c_int) -> Status = "cuDeviceTotalMem_v2";
            fn hipDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int) -> Status = "cuDeviceGetAttribute";
            fn hipDeviceCanAccessPeer(answer: *mut c_int, device: c_int, peer: c_int) -> Status = "cuDeviceCanAccessPeer";
            fn hipDeviceGetLimit(value: *mut usize, limit: c_int) -> Status = "cuCtxGetLimit";

            fn hipMemGetInfo(free: *mut usize, total: *mut usize) -> Status = "cuMemGetInfo_v2";
            fn hipMalloc(address: *mut Address, size: usize) -> Status = "cuMemAlloc_v2";
            fn hipFree(address: Address) -> Status = "cuMemFree_v2";
            fn hipHostMalloc(host: *mut *mut c_void, size: usize, flags: c_uint) -> Status = "cuMemHostAlloc";
            fn hipHostFree(host: *mut c_void) -> Status = "cuMemFreeHost";
            fn hipHostRegister(host: *mut c_void, size: usize, flags: c_uint) -> Status = "cuMemHostRegister_v2";
            fn hipHostUnregister(host: *mut c_void) -> Status = "cuMemHostUnregister";
            fn hipHostGetDevicePointer(address: *mut Address, host: *mut c_void, flags: c_uint) -> Status = "cuMemHostGetDevicePointer_v2";
            fn hipMemcpyHtoDAsync(to: Address, from: *const c_void, size: usize, stream: Handle) -> Status = "cuMemcpyHtoDAsync_v2";
            fn hipMemcpyDtoHAsync(to: *mut c_void, from: Address, size: usize, stream: Handle) -> Status = "cuMemcpyDtoHAsync_v2";
            fn hipMemsetD8Async(to: Address, value: u8, count: usize, stream: Handle) -> Status = "cuMemsetD8Async";
            fn hipMemsetD16Async(to: Address, value: u16, count: usize, stream: Handle) -> Status = "cuMemsetD16Async";
            fn hipMemsetD32Async(to: Address, value: u32, count: usize, stream: Handle) -> Status = "cuMemsetD32Async";

            fn hipModuleLoadDataEx(module: *mut Handle, image: *const c_void, count: c_uint, options: *mut c_int, values: *mut *mut c_void) -> Status = "cuModuleLoadDataEx";
            fn hipModuleUnload(module: Handle) -> Status = "cuModuleUnload";
            fn hipModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char) -> Status = "cuModuleGetFunction";
            fn hipModuleGetGlobal(address: *mut Address, size: *mut usize, module: Handle, name: *const c_char) -> Status = "cuModuleGetGlobal_v2";
            fn hipFuncGetAttribute(value: *mut c_int, attribute: c_int, function: Handle) -> Status = "cuFuncGetAttribute";
            fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(groups: *mut c_int, function: Handle, group_size: c_int, group_memory: usize) -> Status = "cuOccupancyMaxActiveBlocksPerMultiprocessor";
            fn hipModuleLaunchKernel(function: Handle, groups_x: c_uint, groups_y: c_uint, groups_z: c_uint, size_x: c_uint, size_y: c_uint, size_z: c_uint, group_memory: c_uint, stream: Handle, arguments: *mut *mut c_void, extra: *mut *mut c_void) -> Status = "cuLaunchKernel";

            fn hipStreamCreateWithFlags(stream: *mut Handle, flags: c_uint) -> Status = "cuStreamCreate";
            fn hipStreamDestroy(stream: Handle) -> Status = "cuStreamDestroy_v2";
            fn hipStreamQuery(stream: Handle) -> Status = "cuStreamQuery";
            fn hipStreamSynchronize(stream: Handle) -> Status = "cuStreamSynchronize";
            fn hipStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) -> Status = "cuStreamWaitEvent";
            fn hipStreamBeginCapture(stream: Handle, mode: c_int) -> Status = "cuStreamBeginCapture_v2";
            fn hipStreamEndCapture(stream: Handle, graph: *mut Handle) -> Status = "cuStreamEndCapture";
            fn hipEventCreateWithFlags(event: *mut Handle, flags: c_uint) -> Status = "cuEventCreate";
            fn hipEventDestroy(event: Handle) -> Status = "cuEventDestroy_v2";
            fn hipEventRecord(event: Handle, stream: Handle) -> Status = "cuEventRecord";
            fn hipEventQuery(event: Handle) -> Status = "cuEventQuery";
            fn hipEventSynchronize(event: Handle) -> Status = "cuEventSynchronize";
            fn hipEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle) -> Status = "cuEventElapsedTime";

            fn hipGraphCreate(graph: *mut Handle, flags: c_uint) -> Status = "cuGraphCreate";
            fn hipGraphDestroy(graph: Handle) -> Status = "cuGraphDestroy";
            fn hipGraphInstantiateWithFlags(executable: *mut Handle, graph: Handle, flags: u64) -> Status = "cuGraphInstantiateWithFlags";
            fn hipGraphExecDestroy(executable: Handle) -> Status = "cuGraphExecDestroy";
            fn hipGraphLaunch(executable: Handle, stream: Handle) -> Status = "cuGraphLaunch";
            fn hipGraphAddEmptyNode(added: *mut Handle, graph: Handle, after: *const Handle, count: usize) -> Status = "cuGraphAddEmptyNode";
            fn hipGraphAddChildGraphNode(added: *mut Handle, graph: Handle, after: *const Handle, count: usize, child: Handle) -> Status = "cuGraphAddChildGraphNode";
            // `node` is the platform's own `KernelNode`. CUDA's unversioned names take its first layout.
            fn hipGraphAddKernelNode(added: *mut Handle, graph: Handle, after: *const Handle, count: usize, node: *const c_void) -> Status = "cuGraphAddKernelNode";
            fn hipGraphExecKernelNodeSetParams(executable: Handle, which: Handle, node: *const c_void) -> Status = "cuGraphExecKernelNodeSetParams";
        }
    }
    also link_with_hip_sys;
}

/// `hipDeviceSetLimit` or `cuCtxSetLimit`. HIP 5.2 lacks it.
pub type SetLimit = unsafe extern "C" fn(limit: c_int, value: usize) -> Status;
