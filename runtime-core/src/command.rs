//! Work as a value, already validated.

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
}
