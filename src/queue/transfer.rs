//! Copies from and to pinned memory that run while the host goes on.

use std::fmt;

use anyroc_core::{Error, Queue as _, Result};
use bytemuck::Pod;

use super::event::Event;
use super::handle::Queue;
use crate::memory::{Buffer, Pinned};
use crate::order::Mode;
use crate::refusal::invalid_argument;

/// A copy in flight, which owns its pinned memory. Dropping it lets the copy finish, and frees the
/// memory afterwards. In `async` code, `.await` it in place of [`wait`](Self::wait).
///
/// ```
/// # let device = anyroc::Selector::new().backend("emu").open()?;
/// # let queue = device.queue()?;
/// let x = queue.upload(&[1u8, 2, 3])?;
/// let transfer = queue.read_async(device.pinned(3)?, &x)?;
/// // The host is free here.
/// assert_eq!(*transfer.wait()?, [1, 2, 3]);
/// # Ok::<(), anyroc::Error>(())
/// ```
#[must_use = "only waiting for it gives the pinned memory back"]
#[derive(Debug)]
pub struct Transfer<T> {
    pub(super) event: Event,
    pub(super) pinned: Pinned<T>,
}

impl<T> Transfer<T> {
    /// The end of the copy.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Waits for the copy, and gives the pinned memory back.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn wait(self) -> Result<Pinned<T>> {
        self.event.wait().map(|()| self.pinned)
    }
}

/// Why a [`Transfer`] did not start. `?` turns it into an [`Error`].
pub struct TransferError<T> {
    error: Error,
    pinned: Option<Box<Pinned<T>>>,
}

impl<T> TransferError<T> {
    /// The reason.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// The pinned memory, untouched, unless the driver failed and may still be using it.
    pub fn into_pinned(self) -> Option<Pinned<T>> {
        self.pinned.map(|pinned| *pinned)
    }
}

impl<T> From<TransferError<T>> for Error {
    fn from(refusal: TransferError<T>) -> Self {
        refusal.error
    }
}

impl<T> fmt::Display for TransferError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<T> std::error::Error for TransferError<T> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.error.source()
    }
}

impl<T> fmt::Debug for TransferError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl Queue {
    /// Starts to fill `to` from the first elements of `from`.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the pinned memory is shorter than the
    /// buffer, the buffer is read-only, or either belongs to another device.
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    /// [`TransferError::into_pinned`] gives the memory back.
    pub fn write_async<T: Pod>(
        &self,
        to: &Buffer<T>,
        from: Pinned<T>,
    ) -> Result<Transfer<T>, TransferError<T>> {
        self.transfer(to, from, Mode::Write)
    }

    /// Starts to copy `from` into the first elements of `to`.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the pinned memory is shorter than the
    /// buffer, or either belongs to another device. [`DeviceLost`](crate::ErrorKind::DeviceLost) if the
    /// device has faulted or stopped. [`TransferError::into_pinned`] gives the memory back.
    pub fn read_async<T: Pod>(
        &self,
        to: Pinned<T>,
        from: &Buffer<T>,
    ) -> Result<Transfer<T>, TransferError<T>> {
        self.transfer(from, to, Mode::Read)
    }

    /// Starts a copy that uses `buffer` in this `mode`, and the bytes of `pinned` from `offset` on.
    ///
    /// # Safety
    /// No other use of those bytes conflicts with it.
    pub(crate) unsafe fn copy_pinned(
        &self,
        buffer: &Buffer<u8>,
        pinned: &Pinned<u8>,
        offset: usize,
        mode: Mode,
    ) -> Result<()> {
        let (view, room) = (&*buffer.view, pinned.allocation.size);
        let _span = tracing::debug_span!("transfer", bytes = view.size).entered();
        if offset.saturating_add(view.size) > room {
            return Err(invalid_argument(format!(
                "{} bytes at offset {offset} are not within pinned memory of {room} bytes",
                view.size
            )));
        }
        self.check_transfer(buffer, pinned, mode)?;
        let (to, from) = match mode {
            Mode::Write => (view.region(), pinned.region().skip(offset)),
            Mode::Read => (pinned.region().skip(offset), view.region()),
        };
        self.submit(&[(view, mode)], |queue| match view.size {
            0 => Ok(()),
            // SAFETY: both sides are this device's and long enough, and are released only after this.
            size => unsafe { queue.copy(to, from, size) },
        })
    }

    fn transfer<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        pinned: Pinned<T>,
        mode: Mode,
    ) -> Result<Transfer<T>, TransferError<T>> {
        let _span = tracing::debug_span!("transfer", bytes = buffer.view.size).entered();
        let begun = self
            .check_transfer(buffer, &pinned, mode)
            .and_then(|()| self.begin(&[(&*buffer.view, mode)]));
        let mut submission = match begun {
            Ok(submission) => submission,
            Err(error) => {
                return Err(TransferError {
                    error,
                    pinned: Some(Box::new(pinned)),
                });
            }
        };
        let (to, from) = match mode {
            Mode::Write => (buffer.view.region(), pinned.region()),
            Mode::Read => (pinned.region(), buffer.view.region()),
        };
        let started = submission.queue().and_then(|queue| match buffer.view.size {
            0 => Ok(()),
            // SAFETY: both sides are this device's and long enough, and are released only after this.
            size => unsafe { queue.copy(to, from, size) },
        });
        let fence = (self.timelines().watch(started)).and_then(move |()| submission.fence(false));
        fence
            .map(|fence| Transfer {
                event: self.event_at(fence, false),
                pinned,
            })
            .map_err(|error| TransferError {
                error,
                pinned: None,
            })
    }

    fn check_transfer<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        pinned: &Pinned<T>,
        mode: Mode,
    ) -> Result<()> {
        if mode == Mode::Write {
            buffer.writable()?;
        }
        buffer.view.check_device(self.device())?;
        self.device()
            .check_owns("pinned memory", &pinned.allocation.device)?;
        let (needed, found) = (buffer.len(), pinned.allocation.size / size_of::<T>().max(1));
        if found < needed {
            return Err(invalid_argument(format!(
                "expected at least {needed} pinned elements, but got {found}"
            )));
        }
        Ok(())
    }
}
