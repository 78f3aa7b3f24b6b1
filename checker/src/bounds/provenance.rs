//! Follows each pointer argument through the registers, so that an address is known to come from it.
//!
//! Only the low half of a pointer is followed, and only through copies and additions. Anything else
//! gives an address of unknown origin, which may lead to any buffer.

use anyroc_emulator::decoded::{Address, FIRST_AGPR, Instruction, Operand, Vector};
use anyroc_emulator::{Listing, Register};

/// The scalar registers come first, and then the vector ones.
const SCALARS: usize = 128;
const REGISTERS: usize = SCALARS + FIRST_AGPR as usize;

/// A value that depends on a pointer in some other way, such as the distance between two.
const MIXED: u8 = u8::MAX;
pub const MOST_POINTERS: usize = MIXED as usize;

#[rustfmt::skip]
const ADDITIONS: &[&str] = &[
    "s_mov_b32", "s_mov_b64", "s_add_u32", "s_add_i32", "s_add_u64", "s_add_nc_u64",
    "v_mov_b32", "v_mov_b64", "v_add_u32", "v_add_nc_u32", "v_add_co_u32", "v_add3_u32",
    "v_lshl_add_u32", "v_lshl_add_u64", "v_mad_u64_u32", "v_mad_i64_i32",
];
const CHOICES: &[&str] = &["s_cselect_b32", "s_cselect_b64", "v_cndmask_b32"];

#[derive(Clone, Copy, Default)]
struct Set([u64; REGISTERS / 64]);

impl Set {
    fn of<'a>(registers: impl IntoIterator<Item = &'a Register>) -> Self {
        let mut set = Self::default();
        for register in registers {
            match *register {
                Register::Scalar(number) => set.put(number.into(), true),
                Register::Vector(number) => set.put(SCALARS + usize::from(number), true),
                Register::Accumulator(_) => {}
            }
        }
        set
    }

    fn put(&mut self, index: usize, is_in: bool) {
        let word = &mut self.0[index / 64];
        *word = *word & !(1 << (index % 64)) | u64::from(is_in) << (index % 64);
    }

    fn has(&self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 != 0
    }

    #[inline]
    fn meets(&self, other: &Self) -> bool {
        (self.0.iter().zip(&other.0)).fold(0, |any, (a, b)| any | a & b) != 0
    }
}

fn index(operand: Operand) -> Option<usize> {
    match operand {
        Operand::Scalar(number) => Some(number.into()).filter(|index| *index < SCALARS),
        Operand::Vector(number) => (number < FIRST_AGPR).then(|| SCALARS + usize::from(number)),
        _ => None,
    }
}

/// A result that is still a pointer if a source is.
struct Move {
    to: usize,
    from: Vec<Option<usize>>,
    /// It is one of its sources, and not their sum.
    is_choice: bool,
}

/// What an instruction does to pointers.
#[derive(Default)]
pub struct Flow {
    touched: Set,
    reads: Vec<usize>,
    writes: Vec<usize>,
    moves: Vec<Move>,
    /// Its other results depend on its sources. Those of a load or a comparison do not count.
    mixes: bool,
    /// The registers whose sum is the low half of its address.
    address: [Option<usize>; 2],
}

impl Flow {
    pub fn of(listing: &Listing) -> Self {
        let members = |set: Set| (0..REGISTERS).filter(|index| set.has(*index)).collect();
        let mut flow = Self {
            touched: Set::of(listing.reads.iter().chain(&listing.writes)),
            reads: members(Set::of(&listing.reads)),
            writes: members(Set::of(&listing.writes)),
            ..Self::default()
        };
        for step in listing.steps() {
            match step {
                Instruction::Scalar(scalar) => {
                    let (sources, to) = (
                        scalar.sources.into_iter(),
                        Operand::Scalar(scalar.destination),
                    );
                    let from = sources.take(scalar.op.arguments.len());
                    flow.add(scalar.op.names.iter().copied(), to, from);
                }
                Instruction::Plain(plain) => flow.add_vector(&plain.general),
                Instruction::Vector(vector) => flow.add_vector(vector),
                Instruction::ScalarMemory(memory) => {
                    flow.address[0] = index(Operand::Scalar(memory.base))
                }
                Instruction::Memory(memory) => {
                    let (vector, base) = match &memory.address {
                        Address::Flat { vector, .. } => (Some(*vector), None),
                        Address::Global { vector, base, .. } => (Some(*vector), *base),
                        Address::GlobalByLane { base, .. } => (None, *base),
                        Address::Buffer(buffer) => (buffer.vector_offset, Some(buffer.descriptor)),
                        _ => (None, None),
                    };
                    let parts = [vector.map(Operand::Vector), base.map(Operand::Scalar)];
                    flow.address = parts.map(|part| index(part?));
                }
                _ => flow.mixes = true,
            }
        }
        flow
    }

