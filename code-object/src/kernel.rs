//! What an object's metadata says about a kernel and its arguments.

use std::fmt::{self, Write};
use std::sync::{Arc, OnceLock};

use crate::{KernelDescriptor, limits};

/// One kernel of a [`CodeObject`](crate::CodeObject).
#[derive(Clone, Debug)]
pub struct KernelInfo {
    pub(crate) name: Box<str>,
    pub(crate) symbol: Box<str>,
    pub(crate) demangled: OnceLock<Option<String>>,
    pub(crate) kind: KernelKind,
    pub(crate) language: Option<Box<str>>,
    pub(crate) args: Arc<ArgList>,
    pub(crate) kernarg_size: u32,
    pub(crate) kernarg_align: u32,
    pub(crate) group_bytes: u32,
    pub(crate) private_bytes: u32,
    pub(crate) wave_size: u32,
    pub(crate) sgprs: u32,
    pub(crate) vgprs: u32,
    pub(crate) agprs: u32,
    pub(crate) spilled_sgprs: u32,
    pub(crate) spilled_vgprs: u32,
    pub(crate) max_group_size: u32,
    pub(crate) required_group_size: Option<[u32; 3]>,
    pub(crate) uses_dynamic_stack: bool,
    pub(crate) uniform_groups: bool,
    pub(crate) descriptor: Option<(u64, KernelDescriptor)>,
}

#[derive(Debug, Default)]
pub(crate) struct ArgList {
    pub(crate) visible: Vec<Arg>,
    pub(crate) hidden: Vec<HiddenArg>,
    /// Where the last of them ends.
    pub(crate) end: u32,
}

/// When a kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KernelKind {
    /// When it is launched.
    Normal,
    /// When its object is loaded.
    Init,
    /// When its object is unloaded.
    Fini,
}

impl KernelInfo {
    /// An empty kernel for the metadata reader to fill in. It is not valid, which is why there is
    /// no public `Default`.
    pub(crate) fn blank() -> Self {
        Self {
            name: Box::default(),
            symbol: Box::default(),
            demangled: OnceLock::new(),
            kind: KernelKind::Normal,
            language: None,
            args: Arc::default(),
            kernarg_size: 0,
            kernarg_align: 0,
            group_bytes: 0,
            private_bytes: 0,
            wave_size: 0,
            sgprs: 0,
            vgprs: 0,
            agprs: 0,
            spilled_sgprs: 0,
            spilled_vgprs: 0,
            max_group_size: 0,
            required_group_size: None,
            uses_dynamic_stack: false,
            uniform_groups: false,
            descriptor: None,
        }
    }

    /// The name by which it is looked up; mangled, for C++.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The ELF symbol of its descriptor: `name.kd`, or plain `name` in v2.
    pub fn symbol(&self) -> &str {
        &self.symbol
    }

    /// The name as it was written in C++, or [`name`](Self::name) if that is not mangled.
    pub fn demangled(&self) -> &str {
        self.demangled
            .get_or_init(|| demangle(&self.name))
            .as_deref()
            .unwrap_or(&self.name)
    }

    /// When it runs.
    pub fn kind(&self) -> KernelKind {
        self.kind
    }

    /// The source language, as the compiler names it.
    pub fn language(&self) -> Option<&str> {
        self.language.as_deref()
    }

    /// The arguments that a caller passes. Each lies inside [`kernarg_size`](Self::kernarg_size).
    pub fn args(&self) -> &[Arg] {
        &self.args.visible
    }

    /// The arguments that the runtime fills in.
    pub fn hidden_args(&self) -> &[HiddenArg] {
        &self.args.hidden
    }

    /// Bytes in the argument block (the kernarg segment), hidden arguments included.
    pub fn kernarg_size(&self) -> u32 {
        self.kernarg_size
    }

    /// The alignment that the kernel states for the block: a power of two.
    pub fn kernarg_align(&self) -> u32 {
        self.kernarg_align
    }

    /// Fixed group memory (LDS), in bytes.
    pub fn group_bytes(&self) -> u32 {
        self.group_bytes
    }

    /// Fixed private memory (scratch) for each work-item, in bytes.
    pub fn private_bytes(&self) -> u32 {
        self.private_bytes
    }

    /// Work-items in a wave.
    pub fn wave_size(&self) -> u32 {
        self.wave_size
    }

    /// Scalar registers for each wave.
    pub fn sgprs(&self) -> u32 {
        self.sgprs
    }

    /// Vector registers for each work-item.
    pub fn vgprs(&self) -> u32 {
        self.vgprs
    }

    /// Accumulator registers for each work-item.
    pub fn agprs(&self) -> u32 {
        self.agprs
    }

    /// Scalar registers that the compiler spilled.
    pub fn spilled_sgprs(&self) -> u32 {
        self.spilled_sgprs
    }

    /// Vector registers that the compiler spilled.
    pub fn spilled_vgprs(&self) -> u32 {
        self.spilled_vgprs
    }

    /// The most work-items in a group; 1024 if the kernel does not say.
    pub fn max_group_size(&self) -> u32 {
        self.max_group_size
    }

    /// The only group size with which it may be launched, if it has one.
    pub fn required_group_size(&self) -> Option<[u32; 3]> {
        self.required_group_size
    }

    /// Whether it needs stack beyond [`private_bytes`](Self::private_bytes), as recursion does.
    pub fn uses_dynamic_stack(&self) -> bool {
        self.uses_dynamic_stack
    }

    /// Whether it relies on the grid being a whole number of groups.
    pub fn needs_uniform_groups(&self) -> bool {
        self.uniform_groups
    }

