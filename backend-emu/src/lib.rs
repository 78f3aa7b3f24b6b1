//! The emulated AMD GPU as a backend of anyroc. Applications use the `anyroc` crate.
//!
//! - **Every access is checked.** Each allocation has exactly its size, far from its neighbours, at
//!   addresses that are not used again for a long time.
//! - **Queues are asynchronous**, each with a thread, so that a missing wait shows as it would on a GPU.
//!   For the same reason, the unordered steps of a graph run in another order on each replay.
//! - **The first fault loses the device**, as on a GPU, and its error says what happened and where.
//!   Opening the device again gives a new one.
//! - **Under the checker** a fault is one more finding, and the device stays usable.

mod backend;
mod block;
mod checks;
mod context;
mod describe;
mod device;
mod event;
mod executor;
mod fault;
mod inbox;
mod kernel;
mod memory;
mod program;
mod queue;
mod recording;
mod space;
mod waves;

pub use backend::Emu;
#[doc(hidden)]
pub use queue::EmuQueue;
