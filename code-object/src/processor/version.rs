//! ISA versions, and how a processor's name spells one.

/// An ISA version: gfx90a is 9.0.10, and gfx1151 is 11.5.1.
///
/// Versions order processors for display. They do not order features, so ask a
/// [`Family`](crate::Family) what a processor can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Version {
    /// The generation.
    pub major: u32,
    /// The revision of the generation.
    pub minor: u32,
    /// The chip within the revision.
    pub stepping: u32,
}

impl Version {
    /// Reads AMD's naming scheme, for a processor that the table lacks: a decimal major version
    /// and two hexadecimal digits, or `gfxMAJOR[-MINOR]-generic`.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let digits = name.strip_prefix("gfx")?;
        let (major, minor, stepping) = match digits.strip_suffix("-generic") {
            Some(family) => {
                let (major, minor) = family.split_once('-').unwrap_or((family, "0"));
                (major, minor, "0")
            }
            None => {
                let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
                let (minor, stepping) = rest.split_at_checked(1)?;
                (major, minor, stepping)
            }
        };
        Some(Self {
            major: major.parse().ok()?,
            minor: u32::from_str_radix(minor, 16).ok()?,
            stepping: u32::from_str_radix(stepping, 16).ok()?,
        })
    }
}
