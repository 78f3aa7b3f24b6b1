//! Which ranges of an allocation each timeline has read and written, and when it last did so.
//!
//! A timeline runs in order, so a new use replaces that timeline's older ones of the same bytes.
//! Two limits keep every call quick. Past either, a history reports a later use, or more bytes, than
//! it was told of. That can cause a needless wait, but never hides a hazard.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::position::Position;

/// A timeline's reads, or its writes, are kept in at most this many pieces. Then neighbours are joined.
pub(super) const MAX_PIECES: usize = 4096;
/// A range that meets more pieces than this is taken to meet the latest of all.
pub(super) const MAX_PIECES_MET: usize = 32;

/// What a use does to its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// It may read and write them.
    Write,
    /// It only reads them.
    Read,
}

impl Mode {
    #[inline]
    pub(crate) fn conflicts_with(self, other: Self) -> bool {
        self == Self::Write || other == Self::Write
    }
}

/// When a use was made: by its timeline's serial, and by the history's count of all uses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Time {
    serial: u64,
    count: u64,
}

#[derive(Clone, Copy)]
struct Piece {
    start: usize,
    end: usize,
    time: Time,
}

/// One timeline's uses in one mode.
struct Track {
    timeline: u32,
    mode: Mode,
    latest: Time,
    /// They are in order and apart, and there is at least one.
    pieces: SmallVec<[Piece; 1]>,
}

impl Track {
    #[inline]
    fn new(position: Position, mode: Mode, piece: Piece) -> Self {
        Self {
            timeline: position.timeline() as u32,
            mode,
            latest: piece.time,
            pieces: SmallVec::from_buf([piece]),
        }
    }

    #[inline]
    fn is_on(&self, timeline: usize) -> bool {
        self.timeline as usize == timeline
    }

    #[inline]
    fn position(&self, time: Time) -> Position {
        Position::new(self.timeline as usize, time.serial)
    }

    #[inline]
    fn lies_within(&self, start: usize, end: usize) -> bool {
        start <= self.pieces[0].start && self.pieces[self.pieces.len() - 1].end <= end
    }

    /// The indices of the pieces that overlap these bytes.
    fn met_by(&self, start: usize, end: usize) -> Range<usize> {
        self.pieces.partition_point(|piece| piece.end <= start)
            ..self.pieces.partition_point(|piece| piece.start < end)
    }

    fn latest_in(&self, range: &Range<usize>) -> Option<Time> {
        match &self.pieces[self.met_by(range.start, range.end)] {
            met if met.len() > MAX_PIECES_MET => Some(self.latest),
            met => met.iter().map(|piece| piece.time).max(),
        }
    }

    #[inline]
    fn put(&mut self, new: Piece) {
        self.latest = new.time;
        match &mut self.pieces[..] {
            [only] if new.start <= only.start && only.end <= new.end => *only = new,
            _ => self.put_among_others(new),
        }
    }

    fn put_among_others(&mut self, new: Piece) {
        let met = self.met_by(new.start, new.end);
        let mut replacement: SmallVec<[Piece; 3]> = smallvec![new];
        if !met.is_empty() {
            let (first, last) = (self.pieces[met.start], self.pieces[met.end - 1]);
            if first.start < new.start {
                let end = new.start;
                replacement.insert(0, Piece { end, ..first });
            }
            if new.end < last.end {
                let start = new.end;
                replacement.push(Piece { start, ..last });
            }
        }
        if met.len() == replacement.len() {
            return self.pieces[met].copy_from_slice(&replacement);
        }
        self.pieces.drain(met.clone());
        self.pieces.insert_from_slice(met.start, &replacement);
        if self.pieces.len() > MAX_PIECES {
            let join = |pair: &[Piece]| Piece {
                start: pair[0].start,
                end: pair[pair.len() - 1].end,
                time: pair[0].time.max(pair[pair.len() - 1].time),
            };
            self.pieces = self.pieces.chunks(2).map(join).collect();
        }
    }
}

/// The uses of one allocation. No range that its methods are given is empty.
#[derive(Default)]
pub(super) struct History {
    tracks: SmallVec<[Track; 2]>,
    count: u64,
}

impl History {
    /// The history of a reused block of `size` bytes, whose last owner's uses end at `position`.
    #[inline]
    pub fn inherited(size: usize, position: Position) -> Self {
        let time = Time {
            serial: position.serial(),
            count: 0,
        };
        let piece = Piece {
            start: 0,
            end: size,
            time,
        };
        let mut history = Self::default();
        history
            .tracks
            .push(Track::new(position, Mode::Write, piece));
        history
    }

    /// Gives `visit` the latest conflicting uses of all timelines but `timeline`.
    ///
    /// Returns whether this is a handover: one of those uses is newer than all that `timeline` has
    /// itself done to the range.
    #[inline]
    pub fn hazards(
        &self,
        timeline: usize,
        range: &Range<usize>,
        mode: Mode,
        mut visit: impl FnMut(Position),
    ) -> bool {
        let mut newest = 0;
        for track in &self.tracks {
            if !track.is_on(timeline)
                && track.mode.conflicts_with(mode)
                && let Some(time) = track.latest_in(range)
            {
                newest = newest.max(time.count);
                visit(track.position(time));
            }
        }
        let own = self.tracks.iter().filter(|track| track.is_on(timeline));
        newest > 0
            && own
                .filter_map(|track| track.latest_in(range))
                .all(|time| time.count < newest)
    }

    /// Adds a use. `position` is no earlier than any that its timeline has here.
    #[inline]
    pub fn record(&mut self, position: Position, range: &Range<usize>, mode: Mode) {
        self.count += 1;
        let piece = Piece {
            start: range.start,
            end: range.end,
            time: Time {
                serial: position.serial(),
                count: self.count,
            },
        };
        let is_own = |track: &&mut Track| track.is_on(position.timeline()) && track.mode == mode;
        match self.tracks.iter_mut().find(is_own) {
            Some(track) => track.put(piece),
            None => self.tracks.push(Track::new(position, mode, piece)),
        }
    }

    /// Forgets the other timelines whose uses all lie within a range that `timeline` has just written,
    /// if `precedes` says that they come before that write. Whoever waits for it waits for them.
    #[inline]
    pub fn forget_overwritten(
        &mut self,
        timeline: usize,
        range: &Range<usize>,
        precedes: impl Fn(Position) -> bool,
    ) {
        if self.tracks.iter().any(|track| !track.is_on(timeline)) {
            self.tracks.retain(|track| {
                track.is_on(timeline)
                    || !track.lies_within(range.start, range.end)
                    || !precedes(track.position(track.latest))
            });
        }
    }

    /// Forgets the other timelines whose uses have all finished, once there are many. Until then
    /// they are kept, since they tell of handovers.
    #[inline]
    pub fn forget_finished(&mut self, timeline: usize, is_past: impl Fn(Position) -> bool) {
        const FEW: usize = 6;
        if self.tracks.len() > FEW {
            self.tracks
                .retain(|track| track.is_on(timeline) || !is_past(track.position(track.latest)));
        }
    }

    /// The last read and the last write of each timeline.
    #[inline]
    pub fn ends(&self) -> impl Iterator<Item = Position> {
        self.tracks.iter().map(|track| track.position(track.latest))
    }
}
