//! What a code object's metadata says about how each of its kernels was made.

use std::collections::BTreeMap;

use anyroc_code_object::{CodeObject, HiddenKind, KernelInfo};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    OpenCl,
    Hip,
    /// Assembly, Triton and anything unknown, which may do all that the hardware allows.
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct KernelFacts {
    pub language: Language,
    /// Whether it may call `malloc` or `free`.
    pub uses_heap: bool,
}

/// By the address of each kernel's descriptor.
pub fn read(file: &[u8]) -> BTreeMap<u64, KernelFacts> {
    let Ok(object) = CodeObject::parse(file) else {
        return BTreeMap::new();
    };
    let is_hip = object.has_symbol(|name| name.starts_with(b"__hip_") || name.starts_with(b"_Z"));
    // Before version 5, the heap's table is a variable.
    let has_heap = object.has_symbol(|name| name.starts_with(b"get_heap_ptr"));
    let facts = |kernel: &KernelInfo| KernelFacts {
        // The metadata's own field is of no use: HIP's and Tensile's kernels claim to be OpenCL C too.
        language: match kernel.args().iter().any(|arg| arg.type_name().is_some()) {
            true => Language::OpenCl,
            false if is_hip => Language::Hip,
            false => Language::Other,
        },
        uses_heap: has_heap
            || (kernel.hidden_args().iter()).any(|arg| arg.kind() == HiddenKind::Heap),
    };
    let kernels = object.kernels().iter();
    kernels
        .filter_map(|kernel| Some((kernel.descriptor_address()?, facts(kernel))))
        .collect()
}
