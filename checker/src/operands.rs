//! Which bits of which lanes an instruction reads and writes.

use anyroc_emulator::decoded::{
    Action, Address, Control, CrossLane, EXEC, FIRST_AGPR, Form, Inactive, Instruction, Memory,
    Operand, Partner, Rest, SPARE_SGPR, Scalar, ScalarForm, ScalarMemory, Source, Transfer, VCC,
    Vector, Wave,
};

/// A register, numbered as the emulator's operands are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    Scalar(u16),
    Vector(u16),
}

impl std::fmt::Display for Register {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Scalar(number) if number == VCC.into() => write!(f, "vcc_lo"),
            Self::Scalar(number) if number == u16::from(VCC) + 1 => write!(f, "vcc_hi"),
            Self::Scalar(number) => write!(f, "s{number}"),
            Self::Vector(number @ ..FIRST_AGPR) => write!(f, "v{number}"),
            Self::Vector(number) => write!(f, "a{}", number - FIRST_AGPR),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Active,
    All,
    /// The one that an operand names, or else the first active one.
    One(Option<Operand>),
}

impl Lanes {
    pub fn mask(self, wave: &Wave) -> u64 {
        match self {
            Self::Active => wave.exec(),
            Self::All => wave.size.all(),
            Self::One(lane) => 1 << chosen_lane(lane, wave),
        }
    }
}

pub fn chosen_lane(lane: Option<Operand>, wave: &Wave) -> usize {
    let first = wave.exec().trailing_zeros() as usize;
    lane.map_or(first, |lane| wave.uniform(&lane) as usize) % wave.size.lanes()
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub register: Register,
    pub bits: u32,
    pub lanes: Lanes,
}

#[derive(Default)]
pub struct Operands {
    /// What a memory instruction makes its address from.
    pub address: Vec<Use>,
    /// All else that is read.
    pub reads: Vec<Use>,
    pub writes: Vec<Use>,
}

/// The vector operation of a step that runs in each lane.
#[inline]
pub fn vector_of(step: &Instruction) -> Option<&Vector> {
    match step {
        Instruction::Plain(plain) => Some(&plain.general),
        Instruction::Vector(vector) => Some(vector),
        _ => None,
    }
}

/// The bits of each of its registers that a source uses.
pub fn bits_of(source: &Source) -> u32 {
    if source.ty.has_two_halves() {
        let [low, high] = source.halves.map(|upper| 0xffff << (16 * u32::from(upper)));
        return low | high;
    }
    let of_type = if source.ty.is_short() { 0xffff } else { !0 };
    source.part.mask() & of_type << source.part.shift
}

/// The bits of each register that a load replaces.
pub fn loaded_bits(transfer: &Transfer) -> u32 {
    match transfer.action {
        Action::Load {
            half: Some(half), ..
        } if half.keeps_other => 0xffff << (16 * u32::from(half.high)),
        _ => !0,
    }
}

/// The bits of each register that go to memory.
pub fn stored_bits(transfer: &Transfer) -> u32 {
    let is_high = matches!(transfer.action, Action::Store { high: true });
    u32::MAX >> (32 - 8 * transfer.size.min(4)) << (16 * u32::from(is_high))
}

fn add(uses: &mut Vec<Use>, first: Operand, count: u16, bits: u32, lanes: Lanes) {
    let register = |index| match first {
        Operand::Scalar(first) => Some(u16::from(first) + index)
            .filter(|number| *number < SPARE_SGPR.into())
            .map(Register::Scalar),
        Operand::Vector(first) => Some(Register::Vector(first + index)),
        _ => None,
    };
    uses.extend((0..count).filter_map(register).map(|register| Use {
        register,
        bits,
        lanes,
    }));
}

fn whole(uses: &mut Vec<Use>, first: impl Into<Option<Operand>>, count: u16) {
    if let Some(first) = first.into() {
        add(uses, first, count, !0, Lanes::Active);
    }
}