    /// Its descriptor; `None` if the object does not define [`symbol`](Self::symbol).
    #[doc(hidden)]
    pub fn descriptor(&self) -> Option<&KernelDescriptor> {
        self.descriptor.as_ref().map(|(_, descriptor)| descriptor)
    }

    /// The descriptor's address, from the base of the loaded image.
    #[doc(hidden)]
    pub fn descriptor_address(&self) -> Option<u64> {
        self.descriptor.map(|(address, _)| address)
    }
}

/// The C++ spelling of a mangled name; `None` if it is not one.
#[doc(hidden)]
pub fn demangle(name: &str) -> Option<String> {
    /// Back-references let a short name expand exponentially.
    struct Bounded(String);

    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            if self.0.len() + text.len() > limits::DEMANGLED_BYTES {
                return Err(fmt::Error);
            }
            self.0.write_str(text)
        }
    }

    // Without the prefix, a kernel named `f` would be read as the type `float`.
    if !name.starts_with("_Z") {
        return None;
    }
    let mut text = Bounded(String::new());
    let symbol = cpp_demangle::Symbol::new(name).ok()?;
    symbol
        .structured_demangle(&mut text, &Default::default())
        .ok()?;
    Some(text.0)
}

/// An argument that the caller of a kernel passes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arg {
    pub(crate) kind: ArgKind,
    pub(crate) offset: u32,
    pub(crate) size: u32,
    pub(crate) pointee_align: Option<u32>,
    pub(crate) is_read_only: bool,
    pub(crate) name: Option<Box<str>>,
    pub(crate) type_name: Option<Box<str>>,
}

impl Arg {
    /// How it is passed. Hand-written kernels declare pointers as [`ArgKind::ByValue`] too.
    pub fn kind(&self) -> ArgKind {
        self.kind
    }

    /// Where it goes in the argument block.
    pub fn offset(&self) -> u32 {
        self.offset
    }

    /// Its size in bytes.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// Whether the kernel cannot write to what it points to: the compiler has proved that, or the
    /// pointer is to constant memory. `const` alone is no proof.
    pub fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    /// Its name in the source, which HIP does not record. Names need not be distinct.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Its type in the source, which HIP does not record.
    pub fn type_name(&self) -> Option<&str> {
        self.type_name.as_deref()
    }

    /// The alignment, a power of two, that a [`ArgKind::DynamicSharedPointer`] needs of its memory.
    pub fn pointee_align(&self) -> Option<u32> {
        self.pointee_align
    }
}

/// An argument that the runtime fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HiddenArg {
    pub(crate) kind: HiddenKind,
    pub(crate) offset: u32,
    pub(crate) size: u32,
}

impl HiddenArg {
    /// What it holds.
    pub fn kind(&self) -> HiddenKind {
        self.kind
    }

    /// Where it goes in the argument block.
    pub fn offset(&self) -> u32 {
        self.offset
    }

    /// Its size in bytes.
    pub fn size(&self) -> u32 {
        self.size
    }
}

/// Declares an enum beside the `.value_kind` that each variant has in the metadata.
macro_rules! value_kinds {
    ($(#[$doc:meta])* $kind:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $kind {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
            /// A kind that is newer than this crate.
            Unknown,
        }

        impl $kind {
            /// The name that the metadata gives it from v3 on.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Unknown => "unknown",
                }
            }

            pub(crate) fn from_name(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    $(_ if same_but_for_style(name, $name) => Self::$variant,)*
                    _ => Self::Unknown,
                }
            }
        }

        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

/// v2 writes `GlobalBuffer` for `global_buffer`.
fn same_but_for_style(camel_case: &str, snake_case: &str) -> bool {
    camel_case
        .bytes()
        .map(|byte| byte.to_ascii_lowercase())
        .eq(snake_case.bytes().filter(|&byte| byte != b'_'))
}

value_kinds! {
    /// How an [`Arg`] is passed.
    ArgKind {
        ByValue = "by_value",
        GlobalBuffer = "global_buffer",
        DynamicSharedPointer = "dynamic_shared_pointer",
        Image = "image",
        Sampler = "sampler",
        Pipe = "pipe",
        Queue = "queue",
    }
}

value_kinds! {
    /// What a [`HiddenArg`] holds.
    HiddenKind {
        BlockCountX = "hidden_block_count_x",
        BlockCountY = "hidden_block_count_y",
        BlockCountZ = "hidden_block_count_z",
        GroupSizeX = "hidden_group_size_x",
        GroupSizeY = "hidden_group_size_y",
        GroupSizeZ = "hidden_group_size_z",
        RemainderX = "hidden_remainder_x",
        RemainderY = "hidden_remainder_y",
        RemainderZ = "hidden_remainder_z",
        GlobalOffsetX = "hidden_global_offset_x",
        GlobalOffsetY = "hidden_global_offset_y",
        GlobalOffsetZ = "hidden_global_offset_z",
        GridDims = "hidden_grid_dims",
        PrintfBuffer = "hidden_printf_buffer",
        HostcallBuffer = "hidden_hostcall_buffer",
        MultigridSync = "hidden_multigrid_sync_arg",
        Heap = "hidden_heap_v1",
        DefaultQueue = "hidden_default_queue",
        CompletionAction = "hidden_completion_action",
        DynamicLdsSize = "hidden_dynamic_lds_size",
        PrivateBase = "hidden_private_base",
        SharedBase = "hidden_shared_base",
        QueuePtr = "hidden_queue_ptr",
        Padding = "hidden_none",
    }
}
