//! An open device, with the memory that it keeps for reuse.

mod allocate;
mod context;
mod handle;
mod pool;
mod shortage;
mod staging;

pub(crate) use context::DeferredRelease;
pub use handle::Device;
pub(crate) use pool::Block;
pub use pool::PoolStats;
pub(crate) use staging::{PinnedBlock, StagingLease};
