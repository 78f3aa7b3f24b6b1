//! Reading and writing a host buffer in place.
//!
//! A guard is an entry in its allocation's usage, which refuses all conflicting work until the guard is
//! dropped. A guard that is forgotten leaves that entry and its handle to the memory for good, so no
//! reference ever meets the device.

use std::any::type_name;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;
use std::{fmt, slice};

use anyroc_core::{Error, HostAccess, Observed, Queue as _, Result};
use bytemuck::Pod;

use crate::memory::{Buffer, NO_USES, View};
use crate::order::{Mode, Timeline};
use crate::refusal::invalid_argument;

/// The host's hold on a range.
struct Borrow {
    view: Arc<View>,
    mode: Mode,
    start: NonNull<u8>,
    /// The queue that has to hand the range back to the device, if that takes a command.
    unmap_in: Option<&'static Timeline>,
}

// SAFETY: it stands for a reference to plain data, and any thread may hand the range back.
unsafe impl Send for Borrow {}
// SAFETY: as above.
unsafe impl Sync for Borrow {}

impl Borrow {
    fn new(view: &Arc<View>, mode: Mode) -> Result<Self> {
        if !view.allocation().is_on_host() {
            return Err(invalid_argument(
                "expected a buffer in host memory, from `host_zeros`, `lend` or `read_back`, but this one is on the device; use `download` or `write`",
            ));
        }
        view.device().context().timelines.borrow(&**view, mode)?;
        let mut this = Self {
            view: view.clone(),
            mode,
            start: NonNull::dangling(),
            unmap_in: None,
        };
        (view.device().context()).report(Observed::Memory(view.allocation().memory()))?;
        if view.size > 0 {
            this.map()?;
        }
        Ok(this)
    }

    fn map(&mut self) -> Result<()> {
        let (view, context) = (&*self.view, self.view.device().context());
        if let Some(whole) = view.allocation().host_pointer() {
            // SAFETY: the view lies within the allocation.
            self.start = unsafe { whole.add(view.offset) };
            if self.mode == Mode::Write {
                self.unmap_in = Some(context.mapping_queue()?);
            }
            return Ok(());
        }
        let timeline = context.mapping_queue()?;
        let access = match self.mode {
            Mode::Read => HostAccess::ReadOnly,
            Mode::Write => HostAccess::ReadWrite,
        };
        self.start = context.with_room(|| {
            let mut submission = context.timelines.begin(timeline, &NO_USES)?;
            // SAFETY: the range is host memory and not empty. The work that conflicts with `access` has
            // finished, and more is refused until `drop` has unmapped it.
            unsafe { submission.queue()?.map(view.region(), view.size, access) }
        })?;
        self.unmap_in = Some(timeline);
        context.timelines.finish_queue(timeline)
    }

    /// Fails unless the range can be seen as elements of `T`.
    fn start_of<T>(&self) -> Result<NonNull<T>> {
        match self.start.cast::<T>() {
            _ if self.view.size == 0 => Ok(NonNull::dangling()),
            start if start.is_aligned() => Ok(start),
            _ => Err(Error::unsupported(format_args!(
                "host memory that is aligned for {}",
                type_name::<T>()
            ))),
        }
    }
}

impl Drop for Borrow {
    fn drop(&mut self) {
        let (view, timelines) = (&*self.view, &self.view.device().context().timelines);
        if timelines.is_inherited() {
            return;
        }
        let Some(timeline) = self.unmap_in else {
            return timelines.end_borrow(view, self.mode, None);
        };
        let unmap = || {
            let mut submission = timelines.begin(timeline, &NO_USES)?;
            // SAFETY: the pointer is this range's, and its guard is going.
            unsafe { (submission.queue()?).unmap(view.allocation().memory(), self.start) }?;
            timelines.end_borrow(view, self.mode, Some(submission.position()));
            Ok(())
        };
        // If it fails, the device would not see what was written, so the range stays refused.
        let _ = timelines.watch(unmap());
    }
}

/// The elements of a host buffer, for the host to read in place. It comes from [`Buffer::host_read`].
///
/// While it lives, work that would write them is refused, on every thread. Work that only reads goes on.
pub struct HostRead<T> {
    borrow: Borrow,
    start: NonNull<T>,
}

/// The elements of a host buffer, for the host to read and write in place. It comes from
/// [`Buffer::host_write`].
///
/// While it lives, all work that would use them is refused, on every thread. Later work sees what was written.
pub struct HostWrite<T>(HostRead<T>);

// SAFETY: it gives what a `&[T]` does, or inside a `HostWrite` what a `&mut [T]` does.
unsafe impl<T: Send + Sync> Send for HostRead<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for HostRead<T> {}

impl<T: Pod> Buffer<T> {
    /// Waits for the work that writes this host buffer, on all queues, and shows its elements in place.
    ///
    /// ```
    /// # let device = anyroc::Selector::new().backend("emu").open()?;
    /// # let queue = device.queue()?;
    /// let (input, output) = (queue.host_zeros::<u32>(3)?, queue.host_zeros::<u32>(3)?);
    /// input.host_write()?.copy_from_slice(&[1, 2, 3]);
    /// queue.copy(&output, &input)?;
    /// let elements = output.host_read()?;
    /// assert_eq!(*elements, [1, 2, 3]);
    /// assert!(queue.fill(&output, 0).is_err());
    /// # Ok::<(), anyroc::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the buffer is in device memory, or if a
    /// [`HostWrite`] of any of its elements exists. [`Unsupported`](crate::ErrorKind::Unsupported) if the
    /// backend cannot show it, and [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted
    /// or stopped.
    pub fn host_read(&self) -> Result<HostRead<T>> {
        HostRead::new(Borrow::new(&self.view, Mode::Read)?)
    }

    /// Waits for the work that uses this host buffer, on all queues, and lets the host change its
    /// elements in place.
    ///
    /// # Errors
    /// Those of [`host_read`](Self::host_read), and [`InvalidArgument`](crate::ErrorKind::InvalidArgument)
    /// if the buffer is read-only, or if a [`HostRead`] of any of its elements exists.
    pub fn host_write(&self) -> Result<HostWrite<T>> {
        HostRead::new(Borrow::new(self.writable()?, Mode::Write)?).map(HostWrite)
    }

    /// Zeroes a new host buffer without a queue, and without a reference to its uninitialised bytes.
    pub(crate) fn zero_in_place(&self) -> Result<()> {
        let borrow = Borrow::new(&self.view, Mode::Write)?;
        // SAFETY: the host has these bytes to itself.
        unsafe { borrow.start.write_bytes(0, self.view.size) };
        Ok(())
    }
}

impl<T> HostRead<T> {
    fn new(borrow: Borrow) -> Result<Self> {
        let start = borrow.start_of()?;
        Ok(Self { borrow, start })
    }
}

impl<T> Deref for HostRead<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        let len = self.borrow.view.size / size_of::<T>();
        // SAFETY: the elements are initialised plain data, and nothing else writes them while it lives.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), len) }
    }
}

impl<T> Deref for HostWrite<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for HostWrite<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and nothing else reads them either.
        unsafe { slice::from_raw_parts_mut(self.0.start.as_ptr(), self.0.len()) }
    }
}

impl<T> fmt::Debug for HostRead<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostRead({} x {})", self.len(), type_name::<T>())
    }
}

impl<T> fmt::Debug for HostWrite<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostWrite({} x {})", self.len(), type_name::<T>())
    }
}
