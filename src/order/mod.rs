//! Which work has finished, and which must wait for which.
//!
//! Each queue is a [`Timeline`] whose submissions have serial numbers. An allocation keeps its
//! [`LastUse`] in one word. One is enough: a use on another timeline first waits for the use before it,
//! so the last use comes after all the others.
//!
//! Locks: a thread holds one timeline's lock at a time, unless it holds [`Timelines::crossing`], which it
//! never asks for while it holds a timeline's.

mod dispatch;
mod position;
mod retire;
mod timeline;
mod timelines;

pub(crate) use dispatch::AnyQueue;
pub(crate) use position::{LastUse, Position, Uses};
pub(crate) use retire::Retired;
pub(crate) use timeline::{Fence, Timeline, TimelineState};
pub(crate) use timelines::Timelines;
