//! What uploads, fills and copies do to the shadows of buffers.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyroc_support::lock;

use crate::buffers::{Buffer, Buffers};

/// The buffers that `range` touches, each with the part that lies in it.
fn touched(buffers: &Mutex<Buffers>, range: &Range<u64>) -> Vec<(Arc<Buffer>, Range<u64>)> {
    let buffers = lock(buffers);
    let next = |buffer: &&Arc<Buffer>| buffers.around(buffer.range.start)[1];
    let [before, after] = buffers.around(range.start);
    std::iter::successors(before.or(after), next)
        .take_while(|buffer| buffer.range.start < range.end)
        .map(|buffer| {
            let part = buffer.range.start.max(range.start)..buffer.range.end.min(range.end);
            (buffer.clone(), part)
        })
        .filter(|(_, part)| !part.is_empty())
        .collect()
}

pub fn written(buffers: &Mutex<Buffers>, range: &Range<u64>) {
    for (buffer, part) in touched(buffers, range) {
        if let Some(shadow) = &buffer.definedness {
            shadow.hold().set(part, false);
        }
    }
}

pub fn copied(buffers: &Mutex<Buffers>, to: u64, from: &Range<u64>) {
    let target = to..to.saturating_add(from.end.saturating_sub(from.start));
    let source = lock(buffers).at(from.start).cloned();
    let source = source
        .as_ref()
        .and_then(|buffer| buffer.definedness.as_ref());
    for (buffer, part) in touched(buffers, &target) {
        if let Some(shadow) = &buffer.definedness {
            let range = from.start + (part.start - to)..from.start + (part.end - to);
            shadow.copy(part.start, source, range);
        }
    }
}

/// An undefined byte of `range` that cannot be padding. A kernel may store padding over values, so a
/// buffer that has once been whole has none.
pub fn first_unwritten(buffers: &Mutex<Buffers>, range: Range<u64>) -> Option<u64> {
    const LONGEST_PADDING: u64 = 15;
    /// A lone short gap is an element that was left out, unless all of this may be one struct.
    const LONGEST_STRUCT: u64 = 128;
    let buffer = lock(buffers).at(range.start)?.clone();
    let shadow = (buffer.definedness.as_ref()).filter(|shadow| !shadow.was_whole())?;
    let (mut gap, mut gaps) = (0..0, 0);
    let are_all_short = shadow.hold().visit(range.clone(), |run| {
        if gaps == 0 || run.start != gap.end {
            (gap.start, gaps) = (run.start, gaps + 1);
        }
        gap.end = run.end;
        gap.end - gap.start <= LONGEST_PADDING
    });
    let is_lone = gaps == 1 && (gap == range || range.end - range.start > LONGEST_STRUCT);
    (is_lone || !are_all_short).then_some(gap.start)
}
