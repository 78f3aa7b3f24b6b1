//! Finding and loading vendor libraries. A loaded library is never closed: several crash when they are.

mod dependencies;
mod kfd;
mod llvm;
mod load;
mod search;
mod spec;
mod table;

pub use dependencies::{is_loaded, is_mapped};
pub use kfd::explain_no_amd_device;
pub use llvm::{admit, admit_opencl_drivers, withdraw};
pub use load::Library;
pub use search::{locate, locate_on_system, rocm_roots};
pub use spec::LibrarySpec;
pub use table::Exports;
