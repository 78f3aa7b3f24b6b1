//! The decoded form of an instruction.

use crate::lanes::WaveSize;
use crate::matrix::{self, Accumulator};
use crate::memory::Memory;
use crate::memory::scalar::ScalarMemory;
use crate::scalar::Scalar;
use crate::scalar::control::Control;
use crate::scalar::table::Form;
use crate::vector::Vector;
use crate::vector::cross_lane::CrossLane;
use crate::vector::plain::Plain;
use crate::vector::uniform::Uniform;
use crate::wave::Wave;
use crate::{Listing, Synchronisation};

/// One step of the interpreter. The tag is explicit because it is read for every step.
#[repr(u8)]
pub enum Instruction {
    Scalar(Scalar),
    Control(Control),
    ScalarMemory(ScalarMemory),
    Plain(Plain),
    Vector(Box<Vector>),
    Uniform(Box<Uniform>),
    Matrix(Matrix),
    CrossLane(CrossLane),
    Memory(Memory),
    /// Shows the observer the instruction whose steps follow.
    Observe(Box<Listing>),
}

impl Instruction {
    /// Whether it uses the program counter, or may leave the running state.
    pub fn ends_block(&self) -> bool {
        match self {
            Self::Scalar(scalar) => matches!(scalar.op.form, Form::Branch | Form::UsesPc),
            Self::Control(Control::Enter(_) | Control::Trap(_)) => true,
            Self::Control(Control::Synchronise(Synchronisation::Barrier { waits, .. })) => *waits,
            _ => false,
        }
    }
}

pub struct Matrix {
    pub op: &'static matrix::Op,
    pub operands: matrix::Operands,
}

impl Matrix {
    /// The first register of A, B, C and D, and how many each has.
    pub fn registers(&self, size: WaveSize) -> [(u16, u16); 4] {
        let (operands, [a, b, c]) = (&self.operands, self.op.registers(size.lanes()));
        let accumulator = match operands.c {
            Accumulator::Registers(first) => (first, c),
            Accumulator::Constant(_) => (0, 0),
        };
        [
            (operands.a, a),
            (operands.b, b),
            accumulator,
            (operands.d, c),
        ]
    }

    pub fn execute(&self, wave: &mut Wave) {
        let lanes = wave.size.lanes();
        self.op
            .execute(&self.operands, &mut *wave.vgprs, lanes, wave.mode);
    }
}
