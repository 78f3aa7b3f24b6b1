//! Finds and loads vendor libraries. A loaded library is never closed, because several crash when they are.

mod dependencies;
mod in_use;
mod installations;
mod kernel_driver;
mod llvm;
mod load;
mod pattern;
mod search;
mod spec;
mod table;
mod temporary;

pub use dependencies::{is_loaded, is_mapped};
pub use installations::rocm_roots;
pub(crate) use kernel_driver::KernelDriver;
pub use llvm::{admit, admit_opencl_drivers, withdraw};
pub use load::Library;
pub use pattern::files_named;
pub use search::{locate, locate_all, locate_for, locate_in_use, locate_on_system};
pub use spec::LibrarySpec;
pub use table::Exports;
pub use temporary::check_temporary_folder;
