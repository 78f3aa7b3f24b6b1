//! The processors that can be emulated.

use std::fmt;
use std::hash::{Hash, Hasher};

use anyroc_code_object::{Processor as Facts, TargetId};

use crate::isa::Isa;
use crate::isa::memory::CacheBits;
use crate::isa::sets::*;

/// A processor that can be emulated.
#[derive(Clone, Copy)]
pub struct Processor {
    facts: &'static Facts,
    pub(crate) isa: &'static Isa,
}

const fn row(name: &str, isa: &'static Isa) -> Processor {
    Processor {
        facts: Facts::named(name),
        isa,
    }
}

impl Processor {
    /// Vega 10.
    pub const GFX900: Self = row("gfx900", &GFX900);
    /// CDNA 2.
    pub const GFX90A: Self = row("gfx90a", &CDNA2);
    /// CDNA 3.
    pub const GFX942: Self = row("gfx942", &CDNA3);
    /// RDNA 2.
    pub const GFX1030: Self = row("gfx1030", &RDNA2);
    /// RDNA 3.
    pub const GFX1100: Self = row("gfx1100", &RDNA3);
    /// RDNA 3.5.
    pub const GFX1151: Self = row("gfx1151", &RDNA3_5);
    /// RDNA 4.
    pub const GFX1201: Self = row("gfx1201", &RDNA4);

    /// Every processor that can be emulated, in the order of their versions.
    pub const ALL: &[Self] = &[
        Self::GFX900,
        row("gfx902", &GFX900),
        row("gfx904", &GFX904),
        row("gfx906", &GFX906),
        row("gfx909", &GFX900),
        Self::GFX90A,
        row("gfx90c", &GFX900),
        Self::GFX942,
        Self::GFX1030,
        row("gfx1031", &RDNA2),
        row("gfx1032", &RDNA2),
        row("gfx1033", &RDNA2),
        row("gfx1034", &RDNA2),
        row("gfx1035", &RDNA2),
        row("gfx1036", &RDNA2),
        Self::GFX1100,
        row("gfx1101", &RDNA3),
        row("gfx1102", &RDNA3),
        row("gfx1103", &RDNA3),
        row("gfx1150", &RDNA3_5),
        Self::GFX1151,
        row("gfx1152", &RDNA3_5),
        row("gfx1153", &RDNA3_5),
        row("gfx1200", &RDNA4),
        Self::GFX1201,
    ];

    /// The processor with this name, such as `gfx900`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|p| p.name() == name)
    }

    /// The name that compilers use.
    pub fn name(self) -> &'static str {
        self.facts.name
    }

    /// Its row in the table of all processors.
    pub fn facts(self) -> &'static Facts {
        self.facts
    }

    /// Whether other groups see a plain store only after an instruction writes the cache back.
    pub fn needs_write_back(self) -> bool {
        matches!(self.isa.cache_bits, CacheBits::Sc0Sc1)
    }

    /// Whether an atomic store carries its scope. Otherwise it is the same instruction as a plain one.
    pub fn stores_show_scope(self) -> bool {
        matches!(self.isa.cache_bits, CacheBits::Sc0Sc1 | CacheBits::Scope)
    }

    /// The target ID that it plays: xnack is off, and sramecc is on if the processor has it.
    pub fn target(self) -> TargetId {
        let facts = self.facts;
        let sramecc = if facts.has_sramecc { ":sramecc+" } else { "" };
        let xnack = if facts.has_xnack { ":xnack-" } else { "" };
        [facts.name, sramecc, xnack]
            .concat()
            .parse()
            .expect("this is the canonical spelling")
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl PartialEq for Processor {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Processor {}

impl Hash for Processor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}
