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

/// The refusal of a kernel that calls the host, on a GPU whose atomics do not reach it.
pub fn no_host_atomics() -> Error {
    Error::new(
        ErrorKind::Unsupported,
        "the kernel may call the host, for printf, assert or malloc, and that needs PCIe atomics, which this GPU's slot lacks. Chipset slots and virtual machines often do. Move the card to a slot of the CPU, or compile with optimisation, -DNDEBUG and -mprintf-kind=buffered",
    )
}

/// Refuses a kernel that was linked with the newer of AMD's two protocols for calling the host. Its
/// buffer has another layout, so the kernel would hang. The metadata is the same for both, but only
/// the newer one has this variable.
pub fn check_hostcall_protocol(object: &CodeObject, kernel: &KernelInfo) -> Result<()> {
    let is_marker =
        |name: &[u8]| name.split(|&byte| byte == b'.').next() == Some(b"last_signal_time");
    if declares(kernel, HiddenKind::HostcallBuffer) && object.has_symbol(is_marker) {
        return Err(Error::unsupported(format_args!(
            "the newer hostcall protocol (USE_NEW_HOSTCALL_IMPL), which kernel {:?} uses for printf, assert or malloc. Run it on the hip backend of the ROCm that compiled it, or compile it with the device libraries of ROCm 7.2 or earlier",
            kernel.name()
        )));
    }
    Ok(())
}
