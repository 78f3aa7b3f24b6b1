//! A kernel, and what it takes.

use std::ffi::c_char;

use anyroc::{Error, Kernel, KernelProperties, Param, ParamKind};

use self::anyroc_param_kind::*;
use crate::boundary::{Out, OutStruct, Texts, borrow, call, nth, release};
use crate::status::anyroc_status;

/// A kernel that is ready to launch, from anyroc_program_get_kernel.
pub struct anyroc_kernel {
    pub(crate) inner: Kernel,
    texts: Texts,
}

impl From<Kernel> for anyroc_kernel {
    fn from(inner: Kernel) -> Self {
        let texts = Texts::default();
        Self { inner, texts }
    }
}

/// What a kernel takes and what it needs. A signed number is -1 if the backend cannot tell it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_kernel_info {
    /// The size of this struct.
    pub struct_size: usize,
    /// Its name in the binary.
    pub name: *const c_char,
    /// That name as C++ writes it, or the same again if it is not mangled.
    pub demangled_name: *const c_char,
    /// How many parameters it has.
    pub param_count: usize,
    /// The work-items in the largest group that it can run with.
    pub max_group_size: u32,
    /// The only group size that it may run with, or zeros if it takes any.
    pub required_group_size: [u32; 3],
    /// The bytes of group memory that it declares itself.
    pub group_memory: u32,
    /// The vector registers of each work-item.
    pub registers: i32,
    /// The bytes of scratch (private) memory of each work-item.
    pub scratch: i32,
    /// The work-items that run in lockstep.
    pub wave_size: i32,
}

/// What a kernel's parameter takes.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum anyroc_param_kind {
    /// A number, a vector or a struct.
    ANYROC_PARAM_VALUE,
    /// A pointer to global or constant memory.
    ANYROC_PARAM_BUFFER,
    /// A pointer to group memory, whose size the launch gives.
    ANYROC_PARAM_GROUP_MEMORY,
    /// A value or a pointer. The metadata gives only a size, as CUDA's does.
    ANYROC_PARAM_UNTYPED,
    /// Something that anyroc cannot pass, such as an image.
    ANYROC_PARAM_UNSUPPORTED,
}

/// One parameter of a kernel. What the backend cannot tell is NULL or -1.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyroc_param {
    /// The size of this struct.
    pub struct_size: usize,
    /// Its name in the source.
    pub name: *const c_char,
    /// Its type in the source.
    pub type_name: *const c_char,
    /// What it takes.
    pub kind: anyroc_param_kind,
    /// Its bytes in the block of arguments.
    pub size: i32,
    /// Where it lies in that block.
    pub offset: i32,
    /// Whether it is certain that the kernel does not write to this buffer.
    pub is_read_only: u32,
}

fn or_unknown(number: Option<u32>) -> i32 {
    number.map_or(-1, |number| number.try_into().unwrap_or(i32::MAX))
}

pub(crate) fn describe_kernel(
    name: &str,
    kernel: &KernelProperties,
    texts: &Texts,
) -> anyroc_kernel_info {
    let demangled = anyroc::code_object::demangle(name);
    anyroc_kernel_info {
        struct_size: 0,
        name: texts.keep(name),
        demangled_name: texts.keep(demangled.as_deref().unwrap_or(name)),
        param_count: kernel.params.len(),
        max_group_size: kernel.max_group_size,
        required_group_size: kernel.required_group_size.unwrap_or_default(),
        group_memory: kernel.group_memory,
        registers: or_unknown(kernel.registers),
        scratch: or_unknown(kernel.scratch),
        wave_size: or_unknown(kernel.wave_size),
    }
}

pub(crate) fn describe_param(param: &Param, texts: &Texts) -> anyroc_param {
    anyroc_param {
        struct_size: 0,
        name: texts.keep_some(param.name.as_ref()),
        type_name: texts.keep_some(param.type_name.as_ref()),
        kind: match param.kind {
            ParamKind::Value => ANYROC_PARAM_VALUE,
            ParamKind::Buffer => ANYROC_PARAM_BUFFER,
            ParamKind::GroupMemory { .. } => ANYROC_PARAM_GROUP_MEMORY,
            ParamKind::Untyped => ANYROC_PARAM_UNTYPED,
            _ => ANYROC_PARAM_UNSUPPORTED,
        },
        size: or_unknown(param.size),
        offset: or_unknown(param.offset),
        is_read_only: param.is_read_only.into(),
    }
}

/// Releases a handle to a kernel. Launches of it go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_kernel_release(kernel: *mut anyroc_kernel) -> anyroc_status {
    release(kernel, "kernel")
}

/// Describes a kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_kernel_get_info(
    kernel: *const anyroc_kernel,
    info: *mut anyroc_kernel_info,
) -> anyroc_status {
    call(|| {
        let out = OutStruct::at(info, "info")?;
        let anyroc_kernel { inner, texts } = borrow(kernel, "kernel")?;
        out.give(describe_kernel(inner.name(), inner.properties(), texts))
    })
}

/// Describes the parameter at `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_kernel_get_param(
    kernel: *const anyroc_kernel,
    index: usize,
    param: *mut anyroc_param,
) -> anyroc_status {
    call(|| {
        let out = OutStruct::at(param, "param")?;
        let anyroc_kernel { inner, texts } = borrow(kernel, "kernel")?;
        let param = nth(&inner.properties().params, index, "parameters")?;
        out.give(describe_param(param, texts))
    })
}

/// Says how many groups of this size, with this many bytes of dynamic group memory, one compute unit
/// runs at once. It returns ANYROC_ERROR_UNSUPPORTED if the backend cannot tell.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_kernel_get_occupancy(
    kernel: *const anyroc_kernel,
    group_size: u32,
    group_memory: usize,
    groups: *mut u32,
) -> anyroc_status {
    call(|| {
        let out = Out::at(groups, "groups")?;
        let kernel = &borrow(kernel, "kernel")?.inner;
        let groups = kernel.occupancy(group_size, group_memory)?;
        out.give(groups.ok_or_else(|| Error::unsupported("a kernel's occupancy"))?)
    })
}
