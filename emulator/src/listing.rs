//! Describes a decoded instruction in terms that tests can compare with a disassembler's output.

use std::collections::BTreeSet;

use crate::Processor;
use crate::decode::{Instruction, decode};
use crate::memory::Memory;
use crate::memory::addressing::Address;
use crate::memory::transfer::Action;
use crate::operand::{Operand, Type};
use crate::scalar::control::Control;
use crate::scalar::table::Form;
use crate::vector::Vector;
use crate::vector::cross_lane::CrossLane;
use crate::wave::{FIRST_AGPR, SPARE_VGPR};

/// An instruction as the decoder understands it.
#[derive(Debug, Default)]
pub struct Listing {
    /// Its mnemonic, without a suffix for the encoding.
    pub name: String,
    /// Its length in bytes.
    pub size: usize,
    /// The registers that it uses: `'s'` with an operand code, or `'v'` or `'a'` with a number.
    pub registers: BTreeSet<(char, u16)>,
    /// The constant offset of a memory instruction that has just one.
    pub offset: Option<i32>,
}

impl Listing {
    /// Decodes the instruction at the start of `words`, or says why it is not supported.
    ///
    /// # Errors
    /// The reason, if the words are no instruction that the emulator runs on this processor.
    pub fn of(words: [u32; 2], processor: Processor) -> Result<Self, String> {
        let decoded = decode(words, 0, processor)?;
        let mut listing = Self {
            name: decoded.name.concat(),
            size: decoded.size.into(),
            ..Self::default()
        };
        listing.add_instruction(&decoded.instruction);
        Ok(listing)
    }

    fn add_instruction(&mut self, instruction: &Instruction) {
        match *instruction {
            Instruction::Scalar(ref scalar) => {
                for (index, (&source, &ty)) in
                    scalar.sources.iter().zip(scalar.op.arguments).enumerate()
                {
                    match (scalar.op.form, index, source) {
                        (Form::IndexedSource, 0, Operand::Constant(register))
                        | (Form::IndexedDestination, 1, Operand::Constant(register)) => {
                            self.scalars(register as u8, width(ty))
                        }
                        _ => self.operand(source, width(ty)),
                    }
                }
                self.scalars(scalar.destination, width(scalar.op.result));
            }
            Instruction::Control(Control::Clock { destination, .. }) => {
                self.scalars(destination, 2)
            }
            Instruction::Control(Control::GetRegister { destination, .. }) => {
                self.scalars(destination, 1)
            }
            Instruction::Control(Control::SetRegister { source, .. }) => self.operand(source, 1),
            Instruction::Control(_) => {}
            Instruction::ScalarMemory(ref memory) => {
                let values = if self.name.contains("cmpswap") { 2 } else { 1 };
                self.scalars(
                    memory.transfer.result as u8,
                    values * memory.transfer.dwords(),
                );
                self.scalars(memory.base, if memory.through_descriptor { 4 } else { 2 });
                memory
                    .offset_register
                    .into_iter()
                    .for_each(|register| self.scalars(register, 1));
            }
            Instruction::Vector(ref vector) => self.add_vector(vector),
            Instruction::CrossLane(ref cross_lane) => self.add_cross_lane(cross_lane),
            Instruction::Memory(ref memory) => self.add_memory(memory),
        }
    }

    fn add_vector(&mut self, vector: &Vector) {
        for source in vector.sources.iter().chain(
            vector
                .high_sources
                .iter()
                .flat_map(|sources| sources.iter()),
        ) {
            self.operand(source.operand, width(source.ty));
        }
        let is_pair = vector.high_sources.is_some() && !vector.op.result.is_short();
        self.vectors(
            vector.destination.register,
            if is_pair { 2 } else { width(vector.op.result) },
        );
        vector
            .mask_source
            .into_iter()
            .for_each(|mask| self.operand(mask, 2));
        if vector.op.gives_mask {
            self.scalars(vector.mask_destination, 2);
        }
    }

    fn add_cross_lane(&mut self, cross_lane: &CrossLane) {
        use Operand::{Scalar, Vector};
        let operands = match *cross_lane {
            CrossLane::Read {
                destination,
                source,
                lane,
            } => [Scalar(destination), source, lane.unwrap_or(source)],
            CrossLane::Write {
                destination,
                source,
                lane,
            } => [Vector(destination), source, lane],
            CrossLane::Swap(a, b)
            | CrossLane::Swizzle {
                destination: a,
                source: b,
                ..
            } => [a, b, b].map(Vector),
            CrossLane::Permute {
                destination,
                source,
                address,
                ..
            } => [destination, source, address].map(Vector),
        };
        operands
            .into_iter()
            .for_each(|operand| self.operand(operand, 1));
    }

    fn add_memory(&mut self, memory: &Memory) {
        let transfer = &memory.transfer;
        let is_pair = matches!(memory.address, Address::LdsPair { .. });
        let takes_two = is_pair
            || ["cmp", "mskor", "wrap"]
                .iter()
                .any(|word| self.name.contains(word));
        if !matches!(transfer.action, Action::Load { .. }) {
            self.vectors(transfer.data[0], transfer.dwords());
            self.vectors(transfer.data[usize::from(takes_two)], transfer.dwords());
        }
        if transfer.returns() && transfer.result != SPARE_VGPR {
            self.vectors(transfer.result, transfer.dwords() << u16::from(is_pair));
        }
        self.offset = match memory.address {
            Address::Flat { vector, offset }
            | Address::Global {
                vector,
                base: None,
                offset,
            } => {
                self.vectors(vector, 2);
                Some(offset)
            }
            Address::Global {
                vector,
                base: Some(base),
                offset,
            } => {
                self.vectors(vector, 1);
                self.scalars(base, 2);
                Some(offset)
            }
            Address::Scratch {
                vector,
                base,
                offset,
            } => {
                vector
                    .into_iter()
                    .for_each(|vector| self.vectors(vector, 1));
                base.into_iter().for_each(|base| self.scalars(base, 1));
                Some(offset)
            }
            Address::Buffer(ref buffer) => {
                buffer
                    .vector_index
                    .into_iter()
                    .chain(buffer.vector_offset)
                    .for_each(|vector| self.vectors(vector, 1));
                self.scalars(buffer.descriptor, 4);
                self.operand(buffer.scalar_offset, 1);
                Some(buffer.offset as i32)
            }
            Address::Lds { vector, offset } => {
                self.vectors(vector, 1);
                Some(offset as i32)
            }
            Address::LdsPair { vector, .. } => {
                self.vectors(vector, 1);
                None
            }
            Address::LdsByLane { offset } => Some(offset as i32),
        };
    }

    fn operand(&mut self, operand: Operand, count: u16) {
        match operand {
            Operand::Scalar(register) => self.scalars(register, count),
            Operand::Vector(register) => self.vectors(register, count),
            _ => {}
        }
    }

    fn scalars(&mut self, first: u8, count: u16) {
        self.registers
            .extend((0..count).map(|index| ('s', u16::from(first) + index)));
    }

    fn vectors(&mut self, first: u16, count: u16) {
        let file = if first < FIRST_AGPR { 'v' } else { 'a' };
        self.registers
            .extend((0..count).map(|index| (file, first % FIRST_AGPR + index)));
    }
}

fn width(ty: Type) -> u16 {
    u16::from(ty != Type::None) + u16::from(ty.is_wide())
}
