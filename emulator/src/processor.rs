//! The processors that can be emulated.

/// A processor that can be emulated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Processor {
    /// Vega 10.
    Gfx900,
    /// CDNA 3.
    Gfx942,
}

impl Processor {
    /// Every processor that can be emulated.
    pub const ALL: &[Self] = &[Self::Gfx900, Self::Gfx942];

    /// The processor with this name, such as `gfx900`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|p| p.name() == name)
    }

    /// The name that compilers use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx900 => "gfx900",
            Self::Gfx942 => "gfx942",
        }
    }
}
