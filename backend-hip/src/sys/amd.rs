//! What is particular to HIP on AMD.

use std::ffi::{c_char, c_int, c_uint, c_void};

use anyroc_core::{Result, Settings};
use anyroc_support::function_table;
use anyroc_support::library::{self, LibrarySpec};

use super::common::{self, Address, Attributes, Handle, Status};

const LIBRARY: LibrarySpec = LibrarySpec {
    title: "HIP",
    linux_names: &[
        "libamdhip64.so.7",
        "libamdhip64.so.6",
        "libamdhip64.so.5",
        "libamdhip64.so",
    ],
    windows_names: &["amdhip64_##.dll", "amdhip64_#.dll", "amdhip64.dll"],
    in_rocm: true,
    cure: "With an AMD GPU, install ROCm's HIP runtime, or set ROCM_PATH to where it is.",
};

/// HIP's numbers for the device attributes, which have not changed since 5.0.
pub const ATTRIBUTES: Attributes = Attributes {
    max_group_size: 56,
    max_group_dims: 26,
    max_groups: 29,
    max_group_memory: 74,
    compute_units: 63,
    wave_size: 87,
    integrated: 16,
};

/// `hipDeviceAttributeHostNativeAtomicSupported`. HIP before 6 always answers no.
pub const HAS_HOST_ATOMICS: c_int = 15;
/// `hipDeviceAttributeMaxThreadsPerMultiProcessor`.
pub const WORK_ITEMS_PER_UNIT: c_int = 57;
/// `hipHostMallocNonCoherent`, which asks for coarse-grained memory.
pub const HOST_NON_COHERENT: c_uint = 0x8000_0000;
/// `hipErrorIllegalState`.
pub const ILLEGAL_STATE: Status = 401;
/// `HSA_STATUS_ERROR_NOT_INITIALIZED`.
pub const ROCR_NOT_INITIALIZED: Status = 0x100b;

/// `hipMemcpyDefault`: the addresses tell the direction.
pub const COPY_BY_ADDRESS: c_int = 4;
/// `hipMemcpyDeviceToDevice`, which covers pinned memory too. A 2D copy by address adds the offset
/// into pinned memory twice on 5.7.
pub const COPY_ON_DEVICE: c_int = 3;

/// Room for any version of `hipDeviceProp_t`.
#[repr(C, align(16))]
pub struct Properties(pub [u8; 4096]);

pub type GetProperties = unsafe extern "C" fn(properties: *mut Properties, device: c_int) -> Status;

/// Where `hipGetDeviceProperties` puts `gcnArchName`, in every version.
pub const TARGET_OFFSET: usize = 396;
/// Where `hipGetDevicePropertiesR0600` puts `gcnArchName`.
pub const TARGET_OFFSET_R0600: usize = 1160;

/// `hipKernelNodeParams`.
#[repr(C)]
pub struct KernelNode {
    pub group_size: [c_uint; 3],
    pub extra: *mut *mut c_void,
    pub function: Handle,
    pub groups: [c_uint; 3],
    pub arguments: *mut *mut c_void,
    pub group_memory: c_uint,
}

/// `hipMemsetParams`.
#[repr(C)]
pub struct FillNode {
    pub to: Address,
    pub element_size: c_uint,
    pub height: usize,
    pub pitch: usize,
    pub value: c_uint,
    pub width: usize,
}

function_table! {
    pub struct Table {
        required {
            fn hipGetErrorName(status: Status) -> *const c_char;
            fn hipGetLastError() -> Status;
            fn hipDeviceSynchronize() -> Status;
            fn hipGetDevice(ordinal: *mut c_int) -> Status;
            fn hipSetDevice(ordinal: c_int) -> Status;
            fn hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint) -> Status;
            fn hipGetDeviceProperties(properties: *mut Properties, device: c_int) -> Status;
            fn hipMemcpyAsync(to: Address, from: Address, size: usize, kind: c_int, stream: Handle) -> Status;
            fn hipMemcpy2DAsync(to: Address, to_pitch: usize, from: Address, from_pitch: usize, width: usize, rows: usize, kind: c_int, stream: Handle) -> Status;
            fn hipGraphAddMemcpyNode1D(added: *mut Handle, graph: Handle, after: *const Handle, count: usize, to: Address, from: Address, size: usize, kind: c_int) -> Status;
            fn hipGraphAddMemsetNode(added: *mut Handle, graph: Handle, after: *const Handle, count: usize, node: *const FillNode) -> Status;
        }
    }
    also link_with_hip_sys;
}

function_table! {
    /// Functions that came after 5.2, and those of the ROCr that HIP has loaded.
    #[derive(Default)]
    pub struct Optional {
        required {}
        optional {
            fn hipGetDevicePropertiesR0600(properties: *mut Properties, device: c_int) -> Status;
            fn hipDeviceSetLimit(limit: c_int, value: usize) -> Status;
            fn hsa_amd_memory_lock(host: *mut c_void, size: usize, agents: *const u64, count: c_int, mapped: *mut *mut c_void) -> Status;
            fn hsa_amd_memory_unlock(host: *mut c_void) -> Status;
        }
    }
}

#[cfg(feature = "linked")]
pub fn load(_: &Settings) -> Result<(common::Table, Table, Optional)> {
    // Linked or not, HIP brings in a compiler that may clash with an OpenCL driver's.
    let loaded = LIBRARY
        .linux_names
        .iter()
        .find(|name| library::is_loaded(name));
    if let Some(path) = loaded.and_then(|name| library::locate_on_system(name)) {
        library::admit(LIBRARY.title, &path)?;
    }
    Ok((
        common::Table::linked(),
        Table::linked(),
        Optional::default(),
    ))
}

#[cfg(not(feature = "linked"))]
pub fn load(settings: &Settings) -> Result<(common::Table, Table, Optional)> {
    let library = library::Library::load(&LIBRARY, settings)?;
    let hip_name = |name: &str, _cuda_symbol: &str| library.required_symbol(name);
    // SAFETY: this is HIP, and the signatures are its header's.
    unsafe {
        Ok((
            common::Table::load(&hip_name)?,
            Table::load(&library)?,
            Optional::load(&library)?,
        ))
    }
}
