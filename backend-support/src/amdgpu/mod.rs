//! What the backends that load AMD code objects share.

mod dispatch;
mod kernel;

pub use dispatch::max_groups;
pub use kernel::{Segments, any_declares, declares, kernel, kernel_names, kernels_of_kind};
