//! The decoded form of an instruction.

use crate::memory::Memory;
use crate::memory::scalar::ScalarMemory;
use crate::scalar::Scalar;
use crate::scalar::control::Control;
use crate::vector::Vector;
use crate::vector::cross_lane::CrossLane;

/// The tag is explicit because the interpreter reads it for every instruction.
#[repr(u8)]
pub enum Instruction {
    Scalar(Scalar),
    Control(Control),
    ScalarMemory(ScalarMemory),
    Vector(Vector),
    CrossLane(CrossLane),
    Memory(Memory),
}

pub type Name = [&'static str; 4];

/// What a decoder returns: the instruction, or the description of one that is not supported.
pub type Decoding = Result<(Instruction, Name), String>;

pub fn named(name: &'static str) -> Name {
    [name, "", "", ""]
}

pub fn unknown(encoding: &str, opcode: u32) -> String {
    format!("{encoding} opcode {opcode:#x}")
}
