//! An open device, and what it is.

use std::ffi::c_char;

use anyroc::{Device, DeviceInfo, DeviceKind, Feature, Language, Result};

use self::anyroc_feature::*;
use crate::boundary::{OutStruct, Texts, borrow, call, refuse, release};
use crate::status::anyroc_status;

/// An open GPU or CPU, from anyroc_device_open.
pub struct anyroc_device {
    pub(crate) inner: Device,
    texts: Texts,
}

impl From<Device> for anyroc_device {
    fn from(inner: Device) -> Self {
        let texts = Texts::default();
        Self { inner, texts }
    }
}

/// Something that a device can have, and that a selector can require. Each is one bit of a set.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum anyroc_feature {
    /// It is a GPU or another accelerator.
    ANYROC_FEATURE_GPU = 1,
    /// It is the host's processor, natively or by emulation.
    ANYROC_FEATURE_CPU = 2,
    /// It loads AMD code objects, and runs AMDGPU assembly and LLVM IR.
    ANYROC_FEATURE_CODE_OBJECTS = 4,
    /// It runs sources in OpenCL C.
    ANYROC_FEATURE_OPENCL_SOURCES = 8,
    /// It runs sources in HIP C++.
    ANYROC_FEATURE_HIP_SOURCES = 16,
    /// It computes with 16-bit floats.
    ANYROC_FEATURE_F16 = 32,
    /// It computes with 64-bit floats.
    ANYROC_FEATURE_F64 = 64,
    /// It shares device pointers and streams with HIP code, or with CUDA code on NVIDIA.
    ANYROC_FEATURE_HIP_INTEROP = 128,
    /// It shares buffers and command queues with OpenCL code.
    ANYROC_FEATURE_OPENCL_INTEROP = 256,
}

#[rustfmt::skip]
const FEATURES: [(anyroc_feature, Feature); 9] = [
    (ANYROC_FEATURE_GPU, Feature::Kind(DeviceKind::Gpu)),
    (ANYROC_FEATURE_CPU, Feature::Kind(DeviceKind::Cpu)),
    (ANYROC_FEATURE_CODE_OBJECTS, Feature::CodeObjects),
    (ANYROC_FEATURE_OPENCL_SOURCES, Feature::Language(Language::OpenCl)),
    (ANYROC_FEATURE_HIP_SOURCES, Feature::Language(Language::Hip)),
    (ANYROC_FEATURE_F16, Feature::F16),
    (ANYROC_FEATURE_F64, Feature::F64),
    (ANYROC_FEATURE_HIP_INTEROP, Feature::HipInterop),
    (ANYROC_FEATURE_OPENCL_INTEROP, Feature::OpenClInterop),
];

fn bits_of(has: impl Fn(Feature) -> bool) -> u64 {
    let present = FEATURES.into_iter().filter(|(_, feature)| has(*feature));
    present.map(|(bit, _)| bit as u64).sum()
}

pub(crate) fn features_in(bits: u64) -> Result<impl Iterator<Item = Feature>> {
    match bits & !bits_of(|_| true) {
        0 => Ok((FEATURES.into_iter())
            .filter_map(move |(bit, feature)| (bits & bit as u64 != 0).then_some(feature))),
        unknown => Err(refuse(format!(
            "expected `required_features` to be a set of anyroc_feature, but it has the bits {unknown:#x}"
        ))),
    }
}

/// What a device is and what it can do. What its backend cannot tell is 0 or NULL.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_device_info {
    /// The size of this struct.
    pub struct_size: usize,
    /// The product's name.
    pub name: *const c_char,
    /// The name of its backend: "hip", "hsa", "opencl" or "emu".
    pub backend: *const c_char,
    /// Its place among the devices of that backend.
    pub index: usize,
    /// AMD's full target ID, such as "gfx90a:sramecc+:xnack-", or NVIDIA's architecture, such as "sm_90".
    pub target: *const c_char,
    /// Its PCI address, such as "0000:03:00.0".
    pub pci_address: *const c_char,
    /// The version of the vendor's runtime or driver.
    pub driver_version: *const c_char,
    /// The vendor's names of its extensions, with spaces between them.
    pub extensions: *const c_char,
    /// The vendor's unique ID.
    pub uuid: [u8; 16],
    /// The values of anyroc_feature that it has, joined with `|`.
    pub features: u64,
    /// The bytes of device memory.
    pub total_memory: u64,
    /// The bytes in the largest single allocation.
    pub max_allocation: u64,
    /// A slice that is a kernel's argument must start at a multiple of this many bytes. It is 1 except
    /// on OpenCL.
    pub sub_range_alignment: usize,
    /// The parts that each hold whole groups: compute units, multiprocessors or cores.
    pub compute_units: u32,
    /// The work-items that run in lockstep, unless a kernel says otherwise.
    pub wave_size: u32,
    /// The work-items in the largest group.
    pub max_group_size: u32,
    /// The largest extent of a group in each dimension.
    pub max_group_dims: [u32; 3],
    /// The most groups in each dimension.
    pub max_groups: [u32; 3],
    /// The bytes of group memory (LDS, shared memory) that a group can have.
    pub max_group_memory: u32,
    /// The highest version of AMD code object that it loads.
    pub max_code_object_version: u32,
    /// Whether its memory is the host's own.
    pub shares_host_memory: u32,
    /// Whether its kernels run under the checker.
    pub is_checked: u32,
    /// Whether it is the emulator, taken because nothing else fitted. A program should tell its user.
    pub is_last_resort: u32,
}

