//! Tells which language a kernel was written in, since each allows different things.

use std::collections::BTreeMap;

use anyroc_code_object::{CodeObject, KernelInfo};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    OpenCl,
    Hip,
    /// Assembly, Triton and anything unknown, which may do all that the hardware allows.
    Other,
}

/// The language of each kernel of a code object, by the address of its descriptor.
///
/// The metadata's own field is of no use: HIP's and Tensile's kernels also claim to be OpenCL C.
pub fn languages(file: &[u8]) -> BTreeMap<u64, Language> {
    let Ok(object) = CodeObject::parse(file) else {
        return BTreeMap::new();
    };
    let is_hip = object.has_symbol(|name| name.starts_with(b"__hip_") || name.starts_with(b"_Z"));
    let language = |kernel: &KernelInfo| {
        if kernel.args().iter().any(|arg| arg.type_name().is_some()) {
            Language::OpenCl
        } else if is_hip {
            Language::Hip
        } else {
            Language::Other
        }
    };
    let kernels = object.kernels().iter();
    kernels
        .filter_map(|kernel| Some((kernel.descriptor_address()?, language(kernel))))
        .collect()
}
