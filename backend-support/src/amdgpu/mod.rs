//! What the backends that load AMD code objects share.

mod dispatch;
mod kernel;
mod metadata;

pub use dispatch::max_groups;
pub use kernel::{Segments, declares, kernel, kernel_names, kernels_of_kind};
pub use metadata::{Swap, any_declares, reword};
