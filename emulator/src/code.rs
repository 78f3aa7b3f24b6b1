//! Decoded code, in blocks that are found when execution first reaches them.

use std::collections::HashMap;

use crate::decode::{Decoded, Instruction, LONGEST_INSTRUCTION, decode};
use crate::fault::{Step, Stop};
use crate::lanes::WaveSize;
use crate::memory::spaces::Global;
use crate::{Access, FaultKind, Listing, Processor, Segment};

/// The instruction limit and the cancel flag are checked between blocks, so a block's length is
/// limited.
const LONGEST_BLOCK: u64 = 512;

/// All that decoding depends on, besides the code.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub processor: Processor,
    pub wave_size: WaveSize,
    pub is_observed: bool,
}

impl Dialect {
    /// How many there are for one processor.
    pub const COUNT: usize = 4;

    pub fn index(self) -> usize {
        usize::from(self.wave_size == WaveSize::Wave32) + 2 * usize::from(self.is_observed)
    }
}

/// Instructions that run one after the other. Only the last may branch or leave the running state.
pub struct Block {
    pub start: u64,
    pub end: u64,
    /// The number of machine instructions. Each takes any number of steps: a hint takes none.
    pub length: u64,
    /// Each step, and the distance of its instruction from `start`.
    pub steps: Box<[(Instruction, u16)]>,
    /// The blocks that most recently ran after this one. Caching them avoids a look-up at each
    /// branch.
    successors: [usize; 2],
}

/// One thread's blocks. Threads decode on their own, so that running code takes no lock.
#[derive(Default)]
pub struct Code {
    blocks: Vec<Block>,
    by_address: HashMap<u64, usize>,
    current: usize,
}

impl Code {
    /// The block that starts at `pc`.
    #[inline(always)]
    pub fn block(&mut self, pc: u64, global: &mut Global<'_>, dialect: Dialect) -> Step<&Block> {
        let successors = self.blocks.get(self.current).map(|block| block.successors);
        self.current = match successors.and_then(|known| {
            known
                .into_iter()
                .find(|index| self.blocks[*index].start == pc)
        }) {
            Some(index) => index,
            None => self.find(pc, global, dialect)?,
        };
        Ok(&self.blocks[self.current])
    }

    fn find(&mut self, pc: u64, global: &mut Global<'_>, dialect: Dialect) -> Step<usize> {
        let index = match self.by_address.get(&pc) {
            Some(index) => *index,
            None => {
                self.blocks.push(decode_block(pc, global, dialect)?);
                self.by_address.insert(pc, self.blocks.len() - 1);
                self.blocks.len() - 1
            }
        };
        let successors = &mut self.blocks[self.current].successors;
        *successors = [index, successors[0]];
        Ok(index)
    }
}

fn decode_block(start: u64, global: &mut Global<'_>, dialect: Dialect) -> Step<Block> {
    let (mut steps, mut length, mut end) = (Vec::new(), 0, start);
    while length < LONGEST_BLOCK {
        let decoded = match fetch(end, global, dialect) {
            Ok(decoded) => decoded,
            Err(stop) if length == 0 => return Err(stop),
            // The block ends here. The bad instruction faults when it starts the next block, after
            // those before it have run.
            Err(_) => break,
        };
        let offset = end.wrapping_sub(start) as u16;
        if dialect.is_observed {
            // The listing keeps steps of its own.
            let listing = Box::new(Listing::new(fetch(end, global, dialect)?, dialect));
            steps.push((Instruction::Observe(listing), offset));
        }
        let is_last = decoded.steps.iter().any(Instruction::ends_block);
        steps.extend(decoded.steps.into_iter().map(|step| (step, offset)));
        (length, end) = (length + 1, end.wrapping_add(decoded.size as u64));
        if is_last {
            break;
        }
    }
    Ok(Block {
        start,
        end,
        length,
        steps: steps.into(),
        successors: [0; 2],
    })
}

fn fetch(pc: u64, global: &mut Global<'_>, dialect: Dialect) -> Step<Decoded> {
    let bad_fetch = |size| {
        Stop::new(FaultKind::BadAddress {
            address: pc,
            size,
            access: Access::Execute,
            segment: Segment::Global,
        })
    };
    let mut words = [0; LONGEST_INSTRUCTION];
    let available = global.read(pc, &mut words);
    if available < 4 || !pc.is_multiple_of(4) {
        return Err(bad_fetch(4));
    }
    let decoded = decode(words, pc, dialect).map_err(Stop::unsupported)?;
    if available < decoded.size {
        return Err(bad_fetch(decoded.size as u32));
    }
    Ok(decoded)
}
