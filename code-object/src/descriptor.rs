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

impl KernelDescriptor {
    /// Reads a descriptor of code object v3 or later.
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

    /// Whether the kernel needs more stack than [`private_bytes`](Self::private_bytes) can tell.
    pub fn uses_dynamic_stack(&self) -> bool {
        self.properties & 1 << 11 != 0
    }
}
