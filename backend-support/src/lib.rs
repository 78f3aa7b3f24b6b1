//! What anyroc's backends share. This crate serves its siblings alone, and promises nothing to others.
//!
//! - [`library`] finds and loads vendor libraries.
//! - [`visibility`] applies the variables that hide GPUs, and [`fork`] keeps a forked child away from them.
//! - [`amdgpu`] holds AMD's rules for dispatching a kernel.
//! - [`child`] runs another program, within a time limit.
//! - [`printf`] turns what a kernel prints into text, and [`Heap`] serves its `malloc`.
//! - [`Notices`] tells of finished events, on a [`Worker`] that has a thread only while it has jobs.
#![doc(hidden)]

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyroc_core::{Error, ErrorKind};

pub mod amdgpu;
pub mod child;
mod float_mode;
pub mod fork;
mod heap;
pub mod kernel_name;
mod levels;
pub mod library;
mod notices;
pub mod printf;
mod registration;
mod shape;
pub mod suggest;
mod text;
mod transfer;
pub mod visibility;
mod worker;

pub use anyroc_core::Result;
pub use float_mode::with_default_float_mode;
pub use heap::{HEAP_TABLE_SIZE, Heap, HeapBlock};
pub use levels::levels;
pub use notices::{Notices, Ticket, Waiting};
pub use registration::Registration;
pub use shape::Shape;
pub use text::{text_at, text_in};
pub use transfer::{copy_row_by_row, doublings};
pub use worker::Worker;

/// Locks a mutex that guards nothing that a panic could leave half changed.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Says that `owner`, which has `count` devices, has none at `index`.
pub fn no_such_device(owner: &str, index: usize, count: usize) -> Error {
    let message = format!("{owner} has no device {index}: it has {count}, counted from 0");
    Error::new(ErrorKind::NoDevice, message)
}
