//! Device memory: allocations, ranges of them, and typed handles.

mod allocation;
mod buffer;
mod element;
mod pinned;
mod view;

pub(crate) use allocation::{Allocation, Origin, byte_size};
pub use buffer::{AnyBuffer, Buffer};
pub use element::ElementType;
pub use pinned::Pinned;
pub(crate) use view::View;
