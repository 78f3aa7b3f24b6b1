//! The configuration file, and the environment above it.

mod builder;
mod choice;
mod environment;
mod file;
mod keys;

pub use choice::DeviceChoice;
pub(crate) use choice::local_rank;
pub(crate) use environment::{switch, variable};
pub use file::Config;
pub(crate) use keys::{LibraryKeys, TransferKeys};
