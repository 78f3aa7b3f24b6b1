//! A profile of the runtime's calls and the device's work, in the Trace Event format.

mod handle;
mod recorder;
mod slice;

pub use handle::Trace;
