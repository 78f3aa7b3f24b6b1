//! Why a dispatch stopped early.

use std::fmt;

/// Why a dispatch stopped early, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub(crate) kind: FaultKind,
    pub(crate) location: Option<Location>,
    pub(crate) unfinished: Box<[UnfinishedWaves]>,
}

/// Waves that were at the same instruction when a dispatch stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnfinishedWaves {
    /// The instruction, and the first active work-item of the first of these waves.
    pub first: Location,
    /// How many waves there were.
    pub count: u64,
    /// Whether the instruction is a barrier at which they waited.
    pub at_barrier: bool,
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, location: Option<Location>) -> Self {
        Self {
            kind,
            location,
            unfinished: Box::default(),
        }
    }

    /// What went wrong.
    pub fn kind(&self) -> &FaultKind {
        &self.kind
    }

    /// Where, unless the dispatch was refused before any instruction ran.
    pub fn location(&self) -> Option<Location> {
        self.location
    }

    /// Where the waves were that had started and not ended, in the order of their instructions.
    pub fn unfinished_waves(&self) -> &[UnfinishedWaves] {
        &self.unfinished
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(f)?;
        self.location.map_or(Ok(()), |at| write!(f, " ({at})"))
    }
}

impl std::error::Error for Fault {}

/// What went wrong in a dispatch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access left its region, or wrote to one that is read-only.
    #[error("invalid {access} of {size} bytes at {segment} address {address:#x}")]
    BadAddress {
        /// The first byte of the access.
        address: u64,
        /// Its length in bytes.
        size: u32,
        /// What kind of access it was.
        access: Access,
        /// The memory that `address` counts in.
        segment: Segment,
    },
    /// An atomic access was not aligned to its size.
    #[error("misaligned atomic access of {size} bytes at address {address:#x}")]
    MisalignedAtomic {
        /// The first byte of the access.
        address: u64,
        /// Its length in bytes.
        size: u32,
    },
    /// An atomic instruction was aimed at a [`Region`](crate::Region) that does not take it.
    /// Hardware would go on as if it had worked.
    #[error(
        "an atomic operation at address {address:#x} would have no effect on this kind of memory"
    )]
    DroppedAtomic {
        /// The first byte of the access.
        address: u64,
    },
    /// An instruction is illegal, or the emulator lacks it.
    #[error("unsupported instruction {name}")]
    UnsupportedInstruction {
        /// Its mnemonic if that is known, else its encoding and opcode.
        name: String,
    },
    /// The kernel executed `s_trap`, as `abort()` and failed assertions do.
    #[error("the kernel trapped (s_trap {id})")]
    Trap {
        /// The trap's number.
        id: u8,
    },
    /// A wavefront waits at the barrier, but some that wait with it never signalled. Hardware would
    /// hang.
    #[error("a wavefront waits at a barrier that cannot complete, since not all have signalled it")]
    StuckBarrier,
    /// A wavefront passed [`Controls::instruction_limit`](crate::Controls::instruction_limit).
    #[error("a wavefront passed the limit of {limit} instructions")]
    InstructionLimit {
        /// The limit.
        limit: u64,
    },
    /// The observer [has given up](crate::Observer::has_given_up).
    #[error("the kernel is in a loop that nothing ends")]
    Endless,
    /// The caller raised [`Controls::cancel_flag`](crate::Controls::cancel_flag).
    #[error("the dispatch was cancelled")]
    Cancelled,
    /// The packet or the kernel descriptor asks for what the processor cannot do.
    #[error("invalid dispatch: {reason}")]
    InvalidDispatch {
        /// What was expected and what was found.
        reason: String,
    },
}

/// A kind of memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// A load.
    Read,
    /// A store or an atomic operation.
    Write,
    /// The fetch of an instruction.
    Execute,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Execute => "instruction fetch",
        })
    }
}

/// One of a kernel's memories.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Segment {
    /// The caller's [`AddressSpace`](crate::AddressSpace).
    Global,
    /// The group's LDS.
    Group,
    /// The work-item's scratch memory.
    Private,
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Global => "global",
            Self::Group => "group (LDS)",
            Self::Private => "private (scratch)",
        })
    }
}

/// The instruction and the work-item at which a dispatch stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The device address of the instruction.
    pub pc: u64,
    /// The group's ID.
    pub group: [u32; 3],
    /// The work-item's ID in its group. For a scalar instruction, that of the first active lane.
    pub local_id: [u32; 3],
    /// The work-item's ID in the grid.
    pub global_id: [u32; 3],
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            pc,
            group,
            global_id,
            ..
        } = self;
        write!(f, "work-item {global_id:?}, group {group:?}, pc {pc:#x}")
    }
}

/// A fault as an instruction sees it, before the scheduler adds the location.
#[derive(Clone)]
pub(crate) struct Stop {
    pub kind: FaultKind,
    pub lane: Option<usize>,
}

/// Boxed, so that the result of an instruction fits in a register.
pub(crate) type Step<T = ()> = Result<T, Box<Stop>>;

impl Stop {
    #[cold]
    pub fn new(kind: FaultKind) -> Box<Self> {
        Box::new(Self { kind, lane: None })
    }

    #[cold]
    pub fn in_lane(kind: FaultKind, lane: usize) -> Box<Self> {
        Box::new(Self {
            kind,
            lane: Some(lane),
        })
    }

    pub fn unsupported(name: String) -> Box<Self> {
        Self::new(FaultKind::UnsupportedInstruction { name })
    }
}
