//! The shadow of one wave's registers, and the passage of values through a rule.

use anyroc_emulator::Start;
use anyroc_emulator::decoded::{Operand, VCC, Wave};

use super::bits::{Bits, low};
use super::origin::{Cell, Origin};
use super::rows::Rows;
use super::rules::{CONDITION, Nature, Rule};
use crate::operands::Register;

/// `scc` follows the scalar registers that an index can reach.
pub const SCC: usize = 256 + 16;
/// Before RDNA, the registers from here to `vcc` are set by the hardware.
const ORDINARY_SCALARS: usize = 102;

pub struct Registers {
    pub vectors: Rows,
    /// The undefined bits of each scalar register.
    pub scalars: [u32; SCC + 1],
    /// Empty until an undefined value has been put in a scalar register.
    origins: Vec<Origin>,
}

/// An operand or a result of up to 64 bits, with the origin of each dword.
#[derive(Clone, Copy, Default)]
pub struct Value {
    pub bits: Bits,
    pub origins: [Origin; 2],
}

impl Value {
    pub fn new(value: u64, [low, high]: [Cell; 2]) -> Self {
        let undefined = u64::from(low.undefined) | u64::from(high.undefined) << 32;
        Self {
            bits: Bits::new(value, undefined),
            origins: [low.origin, high.origin],
        }
    }

    pub fn cell(&self, dword: usize) -> Cell {
        let undefined = self.bits.undefined >> (32 * dword);
        Cell::new(undefined as u32, self.origins[dword])
    }

    pub fn map(self, change: impl FnOnce(Bits) -> Bits) -> Self {
        let bits = change(self.bits);
        Self { bits, ..self }
    }

    /// One bit, as the lowest.
    pub fn bit(self, index: usize) -> Self {
        Self {
            bits: self.bits.moved(|bits| bits >> index & 1),
            origins: [self.origins[index / 32]; 2],
        }
    }

    /// One bit that depends on all of it.
    pub fn summary(self) -> Cell {
        (self.cell(0).union(self.cell(1)).spoilt()).map(|bits| bits & 1)
    }
}

impl Registers {
    pub fn new(start: Start) -> Self {
        let mut registers = Self {
            vectors: Rows::default(),
            scalars: [0; SCC + 1],
            origins: Vec::new(),
        };
        let given = usize::from(start.scalars).min(ORDINARY_SCALARS);
        registers.scalars[given..ORDINARY_SCALARS].fill(!0);
        registers.scalars[VCC.into()..][..2].fill(!0);
        for register in 0..start.vectors {
            registers.vectors.row_mut(register.into()).define(!0);
        }
        registers
    }

    pub fn scalar(&self, register: usize) -> Cell {
        let origin = self.origins.get(register).copied().unwrap_or_default();
        let own = || Origin::register(Register::Scalar(register as u16));
        Cell::new(self.scalars[register], origin.or_else(own))
    }

    pub fn set_scalar(&mut self, register: usize, cell: Cell) {
        self.scalars[register] = cell.undefined;
        if cell.undefined != 0 {
            self.origins.resize(SCC + 1, Origin::HERE);
            self.origins[register] = cell.origin;
        }
    }

    /// Writes `count` scalar registers.
    pub fn set_scalars(&mut self, first: u8, count: u16, value: &Value) {
        for dword in 0..count.into() {
            self.set_scalar(usize::from(first) + dword, value.cell(dword));
        }
    }

    pub fn vector(&self, register: u16, lane: usize) -> Cell {
        let cell = self.vectors.row(register.into()).get(lane);
        let own = || Origin::register(Register::Vector(register));
        Cell::new(cell.undefined, cell.origin.or_else(own))
    }

    pub fn get(&self, register: Register, lane: usize) -> Cell {
        match register {
            Register::Scalar(number) => self.scalar(number.into()),
            Register::Vector(number) => self.vector(number, lane),
        }
    }

    /// The first `count` dwords of an operand in one lane.
    pub fn read(&self, wave: &Wave, operand: Operand, count: u16, lane: usize) -> Value {
        let cell = |dword: u16| match operand {
            _ if dword >= count => Cell::DEFINED,
            Operand::Scalar(first) => self.scalar(usize::from(first) + usize::from(dword)),
            Operand::Vector(first) => self.vector(first + dword, lane),
            Operand::Scc if dword == 0 => self.scalar(SCC),
            Operand::VccIsZero if dword == 0 => {
                let vcc = self.mask(wave, Operand::Scalar(VCC));
                (vcc.summary()).map(|_| vcc.bits.any().undefined as u32)
            }
            _ => Cell::DEFINED,
        };
        let value = low(wave.read(operand, lane), 32 * u32::from(count));
        Value::new(value, [cell(0), cell(1)])
    }

    /// An operand that has one bit for each lane.
    pub fn mask(&self, wave: &Wave, operand: Operand) -> Value {
        self.read(wave, operand, wave.size.lanes() as u16 / 32, 0)
    }
}

impl Rule {
    /// The result, with the origins of only those inputs that it depends on.
    pub fn apply(&self, inputs: &[Value; 4]) -> Value {
        let all = inputs.map(|input| input.bits);
        let mut result = Value {
            bits: (self.function)(all, self.relations),
            ..Value::default()
        };
        if result.bits.undefined == 0 {
            return result;
        }
        let dwords = (0..8).map(|index| (index / 2, index % 2));
        let suspects = dwords.filter(|(input, dword)| inputs[*input].cell(*dword).undefined != 0);
        let is_alone = suspects.clone().nth(1).is_none();
        let mut any = Origin::HERE;
        for (input, dword) in suspects {
            let mut origin = inputs[input].origins[dword];
            origin.is_computed |= input == CONDITION;
            any = any.merged(origin);
            if is_alone {
                break;
            }
            let mut only = all.map(|bits| Bits::from(bits.value));
            only[input].undefined = all[input].undefined & 0xffff_ffff << (32 * dword);
            let reached = (self.function)(only, self.relations).undefined;
            for (dword, blamed) in result.origins.iter_mut().enumerate() {
                if (reached >> (32 * dword)) as u32 != 0 {
                    *blamed = blamed.merged(origin);
                }
            }
        }
        let bytes = result.bits.undefined.to_le_bytes();
        let is_computed = match self.nature {
            Nature::Moves => false,
            Nature::Shifts => bytes.iter().any(|byte| !matches!(byte, 0 | 0xff)),
            Nature::Computes => true,
        };
        for origin in &mut result.origins {
            *origin = origin.or_else(|| any);
            origin.is_computed |= is_computed;
        }
        result
    }
}
