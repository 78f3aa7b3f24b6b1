//! Describes a decoded instruction, for a checker and for comparison with a disassembler.

use std::any::Any;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::code::Dialect;
use crate::decode::{Decoded, Instruction, LONGEST_INSTRUCTION, decode};
use crate::lanes::WaveSize;
use crate::memory::Memory;
use crate::memory::addressing::Address;
use crate::memory::forms::Form as MemoryForm;
use crate::memory::scalar::ScalarMemory;
use crate::memory::transfer::Transfer;
use crate::operand::Operand;
use crate::scalar::Scalar;
use crate::scalar::control::Control;
use crate::scalar::table::Form;
use crate::vector::Vector;
use crate::vector::cross_lane::{CrossLane, Partner};
use crate::wave::{EXEC, FIRST_AGPR, SPARE_SGPR};
use crate::{Counter, Processor, Synchronisation};

/// One register of 32 bits for each lane, or for the whole wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    /// An SGPR, or on every processor 106 for `vcc_lo`, 108 for `ttmp0`, 124 for `m0` and 126 for
    /// `exec_lo`.
    Scalar(u8),
    /// A VGPR.
    Vector(u8),
    /// An accumulation register.
    Accumulator(u8),
}

/// An instruction as the decoder understands it.
///
/// Its registers are those that its operands name, and the masks that it uses without naming them.
/// Other implicit uses of `exec`, `vcc`, `m0` and `scc` are left out, and so is an index in `m0`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// Its mnemonic, without a suffix for the encoding. A dual instruction has two, around ` :: `.
    pub name: String,
    /// Its length in bytes.
    pub size: usize,
    /// The registers whose values it uses.
    pub reads: BTreeSet<Register>,
    /// The registers that it writes, wholly or in part.
    pub writes: BTreeSet<Register>,
    /// The constant offset of a memory instruction that has just one.
    pub offset: Option<i32>,
    /// The counters that count it until it completes.
    pub counters: Vec<Counter>,
    /// What it does, if it is a wait, a barrier or a cache operation.
    pub synchronisation: Option<Synchronisation>,
    details: Details,
}

#[derive(Clone, Default)]
struct Details {
    steps: Arc<[Instruction]>,
    notes: [OnceLock<Arc<dyn Any + Send + Sync>>; 6],
}

impl fmt::Debug for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} steps", self.steps.len())
    }
}

impl Listing {
    /// Decodes the instruction at the start of `words`, for waves of `wave_size` lanes.
    ///
    /// # Errors
    /// The reason, if the words are no instruction that the emulator runs on this processor.
    pub fn of(words: &[u32], processor: Processor, wave_size: u32) -> Result<Self, String> {
        let dialect = Dialect {
            processor,
            wave_size: WaveSize::with_lanes(wave_size),
            is_observed: false,
        };
        let padded: [_; LONGEST_INSTRUCTION] =
            std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
        Ok(Self::new(decode(padded, 0, dialect)?, dialect))
    }

    /// What it does, in order.
    #[inline]
    pub fn steps(&self) -> &[Instruction] {
        &self.details.steps
    }

    /// What an observer has worked out about it. That is kept for as long as the decoded code, so it
    /// must not depend on the launch.
    ///
    /// # Panics
    /// If notes of more than six types are asked for.
    #[inline]
    pub fn note<T: Any + Send + Sync>(&self, make: impl Fn() -> T) -> &T {
        let mut notes = self.details.notes.iter();
        (notes.find_map(|note| note.get_or_init(|| Arc::new(make())).downcast_ref()))
            .expect("a listing has room for six notes")
    }

    pub(crate) fn new(decoded: Decoded, dialect: Dialect) -> Self {
        let names: Vec<_> = decoded
            .first_name
            .into_iter()
            .chain([decoded.name])
            .collect();
        let listing = Self {
            name: names.join(" :: "),
            size: decoded.size,
            ..Self::default()
        };
        let mut lister = Lister { listing, dialect };
        decoded.steps.iter().for_each(|step| lister.add(step));
        if decoded.steps.len() > 1 {
            lister.listing.offset = None;
        }
        lister.listing.details.steps = decoded.steps.into();
        lister.listing
    }
}

struct Lister {
    listing: Listing,
    dialect: Dialect,
}

