//! What each AMD processor is. Every crate asks here, so that a new GPU is one row of the table.

mod family;
mod table;
mod version;

pub use family::{Family, MatrixInstructions, RegisterFile};
pub(crate) use table::ALIASES;
pub use version::Version;

/// A processor, or a generic target, that LLVM has named.
#[derive(Debug)]
#[non_exhaustive]
pub struct Processor {
    /// The name that compilers use, such as `gfx90a` or `gfx11-generic`.
    pub name: &'static str,
    /// The ISA version. A generic target has that of the oldest processor that it covers.
    pub version: Version,
    /// What it shares with the other processors of its architecture.
    pub family: &'static Family,
    /// The generic target whose code it runs.
    pub generic: Option<&'static str>,
    /// Whether it can retry an access after a page fault.
    pub has_xnack: bool,
    /// Whether its registers and caches can have error correction.
    pub has_sramecc: bool,
    /// The low byte of the ELF header's `e_flags`.
    pub(crate) mach: u8,
    /// The VGPRs for each lane of a SIMD, with waves of the family's default size.
    vgprs: Option<RegisterFile>,
}

impl Processor {
    /// Every row of the table.
    pub const ALL: &[Self] = table::PROCESSORS;

    /// The processor with exactly this name.
    pub fn by_name(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|processor| processor.name == name)
    }

    /// The row of a processor that the caller has built in, for use in a constant.
    ///
    /// # Panics
    ///
    /// If the table lacks it, which in a constant is an error at compile time.
    pub const fn named(name: &str) -> &'static Self {
        let mut rest = Self::ALL;
        while let [first, others @ ..] = rest {
            if first.name.eq_ignore_ascii_case(name) {
                return first;
            }
            rest = others;
        }
        panic!("the table of processors lacks this name")
    }

    pub(crate) fn by_mach(mach: u8) -> Option<&'static Self> {
        Self::ALL.iter().find(|processor| processor.mach == mach)
    }

    /// The VGPRs that the waves of one SIMD share, if they are known and it runs waves of this size.
    pub fn vgprs(&self, wave_size: u32) -> Option<RegisterFile> {
        let file = self.vgprs?;
        // A wave of twice the lanes takes two physical registers for each of its own.
        let scale = |count| count * self.family.default_wave_size() / wave_size;
        self.family
            .wave_sizes
            .contains(&wave_size)
            .then(|| RegisterFile::new(scale(file.count), scale(file.granule)))
    }
}