impl Operands {
    /// Of `wave`, only its size counts, unless `is_indexed` asks for the registers that `m0` now picks.
    pub fn of(steps: &[Instruction], wave: &Wave, is_indexed: bool) -> Self {
        let mut operands = Self::default();
        let mask = wave.size.lanes() as u16 / 32;
        for step in steps {
            match (step, vector_of(step)) {
                (_, Some(vector)) if is_indexed => {
                    let m0 = wave.sgpr(anyroc_emulator::decoded::M0);
                    operands.add_vector(&vector.indexed(m0), mask);
                }
                (_, Some(vector)) => operands.add_vector(vector, mask),
                (Instruction::Scalar(scalar), _) => operands.add_scalar(scalar, mask),
                (Instruction::Uniform(uniform), _) => {
                    operands.add_sources(&uniform.vector);
                    let destination = uniform.destination.map(Operand::Scalar);
                    whole(&mut operands.writes, destination, 1);
                }
                (Instruction::Matrix(matrix), _) => {
                    for (index, (first, count)) in (0..).zip(matrix.registers(wave.size)) {
                        let Self { reads, writes, .. } = &mut operands;
                        let uses = if index == 3 { writes } else { reads };
                        add(uses, Operand::Vector(first), count, !0, Lanes::All);
                    }
                }
                (Instruction::CrossLane(cross_lane), _) => operands.add_cross_lane(cross_lane),
                (Instruction::Control(control), _) => operands.add_control(control),
                (Instruction::ScalarMemory(memory), _) => operands.add_scalar_memory(memory),
                (Instruction::Memory(memory), _) => operands.add_memory(memory, wave),
                _ => {}
            }
        }
        operands
    }

    fn add_scalar(&mut self, scalar: &Scalar, mask: u16) {
        let op = scalar.op;
        if op.form != ScalarForm::IndexedBoth {
            for (source, ty) in scalar.sources.iter().zip(op.arguments) {
                whole(&mut self.reads, *source, ty.registers());
            }
        }
        if op.names[0].starts_with("s_cbranch_vcc") {
            whole(&mut self.reads, Operand::Scalar(VCC), mask);
        }
        let destination = Operand::Scalar(scalar.destination);
        whole(&mut self.writes, destination, op.result.registers());
    }

    fn add_sources(&mut self, vector: &Vector) {
        let high = vector.high_sources.iter().flat_map(|high| high.iter());
        for source in vector.sources.iter().chain(high) {
            let (count, bits) = (source.ty.registers(), bits_of(source));
            add(&mut self.reads, source.operand, count, bits, Lanes::Active);
        }
    }

    fn add_vector(&mut self, vector: &Vector, mask: u16) {
        self.add_sources(vector);
        whole(&mut self.reads, vector.mask_source, mask);
        let (destination, result) = (vector.destination, vector.op.result);
        let is_pair = vector.high_sources.is_some() && !result.is_short();
        let bits = match destination.rest {
            Rest::Kept => destination.part.mask(),
            _ => !0,
        };
        let first = Operand::Vector(destination.register);
        let count = if is_pair { 2 } else { result.registers() };
        add(&mut self.writes, first, count, bits, Lanes::Active);
        if vector.op.gives_mask {
            let first = Operand::Scalar(vector.mask_destination);
            whole(&mut self.writes, first, mask);
        }
        if vector.writes_exec {
            whole(&mut self.writes, Operand::Scalar(EXEC), mask);
        }
    }

