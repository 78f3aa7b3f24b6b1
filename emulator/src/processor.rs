//! The processors that can be emulated.

use anyroc_code_object::{Processor as Facts, TargetId};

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
        self.facts().name
    }

    /// Its row in the table of all processors.
    pub fn facts(self) -> &'static Facts {
        match self {
            Self::Gfx900 => const { Facts::named("gfx900") },
            Self::Gfx942 => const { Facts::named("gfx942") },
        }
    }

    /// The target ID that it plays: xnack is off, and sramecc is on if the processor has it.
    pub fn target(self) -> TargetId {
        let facts = self.facts();
        let sramecc = if facts.has_sramecc { ":sramecc+" } else { "" };
        let xnack = if facts.has_xnack { ":xnack-" } else { "" };
        [facts.name, sramecc, xnack]
            .concat()
            .parse()
            .expect("this is the canonical spelling")
    }
}
