//! Copies of rectangles.

use anyroc_core::{Pitched, Queue as _, Result};
use bytemuck::Pod;

use super::handle::Queue;
use crate::memory::Buffer;
use crate::order::Mode;
use crate::refusal::invalid_argument;

/// The rows of a rectangle, counted in elements. Each side's first row starts at its first
/// element, so slice it to start elsewhere.
///
/// ```
/// # let device = anyroc::Selector::new().backend("emu").open()?;
/// # let queue = device.queue()?;
/// let image = queue.zeros::<u8>(4 * 3)?;
/// let corner = anyroc::Rows::new(3, 2).destination_pitch(4);
/// queue.write_2d(&image.slice(5..)?, &[1, 2, 3, 4, 5, 6], corner)?;
/// assert_eq!(queue.download(&image)?, [0, 0, 0, 0, 0, 1, 2, 3, 0, 4, 5, 6]);
/// # Ok::<(), anyroc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Rows {
    count: usize,
    width: usize,
    to_pitch: usize,
    from_pitch: usize,
}

impl Rows {
    /// Rows of `width` elements, `count` of them, with no gaps on either side.
    pub fn new(width: usize, count: usize) -> Self {
        Self {
            count,
            width,
            to_pitch: width,
            from_pitch: width,
        }
    }

    /// Elements from the start of one row of the destination to the start of the next.
    pub fn destination_pitch(self, pitch: usize) -> Self {
        Self {
            to_pitch: pitch,
            ..self
        }
    }

    /// Elements from the start of one row of the source to the start of the next.
    pub fn source_pitch(self, pitch: usize) -> Self {
        Self {
            from_pitch: pitch,
            ..self
        }
    }

    /// Checks that the rectangle fits both sides, and returns how many elements it spans on each.
    fn spans(self, to_len: usize, from_len: usize) -> Result<(usize, usize)> {
        let Self { count, width, .. } = self;
        let span = |side: &str, pitch: usize, len: usize| {
            if pitch < width {
                return Err(invalid_argument(format!(
                    "the {side}'s pitch of {pitch} is less than a row of {width}"
                )));
            }
            if count == 0 || width == 0 {
                return Ok(0);
            }
            let span = (count - 1).saturating_mul(pitch).saturating_add(width);
            if span > len {
                let rows = format!("{count} rows of {width} at a pitch of {pitch}");
                return Err(invalid_argument(format!(
                    "{rows} need {span} elements, but the {side} has {len}"
                )));
            }
            Ok(span)
        };
        Ok((
            span("destination", self.to_pitch, to_len)?,
            span("source", self.from_pitch, from_len)?,
        ))
    }

    /// The pitch of a single row can be anything, so its width is used in its place.
    fn pitches(self) -> (usize, usize) {
        if self.count == 1 {
            (self.width, self.width)
        } else {
            (self.to_pitch, self.from_pitch)
        }
    }
}

impl Queue {
    /// Starts to copy a rectangle between buffers of this device. From first to last element, the
    /// two sides must not overlap.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the rectangle does not fit either side,
    /// if a pitch is less than the width, or if a buffer belongs to another device, or if the sides
    /// overlap. [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn copy_2d<T: Pod>(&self, to: &Buffer<T>, from: &Buffer<T>, rows: Rows) -> Result<()> {
        to.writable()?;
        let (to_span, from_span) = rows.spans(to.len(), from.len())?;
        let (to, from) = (to.slice(..to_span)?.view, from.slice(..from_span)?.view);
        to.check_device(self.device())?;
        from.check_device(self.device())?;
        if to.overlaps(&from) {
            return Err(invalid_argument(
                "the two rectangles of a copy overlap or interleave; copy through another buffer",
            ));
        }
        if to_span == 0 {
            return Ok(());
        }
        let _span = tracing::debug_span!("copy rows", rows = rows.count).entered();
        let (to_pitch, from_pitch) = rows.pitches();
        let to_rows = Pitched {
            start: to.region(),
            pitch: to_pitch * size_of::<T>(),
        };
        let from_rows = Pitched {
            start: from.region(),
            pitch: from_pitch * size_of::<T>(),
        };
        self.submit(&[(&*to, Mode::Write), (&*from, Mode::Read)], |queue| {
            // SAFETY: both spans are this device's, in bounds, apart and not empty.
            unsafe { queue.copy_2d(to_rows, from_rows, rows.width * size_of::<T>(), rows.count) }
        })
    }

    /// Copies a rectangle from the host, and is done with `from` when it returns.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the rectangle does not fit either side,
    /// if a pitch is less than the width, or if a buffer belongs to another device.
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn write_2d<T: Pod>(&self, to: &Buffer<T>, from: &[T], rows: Rows) -> Result<()> {
        let (_, span) = rows.spans(to.len(), from.len())?;
        // One long transfer and a copy on the device beat a transfer for each row.
        let gapless = if rows.pitches().1 == rows.width || span == 0 {
            self.upload(&from[..span])?
        } else {
            let each_row = from[..span]
                .chunks(rows.from_pitch)
                .map(|row| &row[..rows.width]);
            self.upload(&each_row.collect::<Vec<_>>().concat())?
        };
        self.copy_2d(to, &gapless, rows.source_pitch(rows.width))
    }

    /// Waits for the work so far, and copies a rectangle to the host, leaving the gaps as they are.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the rectangle does not fit either side,
    /// if a pitch is less than the width, or if a buffer belongs to another device.
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn read_2d<T: Pod>(&self, to: &mut [T], from: &Buffer<T>, rows: Rows) -> Result<()> {
        let (span, _) = rows.spans(to.len(), from.len())?;
        // SAFETY: the copy writes all of it.
        let gapless = unsafe { self.uninit(rows.count * rows.width)? };
        self.copy_2d(&gapless, from, rows.destination_pitch(rows.width))?;
        if rows.pitches().0 == rows.width || span == 0 {
            return self.read(&mut to[..span], &gapless);
        }
        for (to, from) in to
            .chunks_mut(rows.to_pitch)
            .zip(self.download(&gapless)?.chunks(rows.width))
        {
            to[..rows.width].copy_from_slice(from);
        }
        Ok(())
    }
}
