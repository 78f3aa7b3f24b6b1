//! Hazard tracking: which work has finished, and which work must wait for which.
//!
//! Three ideas give all of it.
//!
//! - A **timeline** gives the submissions of one queue (a stream, in HIP's words) serial numbers.
//!   Timelines are numbered across the process, so a [`Position`] names a point on any device.
//! - A **use** is a range of an allocation and a [`Mode`]. Two uses conflict if their ranges overlap
//!   and one of them writes. Each allocation keeps the history of its uses in a [`Usage`].
//! - A **frontier** holds at most one position for each timeline. The uses that conflict with
//!   a new one form a frontier, which a queue waits for on the device, the host waits for before it
//!   touches memory, and a graph turns into edges.
//!
//! `submit.rs` explains why threads can do this at once, and `lock.rs` has the order of the locks.
//! `tests/order/` compiles these files against a model checker, so they take their locks and atomics
//! from `sync.rs`, and import nothing else from this crate.

mod dispatch;
mod graph;
mod history;
mod lock;
mod position;
mod retire;
mod submit;
mod sync;
mod table;
mod timeline;
mod timelines;
mod usage;

pub(crate) use dispatch::AnyQueue;
pub(crate) use graph::edges;
pub(crate) use history::Mode;
pub(crate) use lock::{Lock, Rank, assert_unlocked};
pub(crate) use position::Position;
pub(crate) use retire::Retired;
pub(crate) use submit::Submission;
pub(crate) use table::Table;
pub(crate) use timeline::{Fence, Poll, Timeline};
pub(crate) use timelines::{QueueKind, Timelines};
pub(crate) use usage::{Stamps, Tracked, Usage, Uses};
