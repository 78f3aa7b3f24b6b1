//! The group memory, scratch and stack that each launch of a kernel needs.

use anyroc_code_object::{CodeObject, KernelInfo};
use anyroc_core::{Error, ErrorKind, Result};

/// The most scratch that ROCr provides for a wave.
const MAX_WAVE_SCRATCH: u32 = 8191 << 10;
/// Before code object v5, LLVM marks no kernel as recursive, and adds this to its frame instead.
const ASSUMED_STACK: u32 = 16 << 10;

/// The memory that every launch of a kernel needs.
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
    /// A kernel whose stack the compiler could not size gets `stack_size` on top of its own frame.
    pub fn of(kernel: &KernelInfo, stack_size: u32) -> Self {
        // In hand-written kernels the metadata and the descriptor may disagree.
        let descriptor = kernel.descriptor().copied().unwrap_or_default();
        let has_dynamic_stack = kernel.uses_dynamic_stack() || descriptor.uses_dynamic_stack();
        let frame = kernel.private_bytes().max(descriptor.private_bytes);
        let stack = if has_dynamic_stack {
            stack_size
        } else if frame >= ASSUMED_STACK {
            // It may have no use for a stack, so this guess must not take it over the limit.
            let room = max_private_bytes(kernel).saturating_sub(frame);
            stack_size.saturating_sub(ASSUMED_STACK).min(room)
        } else {
            0
        };
        Self {
            group_bytes: kernel.group_bytes().max(descriptor.group_bytes),
            private_bytes: frame.saturating_add(stack),
            has_dynamic_stack,
        }
    }

    /// Refuses `kernel` if no GPU can give it this much scratch.
    pub fn check_scratch(self, kernel: &KernelInfo) -> Result<()> {
        let (needed, limit) = (self.private_bytes, max_private_bytes(kernel));
        if needed <= limit {
            return Ok(());
        }
        let cure = if self.has_dynamic_stack {
            ". Lower stack_size in the configuration"
        } else {
            ""
        };
        let message = format!(
            "kernel {:?} needs {needed} bytes of scratch and stack for each work-item, and the limit is {limit}{cure}",
            kernel.demangled()
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }
}

fn max_private_bytes(kernel: &KernelInfo) -> u32 {
    MAX_WAVE_SCRATCH / kernel.wave_size().max(1)
}

/// The bytes of `object` with each kernel's stack declared as part of its fixed frame, for a driver
/// that writes the packets itself. `None` if no kernel has a stack.
pub fn with_fixed_stacks(object: &CodeObject, stack_size: u32) -> Result<Option<Vec<u8>>> {
    Ok(object.with_fixed_private_bytes(|kernel| {
        let segments = Segments::of(kernel, stack_size);
        let has_stack =
            segments.has_dynamic_stack || segments.private_bytes > kernel.private_bytes();
        has_stack.then_some(segments.private_bytes)
    })?)
}
