//! The processors and wave sizes on which tests run.

use std::fmt;

use anyroc_emulator::Processor;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub processor: Processor,
    pub lanes: u32,
}

/// One processor of each family.
pub const FAMILIES: [Processor; 7] = [
    Processor::GFX900,
    Processor::GFX90A,
    Processor::GFX942,
    Processor::GFX1030,
    Processor::GFX1100,
    Processor::GFX1151,
    Processor::GFX1201,
];

impl Target {
    /// With the wave size that compilers choose.
    pub fn usual(processor: Processor) -> Self {
        let lanes = processor.facts().family.default_wave_size();
        Self { processor, lanes }
    }

    pub fn wave64(processor: Processor) -> Self {
        Self {
            processor,
            lanes: 64,
        }
    }

    /// Each of `processors` with each of its wave sizes.
    pub fn each(processors: &[Processor]) -> impl Iterator<Item = Self> {
        processors.iter().flat_map(|&processor| {
            let sizes = processor.facts().family.wave_sizes.iter();
            sizes.map(move |&lanes| Self { processor, lanes })
        })
    }

    /// The major version: 9 for Vega and CDNA, and 10 to 12 for RDNA 2 to 4.
    pub fn generation(self) -> u32 {
        self.processor.facts().version.major
    }

    /// The bit of a kernel descriptor's properties that asks for this wave size.
    pub fn property(self) -> u32 {
        u32::from(self.lanes == 32) << 10
    }

    /// The options of LLVM's assembler and disassembler. With `true16`, halves are `v0.l` and `v0.h`.
    pub fn llvm_options(self, true16: bool) -> [String; 2] {
        let sign = if true16 && self.generation() >= 11 {
            '+'
        } else {
            '-'
        };
        [
            format!("--mcpu={}", self.processor.name()),
            format!("--mattr=+wavefrontsize{},{sign}real-true16", self.lanes),
        ]
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.processor.name())?;
        if self.processor.facts().family.wave_sizes.len() > 1 {
            write!(f, "_wave{}", self.lanes)?;
        }
        Ok(())
    }
}
