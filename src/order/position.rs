//! Positions on timelines, and sets of them.

use smallvec::SmallVec;

const TIMELINE_BITS: u32 = 16;
pub(super) const MAX_TIMELINES: usize = 1 << TIMELINE_BITS;

/// The number of the host's timeline. No queue has it, and all of it is past.
pub(super) const HOST: usize = 0;

/// A timeline and a serial number on it, packed into one word. Serial 0 comes before all work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Default)]
pub(crate) struct Position(pub(super) u64);

impl Position {
    /// A value that no work ever has.
    pub(super) const NEVER: Self = Self(u64::MAX);

    #[inline]
    pub fn new(timeline: usize, serial: u64) -> Self {
        Self(serial << TIMELINE_BITS | timeline as u64)
    }

    #[inline]
    pub fn timeline(self) -> usize {
        self.0 as usize % MAX_TIMELINES
    }

    #[inline]
    pub fn serial(self) -> u64 {
        self.0 >> TIMELINE_BITS
    }
}

/// The latest position of interest on each of some timelines, in the order of their numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frontier(SmallVec<[Position; 2]>);

impl Frontier {
    fn find(&self, position: Position) -> Result<usize, usize> {
        self.0
            .binary_search_by_key(&position.timeline(), |known| known.timeline())
    }

    pub fn add(&mut self, position: Position) {
        match self.find(position) {
            Ok(index) if self.0[index].serial() >= position.serial() => {}
            Ok(index) => self.0[index] = position,
            Err(index) => self.0.insert(index, position),
        }
    }

    /// Whether it holds `position` or a later one on that timeline.
    pub fn covers(&self, position: Position) -> bool {
        self.find(position)
            .is_ok_and(|index| self.0[index].serial() >= position.serial())
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Position) -> bool) {
        self.0.retain(|position| keep(*position));
    }

    #[inline]
    pub fn positions(&self) -> &[Position] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<Position> for Frontier {
    fn from_iter<I: IntoIterator<Item = Position>>(positions: I) -> Self {
        let mut all: SmallVec<[Position; 2]> = positions.into_iter().collect();
        all.sort_unstable_by_key(|position| (position.timeline(), !position.serial()));
        all.dedup_by_key(|position| position.timeline());
        Self(all)
    }
}
