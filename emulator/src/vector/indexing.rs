//! Registers whose numbers depend on `m0`: RDNA's `v_movrel*`, and the indexing mode before it.

use super::Vector;
use super::table::*;
use crate::mode::Mode;
use crate::operand::Operand;
use crate::wave::{FIRST_AGPR, SPARE_VGPR, Wave};

impl Vector {
    /// Whether `m0` moves its registers.
    #[inline(always)]
    pub fn is_indexed(&self, wave: &Wave) -> bool {
        wave.mode.has(Mode::GPR_INDEXING) || self.has(ANY_INDEX)
    }

    /// The operation with the indexes in `m0` added to its registers.
    #[cold]
    pub fn indexed(&self, m0: u32) -> Self {
        let by_flags = |flags: [Flags; 3]| {
            let mut indexes = flags.into_iter().zip([m0, m0 & 0x3ff, m0 >> 16 & 0x3ff]);
            indexes
                .find(|(flag, _)| self.has(*flag))
                .map_or(0, |(_, index)| index)
        };
        // What is added to each source's register, and last to the destination's.
        let indexes = if self.has(ANY_INDEX) {
            let source = by_flags([INDEX_ON_SOURCE, LOW_INDEX_ON_SOURCE, HIGH_INDEX_ON_SOURCE]);
            let result = by_flags([INDEX_ON_RESULT, LOW_INDEX_ON_RESULT, HIGH_INDEX_ON_RESULT]);
            [source, 0, 0, result]
        } else {
            [12, 13, 14, 15].map(|bit| (m0 & 0xff) * (m0 >> bit & 1))
        };
        let shift = |register: &mut u16, index: u32, out_of_range: u16| {
            let is_spare = *register >= SPARE_VGPR;
            if index >= (FIRST_AGPR - *register % FIRST_AGPR).into() {
                *register = out_of_range;
            } else if !is_spare {
                *register += index as u16;
            }
        };
        let mut copy = self.clone();
        for sources in [&mut copy.sources]
            .into_iter()
            .chain(copy.high_sources.as_deref_mut())
        {
            for (source, index) in sources.iter_mut().zip(indexes) {
                if let Operand::Vector(register) = &mut source.operand {
                    shift(register, index, 0);
                }
            }
        }
        shift(&mut copy.destination.register, indexes[3], SPARE_VGPR);
        copy
    }
}
