//! Hazard tracking: which work has finished, and which work must wait for which.
//!
//! Each queue (a stream, in HIP's words) has a [`Timeline`] that gives its submissions serial
//! numbers. Each allocation stores the timeline and the serial of its [`LastUse`] in one atomic word.
//! A submission that uses an allocation whose last use is unfinished work of another queue is a
//! hazard, and is made to wait on the device for a [`Fence`] behind that work. Every use thus comes
//! after the one before it, which is why the last use alone is enough.
//!
//! Lock order: a thread holds the lock of one timeline at a time, unless it first took
//! [`Timelines::crossing`]. It never asks for that lock while it holds a timeline's.

mod dispatch;
mod position;
mod retire;
#[cfg(test)]
mod tests;
mod timeline;
mod timelines;

pub(crate) use dispatch::AnyQueue;
pub(crate) use position::{LastUse, Position, Uses};
pub(crate) use retire::Retired;
pub(crate) use timeline::{Fence, Timeline, TimelineState};
pub(crate) use timelines::Timelines;
