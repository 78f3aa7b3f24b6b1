//! Decides whether undefined bytes that are stored to global memory are a bug, or padding.
//!
//! Machine code has no types. But one statement copies an object, with stores that fill one range,
//! and padding can only lie where alignment asks for it.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::ops::Range;

use anyroc_emulator::{MemoryAccess, Segment, WaveView};
use anyroc_support::lock;

use super::origin::{Cell, Kind, Origin};
use super::report::{Reporter, Usage, Use};
use crate::marks::Marks;

/// How many stores before a store and after it can belong to its object.
const NEIGHBOURS: usize = 24;

/// A larger object often has fields that are not in use, so it passes if any of it is initialised.
const LARGEST_JUDGED: u64 = 32;

/// The runtime's own kernels copy whatever a buffer holds.
const RUNTIME_KERNELS: &str = "__amd_rocclr_";

/// The undefined bytes that one lane stores.
struct Holes {
    lane: usize,
    bytes: u16,
    origin: Origin,
}

struct Store {
    pc: u64,
    /// Tells the rounds of a loop apart.
    executed: u64,
    lanes: u64,
    /// Where its object starts, if a mark says so.
    start: Option<u64>,
    /// The bytes of the first lane.
    bytes: Range<u64>,
    /// How far those of the last lane are from them.
    spread: u64,
    holes: Vec<Holes>,
}

/// One wave's latest stores to global memory.
#[derive(Default)]
pub struct Copies {
    stores: VecDeque<Store>,
    /// How many of them have been judged.
    judged: usize,
}

/// Whether a C compiler could have left these bytes of an object of `size` bytes as padding.
fn is_padding(holes: u64, size: u64) -> bool {
    let mut rest = holes;
    while rest != 0 {
        let start = u64::from(rest.trailing_zeros());
        let len = u64::from((rest >> start).trailing_ones());
        // It fills up to a member that needs this alignment, or to the end of an object that has one.
        let alignment = (len + 1).next_power_of_two();
        let has_such_member = len < 4 || size >= 2 * alignment;
        if start == 0 || !(start + len).is_multiple_of(alignment) || !has_such_member {
            return false;
        }
        rest &= u64::MAX << (start + len);
    }
    true
}

/// One bit for each byte that is undefined. One that only ends so holds the last of some bit-fields.
fn holes_of(undefined: u32) -> u16 {
    let is_hole = |byte: u8| byte == 0xff || byte.leading_ones() != byte.count_ones();
    let bytes = undefined.to_le_bytes().into_iter().rev();
    bytes.fold(0, |holes, byte| holes << 1 | u16::from(is_hole(byte)))
}

/// The origin of bits that a lane stores, if they cannot be padding whatever lies around them.
fn misuse(cells: &[Cell; 4], is_printed: bool, is_filled: bool) -> Option<Origin> {
    // An unwritten register may be the fourth element of a printed 3-vector.
    let is_shown = |kind| is_filled || kind == Kind::Excess || is_printed && kind == Kind::Load;
    let mut undefined = cells.iter().filter(|cell| cell.undefined != 0);
    if let Some(cell) = undefined.clone().find(|cell| is_shown(cell.origin.kind)) {
        return Some(cell.origin);
    }
    let computed = cells.iter().rev().fold(0, |all, cell| {
        (all << 32) | (u128::from(cell.undefined) * u128::from(cell.origin.is_computed))
    });
    // Compilers also compute with the fourth element of a 3-vector, which is only padding.
    let each = |bits: u64| u128::from(bits) << 64 | u128::from(bits);
    let fourths = [
        each(0xff00_0000_ff00_0000),
        each(0xffff << 48),
        u128::MAX << 64,
    ];
    let is_fourth = fourths.iter().any(|fourth| computed & !fourth == 0);
    let cell = undefined.find(|cell| cell.origin.is_computed && !is_fourth)?;
    Some(cell.origin)
}

impl Copies {
    /// `sent` has the dwords of each lane that stores undefined bits. Those that are reported at once
    /// are taken out, so that they are reported only here.
    pub fn add(
        &mut self,
        access: &MemoryAccess<'_>,
        wave: WaveView<'_>,
        marks: Marks,
        sent: &mut Vec<(usize, [Cell; 4])>,
        reporter: &mut Reporter<'_>,
    ) {
        let ends = [access.lanes.trailing_zeros(), access.lanes.ilog2()];
        let [first, last] = ends.map(|lane| access.addresses[lane as usize]);
        let mut store = Store {
            pc: wave.pc(),
            executed: wave.state().executed,
            lanes: access.lanes,
            start: marks.start,
            bytes: first..first.saturating_add(access.size.into()),
            spread: last.wrapping_sub(first),
            holes: Vec::new(),
        };
        if !sent.is_empty() && !reporter.scene.launch.kernel.starts_with(RUNTIME_KERNELS) {
            let is_printed = lock(reporter.scene.buffers).is_printed(first);
            let (mut guilty, mut first_origin) = (0, None);
            sent.retain(|&(lane, ref cells)| {
                let Some(origin) = misuse(cells, is_printed, marks.is_filled) else {
                    store
                        .holes
                        .extend(holes(lane, cells, access.addresses[lane], reporter));
                    return true;
                };
                guilty |= 1 << lane;
                first_origin.get_or_insert(origin);
                false
            });
            let usage = if is_printed {
                Usage::Printed
            } else {
                Usage::Store
            };
            if let Some(found) = Use::of_lanes(usage, guilty, |_| first_origin.unwrap_or_default())
            {
                reporter.report(found, wave.pc(), wave.index());
            }
        }
        self.stores.push_back(store);
        self.judge_until(
            self.stores.len().saturating_sub(NEIGHBOURS),
            wave.index(),
            reporter,
        );
        if self.judged > NEIGHBOURS {
            self.stores.pop_front();
            self.judged -= 1;
        }
    }

