//! Holds our signatures, layouts and constants against `hip-sys`, which describes HIP 5.4.

use std::any::type_name;
use std::mem::offset_of;

use hip_sys::hiprt::{self, hipDeviceAttribute_t as Attribute, hipError_t, hipFunction_attribute};

use super::amd;
use super::common::*;

/// What the calling convention sees of one argument or result.
#[derive(Debug, PartialEq)]
pub struct Shape {
    size: usize,
    is_float: bool,
}

fn shape<T>() -> Shape {
    Shape {
        size: size_of::<T>(),
        is_float: matches!(type_name::<T>(), "f32" | "f64"),
    }
}

pub(super) trait Signature {
    /// The result, then the arguments.
    fn shapes(self) -> Vec<Shape>;
}

macro_rules! signatures_up_to {
    (@one $($arg:ident)*) => {
        impl<R, $($arg),*> Signature for unsafe extern "C" fn($($arg),*) -> R {
            fn shapes(self) -> Vec<Shape> {
                vec![shape::<R>(), $(shape::<$arg>()),*]
            }
        }
    };
    () => { signatures_up_to!(@one); };
    ($first:ident $($rest:ident)*) => {
        signatures_up_to!(@one $first $($rest)*);
        signatures_up_to!($($rest)*);
    };
}
signatures_up_to!(A B C D E F G H I J K);

#[test]
fn signatures_agree() {
    for (name, [ours, theirs]) in Table::signatures()
        .into_iter()
        .chain(amd::Table::signatures())
    {
        assert_eq!(ours, theirs, "{name}");
    }
}

macro_rules! assert_same_layout {
    ($ours:ty, $theirs:ty: $($our:ident = $their:ident),*) => {
        assert_eq!(size_of::<$ours>(), size_of::<$theirs>());
        $(assert_eq!(offset_of!($ours, $our), offset_of!($theirs, $their), stringify!($their));)*
    };
}

#[test]
fn layouts_agree() {
    assert_same_layout!(amd::KernelNode, hiprt::hipKernelNodeParams: group_size = blockDim,
        extra = extra, function = func, groups = gridDim, arguments = kernelParams, group_memory = sharedMemBytes);
    assert_same_layout!(amd::FillNode, hiprt::hipMemsetParams: to = dst, element_size = elementSize,
        height = height, pitch = pitch, value = value, width = width);
    assert_eq!(
        amd::TARGET_OFFSET,
        offset_of!(hiprt::hipDeviceProp_t, gcnArchName)
    );
    assert!(size_of::<amd::Properties>() >= size_of::<hiprt::hipDeviceProp_t>());
    assert_eq!(size_of::<hiprt::hipUUID>(), 16);
}

macro_rules! assert_same_values {
    ($($ours:expr => $theirs:expr,)*) => { $(assert_eq!($ours as i64, $theirs as i64, stringify!($theirs));)* };
}

#[test]
fn constants_agree() {
    let attributes = amd::ATTRIBUTES;
    assert_same_values! {
        SUCCESS => hipError_t::hipSuccess,
        INVALID_VALUE => hipError_t::hipErrorInvalidValue,
        OUT_OF_MEMORY => hipError_t::hipErrorOutOfMemory,
        NO_DEVICE => hipError_t::hipErrorNoDevice,
        INVALID_DEVICE => hipError_t::hipErrorInvalidDevice,
        NO_BINARY_FOR_GPU => hipError_t::hipErrorNoBinaryForGpu,
        NOT_FOUND => hipError_t::hipErrorNotFound,
        NOT_READY => hipError_t::hipErrorNotReady,
        LAUNCH_OUT_OF_RESOURCES => hipError_t::hipErrorLaunchOutOfResources,
        NOT_SUPPORTED => hipError_t::hipErrorNotSupported,
        PEER_ALREADY_ENABLED => hipError_t::hipErrorPeerAccessAlreadyEnabled,
        REGISTER_PORTABLE => hiprt::hipHostRegisterPortable,
        REGISTER_MAPPED => hiprt::hipHostRegisterMapped,
        CAPTURE_RELAXED => hiprt::hipStreamCaptureMode::hipStreamCaptureModeRelaxed,
        STREAM_NON_BLOCKING => hiprt::hipStreamNonBlocking,
        EVENT_DISABLE_TIMING => hiprt::hipEventDisableTiming,
        HOST_PORTABLE => hiprt::hipHostMallocPortable,
        HOST_MAPPED => hiprt::hipHostMallocMapped,
        LIMIT_STACK_SIZE => hiprt::hipLimit_t::hipLimitStackSize,
        FUNCTION_MAX_THREADS => hipFunction_attribute::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        amd::COPY_ON_DEVICE => hiprt::hipMemcpyKind::hipMemcpyDeviceToDevice,
        amd::COPY_BY_ADDRESS => hiprt::hipMemcpyKind::hipMemcpyDefault,
        attributes.max_group_size => Attribute::hipDeviceAttributeMaxThreadsPerBlock,
        attributes.max_group_dims => Attribute::hipDeviceAttributeMaxBlockDimX,
        attributes.max_group_dims + 2 => Attribute::hipDeviceAttributeMaxBlockDimZ,
        attributes.max_groups => Attribute::hipDeviceAttributeMaxGridDimX,
        attributes.max_groups + 2 => Attribute::hipDeviceAttributeMaxGridDimZ,
        attributes.max_group_memory => Attribute::hipDeviceAttributeMaxSharedMemoryPerBlock,
        attributes.compute_units => Attribute::hipDeviceAttributeMultiprocessorCount,
        amd::WORK_ITEMS_PER_UNIT => Attribute::hipDeviceAttributeMaxThreadsPerMultiProcessor,
        attributes.wave_size => Attribute::hipDeviceAttributeWarpSize,
        attributes.integrated => Attribute::hipDeviceAttributeIntegrated,
    }
}