impl Lister {
    fn add(&mut self, step: &Instruction) {
        match step {
            Instruction::Scalar(scalar) => self.add_scalar(scalar),
            Instruction::Control(control) => self.add_control(control),
            Instruction::ScalarMemory(memory) => self.add_scalar_memory(memory),
            Instruction::Plain(plain) => self.add_vector(&plain.general),
            Instruction::Vector(vector) => self.add_vector(vector),
            Instruction::Uniform(uniform) => {
                self.add_sources(&uniform.vector);
                uniform
                    .destination
                    .inspect(|register| self.write(Operand::Scalar(*register), 1));
            }
            Instruction::Matrix(matrix) => {
                let [sources @ .., (result, count)] = matrix.registers(self.dialect.wave_size);
                sources
                    .into_iter()
                    .for_each(|(first, count)| self.read(Operand::Vector(first), count));
                self.write(Operand::Vector(result), count);
            }
            Instruction::CrossLane(cross_lane) => self.add_cross_lane(cross_lane),
            Instruction::Memory(memory) => self.add_memory(memory),
            Instruction::Observe(_) => {}
        }
    }

    fn add_scalar(&mut self, scalar: &Scalar) {
        for (index, (&source, &ty)) in scalar.sources.iter().zip(scalar.op.arguments).enumerate() {
            match (scalar.op.form, index, source) {
                (Form::IndexedSource | Form::IndexedBoth, 0, Operand::Constant(number)) => {
                    self.read(Operand::Scalar(number as u8), ty.registers())
                }
                (Form::IndexedDestination | Form::IndexedBoth, 1, Operand::Constant(number)) => {
                    self.write(Operand::Scalar(number as u8), ty.registers())
                }
                _ => self.read(source, ty.registers()),
            }
        }
        self.write(
            Operand::Scalar(scalar.destination),
            scalar.op.result.registers(),
        );
    }

    fn add_control(&mut self, control: &Control) {
        match *control {
            Control::Synchronise(synchronisation) => {
                self.listing.synchronisation = Some(synchronisation)
            }
            Control::Clock {
                destination,
                is_wide,
                ..
            } => {
                self.write(Operand::Scalar(destination), 1 + u16::from(is_wide));
                self.count_as_scalar();
            }
            Control::Interrupt => self.count_as_scalar(),
            Control::GetRegister { destination, .. } => self.write(Operand::Scalar(destination), 1),
            Control::SetRegister { source, .. } => self.read(source, 1),
            Control::IsFirstAtBarrier | Control::Enter(_) | Control::Trap(_) => {}
        }
    }

    fn count_as_scalar(&mut self) {
        self.listing
            .counters
            .push(self.dialect.processor.isa.scalar_counter);
    }

    fn add_scalar_memory(&mut self, memory: &ScalarMemory) {
        let transfer = &memory.transfer;
        self.add_data(
            transfer,
            |register| Operand::Scalar(register as u8),
            transfer.dwords(),
        );
        self.read(
            Operand::Scalar(memory.base),
            if memory.through_descriptor { 4 } else { 2 },
        );
        self.read_any(memory.offset_register.map(Operand::Scalar), 1);
        self.listing.offset = Some(memory.offset);
        self.count_as_scalar();
    }

    fn add_sources(&mut self, vector: &Vector) {
        let high_sources = vector
            .high_sources
            .iter()
            .flat_map(|sources| sources.iter());
        for source in vector.sources.iter().chain(high_sources) {
            self.read(source.operand, source.ty.registers());
        }
    }

    fn add_vector(&mut self, vector: &Vector) {
        self.add_sources(vector);
        let is_pair = vector.high_sources.is_some() && !vector.op.result.is_short();
        let count = if is_pair {
            2
        } else {
            vector.op.result.registers()
        };
        self.write(Operand::Vector(vector.destination.register), count);
        let mask_width = self.dialect.wave_size.lanes() as u16 / 32;
        self.read_any(vector.mask_source, mask_width);
        if vector.op.gives_mask {
            self.write(Operand::Scalar(vector.mask_destination), mask_width);
        }
        if vector.writes_exec {
            self.write(Operand::Scalar(EXEC), mask_width);
        }
    }

