//! An open device, with the memory that it keeps for reuse.

mod allocate;
mod bounce;
mod context;
mod handle;
mod helpers;
mod pool;
mod shortage;
mod staging;

pub(crate) use bounce::BOUNCE_BLOCK;
pub(crate) use context::DeferredRelease;
pub use handle::Device;
pub use pool::PoolStats;
pub(crate) use shortage::are_all_idle;
pub(crate) use staging::{PinnedBlock, StagingLease};
