//! Decoded code, in blocks that are found when execution first reaches them.

use std::collections::HashMap;

use crate::decode::{Instruction, decode};
use crate::fault::{Step, Stop};
use crate::memory::spaces::Global;
use crate::scalar::control::Control;
use crate::scalar::table::Form;
use crate::{Access, FaultKind, Processor, Segment};

/// The instruction limit and the cancel flag are checked between blocks, so a block's length is
/// limited.
const LONGEST_BLOCK: usize = 512;

/// Instructions that run one after the other. Only the last may branch or leave the running state.
pub struct Block {
    pub start: u64,
    pub end: u64,
    /// Each instruction, and its distance from `start`.
    pub instructions: Box<[(Instruction, u16)]>,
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
    pub fn block(
        &mut self,
        pc: u64,
        global: &mut Global<'_>,
        processor: Processor,
    ) -> Step<&Block> {
        let successors = self.blocks.get(self.current).map(|block| block.successors);
        self.current = match successors.and_then(|known| {
            known
                .into_iter()
                .find(|index| self.blocks[*index].start == pc)
        }) {
            Some(index) => index,
            None => self.find(pc, global, processor)?,
        };
        Ok(&self.blocks[self.current])
    }

    fn find(&mut self, pc: u64, global: &mut Global<'_>, processor: Processor) -> Step<usize> {
        let index = match self.by_address.get(&pc) {
            Some(index) => *index,
            None => {
                self.blocks.push(decode_block(pc, global, processor)?);
                self.by_address.insert(pc, self.blocks.len() - 1);
                self.blocks.len() - 1
            }
        };
        let successors = &mut self.blocks[self.current].successors;
        *successors = [index, successors[0]];
        Ok(index)
    }
}

fn decode_block(start: u64, global: &mut Global<'_>, processor: Processor) -> Step<Block> {
    let mut instructions = Vec::new();
    let mut end = start;
    while instructions.len() < LONGEST_BLOCK {
        let (instruction, size) = match fetch(end, global, processor) {
            Ok(fetched) => fetched,
            Err(stop) if instructions.is_empty() => return Err(stop),
            // The block ends here. The bad instruction faults when it starts the next block, after
            // those before it have run.
            Err(_) => break,
        };
        let is_last = match &instruction {
            Instruction::Scalar(scalar) => matches!(scalar.op.form, Form::Branch | Form::UsesPc),
            Instruction::Control(control) => {
                matches!(control, Control::Enter(_) | Control::Trap(_))
            }
            _ => false,
        };
        instructions.push((instruction, (end - start) as u16));
        end = end.wrapping_add(size.into());
        if is_last {
            break;
        }
    }
    Ok(Block {
        start,
        end,
        instructions: instructions.into(),
        successors: [0; 2],
    })
}

fn fetch(pc: u64, global: &mut Global<'_>, processor: Processor) -> Step<(Instruction, u8)> {
    let bad_fetch = |size| {
        Stop::new(FaultKind::BadAddress {
            address: pc,
            size,
            access: Access::Execute,
            segment: Segment::Global,
        })
    };
    let mut words = [0; 2];
    let available = global.read(pc, &mut words);
    if available < 4 || !pc.is_multiple_of(4) {
        return Err(bad_fetch(4));
    }
    let decoded = decode(words, pc, processor).map_err(Stop::unsupported)?;
    if available < decoded.size.into() {
        return Err(bad_fetch(decoded.size.into()));
    }
    Ok((decoded.instruction, decoded.size))
}
