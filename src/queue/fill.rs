//! Fills a buffer with a value of any size, although backends take only short patterns.

use anyroc_core::{Command, Result};
use bytemuck::Pod;

use super::handle::Queue;
use crate::memory::{Buffer, View};
use crate::order::Mode;

/// A part of a fill, with offsets from the start of the range.
#[derive(Debug, PartialEq)]
pub(crate) enum FillStep {
    Pattern {
        at: usize,
        size: usize,
        pattern: Vec<u8>,
    },
    /// Copies the first `size` bytes to `at`.
    Repeat { at: usize, size: usize },
}

impl FillStep {
    pub fn command<'a>(&'a self, view: &'a View) -> Command<'a> {
        let start = view.region();
        match *self {
            Self::Pattern {
                at,
                size,
                ref pattern,
            } => Command::Fill {
                to: start.skip(at),
                size,
                pattern,
            },
            Self::Repeat { at, size } => Command::Copy {
                to: start.skip(at),
                from: start,
                size,
            },
        }
    }
}

/// The steps that fill `view`, whose size is a multiple of `value`'s.
pub(crate) fn plan_fill(view: &View, value: &[u8]) -> Vec<FillStep> {
    plan(
        view.offset,
        view.size,
        value,
        view.device().info().max_fill_pattern,
    )
}

fn plan(offset: usize, size: usize, value: &[u8], longest: usize) -> Vec<FillStep> {
    if size == 0 {
        return Vec::new();
    }
    // The longest pattern that fits the range is the fastest.
    let unit = 1 << (offset | size | longest).trailing_zeros();
    let pattern: Vec<u8> = value.iter().copied().cycle().take(unit).collect();
    let both_repeat_by = value.len().next_multiple_of(unit) + unit;
    if value
        .iter()
        .cycle()
        .zip(pattern.iter().cycle())
        .take(size.min(both_repeat_by))
        .all(|(a, b)| a == b)
    {
        return vec![FillStep::Pattern {
            at: 0,
            size,
            pattern,
        }];
    }
    // Otherwise one value is written in pieces, and then doubled.
    let piece = 1 << (unit | value.len()).trailing_zeros();
    let pieces = value.chunks(piece).enumerate();
    let first = pieces.map(|(index, pattern)| FillStep::Pattern {
        at: index * piece,
        size: piece,
        pattern: pattern.to_vec(),
    });
    let ends = std::iter::successors(Some(value.len()), |end| end.checked_mul(2))
        .take_while(|&end| end < size);
    first
        .chain(ends.map(|at| FillStep::Repeat {
            at,
            size: at.min(size - at),
        }))
        .collect()
}

impl Queue {
    /// Starts to set every element of `buffer` to `value`.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the buffer is read-only or belongs to
    /// another device.
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn fill<T: Pod>(&self, buffer: &Buffer<T>, value: T) -> Result<()> {
        self.fill_bytes(buffer.writable()?, bytemuck::bytes_of(&value))
    }

    pub(crate) fn fill_bytes(&self, view: &View, value: &[u8]) -> Result<()> {
        let _span = tracing::debug_span!("fill", bytes = view.size).entered();
        view.check_device(self.device())?;
        let steps = plan_fill(view, value);
        self.submit(&[(view, Mode::Write)], |queue| {
            // SAFETY: the plan stays inside the range, which is this device's.
            steps
                .iter()
                .try_for_each(|step| unsafe { queue.run(&step.command(view)) })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_plan_fills_the_range_with_steps_that_a_backend_takes() {
        let values: [&[u8]; 7] = [
            &[7],
            &[1, 2],
            &[1, 2, 3],
            &[5; 12],
            &[1, 2, 1, 2, 1, 2],
            &[0, 0, 0, 0, 0, 0, 0, 9],
            &[1, 2, 3, 4, 1, 2],
        ];
        for (value, offset, count, longest) in cases(&values) {
            let mut bytes = vec![0xee; value.len() * count];
            for step in plan(offset, bytes.len(), value, longest) {
                match step {
                    FillStep::Pattern { at, size, pattern } => {
                        let unit = pattern.len();
                        assert!(
                            unit.is_power_of_two()
                                && unit <= longest
                                && (offset + at) % unit == 0
                                && size % unit == 0
                        );
                        bytes[at..at + size]
                            .chunks_mut(unit)
                            .for_each(|chunk| chunk.copy_from_slice(&pattern));
                    }
                    FillStep::Repeat { at, size } => {
                        assert!((1..=at).contains(&size));
                        bytes.copy_within(..size, at);
                    }
                }
            }
            assert_eq!(
                bytes,
                value.repeat(count),
                "at {offset}, with patterns up to {longest}"
            );
        }
    }

    fn cases<'a>(values: &[&'a [u8]]) -> Vec<(&'a [u8], usize, usize, usize)> {
        let mut cases = Vec::new();
        for &value in values {
            for offset in [0, 1, 2, 4, 24] {
                for count in 0..20 {
                    cases.extend([1, 4, 128].map(|longest| (value, offset, count, longest)));
                }
            }
        }
        cases
    }

    #[test]
    fn zeroing_is_one_step_with_the_longest_pattern() {
        assert_eq!(
            plan(0, 4096, &[0], 4),
            [FillStep::Pattern {
                at: 0,
                size: 4096,
                pattern: vec![0; 4]
            }]
        );
    }
}