/// How much of a device's memory is in use, in bytes. Released buffers go to a pool, for reuse.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_memory_info {
    /// The size of this struct.
    pub struct_size: usize,
    /// What the driver has free, or -1 if it does not tell. What the pool holds counts as used.
    pub free_bytes: i64,
    /// What buffers hold now.
    pub used_bytes: u64,
    /// The most that they have held.
    pub peak_used_bytes: u64,
    /// What the pool keeps for reuse.
    pub cached_bytes: u64,
    /// The most that the pool keeps.
    pub limit_bytes: u64,
    /// How many allocations the pool has served.
    pub hits: u64,
    /// How many went to the driver.
    pub misses: u64,
}

pub(crate) fn describe(
    info: &DeviceInfo,
    backend: &str,
    index: usize,
    texts: &Texts,
) -> anyroc_device_info {
    anyroc_device_info {
        struct_size: 0,
        name: texts.keep(&info.name),
        backend: texts.keep(backend),
        index,
        target: texts.keep_some(info.target.as_ref()),
        pci_address: texts.keep_some(info.pci_address.as_ref()),
        driver_version: texts.keep_some(info.driver_version.as_ref()),
        extensions: texts.keep(&info.extensions.join(" ")),
        uuid: info.uuid.unwrap_or_default(),
        features: bits_of(|feature| info.has(feature)),
        total_memory: info.total_memory,
        max_allocation: info.max_allocation,
        sub_range_alignment: info.sub_range_alignment,
        compute_units: info.compute_units,
        wave_size: info.wave_size.unwrap_or(0),
        max_group_size: info.max_group_size,
        max_group_dims: info.max_group_dims,
        max_groups: info.max_groups,
        max_group_memory: info.max_group_memory,
        max_code_object_version: info.max_code_object_version().unwrap_or(0),
        shares_host_memory: info.shares_host_memory.into(),
        is_checked: 0,
        is_last_resort: 0,
    }
}

/// Releases a handle to a device. The device closes once all that was made from it is released too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_release(device: *mut anyroc_device) -> anyroc_status {
    release(device, "device")
}

/// Describes a device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_get_info(
    device: *const anyroc_device,
    info: *mut anyroc_device_info,
) -> anyroc_status {
    call(|| {
        let out = OutStruct::at(info, "info")?;
        let anyroc_device { inner, texts } = borrow(device, "device")?;
        out.give(anyroc_device_info {
            is_checked: inner.is_checked().into(),
            is_last_resort: inner.is_last_resort().into(),
            ..describe(inner.info(), inner.backend(), inner.index(), texts)
        })
    })
}

/// Says how much of a device's memory is in use now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_get_memory_info(
    device: *const anyroc_device,
    info: *mut anyroc_memory_info,
) -> anyroc_status {
    call(|| {
        let out = OutStruct::at(info, "info")?;
        let device = &borrow(device, "device")?.inner;
        let pool = device.pool_stats();
        out.give(anyroc_memory_info {
            struct_size: 0,
            free_bytes: device.free_memory()?.map_or(-1, u64::cast_signed),
            used_bytes: pool.used_bytes,
            peak_used_bytes: pool.peak_used_bytes,
            cached_bytes: pool.cached_bytes,
            limit_bytes: pool.limit_bytes,
            hits: pool.hits,
            misses: pool.misses,
        })
    })
}

/// Waits for the work of all the device's queues.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_finish(device: *mut anyroc_device) -> anyroc_status {
    call(|| borrow(device, "device")?.inner.finish())
}

/// Waits for the work of all queues, and gives the memory that no buffer holds back to the driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_device_trim_pool(device: *mut anyroc_device) -> anyroc_status {
    call(|| borrow(device, "device")?.inner.trim_pool())
}
