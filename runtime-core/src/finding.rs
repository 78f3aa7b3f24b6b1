//! A bug that the checker found in a kernel.

/// What kind of bug a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// An access outside a buffer, a slice or an array.
    OutOfBounds,
    /// An access to a buffer that has been freed.
    UseAfterFree,
    /// An access at an address that its type or its instruction does not allow.
    Misaligned,
    /// A write through an argument that was passed as read-only.
    ReadOnlyWrite,
    /// Two accesses to the same bytes that nothing orders, one of which writes.
    Race,
    /// The use of a value that nothing has written.
    Uninitialised,
    /// A barrier that only a part of the group reaches.
    DivergentBarrier,
    /// Machine code uses a register or group memory before the wait that completes an access to it.
    MissingWait,
    /// Something that another backend would refuse.
    NotPortable,
    /// Anything else that stopped the kernel, such as a trap or the instruction limit.
    Fault,
}

impl FindingKind {
    /// The name that reports show, such as `out-of-bounds`.
    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::UseAfterFree => "use-after-free",
            Self::Misaligned => "misaligned",
            Self::ReadOnlyWrite => "read-only-write",
            Self::Race => "race",
            Self::Uninitialised => "uninitialised",
            Self::DivergentBarrier => "divergent-barrier",
            Self::MissingWait => "missing-wait",
            Self::NotPortable => "not-portable",
            Self::Fault => "fault",
        }
    }
}

/// A bug that the checker found. It displays like a compiler's message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of bug it is.
    pub kind: FindingKind,
    /// What is wrong, in one line.
    pub message: String,
    /// The name of the argument whose memory is concerned, or its number if it has no name.
    pub argument: Option<String>,
    /// Where it first happened, and then related places, such as the other side of a race.
    pub sites: Vec<Site>,
    /// How often it happened at these places.
    pub count: u64,
}

impl Finding {
    #[doc(hidden)]
    pub fn new(kind: FindingKind, message: impl Into<String>, sites: Vec<Site>) -> Self {
        Self {
            kind,
            message: message.into(),
            argument: None,
            sites,
            count: 1,
        }
    }
}

/// One thing that a kernel, a copy or a fill did, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// What happened here, such as "write of 4 bytes".
    pub action: String,
    /// The kernel's demangled name. A copy or a fill has none.
    pub kernel: Option<String>,
    /// The step of the batch, counted from 0 in the order of recording.
    pub step: Option<usize>,
    /// The work-item's global ID.
    pub work_item: Option<[u32; 3]>,
    /// The ID of its group.
    pub group: Option<[u32; 3]>,
    /// The instruction's address in the code object, as a disassembler shows it.
    pub instruction: Option<u64>,
    /// The line in the source, and then those of the calls that led there. It is empty without debug
    /// information.
    pub lines: Vec<SourceLine>,
}

/// A place in a source file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// The file's name, as the compiler was given it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, in bytes.
    pub column: Option<u32>,
    /// The function that holds it.
    pub function: Option<String>,
    /// The text of the line, if the source is at hand.
    pub text: Option<String>,
}