    pub fn finish(&mut self, wave: usize, reporter: &mut Reporter<'_>) {
        self.judge_until(self.stores.len(), wave, reporter);
    }

    fn judge_until(&mut self, end: usize, wave: usize, reporter: &mut Reporter<'_>) {
        while self.judged < end {
            if !self.stores[self.judged].holes.is_empty() {
                self.judge(self.judged, wave, reporter);
            }
            self.judged += 1;
        }
    }

    /// The stores that fill one range together with this one, and that range.
    fn object(&self, index: usize, reporter: &Reporter<'_>) -> (Vec<&Store>, Range<u64>) {
        let store = &self.stores[index];
        let lines = |store: &Store| {
            let lines = reporter.scene.debug_info.site(store.pc).lines;
            Some(lines).filter(|lines| lines.first().is_some_and(|at| at.line != 0))
        };
        let own_lines = LazyCell::new(|| lines(store));
        let mut others: Vec<_> = (self.stores.iter().enumerate())
            .filter(|(_, other)| (other.spread, other.lanes) == (store.spread, store.lanes))
            .filter(|(_, other)| other.start == store.start)
            .filter(|(_, other)| other.pc != store.pc || other.executed == store.executed)
            .collect();
        others.sort_by_key(|(at, _)| at.abs_diff(index));
        let (mut object, mut range) = (vec![store], store.bytes.clone());
        while let Some(at) = others.iter().position(|(_, Store { bytes, .. })| {
            let touches = bytes.start <= range.end && range.start <= bytes.end;
            touches && (bytes.start < range.start || range.end < bytes.end)
        }) {
            let (_, next) = others.remove(at);
            if own_lines.is_none() || lines(next).is_none_or(|lines| Some(lines) == *own_lines) {
                range = range.start.min(next.bytes.start)..range.end.max(next.bytes.end);
                object.push(next);
            }
        }
        (object, range)
    }

    #[cold]
    fn judge(&self, index: usize, wave: usize, reporter: &mut Reporter<'_>) {
        let (store, (object, range)) = (&self.stores[index], self.object(index, reporter));
        let size = range.end - range.start;
        let is_bug = |holes: &&Holes| {
            let bytes = |piece: &Store| {
                let found = (piece.holes).binary_search_by_key(&holes.lane, |other| other.lane);
                found.map_or(0, |at| u64::from(piece.holes[at].bytes))
            };
            if size > LARGEST_JUDGED {
                let len = |piece: &Store| piece.bytes.end - piece.bytes.start;
                return (object.iter())
                    .all(|piece| u64::from(bytes(piece).count_ones()) == len(piece));
            }
            let placed = object
                .iter()
                .map(|piece| bytes(piece) << (piece.bytes.start - range.start));
            !is_padding(placed.fold(0, |all, holes| all | holes), size)
        };
        let mut guilty = store.holes.iter().filter(is_bug).peekable();
        let origin = guilty.peek().map(|holes| holes.origin).unwrap_or_default();
        let lanes = guilty.fold(0, |lanes, holes| lanes | 1 << holes.lane);
        if let Some(found) = Use::of_lanes(Usage::Store, lanes, |_| origin) {
            reporter.report(found, store.pc, wave);
        }
    }
}

/// The holes in what a lane stores at `address`.
fn holes(lane: usize, cells: &[Cell; 4], address: u64, reporter: &Reporter<'_>) -> Option<Holes> {
    let (mut bytes, mut origin) = (0, Origin::HERE);
    for (dword, cell) in (0..).zip(cells) {
        // Setting one field of a struct or one bit of a word can write the rest back unchanged.
        let goes_back = reporter.loads.get(cell.origin).is_some_and(|(load, from)| {
            load.segment == Segment::Global && from == address.wrapping_add(4 * dword)
        });
        if cell.undefined != 0 && !goes_back {
            bytes |= holes_of(cell.undefined) << (4 * dword);
            origin = origin.merged(cell.origin);
        }
    }
    (bytes != 0).then_some(Holes {
        lane,
        bytes,
        origin,
    })
}
