use crate::source::little_endian;

/// The 64 bytes from which the hardware starts a kernel.
///
/// The fields mirror the format. Code object v2 keeps them elsewhere, and is converted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelDescriptor {
    /// Fixed group memory (LDS), in bytes.
    pub group_bytes: u32,
    /// Fixed private memory (scratch) for each work-item, in bytes.
    pub private_bytes: u32,
    /// Size of the argument block; 0 in old and hand-written objects.
    pub kernarg_size: u32,
    /// Bytes from the descriptor to the first instruction.
    pub entry_offset: i64,
    /// `COMPUTE_PGM_RSRC1`: register blocks and floating-point modes.
    pub rsrc1: u32,
    /// `COMPUTE_PGM_RSRC2`: which system registers are set up.
    pub rsrc2: u32,
    /// `COMPUTE_PGM_RSRC3`: the accumulator offset, on gfx90a and later.
    pub rsrc3: u32,
    /// `KERNEL_CODE_PROPERTIES`: bits 0 to 6 ask for user SGPRs.
    pub properties: u16,
    /// Dwords of arguments that are loaded into SGPRs before the kernel starts.
    pub preload_length: u8,
    /// The first of those dwords.
    pub preload_offset: u16,
}

/// A value that a kernel can ask to find in its first SGPRs. The order is that of the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserSgpr {
    /// The buffer descriptor of scratch memory, in four registers.
    ScratchDescriptor,
    /// The address of the dispatch packet, in two.
    Packet,
    /// The address of the queue, in two.
    Queue,
    /// The address of the kernel's arguments, in two.
    Kernarg,
    /// The packet's index in its queue, in two.
    DispatchId,
    /// The base of scratch memory for flat accesses, in two.
    FlatScratch,
    /// The bytes of scratch memory for each work-item, in one.
    ScratchSize,
    /// The number of groups along an axis, in one. Only v1 and v2 kernels ask for it.
    GroupCount(usize),
}

impl KernelDescriptor {
    /// Reads a descriptor of code object v3 or later.
    ///
    /// An `amd_kernel_code_t` has the entry offset, `rsrc1`, `rsrc2` and the bits that ask for user
    /// SGPRs at the same offsets, so those are right for every version.
    pub fn parse(bytes: &[u8; 64]) -> Self {
        let field = |at: usize, width: usize| little_endian(&bytes[at..at + width]);
        Self {
            group_bytes: field(0, 4) as u32,
            private_bytes: field(4, 4) as u32,
            kernarg_size: field(8, 4) as u32,
            entry_offset: field(16, 8) as i64,
            rsrc3: field(44, 4) as u32,
            rsrc1: field(48, 4) as u32,
            rsrc2: field(52, 4) as u32,
            properties: field(56, 2) as u16,
            preload_length: bytes[58] & 0x7f,
            preload_offset: field(58, 2) as u16 >> 7,
        }
    }

    /// Reads the `amd_kernel_code_t` that stands in front of a v1 or v2 kernel.
    pub fn parse_legacy(bytes: &[u8; 256]) -> Self {
        let field = |at: usize, width: usize| little_endian(&bytes[at..at + width]);
        let properties = field(56, 4);
        let dynamic_stack = (properties >> 20 & 1) << 11;
        Self {
            entry_offset: field(16, 8) as i64,
            rsrc1: field(48, 4) as u32,
            rsrc2: field(52, 4) as u32,
            properties: (properties & 0x47f | dynamic_stack) as u16,
            private_bytes: field(60, 4) as u32,
            group_bytes: field(64, 4) as u32,
            kernarg_size: field(72, 4) as u32,
            ..Self::default()
        }
    }

    /// Work-items in a wave: 32 or 64.
    pub fn wave_size(&self) -> u32 {
        if self.properties & 1 << 10 != 0 {
            32
        } else {
            64
        }
    }

    /// Whether a group's waves may spread over a pair of compute units, as they can from gfx10 on.
    pub fn uses_wgp_mode(&self) -> bool {
        self.rsrc1 >> 29 & 1 != 0
    }

    /// Whether the kernel needs more stack than [`private_bytes`](Self::private_bytes) can tell.
    pub fn uses_dynamic_stack(&self) -> bool {
        self.properties & 1 << 11 != 0
    }

    /// The values that the kernel wants in its first SGPRs, in their order there.
    pub fn user_sgprs(&self) -> impl Iterator<Item = UserSgpr> {
        use UserSgpr::*;
        let fixed = [
            ScratchDescriptor,
            Packet,
            Queue,
            Kernarg,
            DispatchId,
            FlatScratch,
            ScratchSize,
        ];
        let by_bit = fixed.into_iter().chain((0..3).map(GroupCount)).enumerate();
        by_bit.filter_map(|(bit, value)| (self.properties >> bit & 1 != 0).then_some(value))
    }

    /// How many SGPRs come before the group IDs, with preloaded arguments and padding.
    pub fn user_sgpr_count(&self) -> usize {
        (self.rsrc2 >> 1 & 31) as usize
    }

    /// Whether the kernel uses scratch memory.
    pub fn uses_scratch(&self) -> bool {
        self.rsrc2 & 1 != 0
    }

    /// Whether the kernel wants its group's ID along `axis`, 0 to 2, in an SGPR.
    pub fn wants_group_id(&self, axis: usize) -> bool {
        self.rsrc2 >> (7 + axis) & 1 != 0
    }

    /// Whether the kernel wants an SGPR with the wave's index and the group's number of waves.
    pub fn wants_group_info(&self) -> bool {
        self.rsrc2 >> 10 & 1 != 0
    }

    /// Along how many axes, 1 to 3, the kernel wants its work-item IDs.
    pub fn work_item_axes(&self) -> usize {
        (self.rsrc2 >> 11 & 3).min(2) as usize + 1
    }

    /// The rounding and denormal modes, as the low byte of the `MODE` register holds them.
    pub fn float_mode(&self) -> u8 {
        (self.rsrc1 >> 12) as u8
    }

    /// Whether `clamp` turns a NaN into 0. From gfx12 on, the bit has another meaning.
    pub fn dx10_clamp(&self) -> bool {
        self.rsrc1 >> 21 & 1 != 0
    }

    /// Whether signalling NaNs follow IEEE 754. From gfx12 on, the bit has another meaning.
    pub fn ieee_mode(&self) -> bool {
        self.rsrc1 >> 23 & 1 != 0
    }

    /// Whether an f16 result that overflows becomes the largest finite value instead of infinity.
    pub fn clamps_f16_overflow(&self) -> bool {
        self.rsrc1 >> 26 & 1 != 0
    }
}
