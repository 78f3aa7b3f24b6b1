//! Which work has finished, and which must wait for which.
//!
//! Each queue is a [`Lane`] whose submissions have serial numbers. An allocation keeps its
//! [`LastUse`] in one word. One is enough: a use on another lane first waits for the use before it,
//! so the last use comes after all the others.
//!
//! Locks: a thread holds one lane's lock at a time, unless it holds [`Lanes::crossing`], which it
//! never asks for while it holds a lane's.

mod dispatch;
mod lane;
mod lanes;
mod position;
mod retire;

pub(crate) use dispatch::AnyQueue;
pub(crate) use lane::{Lane, LaneState, Mark};
pub(crate) use lanes::Lanes;
pub(crate) use position::{LastUse, Position, Uses};
pub(crate) use retire::Retired;