    fn add_cross_lane(&mut self, cross_lane: &CrossLane) {
        let Self { reads, writes, .. } = self;
        let (destination, source, partner, lanes) = match *cross_lane {
            CrossLane::Read {
                destination,
                source,
                lane,
            } => {
                add(reads, source, 1, !0, Lanes::One(lane));
                whole(reads, lane, 1);
                return whole(writes, Operand::Scalar(destination), 1);
            }
            CrossLane::Write {
                destination,
                source,
                lane,
            } => {
                whole(reads, source, 1);
                whole(reads, lane, 1);
                let destination = Operand::Vector(destination);
                return add(writes, destination, 1, !0, Lanes::One(Some(lane)));
            }
            CrossLane::Gather {
                destination,
                source,
                partner,
                inactive: Inactive::ItsValue,
            } => (destination, source, partner, Lanes::All),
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
            } => (destination, source, partner, Lanes::Active),
        };
        add(reads, Operand::Vector(source), 1, !0, lanes);
        for selector in selectors(partner) {
            whole(reads, selector, 1);
        }
        whole(writes, Operand::Vector(destination), 1);
    }

    fn add_control(&mut self, control: &Control) {
        let (destination, count) = match *control {
            Control::Clock {
                destination,
                is_wide,
                ..
            } => (destination, 1 + u16::from(is_wide)),
            Control::GetRegister { destination, .. } => (destination, 1),
            Control::SetRegister { source, .. } => return whole(&mut self.reads, source, 1),
            _ => return,
        };
        whole(&mut self.writes, Operand::Scalar(destination), count);
    }

    fn add_data(&mut self, transfer: &Transfer, file: fn(u16) -> Operand, count: u16) {
        let operands = usize::from(transfer.writes()) + usize::from(transfer.takes_two());
        for first in &transfer.data[..operands] {
            let bits = stored_bits(transfer);
            add(&mut self.reads, file(*first), count, bits, Lanes::Active);
        }
        if transfer.returns() {
            let (first, bits) = (file(transfer.result), loaded_bits(transfer));
            add(&mut self.writes, first, count, bits, Lanes::Active);
        }
    }

    fn add_scalar_memory(&mut self, memory: &ScalarMemory) {
        let file = |register| Operand::Scalar(register as u8);
        self.add_data(&memory.transfer, file, memory.transfer.dwords());
        let count = if memory.through_descriptor { 4 } else { 2 };
        whole(&mut self.address, Operand::Scalar(memory.base), count);
        let offset = memory.offset_register.map(Operand::Scalar);
        whole(&mut self.address, offset, 1);
    }

    fn add_memory(&mut self, memory: &Memory, wave: &Wave) {
        use Operand::{Scalar, Vector};
        let transfer = &memory.transfer;
        match memory.form {
            None => self.add_data(transfer, Vector, transfer.dwords()),
            Some(Form::Count) => whole(&mut self.writes, Vector(transfer.result), 1),
            // Only `m0` says which of its registers it moves.
            Some(Form::Block) => {}
            Some(Form::Formatted(format)) => {
                let (uses, first) = match transfer.writes() {
                    true => (&mut self.reads, transfer.data[0]),
                    false => (&mut self.writes, transfer.result),
                };
                for (distance, shift) in (0..format.components).map(|index| format.place(index)) {
                    let bits = shift.map_or(!0, |shift| 0xffff << shift);
                    add(uses, Vector(first + distance), 1, bits, Lanes::Active);
                }
            }
            Some(form) => self.add_data(transfer, Vector, form.registers(transfer, wave.size)),
        }
        let (vector, vectors, scalar, scalars) = match memory.address {
            Address::Flat { vector, .. } => (Some(vector), 2, None, 0),
            Address::Global { vector, base, .. } => {
                (Some(vector), 1 + u16::from(base.is_none()), base, 2)
            }
            Address::GlobalByLane { base, .. } => (None, 0, base, 2),
            Address::Scratch { vector, base, .. } => (vector, 1, base, 1),
            Address::Buffer(ref buffer) => {
                whole(&mut self.address, buffer.vector_index.map(Vector), 1);
                whole(&mut self.address, buffer.scalar_offset, 1);
                (buffer.vector_offset, 1, Some(buffer.descriptor), 4)
            }
            Address::Lds { vector, .. } => (Some(vector), 1, None, 0),
            Address::LdsByLane { .. } => (None, 0, None, 0),
        };
        whole(&mut self.address, vector.map(Vector), vectors);
        whole(&mut self.address, scalar.map(Scalar), scalars);
    }
}

/// The operands with which a permutation picks each lane's partner.
pub fn selectors(partner: Partner) -> [Option<Operand>; 2] {
    match partner {
        Partner::Address { register, .. } => [Some(Operand::Vector(register)), None],
        Partner::Table { halves, .. } => halves.map(Some),
        Partner::Column { column, .. } => [Some(column), None],
        Partner::Swizzle(_) | Partner::OtherHalf => [None; 2],
    }
}