    fn add_cross_lane(&mut self, cross_lane: &CrossLane) {
        use Operand::{Scalar, Vector};
        let (destination, source, others) = match *cross_lane {
            CrossLane::Read {
                destination,
                source,
                lane,
            } => (Scalar(destination), source, [lane, None]),
            CrossLane::Write {
                destination,
                source,
                lane,
            } => (Vector(destination), source, [Some(lane), None]),
            CrossLane::Gather {
                destination,
                source,
                partner,
                ..
            }
            | CrossLane::Scatter {
                destination,
                source,
                partner,
            } => {
                if matches!(partner, Partner::Swizzle(_) | Partner::Address { .. }) {
                    self.listing.counters.push(Counter::Lds);
                }
                let others = match partner {
                    Partner::Address { register, .. } => [Some(Vector(register)), None],
                    Partner::Table { halves, .. } => halves.map(Some),
                    Partner::Column { column, .. } => [Some(column), None],
                    Partner::Swizzle(_) | Partner::OtherHalf => [None; 2],
                };
                (Vector(destination), Vector(source), others)
            }
        };
        self.write(destination, 1);
        self.read(source, 1);
        others.into_iter().for_each(|other| self.read_any(other, 1));
    }

    fn add_data(&mut self, transfer: &Transfer, file: fn(u16) -> Operand, count: u16) {
        if transfer.writes() {
            self.read(file(transfer.data[0]), count);
            self.read(
                file(transfer.data[usize::from(transfer.takes_two())]),
                count,
            );
        }
        if transfer.returns() {
            self.write(file(transfer.result), count);
        }
    }

    fn add_memory(&mut self, memory: &Memory) {
        use Operand::{Scalar, Vector};
        let transfer = match memory.form {
            // Its operand is no register.
            Some(MemoryForm::Count) => &Transfer {
                result: memory.transfer.result,
                ..memory.transfer.in_spare_registers()
            },
            _ => &memory.transfer,
        };
        let count = memory.form.map_or(transfer.dwords(), |form| {
            form.registers(transfer, self.dialect.wave_size)
        });
        self.add_data(transfer, Vector, count);

        // The vector and the scalar part of the address, each with its number of registers.
        let (vector, scalar, offset) = match memory.address {
            Address::Flat { vector, offset } => ((Some(vector), 2), (None, 0), Some(offset)),
            Address::Global {
                vector,
                base,
                offset,
            } => (
                (Some(vector), 1 + u16::from(base.is_none())),
                (base, 2),
                Some(offset),
            ),
            Address::GlobalByLane { base, offset } => ((None, 0), (base, 2), Some(offset)),
            Address::Scratch {
                vector,
                base,
                offset,
            } => ((vector, 1), (base, 1), Some(offset)),
            Address::Buffer(ref buffer) => {
                self.read_any(buffer.vector_index.map(Vector), 1);
                self.read(buffer.scalar_offset, 1);
                (
                    (buffer.vector_offset, 1),
                    (Some(buffer.descriptor), 4),
                    Some(buffer.offset as i32),
                )
            }
            Address::Lds { vector, offset } => ((Some(vector), 1), (None, 0), Some(offset as i32)),
            Address::LdsByLane { offset } => ((None, 0), (None, 0), Some(offset as i32)),
        };
        self.read_any(vector.0.map(Vector), vector.1);
        self.read_any(scalar.0.map(Scalar), scalar.1);
        self.listing.offset = offset;

        let outside = if transfer.returns() {
            Counter::Load
        } else {
            self.dialect.processor.isa.store_counter
        };
        self.listing.counters = match memory.address {
            Address::Flat { .. } => vec![outside, Counter::Lds],
            Address::Lds { .. } | Address::LdsByLane { .. } => {
                vec![Counter::Lds]
            }
            _ => vec![outside],
        };
    }

    fn read(&mut self, first: Operand, count: u16) {
        self.listing.reads.extend(registers(first, count));
    }

    fn read_any(&mut self, first: Option<Operand>, count: u16) {
        first.into_iter().for_each(|first| self.read(first, count));
    }

    fn write(&mut self, first: Operand, count: u16) {
        self.listing.writes.extend(registers(first, count));
    }
}

/// Leaves out constants, and the emulator's spare registers.
fn registers(first: Operand, count: u16) -> impl Iterator<Item = Register> {
    (0..count).filter_map(move |index| match first {
        Operand::Scalar(first) => {
            let register = u16::from(first) + index;
            (register < SPARE_SGPR.into()).then_some(Register::Scalar(register as u8))
        }
        Operand::Vector(first) => match (first + index) / FIRST_AGPR {
            0 => Some(Register::Vector((first + index) as u8)),
            1 => Some(Register::Accumulator((first + index) as u8)),
            _ => None,
        },
        _ => None,
    })
}
