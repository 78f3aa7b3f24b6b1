//! A kernel's parameters, from what the driver says about them.

use anyroc_core::{Param, ParamKind, Result};
use opencl3::error_codes::CL_INVALID_ARG_SIZE;
use opencl3::kernel::*;

use crate::context::Context;
use crate::status::failure_of;
use crate::sys::{KernelHandle, call};

/// Bytes of a buffer's handle, and of a group memory offset, in a launch's block.
const HANDLE_SIZE: u32 = 8;
const OFFSET_SIZE: u32 = 4;
/// The alignment that we assume for a `local` pointer to a struct, since the driver does not tell it.
const STRUCT_ALIGNMENT: u32 = 16;

/// `kernel` must not be shared yet: finding a size sets the argument.
pub(crate) fn query(context: &Context, kernel: &KernelHandle) -> Result<Vec<Param>> {
    let count =
        get_kernel_info(kernel.get(), CL_KERNEL_NUM_ARGS).map_err(failure_of("clGetKernelInfo"))?;
    Ok((0..count.to_uint())
        .map(|index| param(context, kernel, index))
        .collect())
}

fn param(context: &Context, kernel: &KernelHandle, index: u32) -> Param {
    let ask = |what| get_kernel_arg_info(kernel.get(), index, what).ok();
    let Some(space) = ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER) else {
        return Param::new(ParamKind::Untyped);
    };
    let space = space.to_uint();
    let type_name = ask(CL_KERNEL_ARG_TYPE_NAME).map(String::from);
    let spelling = type_name.as_deref().unwrap_or_default();
    let is_pipe = ask(CL_KERNEL_ARG_TYPE_QUALIFIER)
        .is_some_and(|bits| bits.to_ulong() & u64::from(CL_KERNEL_ARG_TYPE_PIPE) != 0);
    let mut param = Param::new(if is_pipe {
        ParamKind::Unsupported("pipe")
    } else {
        let has_access = ask(CL_KERNEL_ARG_ACCESS_QUALIFIER)
            .is_some_and(|access| access.to_uint() != CL_KERNEL_ARG_ACCESS_NONE);
        kind(space, spelling, has_access)
    });
    param.size = match param.kind {
        ParamKind::Value => {
            builtin_size(spelling).or_else(|| accepted_size(context, kernel, index))
        }
        ParamKind::GroupMemory { .. } => Some(OFFSET_SIZE),
        _ => Some(HANDLE_SIZE),
    };
    param.is_read_only = param.kind == ParamKind::Buffer && space == CL_KERNEL_ARG_ADDRESS_CONSTANT;
    param.name = ask(CL_KERNEL_ARG_NAME).map(String::from);
    param.type_name = type_name;
    param
}

fn kind(space: u32, type_name: &str, has_access_qualifier: bool) -> ParamKind {
    let pointee = type_name.trim_end().strip_suffix('*');
    match (space, type_name) {
        (_, "sampler_t") => ParamKind::Unsupported("sampler"),
        (_, "queue_t") => ParamKind::Unsupported("queue"),
        (_, "image1d_t" | "image2d_t" | "image3d_t") => ParamKind::Unsupported("image"),
        (CL_KERNEL_ARG_ADDRESS_LOCAL, _) => ParamKind::GroupMemory {
            align: pointee.and_then(builtin_size).unwrap_or(STRUCT_ALIGNMENT),
        },
        (CL_KERNEL_ARG_ADDRESS_GLOBAL | CL_KERNEL_ARG_ADDRESS_CONSTANT, _) => {
            // An image may hide behind a typedef, but not its qualifier.
            if has_access_qualifier && pointee.is_none() {
                ParamKind::Unsupported("image")
            } else {
                ParamKind::Buffer
            }
        }
        _ => ParamKind::Value,
    }
}

/// The size of one of OpenCL C's own scalar and vector types.
fn builtin_size(type_name: &str) -> Option<u32> {
    let type_name = type_name.trim();
    let scalar = type_name.trim_end_matches(|c: char| c.is_ascii_digit());
    let lanes = match &type_name[scalar.len()..] {
        "" => 1,
        "2" => 2,
        "3" | "4" => 4,
        "8" => 8,
        "16" => 16,
        _ => return None,
    };
    let bytes = match scalar.strip_prefix("unsigned ").unwrap_or(scalar) {
        "char" | "uchar" => 1,
        "short" | "ushort" | "half" => 2,
        "int" | "uint" | "float" => 4,
        "long" | "ulong" | "double" => 8,
        _ => return None,
    };
    Some(lanes * bytes)
}

/// No query gives the size of a struct or a typedef, so this finds the only size that the driver
/// accepts. It returns `None` if the driver accepts any size.
fn accepted_size(context: &Context, kernel: &KernelHandle, index: u32) -> Option<u32> {
    /// Some drivers claim a limit of megabytes.
    const LARGEST_TRIED: usize = 32 * 1024;
    let zeros = vec![0u8; context.max_parameter_size.min(LARGEST_TRIED) + 1];
    // SAFETY: the bytes are there, and nothing else uses the kernel yet.
    let set = |size| unsafe {
        call!(clSetKernelArg(
            kernel.get(),
            index,
            size,
            zeros.as_ptr().cast()
        ))
    };
    let size = (1..zeros.len()).find(|&size| set(size).code != CL_INVALID_ARG_SIZE)?;
    (set(size).is_ok() && !set(size + 1).is_ok()).then_some(size as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn builtin_types_have_their_sizes() {
        let known = [
            ("uchar", 1),
            ("half", 2),
            ("unsigned int", 4),
            ("float3", 16),
            ("ulong16", 128),
        ];
        for (name, size) in known {
            assert_eq!(builtin_size(name), Some(size), "{name}");
        }
        for name in ["", "float5", "int32", "uint32_t", "struct float", "4"] {
            assert_eq!(builtin_size(name), None, "{name}");
        }
    }

    #[test]
    fn kinds_follow_qualifiers_not_user_chosen_names() {
        let (global, local) = (CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_LOCAL);
        assert_eq!(
            kind(global, "picture", true),
            ParamKind::Unsupported("image")
        );
        assert_eq!(kind(global, "image_row*", false), ParamKind::Buffer);
        assert_eq!(
            kind(local, "double4*", false),
            ParamKind::GroupMemory { align: 32 }
        );
    }
}
