//! The shadow of private and of group memory. Undefined bits keep their origin there, so a variable
//! that lives in memory behaves as one in a register does.

use std::collections::BTreeMap;
use std::ops::Range;

use anyroc_emulator::decoded::LANES;

use super::origin::{Cell, Origin};
use super::rows::Rows;
use crate::scene::lanes_of;

/// Its bytes past the end count as defined: reading them is a matter of bounds.
pub struct Local {
    pub rows: Rows,
    dwords: u64,
    /// Whether each lane has its own, in which case a row is one dword of every lane.
    is_private: bool,
    /// The rows of group memory before this one are wholly defined.
    defined_rows: usize,
    /// The end and the declaration of each private variable, by its address.
    variables: BTreeMap<u64, (u64, u64)>,
}

impl Local {
    pub fn private(bytes: u32) -> Self {
        Self {
            rows: Rows::default(),
            dwords: bytes.div_ceil(4).into(),
            is_private: true,
            defined_rows: 0,
            variables: BTreeMap::new(),
        }
    }

    pub fn group(bytes: u32) -> Self {
        let mut memory = Self {
            is_private: false,
            ..Self::private(bytes)
        };
        let (row, first) = memory.place(memory.dwords, 0);
        memory.rows.row_mut(row).define(!0 << first);
        memory.write(0, bytes.into(), bytes.wrapping_neg() % 4, Cell::DEFINED);
        memory
    }

    /// The row and the lane of a dword.
    #[inline]
    fn place(&self, dword: u64, lane: usize) -> (usize, usize) {
        match self.is_private {
            true => (dword as usize, lane),
            false => (dword as usize / LANES, dword as usize % LANES),
        }
    }

    /// Whether no byte of group memory is undefined, as is usual once a kernel has filled its tiles.
    pub fn is_whole(&mut self) -> bool {
        let rows = (self.dwords as usize).div_ceil(LANES);
        while self.defined_rows < rows && self.rows.row(self.defined_rows).undefined() == 0 {
            self.defined_rows += 1;
        }
        self.defined_rows >= rows
    }

    /// The first row, if the lanes all access the same whole dwords of private memory.
    #[inline]
    pub fn common_row(&self, addresses: &[u64], lanes: u64, size: u32) -> Option<usize> {
        let first = addresses[lanes.trailing_zeros() as usize];
        let is_aligned = self.is_private && (first | u64::from(size)).is_multiple_of(4);
        let is_common = || {
            addresses.iter().fold(0, |all, other| all | other ^ first) == 0
                || lanes_of(lanes).all(|lane| addresses[lane] == first)
        };
        (is_aligned && first / 4 + u64::from(size / 4) <= self.dwords && is_common())
            .then_some(first as usize / 4)
    }

    /// The lanes whose access touches a dword that has an undefined bit.
    pub fn suspects(&self, addresses: &[u64], lanes: u64, size: u32) -> u64 {
        let mut suspects = 0;
        for lane in lanes_of(lanes) {
            let address = addresses[lane];
            let end = (address.saturating_add(u64::from(size) + 3) / 4).min(self.dwords);
            for dword in address / 4..end {
                let (row, at) = self.place(dword, lane);
                suspects |= (self.rows.row(row).undefined() >> at & 1) << lane;
            }
        }
        suspects
    }

    /// Up to four bytes, as the lowest of a dword.
    pub fn read(&self, lane: usize, address: u64, size: u32) -> Cell {
        let piece = |(dword, bits, shift): Piece| {
            let (row, at) = self.place(dword, lane);
            (self.rows.row(row).get(at)).map(|undefined| (undefined & bits).rotate_right(shift))
        };
        (self.pieces(address, size).map(piece)).fold(Cell::DEFINED, Cell::union)
    }

    pub fn write(&mut self, lane: usize, address: u64, size: u32, cell: Cell) {
        for (dword, bits, shift) in self.pieces(address, size) {
            let (row, at) = self.place(dword, lane);
            if cell.undefined != 0 {
                self.defined_rows = self.defined_rows.min(row);
            }
            match (self.rows.row_mut(row), bits, cell.undefined) {
                (row, u32::MAX, 0) => row.define(1 << at),
                (row, ..) => row.put(at, bits, cell.map(|bits| bits.rotate_left(shift))),
            }
        }
    }

    /// The instruction at `pc` begins the life of a private variable, which holds no value.
    pub fn declare(&mut self, bytes: Range<u64>, lanes: u64, pc: u64) {
        let (mut at, end) = (bytes.start, bytes.end.min(4 * self.dwords));
        if self.variables.get(&at) != Some(&(end, pc)) {
            (self.variables).retain(|start, (other_end, _)| *other_end <= at || end <= *start);
            self.variables.insert(at, (end, pc));
        }
        while at < end {
            let size = (4 - at % 4).min(end - at) as u32;
            if size == 4 {
                self.rows.row_mut(at as usize / 4).forget(lanes);
            } else {
                lanes_of(lanes)
                    .for_each(|lane| self.write(lane, at, size, Cell::new(!0, Origin::HERE)));
            }
            at += u64::from(size);
        }
    }

    /// The instruction that declared the variable at `address`.
    pub fn declaration(&self, address: u64) -> Option<u64> {
        let (_, &(end, pc)) = self.variables.range(..=address).next_back()?;
        (address < end).then_some(pc)
    }

    /// The frames of functions that have returned lie from `address` on.
    pub fn release(&mut self, address: u64) {
        self.rows.forget_from(address.div_ceil(4) as usize);
        self.variables.retain(|start, _| *start < address);
    }

    /// The one or two dwords that up to four bytes lie in.
    fn pieces(&self, address: u64, size: u32) -> impl Iterator<Item = Piece> + use<> {
        let (shift, dwords) = (8 * (address % 4) as u32, self.dwords);
        let bits = ((1u64 << (8 * size)) - 1) << shift;
        let piece = move |index: u64| (address / 4 + index, (bits >> (32 * index)) as u32, shift);
        (0..2)
            .map(piece)
            .filter(move |(dword, bits, _)| *bits != 0 && *dword < dwords)
    }
}

/// A dword's number, its bits that are meant, and how far they are rotated from a register's.
type Piece = (u64, u32, u32);
