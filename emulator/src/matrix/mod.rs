//! Dense matrix instructions, `D = A * B + C`: CDNA's MFMA and RDNA's WMMA.
//!
//! A whole wavefront holds each matrix, so these are not operations of one lane, and they ignore
//! `exec`. `forms` lists them, `layout` says where each element lies, and `product` computes.
//!
//! Every sum is a chain of fused multiply-adds in the order of k. That is what the hardware does
//! with f32 and f64, and is exact for integers. With narrower floats each generation rounds in its
//! own way, which is not imitated: `docs/internals/matrix-instructions.md` states the tolerance.

mod dependencies;
mod element;
mod forms;
mod layout;
mod product;

pub use self::dependencies::{Dependencies, Field, Sum};
use self::element::Element;
pub use self::forms::find;
use self::layout::{Layout, Place, Shape};
use crate::lanes::{LANES, Row};
use crate::mode::Mode;
use crate::operand::Type;

/// Which layouts and number formats apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generation {
    Cdna2,
    Cdna3,
    Rdna3,
    Rdna4,
}

/// One matrix instruction of one generation.
pub struct Op {
    generation: Generation,
    shape: Shape,
    /// The elements of A and of B.
    inputs: [Element; 2],
    /// The elements of C and D.
    result: Element,
    /// For wavefronts of 32 and of 64 lanes.
    layouts: [Layout; 2],
}

/// An instruction's registers, as indexes of rows, and its modifiers, as they are encoded.
#[derive(Clone, Copy)]
pub struct Operands {
    pub a: u16,
    pub b: u16,
    pub c: Accumulator,
    pub d: u16,
    /// MFMA: each run of 2^`cbsz` blocks takes A from its block number `abid`.
    pub cbsz: u8,
    pub abid: u8,
    /// MFMA: how the lanes of B move. With f64, which of the sources are negated.
    pub blgp: u8,
    /// WMMA, with bit i for source i: negates the low halves of A and B, and all of C. With
    /// integers it means that A or B is signed.
    pub neg: u8,
    /// WMMA: negates the high halves of A and B, and takes the magnitude of C.
    pub neg_hi: u8,
    /// WMMA on RDNA 3: bit 2 puts a C and D of 16 bits in the high halves.
    pub op_sel: u8,
    /// WMMA: an integer result saturates.
    pub clamp: bool,
}

#[derive(Clone, Copy)]
pub enum Accumulator {
    Registers(u16),
    /// The bits of every element.
    Constant(u64),
}

/// Source C's bit in a modifier that has one for each source.
const SOURCE_C: u8 = 4;

impl Operands {
    #[inline(always)]
    fn in_chosen_half(&self, place: Place) -> Place {
        let shift = match self.op_sel & SOURCE_C {
            0 => place.shift,
            _ => 16,
        };
        Place { shift, ..place }
    }
}

impl Op {
    /// The lane that each lane reads, if MFMA broadcasts A (source 0) or applies a pattern to B.
    #[inline(always)]
    fn lane_movement(
        &self,
        operands: &Operands,
        source: usize,
    ) -> Option<impl Fn(usize) -> usize + use<>> {
        let [cbsz, abid, blgp] = [operands.cbsz, operands.abid, operands.blgp].map(usize::from);
        let size = self.shape.size;
        let (rotation, fixed, chosen) = match (source, cbsz, blgp) {
            _ if self.result == Element::F64 => return None,
            (0, 0, _) | (1, _, 0) => return None,
            (0, ..) => (0, ((1 << cbsz) - 1) * size, abid * size),
            (.., 1 | 2) => (0, 32, (blgp - 1) * 32),
            (.., 3) => (16, 0, 0),
            _ => (0, 48, blgp % 4 * 16),
        };
        Some(move |lane: usize| ((lane + rotation) & !fixed | chosen & fixed) % LANES)
    }

    fn layout(&self, lanes: usize) -> &Layout {
        &self.layouts[usize::from(lanes > 32)]
    }

    /// How many registers A, B and C take. D takes as many as C.
    pub fn registers(&self, lanes: usize) -> [u16; 3] {
        let layout = self.layout(lanes);
        [
            layout.input_registers,
            layout.input_registers,
            layout.result_registers,
        ]
    }

    /// The type that an inline constant has as C.
    pub fn accumulator_type(&self) -> Type {
        match self.result {
            Element::F64 => Type::F64,
            Element::F16 => Type::F16,
            Element::Bf16 => Type::BF16,
            Element::I32 => Type::B32,
            _ => Type::F32,
        }
    }

    /// A modifier that is set, although AMD defines no meaning for it on this instruction.
    pub fn undefined_modifier(&self, operands: &Operands) -> Option<&'static str> {
        let input = self.inputs[0];
        let broadcast_blocks = match input {
            Element::F64 => 1,
            _ => self.shape.blocks,
        };
        let has_blgp = match self.generation {
            Generation::Cdna2 => input != Element::F64,
            _ => self.shape.blocks > 1 || matches!(input, Element::F32 | Element::F64),
        };
        let (neg, neg_hi) = match input {
            // rocBLAS sets the bit of C too, which has no effect there.
            _ if self.result == Element::I32 => (7, 0),
            Element::F16 | Element::Bf16 => (7, 7),
            _ => (SOURCE_C, SOURCE_C),
        };
        let has_halves = self.generation == Generation::Rdna3 && self.result.bits() == 16;
        let op_sel = if has_halves { SOURCE_C } else { 0 };
        let run = 1usize << operands.cbsz.min(7);
        [
            ("cbsz", run > broadcast_blocks),
            ("abid", usize::from(operands.abid) >= run),
            ("blgp", operands.blgp != 0 && !has_blgp),
            ("neg_lo", operands.neg & !neg != 0),
            ("neg_hi", operands.neg_hi & !neg_hi != 0),
            ("op_sel", operands.op_sel & !op_sel != 0),
            ("clamp", operands.clamp && self.result != Element::I32),
        ]
        .into_iter()
        .find_map(|(name, undefined)| undefined.then_some(name))
    }

    /// All [`registers`](Self::registers) must lie within `vgprs`. D may overlap any source.
    pub fn execute(&self, operands: &Operands, vgprs: &mut [Row], lanes: usize, mode: Mode) {
        #[cfg(target_arch = "x86_64")]
        if crate::lanes::has_avx2() {
            // SAFETY: the host has the features.
            return unsafe { self.execute_with_avx2(operands, vgprs, lanes, mode) };
        }
        product::execute(self, self.layout(lanes), operands, vgprs, mode);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma")]
    fn execute_with_avx2(&self, operands: &Operands, vgprs: &mut [Row], lanes: usize, mode: Mode) {
        product::execute(self, self.layout(lanes), operands, vgprs, mode);
    }
}
