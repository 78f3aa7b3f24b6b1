//! What the operating system lets us do about a driver that shares our process.
//!
//! All of it needs 64-bit Linux with glibc. Elsewhere these functions do nothing, and say so.

#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
#[path = "linux/mod.rs"]
mod system;

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64")))]
#[path = "other.rs"]
mod system;

pub(crate) use system::{
    find_symbol, pass_kernels_divisions_to_pocl, redirect_import, thread_stack_size,
    with_large_thread_stacks,
};

/// Runs a call in which a driver may start up, start threads or compile. The driver sees the
/// default floating-point mode, and the application keeps its signal handlers.
pub(crate) fn isolated<T>(call: impl FnOnce() -> T) -> T {
    system::keeping_signal_handlers(|| anyroc_support::with_default_float_mode(call))
}
