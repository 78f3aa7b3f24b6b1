//! Keeps AMD's driver from starting its scheduler for device enqueue, which anyroc does not offer.
//!
//! LLVM declares `hidden_completion_action` for every kernel whose calls it cannot follow, init
//! kernels among them. ROCm 5.7 takes that for a use of device enqueue, and crashes without a device
//! queue. So the driver is told that the argument is the default queue, for which it passes null.

use std::borrow::Cow;

use anyroc_code_object::{CodeObject, HiddenKind};
use anyroc_support::amdgpu::{self, Swap};

const COMPLETION_ACTION: Swap = (
    b"\xab.value_kind\xb8hidden_completion_action",
    b"\xab.value_kind\xb4hidden_default_queue",
);

/// The bytes of `object` that the driver gets.
pub(crate) fn without_device_enqueue(object: &CodeObject) -> Cow<'_, [u8]> {
    let mut bytes = Cow::from(object.bytes());
    if amdgpu::any_declares(object, HiddenKind::CompletionAction) {
        amdgpu::reword(bytes.to_mut(), &[COMPLETION_ACTION]);
    }
    bytes
}
