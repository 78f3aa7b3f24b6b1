//! Many prebuilt kernels, launched by name.
//!
//! [`catalog`] knows the modules and finds kernels in them, and every handle to a library shares
//! it. The rest of a handle never changes, so a launch takes no lock of the library's.

mod catalog;
mod describe;
mod folder;
mod handle;
mod invocation;
mod launch;
mod module;
mod prepare;
mod template;

pub use handle::{Library, PassedOver};
pub use invocation::Invocation;
pub use launch::Timing;
