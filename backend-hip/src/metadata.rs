//! Rewords the metadata in HIP's copy of a code object, where HIP would get it wrong.
//!
//! - HIP takes an OpenCL `local` pointer to be 4 bytes of group memory whatever it is given, so two
//!   of them overlap. Declared as a plain value, the offset that the facade chose gets through.
//! - HIP 5.2 crashes when it launches a kernel that declares the hidden arguments of device-side
//!   enqueue, as every unoptimised OpenCL kernel does. HIP has nothing to put in them anyway.
//! - HIP before 6.1 does not know the hidden size of dynamic group memory, and loses the kernel's
//!   arguments over it or crashes. Declared as a plain value, it is one more argument, which every
//!   launch supplies.
//! - HIP aborts on OpenCL's `printf`. See [`printf`](crate::printf).

use anyroc_code_object::{ArgKind, CodeObject, HiddenKind};
use anyroc_core::{Error, ErrorKind, Result};
use anyroc_support::amdgpu::{self, Swap, any_declares};

use crate::image::{self, AlignedImage};
use crate::quirks::Quirks;
use crate::sys::Api;

/// Together they make a note shorter.
const LOCAL_POINTERS: [Swap; 2] = [
    (
        b"\xab.value_kind\xb6dynamic_shared_pointer",
        b"\xab.value_kind\xa8by_value",
    ),
    (
        b"\xae.address_space\xa5local",
        b"\xae.address_space\xa7private",
    ),
];
const DEVICE_ENQUEUE: [Swap; 2] = [
    (
        b"\xab.value_kind\xb4hidden_default_queue",
        b"\xab.value_kind\xabhidden_none",
    ),
    (
        b"\xab.value_kind\xb8hidden_completion_action",
        b"\xab.value_kind\xabhidden_none",
    ),
];
const PRINTF: [Swap; 2] = [
    (b"\xadamdhsa.printf", b"\xadanyroc.printf"),
    (
        b"\xab.value_kind\xb4hidden_printf_buffer",
        b"\xab.value_kind\xa8by_value",
    ),
];
const DYNAMIC_LDS_SIZE: Swap = (
    b"\xab.value_kind\xb7hidden_dynamic_lds_size",
    b"\xab.value_kind\xa8by_value",
);

/// A copy of `object` that suits this version of HIP, unless the object itself does.
pub fn adapt(object: &CodeObject, hip: &Api) -> Result<Option<AlignedImage>> {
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
    let swaps = needed_swaps(object, &hip.quirks);
    if swaps.is_empty() {
        return image::elf_if_misaligned(object.bytes());
    }
    let mut copy = image::elf(object.bytes())?;
    let image = copy.bytes_mut();
    amdgpu::reword(image, &swaps);
    match CodeObject::parse(&*image) {
        Ok(edited) if needed_swaps(&edited, &hip.quirks).is_empty() => Ok(Some(copy)),
        _ => Err(Error::new(
            ErrorKind::Unsupported,
            "the code object has arguments that this HIP mishandles, and its metadata is not encoded as LLVM encodes it. Use the hsa backend",
        )),
    }
}

fn needed_swaps(object: &CodeObject, quirks: &Quirks) -> Vec<Swap> {
    let mut swaps = Vec::new();
    let mut args = object.kernels().iter().flat_map(|kernel| kernel.args());
    if args.any(|arg| arg.kind() == ArgKind::DynamicSharedPointer) {
        swaps.extend(LOCAL_POINTERS);
    }
    let enqueues = any_declares(object, HiddenKind::DefaultQueue)
        || any_declares(object, HiddenKind::CompletionAction);
    if quirks.crashes_on_enqueue_arguments && enqueues {
        swaps.extend(DEVICE_ENQUEUE);
    }
    if !object.printf_formats().is_empty() {
        swaps.extend(PRINTF);
    }
    if quirks.mishandles_dynamic_lds_size && any_declares(object, HiddenKind::DynamicLdsSize) {
        swaps.push(DYNAMIC_LDS_SIZE);
    }
    swaps
}
