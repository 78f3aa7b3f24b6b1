//! What is particular to the CUDA driver.

use std::ffi::{c_char, c_int, c_uint, c_void};

use anyroc_core::{Result, Settings};
use anyroc_support::function_table;
use anyroc_support::library::{Library, LibrarySpec};

use super::common::{self, Address, Attributes, Handle, Status};

const LIBRARY: LibrarySpec = LibrarySpec {
    title: "the CUDA driver",
    linux_names: &["libcuda.so.1"],
    windows_names: &["nvcuda.dll"],
    in_rocm: false,
    cure: "With an NVIDIA GPU, install its driver, version 550 or later.",
};

pub const ATTRIBUTES: Attributes = Attributes {
    max_group_size: 1,
    max_group_dims: 2,
    max_groups: 5,
    // This is the opt-in limit on shared memory, to which each kernel's own limit is raised.
    max_group_memory: 97,
    compute_units: 16,
    wave_size: 10,
    integrated: 18,
};
pub const CAPABILITY_MAJOR: c_int = 75;
pub const CAPABILITY_MINOR: c_int = 76;
pub const USES_HOST_PAGE_TABLES: c_int = 100;
pub const REGISTERS_READ_ONLY: c_int = 113;

pub const REGISTER_READ_ONLY: c_uint = 8;
pub const POINTER_MEMORY_TYPE: c_int = 2;
pub const JIT_ERROR_LOG: c_int = 5;
pub const JIT_ERROR_LOG_SIZE: c_int = 6;
/// `CU_MEMORYTYPE_UNIFIED`, with which the driver tells host from device memory by the address.
const MEMORY_UNIFIED: c_int = 4;

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
#[repr(C)]
pub struct KernelNode {
    pub function: Handle,
    pub groups: [c_uint; 3],
    pub group_size: [c_uint; 3],
    pub group_memory: c_uint,
    pub arguments: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

/// `CUDA_MEMSET_NODE_PARAMS_v1`.
#[repr(C)]
pub struct FillNode {
    pub to: Address,
    pub pitch: usize,
    pub value: c_uint,
    pub element_size: c_uint,
    pub width: usize,
    pub height: usize,
}

/// The fields of `CUDA_MEMCPY2D_v2` that describe one side.
#[derive(Default)]
#[repr(C)]
pub struct Side2d {
    origin: [usize; 2],
    memory_type: c_int,
    host: usize,
    address: Address,
    array: usize,
    pitch: usize,
}

impl Side2d {
    pub fn new(address: Address, pitch: usize) -> Self {
        Self {
            memory_type: MEMORY_UNIFIED,
            address,
            pitch,
            ..Self::default()
        }
    }
}

/// `CUDA_MEMCPY2D_v2`.
#[repr(C)]
pub struct Copy2d {
    pub from: Side2d,
    pub to: Side2d,
    pub width: usize,
    pub rows: usize,
}

/// The fields of `CUDA_MEMCPY3D_v2` that describe one side.
#[derive(Default)]
#[repr(C)]
struct Side3d {
    origin: [usize; 3],
    level: usize,
    memory_type: c_int,
    host: usize,
    address: Address,
    array: usize,
    reserved: usize,
    pitch: usize,
    height: usize,
}

/// `CUDA_MEMCPY3D_v2`.
#[repr(C)]
pub struct Copy3d {
    from: Side3d,
    to: Side3d,
    extent: [usize; 3],
}

impl Copy3d {
    /// A copy of one row.
    pub fn linear(to: Address, from: Address, size: usize) -> Self {
        let side = |address| Side3d {
            memory_type: MEMORY_UNIFIED,
            address,
            pitch: size,
            height: 1,
            ..Side3d::default()
        };
        Self {
            from: side(from),
            to: side(to),
            extent: [size, 1, 1],
        }
    }
}

function_table! {
    pub struct Table {
        required {
            fn cuGetErrorName(status: Status, name: *mut *const c_char) -> Status;
            fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int) -> Status;
            fn cuCtxGetCurrent(context: *mut Handle) -> Status;
            fn cuCtxSetCurrent(context: Handle) -> Status;
            fn cuCtxPushCurrent(context: Handle) -> Status = "cuCtxPushCurrent_v2";
            fn cuCtxPopCurrent(context: *mut Handle) -> Status = "cuCtxPopCurrent_v2";
            fn cuCtxSetLimit(limit: c_int, value: usize) -> Status;
            fn cuCtxEnablePeerAccess(peer: Handle, flags: c_uint) -> Status;
            fn cuPointerGetAttributes(count: c_uint, attributes: *mut c_int, values: *mut *mut c_void, address: Address) -> Status;
            fn cuMemcpyAsync(to: Address, from: Address, size: usize, stream: Handle) -> Status;
            fn cuMemcpy2DAsync(copy: *const Copy2d, stream: Handle) -> Status = "cuMemcpy2DAsync_v2";
            fn cuModuleGetFunctionCount(count: *mut c_uint, module: Handle) -> Status;
            fn cuModuleEnumerateFunctions(functions: *mut Handle, count: c_uint, module: Handle) -> Status;
            fn cuFuncGetName(name: *mut *const c_char, function: Handle) -> Status;
            fn cuFuncGetParamInfo(function: Handle, index: usize, offset: *mut usize, size: *mut usize) -> Status;
            fn cuFuncSetAttribute(function: Handle, attribute: c_int, value: c_int) -> Status;
            fn cuGraphAddMemcpyNode(added: *mut Handle, graph: Handle, after: *const Handle, count: usize, copy: *const Copy3d, context: Handle) -> Status;
            fn cuGraphAddMemsetNode(added: *mut Handle, graph: Handle, after: *const Handle, count: usize, node: *const FillNode, context: Handle) -> Status;
        }
    }
}

pub fn load(settings: &Settings) -> Result<(common::Table, Table)> {
    let library = Library::load(&LIBRARY, settings)?;
    // SAFETY: this is the CUDA driver, and the signatures are its header's.
    unsafe { Ok((common::Table::load(&library)?, Table::load(&library)?)) }
}
