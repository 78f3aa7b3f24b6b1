//! Keeps a group's private memory within the stack of the thread that runs the group.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use anyroc_core::{Error, ErrorKind, KernelProperties, Result};

use crate::context::Context;
use crate::describe::saturate;
use crate::os;
use crate::sys::call;

/// Bytes of the stack that are left for PoCL itself and for thread-local variables.
const RESERVED: u64 = 256 << 10;
/// Bytes for each work-item's values that live across a barrier, which PoCL also puts on the stack.
const SAVED_VALUES: u64 = 512;

/// Asks one of the device's threads for the size of its stack. They are not always as large as we
/// asked for: the application may have started PoCL before us.
pub(crate) fn measure(context: &Context) -> Option<u64> {
    static SIZE: AtomicUsize = AtomicUsize::new(0);
    unsafe extern "C" fn report(_: *mut c_void) {
        SIZE.store(os::thread_stack_size().unwrap_or(0), SeqCst);
    }
    let queue = context.service_queue().ok()?;
    // SAFETY: the function takes no arguments or buffers.
    unsafe {
        let no_places = null_mut();
        call!(clEnqueueNativeKernel(
            queue,
            Some(report),
            null_mut(),
            0,
            0,
            null(),
            no_places,
            0,
            null(),
            null_mut()
        ))
        .check()
        .and_then(|()| call!(clFinish(queue)).check())
        .ok()?;
    }
    Some(SIZE.load(SeqCst) as u64).filter(|&size| size > 0)
}

/// Lowers the largest group of a kernel to what fits, given the `private_bytes` of each work-item.
pub(crate) fn limit_group(
    name: &str,
    properties: &mut KernelProperties,
    private_bytes: u64,
    stack_size: u64,
) -> Result<()> {
    // PoCL pads each work-item's copy of an array.
    let each = private_bytes.saturating_add(private_bytes / 16 + SAVED_VALUES);
    let largest = stack_size.saturating_sub(RESERVED) / each;
    let required = properties.required_group_size.unwrap_or([1; 3]);
    let smallest = required
        .into_iter()
        .map(u64::from)
        .fold(1, u64::saturating_mul);
    if smallest > largest {
        let message = format!(
            "kernel {name:?} needs {private_bytes} bytes of private memory for each work-item, and a group of {smallest} does not fit in the {stack_size} bytes of stack that PoCL's threads have. Move its large arrays to a buffer"
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    properties.max_group_size = properties.max_group_size.min(saturate(largest));
    properties.scratch = Some(saturate(private_bytes));
    Ok(())
}
