//! Describes a kernel from its code object's metadata, for every backend that loads one.

use anyroc_code_object::{Arg, ArgKind, CodeObject, KernelInfo, KernelKind};

use crate::{Error, ErrorKind, KernelProperties, Param, ParamKind, Result};

/// The names of the kernels that a user can launch.
pub fn kernel_names(object: &CodeObject) -> Vec<String> {
    let launchable = object
        .kernels()
        .iter()
        .filter(|kernel| kernel.kind() == KernelKind::Normal);
    launchable.map(|kernel| kernel.name().to_owned()).collect()
}

/// The metadata of the kernel called `name`.
pub fn kernel<'a>(object: &'a CodeObject, name: &str) -> Result<&'a KernelInfo> {
    let missing = || {
        Error::new(
            ErrorKind::NotFound,
            format!("the code object has no kernel {name:?}"),
        )
    };
    object.kernel(name).ok_or_else(missing)
}

/// What the metadata says of a kernel.
pub fn properties(kernel: &KernelInfo) -> KernelProperties {
    KernelProperties {
        params: kernel.args().iter().map(param).collect(),
        max_group_size: kernel.max_group_size(),
        required_group_size: kernel.required_group_size(),
        group_memory: kernel.group_bytes(),
        registers: Some(kernel.vgprs()),
        scratch: Some(kernel.private_bytes()),
        wave_size: Some(kernel.wave_size()),
    }
}

fn param(arg: &Arg) -> Param {
    let kind = match arg.kind() {
        ArgKind::ByValue => ParamKind::Value,
        ArgKind::GlobalBuffer => ParamKind::Buffer,
        ArgKind::DynamicSharedPointer => ParamKind::GroupMemory {
            align: arg.pointee_align().unwrap_or(16),
        },
        other => ParamKind::Unsupported(other.as_str()),
    };
    Param {
        kind,
        size: Some(arg.size()),
        offset: Some(arg.offset()),
        name: arg.name().map(str::to_owned),
        type_name: arg.type_name().map(str::to_owned),
    }
}
