use crate::Processor;
use crate::source::{little_endian, slice};
use crate::{Error, ForeignFormat, Result, TargetId};

const EM_AMDGPU: u64 = 224;
const ET_DYN: u64 = 3;
const OS_ABI_HSA: u8 = 64;

/// What the first 64 bytes of a bare code object say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    version: u32,
    flags: u32,
    linked: bool,
}

impl Header {
    /// Bytes that [`parse`](Self::parse) needs.
    pub const SIZE: usize = 64;

    /// Whether `bytes` begin like an ELF file for an AMD GPU.
    pub fn matches(bytes: &[u8]) -> bool {
        bytes.starts_with(b"\x7fELF")
            && bytes
                .get(18..20)
                .is_some_and(|machine| little_endian(machine) == EM_AMDGPU)
    }

    /// Reads the header at the start of `bytes`.
    ///
    /// # Errors
    /// [`Error::Malformed`] if the bytes do not start with an AMD GPU ELF header.
    /// [`Error::Unsupported`](crate::Error::Unsupported) for another kind of device code.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if let Some(format) = ForeignFormat::detect(bytes) {
            return Err(Error::Unsupported(format));
        }
        if !bytes.starts_with(b"\x7fELF") {
            return Err(Error::malformed(
                0,
                "ELF magic",
                "this is not a bare code object",
            ));
        }
        let bytes = slice(bytes, 0, Self::SIZE as u64, "ELF header")?;
        let machine = little_endian(&bytes[18..20]);
        if machine != EM_AMDGPU {
            return Err(Error::malformed(
                18,
                "e_machine",
                format!("it is {machine}, and AMD GPUs are {EM_AMDGPU}"),
            ));
        }
        if bytes[4..6] != [2, 1] {
            return Err(Error::malformed(
                4,
                "EI_CLASS",
                "a code object is 64-bit and little-endian",
            ));
        }
        // Some old finalizers left the OS ABI at 0.
        if !matches!(bytes[7], 0 | OS_ABI_HSA) {
            return Err(Error::malformed(
                7,
                "EI_OSABI",
                format!(
                    "it is {}, as for PAL or Mesa; compile for amdgcn-amd-amdhsa",
                    bytes[7]
                ),
            ));
        }
        Ok(Self {
            version: u32::from(bytes[8]) + 2,
            flags: little_endian(&bytes[48..52]) as u32,
            linked: little_endian(&bytes[16..18]) == ET_DYN,
        })
    }

    /// The code object version. The header of v1 reads as 2: only a note tells them apart.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// `e_flags`.
    pub fn flags(&self) -> u32 {
        self.flags
    }

    /// Whether the object has been linked, and so can be loaded.
    pub fn is_linked(&self) -> bool {
        self.linked
    }

    /// The revision of the generic target that the object was built for; 0 if it is not generic.
    pub fn generic_version(&self) -> u8 {
        if self.version >= 6 {
            (self.flags >> 24) as u8
        } else {
            0
        }
    }

    /// The target; `None` if the processor is newer than this crate, or so old that only a note
    /// names it. [`CodeObject::target`](crate::CodeObject::target) knows those too.
    pub fn target(&self) -> Option<TargetId> {
        Processor::by_mach(self.mach()).map(|processor| self.target_named(processor.name))
    }

    pub(crate) fn mach(&self) -> u8 {
        self.flags as u8
    }

    /// `processor` with this header's features.
    pub(crate) fn target_named(&self, processor: &str) -> TargetId {
        if self.version < 4 {
            return TargetId::from_bits(
                processor,
                self.flags & 0x200 != 0,
                self.flags & 0x100 != 0,
            );
        }
        let state =
            |shift: u32| [None, None, Some(false), Some(true)][(self.flags >> shift & 3) as usize];
        TargetId::new(processor, state(10), state(8))
    }
}
