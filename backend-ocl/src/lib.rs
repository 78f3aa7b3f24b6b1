//! The OpenCL backend of anyroc, for OpenCL 1.2 and later. Applications use the `anyroc` crate.
//!
//! - **One context for each device**, kept for the life of the process, like the driver itself.
//! - **`opencl3` describes devices; work goes through its raw table**, because its wrappers make an
//!   event for every command and panic when a release fails.
//! - **A kernel remembers its arguments**, under a lock, so that a launch sets only those that changed.
//! - **On AMD every program is a code object**, described by its own metadata.
//! - **Drivers are told apart in one place**, `quirks.rs`. The larger workarounds are in `amd` and `pocl`.

mod address;
mod amd;
mod arguments;
mod backend;
mod clock;
mod compile;
mod context;
mod describe;
mod device;
mod event;
mod kernel;
mod listing;
mod log;
mod memory;
mod ordering;
mod os;
mod params;
mod path_lists;
mod pocl;
mod program;
mod ptx;
mod queue;
mod quirks;
mod room;
mod status;
mod sys;
mod type_sizes;

pub use backend::OpenCl;
#[doc(hidden)]
pub use queue::OclQueue;
