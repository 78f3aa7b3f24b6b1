//! Device memory: blocks from the backend, the pool that reuses them, and typed handles.

mod allocation;
mod buffer;
mod pinned;
mod pool;

pub(crate) use allocation::{Allocation, Origin, View, byte_size};
pub use buffer::{AnyBuffer, Buffer};
pub use pinned::Pinned;
pub use pool::PoolStats;
pub(crate) use pool::{Block, Pool};
