//! Device memory: blocks from the backend, the pool that reuses them, and typed handles.

mod allocation;
mod buffer;
mod pinned;
mod pool;
mod view;

pub(crate) use allocation::{Allocation, Origin, byte_size};
pub use buffer::{AnyBuffer, Buffer};
pub use pinned::Pinned;
pub use pool::PoolStats;
pub(crate) use pool::{Block, Pool};
pub(crate) use view::View;
