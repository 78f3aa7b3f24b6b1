//! Queues, and the work that they take.

mod allocate;
mod copy;
mod event;
mod fill;
mod future;
mod handle;
mod host_copy;
mod in_place;
mod launch;
mod peer;
mod pitched;
mod raw;
mod staging;
mod streaming;
mod transfer;

pub(crate) use copy::check_copy;
pub use event::Event;
pub(crate) use fill::{FillStep, plan_fill};
pub use future::{EventFuture, TransferFuture};
pub use handle::Queue;
pub use in_place::{HostRead, HostWrite};
pub use pitched::Rows;
pub use transfer::{Transfer, TransferError};
