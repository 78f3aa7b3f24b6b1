//! Rewords the metadata in HIP's copy of a code object, where HIP would get it wrong.
//!
//! - HIP takes an OpenCL `local` pointer to be 4 bytes of group memory whatever it is given, so two
//!   of them overlap. Declared as a plain value, the offset that the facade chose gets through.
//! - HIP 5.2 crashes when it launches a kernel that declares the hidden arguments of device-side
//!   enqueue, as every unoptimised OpenCL kernel does. HIP has nothing to put in them anyway.
//! - HIP before 6.1 does not know the hidden size of dynamic group memory, and loses the kernel's
//!   arguments over it or crashes. Declared as a plain value, it is one more argument, which every
//!   launch supplies.
//! - HIP tells every kernel that its grid has three dimensions. Declared as a plain value, the true
//!   rank gets through to `get_work_dim()`.
//! - HIP counts a kernel's own frame against its stack, and before 7 cuts the two to 16 KiB. So a
//!   kernel that recurses is declared to need a fixed amount, which is their sum.
//! - HIP aborts on OpenCL's `printf`. See [`printf`](crate::printf).

use anyroc_code_object::{CodeObject, HiddenKind, KernelInfo, KernelKind, MetadataEdit};
use anyroc_core::{Error, ErrorKind, Result};
use anyroc_support::amdgpu::{self, any_declares, declares};

use crate::image::{self, AlignedImage};
use crate::quirks::Quirks;
use crate::sys::Api;

/// A copy of `object` that suits this version of HIP, unless the object itself does.
pub fn adapt(object: &CodeObject, hip: &Api, stack_size: u32) -> Result<Option<AlignedImage>> {
    // HIP starts those kernels itself, and would give them no buffer.
    if object.has_init_or_fini() && !object.printf_formats().is_empty() {
        let message = "HIP cannot run a program that has both init or fini kernels and buffered printf. Use the hsa backend";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    if hip.quirks.knows_no_newer_hidden_arguments && any_declares(object, HiddenKind::Unknown) {
        let message = format!(
            "the code object has a kind of hidden argument that is newer than HIP {}.{}",
            hip.version.0, hip.version.1
        );
        return Err(Error::new(ErrorKind::NoCodeForDevice, message));
    }
    let edited = edited(object, &hip.quirks, stack_size).map_err(|_| {
        Error::new(
            ErrorKind::Unsupported,
            "the code object has arguments or a stack that this HIP mishandles, and its metadata is not encoded as LLVM encodes it. Use the hsa backend",
        )
    })?;
    match edited {
        None => image::elf_if_misaligned(object.bytes()),
        Some(edited) => image::elf(edited.bytes()).map(Some),
    }
}

/// Whether the kernel gets the grid's rank as a plain argument. Only OpenCL C can ask for the rank,
/// and only its parameters have type names. HIP starts init and fini kernels itself, with no arguments.
pub fn takes_rank(kernel: &KernelInfo) -> bool {
    kernel.kind() == KernelKind::Normal
        && !kernel.name().starts_with("amdgcn.device.")
        && declares(kernel, HiddenKind::GridDims)
        && kernel.args().iter().all(|arg| arg.type_name().is_some())
}

fn edited(object: &CodeObject, quirks: &Quirks, stack_size: u32) -> Result<Option<CodeObject>> {
    let parse = |bytes: Option<Vec<u8>>| bytes.map(CodeObject::parse).transpose();
    let rank = [MetadataEdit::HiddenAsValue(HiddenKind::GridDims)];
    let mut copy = parse(object.with_edited_metadata(&rank, takes_rank)?)?;
    let edits = edits(object, quirks);
    copy = parse(
        copy.as_ref()
            .unwrap_or(object)
            .with_edited_metadata(&edits, |_| true)?,
    )?
    .or(copy);
    Ok(parse(amdgpu::with_fixed_stacks(
        copy.as_ref().unwrap_or(object),
        stack_size,
    )?)?
    .or(copy))
}

fn edits(object: &CodeObject, quirks: &Quirks) -> Vec<MetadataEdit> {
    let mut edits = vec![MetadataEdit::LocalPointersAsValues];
    if !object.printf_formats().is_empty() {
        edits.push(MetadataEdit::HidePrintfTable);
        edits.push(MetadataEdit::HiddenAsValue(HiddenKind::PrintfBuffer));
    }
    if quirks.crashes_on_enqueue_arguments {
        let unused = |kind| MetadataEdit::ReplaceHidden(kind, HiddenKind::Padding);
        edits.extend([HiddenKind::DefaultQueue, HiddenKind::CompletionAction].map(unused));
    }
    if quirks.mishandles_dynamic_lds_size {
        edits.push(MetadataEdit::HiddenAsValue(HiddenKind::DynamicLdsSize));
    }
    edits
}
