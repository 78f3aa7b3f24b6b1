//! What is worked out once for each instruction.

use anyroc_emulator::Listing;
use anyroc_emulator::decoded::{
    Action, Address, Dependencies, Form, Instruction, Memory, ScalarForm, Wave,
};

use super::registers::{Registers, SCC};
use super::rows::halves_of;
use super::rules::{self, Effect, Flag, Rule, ScalarRule};
use crate::operands::{Operands, Register, Use, vector_of};

/// Some registers, in a form that is quick to test and to define.
#[derive(Default)]
pub struct RegisterSet {
    vectors: Box<[(usize, [u64; 2])]>,
    scalars: Box<[usize]>,
}

impl RegisterSet {
    fn new(uses: &[Use], has_scc: bool) -> Self {
        let (mut vectors, mut scalars) = (Vec::new(), Vec::from_iter(has_scc.then_some(SCC)));
        for used in uses {
            match used.register {
                Register::Scalar(number) => scalars.push(number.into()),
                Register::Vector(number) => vectors.push((number.into(), halves_of(used.bits))),
            }
        }
        Self {
            vectors: vectors.into(),
            scalars: scalars.into(),
        }
    }

    #[inline(always)]
    pub fn is_defined(&self, registers: &Registers, lanes: u64) -> bool {
        let in_vector = |(row, halves): &(_, _)| registers.vectors.row(*row).undefined_in(*halves);
        self.vectors
            .iter()
            .all(|vector| in_vector(vector) & lanes == 0)
            && self
                .scalars
                .iter()
                .all(|scalar| registers.scalars[*scalar] == 0)
    }

    #[inline(always)]
    pub fn define(&self, registers: &mut Registers, lanes: u64) {
        for (row, halves) in &self.vectors {
            registers
                .vectors
                .row_mut(*row)
                .define_halves(lanes, *halves);
        }
        for scalar in &self.scalars {
            registers.scalars[*scalar] = 0;
        }
    }
}

pub enum Step {
    Scalar(ScalarRule),
    Vector(Rule),
    Matrix(Box<Dependencies>),
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// If its sources are defined in the active lanes, so are its results.
    Simple,
    /// The same, unless `m0` moves its registers.
    Vector,
    /// The same, in all lanes.
    Matrix,
    /// `reads` holds its address, and `writes` the results that its accesses may leave alone.
    Memory,
    /// Each of its steps must be followed.
    Intricate,
}

pub struct Plan {
    pub shape: Shape,
    pub reads: RegisterSet,
    pub writes: RegisterSet,
    pub address: Box<[Use]>,
    pub steps: Box<[Step]>,
    pub transit: Transit,
}

/// What the accesses of a memory instruction need to know about it.
#[derive(Clone, Copy, Default)]
pub struct Transit {
    pub form: Option<Form>,
    /// The first register that it stores, and the first that it loads.
    pub data: u16,
    pub result: u16,
    /// Whether the stack pointer counts the bytes of one lane, not those of the wave.
    pub is_scratch: bool,
}

impl Plan {
    pub fn new(listing: &Listing, wave: &Wave) -> Self {
        let mut operands = Operands::of(listing.steps(), wave, false);
        let is_by_halves = |used: &Use| matches!(used.bits, 0xffff | 0xffff_0000 | u32::MAX);
        let mut shape = Shape::Simple;
        let (mut reads_scc, mut writes_scc, mut transit) = (false, false, Transit::default());
        let plan_step = |step: &Instruction| match (step, vector_of(step)) {
            (_, Some(vector)) => {
                shape = match vector.dpp {
                    None if operands.writes.iter().all(is_by_halves) => Shape::Vector,
                    _ => Shape::Intricate,
                };
                Step::Vector(rules::of_vector(vector))
            }
            (Instruction::Scalar(scalar), _) => {
                let rule = rules::of_scalar(scalar);
                (reads_scc, writes_scc) = (rule.reads_scc, rule.flag != Flag::Kept);
                let is_indexed = matches!(
                    scalar.op.form,
                    ScalarForm::IndexedSource
                        | ScalarForm::IndexedDestination
                        | ScalarForm::IndexedBoth
                );
                if is_indexed || matches!(rule.effect, Effect::Call | Effect::Return) {
                    shape = Shape::Intricate;
                }
                Step::Scalar(rule)
            }
            (Instruction::Uniform(uniform), _) => {
                writes_scc = uniform.destination.is_none();
                Step::Vector(rules::of_vector(&uniform.vector))
            }
            (Instruction::Matrix(matrix), _) => {
                let product = matrix.op.dependencies(&matrix.operands, wave.size.lanes());
                // A result of 16 bits may leave the other half of its register alone.
                let filled = |register| {
                    let fields = product.sums.iter().map(|sum| sum.result);
                    let fields = fields.filter(|field| {
                        field.bits == 16 && Register::Vector(field.register) == register
                    });
                    Some(fields.fold(0, |bits, field| bits | 0xffff << field.shift))
                        .filter(|bits| *bits != 0)
                };
                for used in &mut operands.writes {
                    used.bits = filled(used.register).unwrap_or(!0);
                }
                shape = Shape::Matrix;
                Step::Matrix(Box::new(product))
            }
            (Instruction::CrossLane(_), _) => {
                shape = Shape::Intricate;
                Step::Other
            }
            (Instruction::Memory(memory), _) => {
                (shape, transit) = (Shape::Memory, Transit::of(memory));
                // An atomic's operand can be in the register that receives its result.
                if let (Action::Atomic { .. }, None) = (memory.transfer.action, memory.form) {
                    operands.writes.clear();
                }
                Step::Other
            }
            (Instruction::ScalarMemory(memory), _) => {
                shape = Shape::Memory;
                if memory.transfer.writes() {
                    operands.writes.clear();
                }
                Step::Other
            }
            _ => {
                // Nothing follows the bits that a hardware register takes.
                operands.reads.clear();
                writes_scc |= listing.name.ends_with("isfirst");
                Step::Other
            }
        };
        let steps = listing.steps().iter().map(plan_step).collect();
        if shape == Shape::Memory {
            operands.reads.clone_from(&operands.address);
        }
        // The sources that stand for `scc` and `vccz` are too rare to have a quick way.
        let sources = listing
            .steps()
            .iter()
            .flat_map(|step| match (step, vector_of(step)) {
                (_, Some(vector)) => vector.sources.map(|source| source.operand).to_vec(),
                (Instruction::Scalar(scalar), _) => scalar.sources.to_vec(),
                _ => Vec::new(),
            });
        for source in sources {
            use anyroc_emulator::decoded::Operand::{Scc, VccIsZero};
            if let Scc | VccIsZero = source {
                shape = Shape::Intricate;
            }
        }
        Self {
            shape,
            reads: RegisterSet::new(&operands.reads, reads_scc),
            writes: RegisterSet::new(&operands.writes, writes_scc),
            address: operands.address.into(),
            steps,
            transit,
        }
    }
}

impl Transit {
    fn of(memory: &Memory) -> Self {
        Self {
            form: memory.form,
            data: memory.transfer.data[0],
            result: memory.transfer.result,
            is_scratch: matches!(memory.address, Address::Scratch { .. }),
        }
    }
}
