use crate::Provider;
use crate::hosted::Defect;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;

/// An installed compiler that starts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolchainInfo {
    /// Its kind.
    pub provider: Provider,
    /// Its program or library.
    pub path: PathBuf,
    /// Its version. hiprtc has none of its own, and gives that of its comgr.
    pub version: String,
    /// The processors that it knows, such as `gfx90a` or `sm_90`.
    pub targets: Vec<String>,
    pub(super) defects: Vec<u8>,
}

impl ToolchainInfo {
    /// The first two numbers of its version.
    pub(crate) fn release(&self) -> (u32, u32) {
        let mut numbers = self
            .version
            .split(|c: char| !c.is_ascii_digit())
            .map_while(|part| part.parse().ok());
        (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
    }

    pub(crate) fn llvm(&self) -> u32 {
        let (major, minor) = self.release();
        match (self.provider, major, minor) {
            (Provider::Clang, major, _) => major,
            // comgr 2.4 has LLVM 15, and each release up to 2.8 the next one.
            (_, 2, minor) => 11 + minor,
            _ => 19,
        }
    }

    /// The code object versions that it writes in their final form.
    pub(crate) fn code_object_versions(&self) -> RangeInclusive<u32> {
        match self.llvm() {
            ..=16 => 2..=4,
            17 => 2..=5,
            18 => 4..=5,
            _ => 4..=6,
        }
    }

    pub(crate) fn has(&self, defect: Defect) -> bool {
        self.defects.contains(&(defect as u8))
    }
}

impl fmt::Display for ToolchainInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let with = if self.provider == Provider::Hiprtc {
            " with comgr"
        } else {
            ""
        };
        write!(
            f,
            "{}{with} {} ({})",
            self.provider,
            self.version,
            self.path.display()
        )
    }
}
