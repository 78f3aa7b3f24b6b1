//! Keeps AMD's driver from starting its scheduler for device enqueue, which anyroc does not offer.
//!
//! LLVM declares `hidden_completion_action` for every kernel whose calls it cannot follow, init
//! kernels among them. ROCm 5.7 takes that for a use of device enqueue, and crashes without a device
//! queue. So the driver is told that the argument is the default queue, for which it passes null.

use std::borrow::Cow;

use anyroc_core::code_object::{CodeObject, HiddenKind};

/// Two MessagePack entries of the same length: the second spells its string's length in four bytes.
const DECLARED: &[u8; 37] = b"\xab.value_kind\xb8hidden_completion_action";
const HARMLESS: &[u8; 37] = b"\xab.value_kind\xdb\0\0\0\x14hidden_default_queue";

/// The bytes of `object` that the driver gets.
pub(crate) fn without_device_enqueue(object: &CodeObject) -> Cow<'_, [u8]> {
    let mut hidden = object
        .kernels()
        .iter()
        .flat_map(|kernel| kernel.hidden_args());
    if !hidden.any(|arg| arg.kind() == HiddenKind::CompletionAction) {
        return object.bytes().into();
    }
    let mut bytes = object.bytes().to_vec();
    for (start, window) in object.bytes().windows(DECLARED.len()).enumerate() {
        if window == DECLARED {
            bytes[start..][..HARMLESS.len()].copy_from_slice(HARMLESS);
        }
    }
    bytes.into()
}
