//! What to compile for.

use crate::{Error, ErrorKind};
use anyroc_code_object::TargetId;
use std::fmt;
use std::str::FromStr;

/// The code object version that every runtime from ROCm 5 to 7 loads.
const PORTABLE_VERSION: u32 = 4;
/// The first code object version with generic targets.
pub(crate) const GENERIC_VERSION: u32 = 6;

/// A processor to compile for.
///
/// Parses from `sm_90` or an AMD target ID such as `gfx90a:xnack-`. A parsed AMD target asks for
/// code object version 4, which every supported ROCm loads, or 6 if it is generic.
///
/// ```
/// use anyroc_compiler::Target;
///
/// assert_eq!("sm_90".parse::<Target>()?, Target::nvidia(90));
/// assert_eq!("gfx1100".parse::<Target>()?, Target::amd("gfx1100".parse()?, 4));
/// # Ok::<(), anyroc_compiler::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target(pub(crate) Vendor);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Vendor {
    Amd { id: TargetId, max_version: u32 },
    Nvidia { sm: u32 },
}

impl Target {
    /// An AMD GPU whose runtime loads code objects up to `max_version`.
    pub fn amd(id: TargetId, max_version: u32) -> Self {
        Self(Vendor::Amd { id, max_version })
    }

    /// An NVIDIA GPU of this compute capability: 90 for `sm_90`.
    pub fn nvidia(sm: u32) -> Self {
        Self(Vendor::Nvidia { sm })
    }

    /// The target ID, if this is an AMD target.
    pub fn amd_id(&self) -> Option<&TargetId> {
        match &self.0 {
            Vendor::Amd { id, .. } => Some(id),
            Vendor::Nvidia { .. } => None,
        }
    }

    pub(crate) fn processor(&self) -> String {
        self.amd_id()
            .map_or_else(|| self.to_string(), |id| id.processor().into())
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = |message: String| Error::new(ErrorKind::InvalidArgument, message);
        if let Some(number) = text.strip_prefix("sm_") {
            let mistake = || {
                invalid(format!(
                    "unknown target {text:?}: expected a number, as in sm_90"
                ))
            };
            return number.parse().map(Self::nvidia).map_err(|_| mistake());
        }
        let id = text
            .parse::<TargetId>()
            .map_err(|error| invalid(error.to_string()))?;
        let version = if id.is_generic() {
            GENERIC_VERSION
        } else {
            PORTABLE_VERSION
        };
        Ok(Self::amd(id, version))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Vendor::Amd { id, .. } => id.fmt(f),
            Vendor::Nvidia { sm } => write!(f, "sm_{sm}"),
        }
    }
}
