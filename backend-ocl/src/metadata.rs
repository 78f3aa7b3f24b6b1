//! Keeps AMD's driver from starting its scheduler for device enqueue, which anyroc does not offer.
//!
//! LLVM declares `hidden_completion_action` for every kernel whose calls it cannot follow, init
//! kernels among them. ROCm 5.7 takes that for a use of device enqueue, and crashes without a device
//! queue. So the driver is told that the argument is the default queue, for which it passes null.

use std::borrow::Cow;

use anyroc_code_object::{CodeObject, HiddenKind, MetadataEdit};
use anyroc_core::Result;

/// The bytes of `object` that the driver gets.
pub(crate) fn without_device_enqueue(object: &CodeObject) -> Result<Cow<'_, [u8]>> {
    let edit = MetadataEdit::ReplaceHidden(HiddenKind::CompletionAction, HiddenKind::DefaultQueue);
    let edited = object.with_edited_metadata(&[edit], |_| true)?;
    Ok(edited.map_or(object.bytes().into(), Cow::Owned))
}
