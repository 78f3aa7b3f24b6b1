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

/// The first undefined byte of `range`, unless there are only several short gaps, as padding leaves.
pub fn first_unwritten(buffers: &Mutex<Buffers>, range: Range<u64>) -> Option<u64> {
    const LONGEST_PADDING: u64 = 15;
    let buffer = lock(buffers).at(range.start)?.clone();
    let (mut gap, mut gaps) = (0..0, 0);
    let are_all_short = buffer.definedness.as_ref()?.hold().visit(range, |run| {
        if gaps == 0 || run.start != gap.end {
            (gap.start, gaps) = (run.start, gaps + 1);
        }
        gap.end = run.end;
        gap.end - gap.start <= LONGEST_PADDING
    });
    (gaps == 1 || !are_all_short).then_some(gap.start)
}
