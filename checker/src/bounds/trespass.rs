//! An access that leaves its bounds, and the words for it.

use std::ops::Range;

use anyroc_core::{Finding, FindingKind, Site};

use super::homes::Home;
use crate::scene::{Scene, count_bytes};

/// What is wrong with one lane's access.
#[derive(Clone)]
pub struct Trespass {
    pub bytes: Range<u64>,
    pub wrong: Wrong,
    /// The number of the pointer that it came from, if that is known.
    pub pointer: Option<usize>,
}

#[derive(Clone)]
pub enum Wrong {
    /// It leaves this range, which is what the text says.
    Outside(Range<u64>, &'static str),
    ReadOnly,
    Freed(Range<u64>),
    Unmapped,
}

impl Trespass {
    pub fn against(home: &Home, bytes: Range<u64>, writes: bool) -> Option<Self> {
        let wrong = if !home.readable.hold(&bytes) {
            let part = home.readable.nearest(bytes.start)?.clone();
            let what = if part == home.buffer {
                "a buffer"
            } else {
                "a slice"
            };
            Wrong::Outside(part, what)
        } else if writes && !home.writable.hold(&bytes) {
            Wrong::ReadOnly
        } else {
            return None;
        };
        let pointer = home.pointer;
        Some(Self {
            bytes,
            wrong,
            pointer,
        })
    }

    pub fn kind(&self) -> FindingKind {
        match self.wrong {
            Wrong::Outside(..) | Wrong::Unmapped => FindingKind::OutOfBounds,
            Wrong::ReadOnly => FindingKind::ReadOnlyWrite,
            Wrong::Freed(_) => FindingKind::UseAfterFree,
        }
    }

    /// One bit for each of its bytes that is out of bounds.
    pub fn bytes_outside(&self) -> u64 {
        let is_inside =
            |address| matches!(&self.wrong, Wrong::Outside(range, _) if range.contains(&address));
        let bytes = self.bytes.clone().zip(0..64);
        bytes.fold(0, |bits, (address, bit)| {
            bits | u64::from(!is_inside(address)) << bit
        })
    }

    /// `site` says what kind of access it is.
    pub fn finding(&self, scene: &Scene<'_>, is_global: bool, site: Site) -> Finding {
        let (Range { start, end }, action) = (self.bytes.clone(), &site.action);
        let (message, near) = match &self.wrong {
            Wrong::Outside(range, what) => {
                // An address in group or private memory wraps around at 32 bits.
                let start = if is_global {
                    start as i64
                } else {
                    (start as i32).into()
                };
                let offset = start.wrapping_sub(range.start as i64);
                let (size, bytes) = (range.end - range.start, end - self.bytes.start);
                let place = match u64::try_from(offset).map(|offset| offset.checked_sub(size)) {
                    Err(_) => format!("{} before the start of", count_bytes(offset.unsigned_abs())),
                    Ok(Some(0)) => "just past the end of".into(),
                    Ok(Some(past)) => format!("{} past the end of", count_bytes(past)),
                    Ok(None) => format!(
                        "{} over the end of",
                        count_bytes(offset as u64 + bytes - size)
                    ),
                };
                let size = count_bytes(size);
                (
                    format!("{action} at offset {offset}, {place} {what} of {size}"),
                    range.clone(),
                )
            }
            Wrong::ReadOnly => {
                let bytes = scene.name_bytes(start);
                (
                    format!("{action} to {bytes}, which was passed as read-only"),
                    start..end,
                )
            }
            Wrong::Freed(range) => {
                let (offset, size) = (start - range.start, count_bytes(range.end - range.start));
                let message = format!(
                    "{action} at offset {offset} of a buffer of {size} that has been freed"
                );
                (message, range.clone())
            }
            Wrong::Unmapped => {
                let cause = "the pointer is null, or not one of this device";
                (
                    format!("{action} at address {start:#x}, which is in no buffer: {cause}"),
                    0..0,
                )
            }
        };
        let mut finding = Finding::new(self.kind(), message, vec![site]);
        if is_global {
            let pointers = scene.launch.pointers;
            let inside = || pointers.iter().find(|(_, value)| near.contains(value));
            let argument = self.pointer.map(|pointer| &pointers[pointer]);
            let argument = argument
                .or_else(|| scene.argument_at(near.start))
                .or_else(inside);
            finding.argument = argument.map(|(name, _)| name.clone());
        }
        finding
    }
}
