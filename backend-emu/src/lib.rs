//! The emulated AMD GPU as a backend of anyroc. Applications use the `anyroc` crate.
//!
//! - **Every access is checked.** Each allocation has exactly its size, far from its neighbours, at
//!   addresses that are not used again for a long time.
//! - **Queues are asynchronous**, each with a thread, so that a missing wait shows as it would on a GPU.
//! - **The first fault loses the device**, as on a GPU, and its error says what happened and where.
//!   Opening the device again gives a new one.

mod backend;
mod block;
mod device;
mod event;
mod executor;
mod fault;
mod inbox;
mod kernel;
mod machine;
mod memory;
mod program;
mod queue;
mod space;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use backend::Emu;
#[doc(hidden)]
pub use queue::EmuQueue;

/// No state in this crate is left half-changed by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
