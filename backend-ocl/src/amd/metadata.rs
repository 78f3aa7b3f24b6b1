//! Edits the metadata in the driver's copy of a code object.
//!
//! - LLVM declares `hidden_completion_action` for every kernel whose calls it cannot follow, init
//!   kernels among them. ROCm 5.7 takes that for a use of device enqueue, and crashes without a device
//!   queue. So the driver is told that the argument is the default queue, for which it passes null.
//! - The driver gives a recursive kernel 1 KiB for its frame and its stack together. So the whole
//!   stack is declared as a fixed frame.
//! - The hidden arguments of the [`services`](super::services) become plain values, which we pass.

use anyroc_code_object::{CodeObject, HiddenKind, KernelInfo, KernelKind, MetadataEdit};
use anyroc_core::Result;
use anyroc_support::amdgpu::{declares, with_fixed_stacks};

/// The hidden arguments through which a kernel calls the host, as HIP's do.
const HOSTCALL_ARGUMENTS: [HiddenKind; 2] = [HiddenKind::HostcallBuffer, HiddenKind::Heap];

/// The copy of `object` that the driver gets.
pub(crate) fn adapt(object: &CodeObject, stack_size: u32) -> Result<CodeObject> {
    let mut copy = match with_fixed_stacks(object, stack_size)? {
        Some(bytes) => CodeObject::parse(bytes)?,
        None => object.clone(),
    };
    let mut apply = |edits: &[_], is_chosen: &dyn Fn(&KernelInfo) -> bool| -> Result<()> {
        if let Some(bytes) = copy.with_edited_metadata(edits, is_chosen)? {
            copy = CodeObject::parse(bytes)?;
        }
        Ok(())
    };
    let edit = MetadataEdit::ReplaceHidden(HiddenKind::CompletionAction, HiddenKind::DefaultQueue);
    apply(&[edit], &|_| true)?;
    let edits = HOSTCALL_ARGUMENTS.map(MetadataEdit::HiddenAsValue);
    apply(&edits, &|kernel| may_call_the_host(object, kernel))?;
    if is_printed_by_us(object) {
        let edit = MetadataEdit::HiddenAsValue(HiddenKind::PrintfBuffer);
        apply(&[edit, MetadataEdit::HidePrintfTable], &|_| true)?;
    }
    Ok(copy)
}

/// The hidden arguments of `kernel` that [`adapt`] turns into plain values, in their order.
pub(super) fn passed_by_us(object: &CodeObject, kernel: &KernelInfo) -> Vec<HiddenKind> {
    let is_ours = |kind: &HiddenKind| match kind {
        HiddenKind::PrintfBuffer => is_printed_by_us(object),
        _ => HOSTCALL_ARGUMENTS.contains(kind) && may_call_the_host(object, kernel),
    };
    let kinds = kernel.hidden_args().iter().map(|arg| arg.kind());
    kinds.filter(is_ours).collect()
}

/// Whether `kernel` is known to be OpenCL C. Its language alone does not tell, because a HIP kernel
/// takes that label from the device libraries. But only OpenCL C names the types of parameters.
pub(crate) fn is_opencl_c(kernel: &KernelInfo) -> bool {
    let first_type = kernel.args().first().and_then(|arg| arg.type_name());
    kernel.language() == Some("OpenCL C") && first_type.is_some()
}

/// The metadata of v2 cannot be edited, and the driver starts init and fini kernels by itself.
fn is_printed_by_us(object: &CodeObject) -> bool {
    let may_print =
        |kernel| is_started_by_the_driver(kernel) && declares(kernel, HiddenKind::PrintfBuffer);
    !object.printf_formats().is_empty()
        && object.version() >= 3
        && !object.kernels().iter().any(may_print)
}

/// Unoptimised OpenCL C declares the arguments for hostcalls too, but never uses them.
fn may_call_the_host(object: &CodeObject, kernel: &KernelInfo) -> bool {
    object.version() >= 3
        && declares(kernel, HiddenKind::HostcallBuffer)
        && !is_opencl_c(kernel)
        && !is_started_by_the_driver(kernel)
}

fn is_started_by_the_driver(kernel: &KernelInfo) -> bool {
    kernel.kind() != KernelKind::Normal || kernel.symbol().starts_with("amdgcn.device.")
}
