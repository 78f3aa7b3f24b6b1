//! What a kernel takes and what it needs.

use anyroc_code_object::{Arg, ArgKind, KernelInfo};

/// What a kernel's parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParamKind {
    /// A scalar, vector or struct, by value.
    Value,
    /// A pointer to global or constant memory.
    Buffer,
    /// An OpenCL `local` pointer, whose size the launch gives.
    GroupMemory {
        /// The alignment of what it points to.
        align: u32,
    },
    /// A value or a pointer: the metadata gives only a size, as CUDA's does.
    Untyped,
    /// Something that anyroc cannot pass, by name: `image`, `sampler`, `pipe` or `queue`.
    Unsupported(&'static str),
}

/// One visible parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Param {
    /// What it takes.
    pub kind: ParamKind,
    /// Its bytes in the argument block. OpenCL does not tell those of a struct.
    pub size: Option<u32>,
    /// Where it lies in the argument block. `None` where the driver takes arguments one by one.
    pub offset: Option<u32>,
    /// Its name in the source.
    pub name: Option<String>,
    /// Its type in the source.
    pub type_name: Option<String>,
    /// Whether the kernel cannot write to the buffer that it takes here: the compiler has proved that,
    /// or it is in constant memory. Such uses run side by side.
    pub is_read_only: bool,
}

impl Param {
    /// A parameter of which only the kind is known, for a backend to fill in.
    pub fn new(kind: ParamKind) -> Self {
        Self {
            kind,
            size: None,
            offset: None,
            name: None,
            type_name: None,
            is_read_only: false,
        }
    }
}

/// The description of a loaded kernel. What a backend cannot tell is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelProperties {
    /// Its visible parameters, in order.
    pub params: Vec<Param>,
    /// Work-items in the largest group that it can run with.
    pub max_group_size: u32,
    /// The only group size that it may run with.
    pub required_group_size: Option<[u32; 3]>,
    /// Bytes of group memory that it declares itself.
    pub group_memory: u32,
    /// Vector registers of each work-item.
    pub registers: Option<u32>,
    /// Bytes of scratch (private) memory of each work-item.
    pub scratch: Option<u32>,
    /// Work-items that run in lockstep.
    pub wave_size: Option<u32>,
    /// The language of its source, if anyroc compiled it. Backends leave this `None`.
    pub language: Option<crate::Language>,
}

impl KernelProperties {
    /// A description with only what every launch is checked against, for a backend to fill in.
    pub fn new(params: Vec<Param>, max_group_size: u32) -> Self {
        Self {
            params,
            max_group_size,
            required_group_size: None,
            group_memory: 0,
            registers: None,
            scratch: None,
            wave_size: None,
            language: None,
        }
    }
}

/// What the metadata of an AMD code object says of a kernel.
impl From<&KernelInfo> for KernelProperties {
    fn from(kernel: &KernelInfo) -> Self {
        // In hand-written kernels the metadata and the descriptor may disagree.
        let descriptor = kernel.descriptor().copied().unwrap_or_default();
        Self {
            params: kernel.args().iter().map(param).collect(),
            max_group_size: kernel.max_group_size(),
            required_group_size: kernel.required_group_size(),
            group_memory: kernel.group_bytes().max(descriptor.group_bytes),
            registers: Some(kernel.vgprs()),
            scratch: Some(kernel.private_bytes()),
            wave_size: Some(kernel.wave_size()),
            language: None,
        }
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
        is_read_only: kind == ParamKind::Buffer && arg.is_read_only(),
    }
}
