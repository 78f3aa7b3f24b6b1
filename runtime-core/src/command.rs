//! Work as a value, already validated.

use std::any::Any;
use std::fmt;

use crate::kernel::Launch;
use crate::memory::Region;

/// One step of a [`Recording`](crate::Recording), with the meaning of the [`Queue`](crate::Queue)
/// method of the same name. A backend declines to record a kind that it does not know.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Command<'a> {
    /// Runs a kernel.
    Launch(Launch<'a>),
    /// Copies between two blocks that are not [`Pinned`](crate::MemoryKind::Pinned).
    Copy {
        /// The destination.
        to: Region<'a>,
        /// The source.
        from: Region<'a>,
        /// Bytes to copy.
        size: usize,
    },
    /// Repeats a pattern.
    Fill {
        /// The destination.
        to: Region<'a>,
        /// Bytes to fill.
        size: usize,
        /// What to repeat.
        pattern: &'a [u8],
    },
    /// Runs work that other code submitted, as [`Queue::run_captured`](crate::Queue::run_captured) does.
    Captured(&'a dyn Captured),
}

/// Work that other code submitted during [`Device::capture`](crate::Device::capture). It is dropped
/// only once the device has finished with it, and after the recordings that name it.
pub trait Captured: Any + Send + Sync {}

impl fmt::Debug for dyn Captured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Captured")
    }
}
