//! Where undefined bits came from.

use anyroc_emulator::Segment;
use rustc_hash::FxHashMap;

use crate::findings::DoubtId;
use crate::operands::Register;

/// Of two origins, the greater kind is the one to report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The bits have not left the place that nothing has written.
    #[default]
    Here,
    ScalarRegister,
    VectorRegister,
    /// `index` is that of a [`Load`].
    Load,
    /// They were loaded from out of bounds. `index` is that of a doubt.
    Excess,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub kind: Kind,
    /// Whether arithmetic has worked on them, so that they cannot be padding.
    pub is_computed: bool,
    /// The work-item that loaded them, counted within its group. Not for private memory.
    pub item: u16,
    pub index: u32,
    /// The lower half of the address from which they were loaded.
    pub address: u32,
}

impl Origin {
    pub const HERE: Self = Self::of(Kind::Here, 0);

    const fn of(kind: Kind, index: u32) -> Self {
        Self {
            kind,
            is_computed: false,
            item: 0,
            index,
            address: 0,
        }
    }

    pub fn register(register: Register) -> Self {
        match register {
            Register::Scalar(number) => Self::of(Kind::ScalarRegister, number.into()),
            Register::Vector(number) => Self::of(Kind::VectorRegister, number.into()),
        }
    }

    pub fn excess(doubt: DoubtId) -> Self {
        Self::of(Kind::Excess, doubt.0)
    }

    /// This, or for bits that only now leave their place, `other`.
    #[inline]
    pub fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self.kind == Kind::Here {
            other()
        } else {
            self
        }
    }

    /// The origin of a value that has bits of both.
    pub fn merged(self, other: Self) -> Self {
        Self {
            is_computed: self.is_computed || other.is_computed,
            ..if other.kind > self.kind { other } else { self }
        }
    }

    pub fn computed(self) -> Self {
        Self {
            is_computed: true,
            ..self
        }
    }
}

/// What is known about one dword.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cell {
    pub undefined: u32,
    pub origin: Origin,
}

impl Cell {
    pub const DEFINED: Self = Self::new(0, Origin::HERE);

    pub const fn new(undefined: u32, origin: Origin) -> Self {
        Self { undefined, origin }
    }

    pub fn map(self, change: impl FnOnce(u32) -> u32) -> Self {
        Self::new(change(self.undefined), self.origin)
    }

    pub fn union(self, other: Self) -> Self {
        match (self.undefined, other.undefined) {
            (0, _) => other,
            (_, 0) => self,
            (a, b) => Self::new(a | b, self.origin.merged(other.origin)),
        }
    }

    /// The result of arithmetic on it.
    pub fn spoilt(self) -> Self {
        let undefined = if self.undefined == 0 { 0 } else { !0 };
        Self::new(undefined, self.origin.computed())
    }
}

/// An instruction that has read memory which nothing had written.
#[derive(Clone, Copy)]
pub struct Load {
    pub pc: u64,
    pub segment: Segment,
    /// The upper half of the address.
    pub page: u32,
    /// The instruction that declares the variable, in a build that has such marks.
    pub declaration: Option<u64>,
}

/// The loads of one launch that [`Origin`]s refer to.
#[derive(Default)]
pub struct Loads {
    all: Vec<Load>,
    indexes: FxHashMap<(u64, u8, u32, Option<u64>), u32>,
    /// The name of each variable, by its declaration.
    pub names: FxHashMap<u64, String>,
}

impl Loads {
    pub fn origin(
        &mut self,
        pc: u64,
        segment: Segment,
        address: u64,
        item: usize,
        declaration: Option<u64>,
    ) -> Origin {
        let page = (address >> 32) as u32;
        let load = Load {
            pc,
            segment,
            page,
            declaration,
        };
        let index = *self
            .indexes
            .entry((pc, segment as u8, page, declaration))
            .or_insert_with(|| {
                self.all.push(load);
                self.all.len() as u32 - 1
            });
        Origin {
            item: item as u16,
            address: address as u32,
            ..Origin::of(Kind::Load, index)
        }
    }

    /// The load, and the address that it read.
    pub fn get(&self, origin: Origin) -> Option<(Load, u64)> {
        let load = (origin.kind == Kind::Load).then(|| self.all[origin.index as usize])?;
        Some((load, u64::from(load.page) << 32 | u64::from(origin.address)))
    }
}
