//! What the caller knows about a piece of work, and machine code does not show.

use std::ops::Range;

/// What a new buffer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// Nothing that a kernel may use, until something writes it.
    Undefined,
    /// Values, now and always, because the host can write them without telling the checker.
    Defined,
}

/// The place of a launch, a copy or a fill in the order of the device's work.
#[derive(Clone, Copy, Debug, Default)]
pub enum Turn<'a> {
    /// It follows all that the checker has seen, and all later work follows it.
    #[default]
    InOrder,
    /// It is a step of a batch. It follows all work before the replay, but within the replay only
    /// the steps in `after` and those that they follow.
    Step {
        /// The same for all steps of one replay, and for no other.
        replay: u64,
        /// Counted from 0 in the order of recording.
        index: usize,
        /// Indices of steps that the checker has already seen.
        after: &'a [usize],
    },
}

/// A part of a buffer that a launch names.
#[derive(Clone, Debug)]
pub struct Reach {
    /// Device addresses.
    pub range: Range<u64>,
    /// False if it was passed as read-only.
    pub is_writable: bool,
}

/// A launch to check.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The kernel's demangled name.
    pub kernel: &'a str,
    /// Its place among other work.
    pub turn: Turn<'a>,
    /// The name or number of each argument that may be a pointer, with its value.
    pub pointers: &'a [(String, u64)],
    /// Where a buffer has a part in this list, the kernel may use only the listed parts of it.
    pub reaches: &'a [Reach],
}
