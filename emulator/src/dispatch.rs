//! The description of a dispatch, and the means to cancel or limit it while it runs.

use std::sync::atomic::AtomicBool;

/// The most work-items in a group.
pub const MAX_GROUP_SIZE: u32 = 1024;
/// The most bytes of LDS for a group.
pub const MAX_GROUP_SEGMENT: u32 = 64 * 1024;
/// The most bytes of scratch memory for a work-item.
pub const MAX_PRIVATE_SEGMENT: u32 = 128 * 1024;

/// One launch: the fields of an AQL dispatch packet, and what the command processor adds.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    pub(crate) descriptor: u64,
    pub(crate) kernarg: u64,
    pub(crate) grid: [u32; 3],
    pub(crate) group: [u16; 3],
    pub(crate) group_segment: u32,
    pub(crate) group_segment_is_exact: bool,
    pub(crate) private_segment: u32,
    pub(crate) packet: u64,
    pub(crate) queue: u64,
    pub(crate) id: u64,
}

impl Dispatch {
    /// A launch of the kernel whose descriptor (or `amd_kernel_code_t`) is at `descriptor`.
    ///
    /// `grid` counts work-items; where `group` does not divide it, the last groups are partial.
    pub fn new(descriptor: u64, kernarg: u64, grid: [u32; 3], group: [u16; 3]) -> Self {
        Self {
            descriptor,
            kernarg,
            grid,
            group,
            group_segment: 0,
            group_segment_is_exact: false,
            private_segment: 0,
            packet: 0,
            queue: 0,
            id: 0,
        }
    }

    /// Bytes of LDS for each group: the kernel's fixed size plus the dynamic part.
    #[must_use]
    pub fn group_segment_size(mut self, bytes: u32) -> Self {
        self.group_segment = bytes;
        self
    }

    /// Makes a write past that size a fault. Hardware rounds the size up, to 512 or 1024 bytes.
    #[must_use]
    pub fn exact_group_segment(mut self) -> Self {
        self.group_segment_is_exact = true;
        self
    }

    /// Bytes of scratch memory for each work-item: the kernel's fixed size plus any dynamic stack.
    #[must_use]
    pub fn private_segment_size(mut self, bytes: u32) -> Self {
        self.private_segment = bytes;
        self
    }

    /// The device address of the packet, from which kernels may read their grid and group sizes.
    #[must_use]
    pub fn packet_address(mut self, address: u64) -> Self {
        self.packet = address;
        self
    }

    /// The device address of the `amd_queue_t`. It is only handed to kernels that ask for it.
    #[must_use]
    pub fn queue_address(mut self, address: u64) -> Self {
        self.queue = address;
        self
    }

    /// The packet's index in its queue.
    #[must_use]
    pub fn id(mut self, id: u64) -> Self {
        self.id = id;
        self
    }

    /// The work-items of the grid, and those of a whole group.
    pub fn shape(&self) -> ([u32; 3], [u32; 3]) {
        (self.grid, self.group.map(u32::from))
    }

    /// Bytes of LDS for each group.
    pub fn group_bytes(&self) -> u32 {
        self.group_segment
    }

    /// Bytes of scratch memory for each work-item.
    pub fn private_bytes(&self) -> u32 {
        self.private_segment
    }

    /// The device addresses of the kernel's descriptor and of its arguments.
    pub fn addresses(&self) -> (u64, u64) {
        (self.descriptor, self.kernarg)
    }
}

/// Ways to stop a running dispatch, and to receive its interrupts. The default has none.
#[derive(Clone, Copy, Default)]
pub struct Controls<'a> {
    pub(crate) instruction_limit: Option<u64>,
    pub(crate) cancel: Option<&'a AtomicBool>,
    pub(crate) interrupt: Option<&'a (dyn Fn(u32) + Sync)>,
}

impl<'a> Controls<'a> {
    /// Stops the dispatch once any one wavefront has executed more than `instructions`.
    #[must_use]
    pub fn instruction_limit(mut self, instructions: u64) -> Self {
        self.instruction_limit = Some(instructions);
        self
    }

    /// Stops the dispatch soon after `flag` becomes true.
    #[must_use]
    pub fn cancel_flag(mut self, flag: &'a AtomicBool) -> Self {
        self.cancel = Some(flag);
        self
    }

    /// Calls `handler` with the value of `m0`, the event ID, on `s_sendmsg sendmsg(MSG_INTERRUPT)`.
    #[must_use]
    pub fn on_interrupt(mut self, handler: &'a (dyn Fn(u32) + Sync)) -> Self {
        self.interrupt = Some(handler);
        self
    }
}
