//! Describes a kernel from its code object's metadata.

use anyroc_code_object::{CodeObject, HiddenKind, KernelInfo, KernelKind};

use anyroc_core::{Error, ErrorKind, Result};

/// The names of the kernels that a user can launch.
pub fn kernel_names(object: &CodeObject) -> Vec<String> {
    let launchable = object
        .kernels()
        .iter()
        .filter(|kernel| kernel.kind() == KernelKind::Normal);
    launchable.map(|kernel| kernel.name().to_owned()).collect()
}

/// The kernels that loading (`Init`) or unloading (`Fini`) runs. An object that has any also has
/// [`CodeObject::has_init_or_fini`], on which the safe ways to load rest.
pub fn kernels_of_kind(object: &CodeObject, kind: KernelKind) -> impl Iterator<Item = &KernelInfo> {
    let usual_symbol = match kind {
        KernelKind::Init => Some("amdgcn.device.init.kd"),
        KernelKind::Fini => Some("amdgcn.device.fini.kd"),
        _ => None,
    };
    object.kernels().iter().filter(move |kernel| {
        kernel.kind() == kind
            || Some(kernel.symbol()) == usual_symbol && kernel.descriptor().is_some()
    })
}

/// The metadata of the kernel called `name`, unless it needs a service that no backend offers.
pub fn kernel<'a>(object: &'a CodeObject, name: &str) -> Result<&'a KernelInfo> {
    let missing = || {
        Error::new(
            ErrorKind::NotFound,
            format!("the code object has no kernel {name:?}"),
        )
    };
    let kernel = object.kernel(name).ok_or_else(missing)?;
    if enqueues_kernels(object, kernel) {
        return Err(Error::unsupported(format_args!(
            "device-side enqueue, which kernel {name:?} uses. Launch the inner kernel from the host"
        )));
    }
    Ok(kernel)
}

/// Every kernel whose calls LLVM cannot follow declares the argument for enqueueing, so that alone
/// proves nothing. But clang also makes a kernel of each block that is enqueued.
fn enqueues_kernels(object: &CodeObject, kernel: &KernelInfo) -> bool {
    let is_block = |other: &KernelInfo| {
        let name = other.name();
        name.starts_with("__") && name.contains("_block_invoke") && name.ends_with("_kernel")
    };
    declares(kernel, HiddenKind::CompletionAction) && object.kernels().iter().any(is_block)
}

/// Whether the kernel has this hidden argument.
pub fn declares(kernel: &KernelInfo, kind: HiddenKind) -> bool {
    kernel.hidden_args().iter().any(|arg| arg.kind() == kind)
}

/// Whether any kernel of `object` has this hidden argument.
pub fn any_declares(object: &CodeObject, kind: HiddenKind) -> bool {
    object.kernels().iter().any(|kernel| declares(kernel, kind))
}

/// The memory that every launch of a kernel needs, for a backend that writes the packet itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segments {
    /// For each group, without what a launch adds.
    pub group_bytes: u32,
    /// For each work-item, any dynamic stack included.
    pub private_bytes: u32,
    /// Whether the compiler could not size its stack, as with recursion.
    pub has_dynamic_stack: bool,
}

impl Segments {
    /// As under HIP, `stack_size` includes the kernel's own frame.
    pub fn of(kernel: &KernelInfo, stack_size: u32) -> Self {
        // In hand-written kernels the metadata and the descriptor may disagree.
        let descriptor = kernel.descriptor().copied().unwrap_or_default();
        let has_dynamic_stack = kernel.uses_dynamic_stack() || descriptor.uses_dynamic_stack();
        let frame = kernel.private_bytes().max(descriptor.private_bytes);
        Self {
            group_bytes: kernel.group_bytes().max(descriptor.group_bytes),
            private_bytes: frame.max(if has_dynamic_stack { stack_size } else { 0 }),
            has_dynamic_stack,
        }
    }
}