    fn add_vector(&mut self, vector: &Vector) {
        if vector.op.result.registers() > 0 {
            let names = vector.op.names.iter().map(|(name, _)| *name);
            let sources = vector.sources.iter().take(vector.op.arguments.len());
            let from = sources.map(|source| source.operand);
            self.add(names, Operand::Vector(vector.destination.register), from);
        }
    }

    fn add<'a>(
        &mut self,
        mut names: impl Iterator<Item = &'a str> + Clone,
        to: Operand,
        from: impl Iterator<Item = Operand>,
    ) {
        let is_choice = names.clone().any(|name| CHOICES.contains(&name));
        match index(to).filter(|_| is_choice || names.any(|name| ADDITIONS.contains(&name))) {
            Some(to) => self.moves.push(Move {
                to,
                from: from
                    .take(if is_choice { 2 } else { 3 })
                    .map(index)
                    .collect(),
                is_choice,
            }),
            None => self.mixes = true,
        }
    }
}

/// The registers of one wave that hold pointers. Few do, so they are a list.
#[derive(Default)]
pub struct Origins {
    held: Set,
    /// A register, the number of its pointer, and the lanes in which it holds that.
    entries: Vec<(usize, u8, u64)>,
}

impl Origins {
    pub fn set_scalar(&mut self, register: usize, pointer: u8) {
        if register < SCALARS {
            self.set(register, Some(pointer), u64::MAX);
        }
    }

    /// The pointer that the address of the instruction comes from.
    pub fn of_address(&self, flow: &Flow, exec: u64) -> Option<u8> {
        self.sum(&flow.address, exec)
            .filter(|origin| *origin != MIXED)
    }

    #[inline]
    pub fn is_concerned(&self, flow: &Flow) -> bool {
        self.held.meets(&flow.touched)
    }

    pub fn follow(&mut self, flow: &Flow, exec: u64) {
        let is_mixed = flow.mixes
            && flow
                .reads
                .iter()
                .any(|read| self.get(*read, exec).is_some());
        let mut results = [None; 2];
        for (result, step) in results.iter_mut().zip(&flow.moves) {
            let origin = |from: &Option<usize>| self.get((*from)?, exec);
            *result = Some(match &step.from[..] {
                [a, b] if step.is_choice && origin(a) == origin(b) => (step.to, origin(a)),
                _ if step.is_choice => (step.to, Some(MIXED)),
                from => (step.to, self.sum(from, exec)),
            });
        }
        for &register in &flow.writes {
            let moved = results.iter().flatten().find(|(to, _)| *to == register);
            self.set(
                register,
                moved.map_or(is_mixed.then_some(MIXED), |moved| moved.1),
                exec,
            );
        }
    }

    fn sum(&self, registers: &[Option<usize>], exec: u64) -> Option<u8> {
        let origins = registers
            .iter()
            .filter_map(|register| self.get((*register)?, exec));
        origins.reduce(|_, _| MIXED)
    }

    fn get(&self, register: usize, exec: u64) -> Option<u8> {
        if !self.held.has(register) {
            return None;
        }
        let &(_, origin, lanes) = self.entries.iter().find(|entry| entry.0 == register)?;
        match lanes & exec {
            all if all == exec => Some(origin),
            0 => None,
            _ => Some(MIXED),
        }
    }

    fn set(&mut self, register: usize, origin: Option<u8>, exec: u64) {
        let written = if register < SCALARS { u64::MAX } else { exec };
        let mut entry = (register, MIXED, 0);
        if self.held.has(register)
            && let Some(index) = self.entries.iter().position(|entry| entry.0 == register)
        {
            entry = self.entries.swap_remove(index);
        }
        entry = match origin {
            Some(origin) if origin == entry.1 => (register, origin, entry.2 | written),
            Some(origin) => (register, origin, written),
            None => (register, entry.1, entry.2 & !written),
        };
        self.held.put(register, entry.2 != 0);
        self.entries.extend((entry.2 != 0).then_some(entry));
    }
}
