//! Loaded code.

mod code;
mod foreign;
mod handle;
mod kernel;
mod load;
mod miss;
mod module;
mod names;

pub use code::Code;
pub use handle::Program;
pub use kernel::Kernel;
pub(crate) use miss::{all_missed, is_miss};
