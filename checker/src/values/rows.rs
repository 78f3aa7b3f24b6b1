//! The shadow of dwords that lie in rows of 64: vector registers, private memory and group memory.
//!
//! Two masks answer the usual question, whether any of some lanes is undefined. Cells are kept only
//! for lanes that the masks cannot describe.

use anyroc_emulator::decoded::LANES;

use super::origin::{Cell, Kind, Origin};
use crate::scene::lanes_of;

pub struct Row {
    /// The lanes with an undefined bit in their lower half, and those with one in their upper half.
    halves: [u64; 2],
    /// The lanes that `cells` says more about. In the others, such a half is wholly undefined.
    detailed: u64,
    /// That of the other lanes.
    origin: Origin,
    cells: Option<Box<[Cell; LANES]>>,
}

static UNWRITTEN: Row = Row::new();

impl Default for Row {
    fn default() -> Self {
        Self::new()
    }
}

/// For each half, all lanes if `bits` has any of it.
#[inline]
pub fn halves_of(bits: u32) -> [u64; 2] {
    [bits & 0xffff, bits >> 16].map(|half| u64::from(half != 0).wrapping_neg())
}

impl Row {
    const fn new() -> Self {
        Self {
            halves: [!0; 2],
            detailed: 0,
            origin: Origin::HERE,
            cells: None,
        }
    }

    /// The lanes that have an undefined bit.
    #[inline]
    pub fn undefined(&self) -> u64 {
        self.halves[0] | self.halves[1]
    }

    /// The lanes that have one in the halves that [`halves_of`] chose.
    #[inline]
    pub fn undefined_in(&self, halves: [u64; 2]) -> u64 {
        self.halves[0] & halves[0] | self.halves[1] & halves[1]
    }

    #[inline]
    pub fn get(&self, lane: usize) -> Cell {
        let [low, high] = self.halves.map(|half| (half >> lane & 1) as u32 * 0xffff);
        match &self.cells {
            Some(cells) if self.detailed >> lane & 1 != 0 => {
                cells[lane].map(|bits| bits & (low | high << 16))
            }
            _ => Cell::new(low | high << 16, self.origin),
        }
    }

    pub fn set(&mut self, lane: usize, cell: Cell) {
        for (half, is_undefined) in self.halves.iter_mut().zip(halves_of(cell.undefined)) {
            *half = *half & !(1 << lane) | is_undefined & 1 << lane;
        }
        if cell.undefined != 0 {
            self.detailed |= 1 << lane;
            (self.cells).get_or_insert_with(|| Box::new([Cell::DEFINED; LANES]))[lane] = cell;
        }
    }

    /// Replaces only `bits`.
    pub fn put(&mut self, lane: usize, bits: u32, cell: Cell) {
        let (old, new) = (self.get(lane), cell.map(|undefined| undefined & bits));
        let kept = old.map(|undefined| undefined & !bits);
        // What is left of an old value is seldom used again.
        let is_newer = new.undefined != 0 && (new.origin.kind >= Kind::Load || kept.undefined == 0);
        let origin = if is_newer {
            new.origin
        } else {
            kept.union(new).origin
        };
        self.set(lane, Cell::new(kept.undefined | new.undefined, origin));
    }

    #[inline]
    pub fn define(&mut self, lanes: u64) {
        self.define_halves(lanes, [!0; 2]);
    }

    #[inline]
    pub fn define_halves(&mut self, lanes: u64, halves: [u64; 2]) {
        self.halves[0] &= !(lanes & halves[0]);
        self.halves[1] &= !(lanes & halves[1]);
    }

    #[inline]
    pub fn define_bits(&mut self, lanes: u64, bits: u32) {
        if matches!(bits, 0xffff | 0xffff_0000 | 0xffff_ffff) {
            return self.define_halves(lanes, halves_of(bits));
        }
        for lane in lanes_of(lanes & self.undefined_in(halves_of(bits))) {
            self.put(lane, bits, Cell::DEFINED);
        }
    }

    /// Copies some lanes of another row. `name` gives the origin of bits that only now leave it.
    #[inline]
    pub fn copy(&mut self, lanes: u64, from: &Self, name: impl FnOnce() -> Origin) {
        self.define(lanes);
        if from.undefined() & lanes != 0 {
            self.copy_undefined(from.undefined() & lanes, from, name());
        }
    }

    fn copy_undefined(&mut self, mut lanes: u64, from: &Self, name: Origin) {
        let (plain, origin) = (lanes & !from.detailed, from.origin.or_else(|| name));
        if self.origin == origin || self.undefined() & !self.detailed == 0 {
            self.origin = origin;
            self.detailed &= !plain;
            self.halves = [0, 1].map(|half| self.halves[half] | from.halves[half] & plain);
            lanes &= !plain;
        }
        for lane in lanes_of(lanes) {
            let cell = from.get(lane);
            self.set(
                lane,
                Cell::new(cell.undefined, cell.origin.or_else(|| name)),
            );
        }
    }

    /// Makes these lanes as if nothing had written them.
    pub fn forget(&mut self, lanes: u64) {
        self.copy(lanes, &UNWRITTEN, || Origin::HERE);
    }
}

/// Rows that nothing has written take no room, unless a later one has been.
#[derive(Default)]
pub struct Rows(Vec<Row>);

impl Rows {
    #[inline]
    pub fn row(&self, index: usize) -> &Row {
        self.0.get(index).unwrap_or(&UNWRITTEN)
    }

    #[inline]
    pub fn row_mut(&mut self, index: usize) -> &mut Row {
        if index >= self.0.len() {
            self.grow(index);
        }
        &mut self.0[index]
    }

    #[cold]
    fn grow(&mut self, index: usize) {
        (self.0).resize_with((index + 1).next_multiple_of(16), Row::new);
    }

    /// Makes all rows from `index` on as if nothing had written them.
    pub fn forget_from(&mut self, index: usize) {
        self.0.truncate(index);
    }
}
