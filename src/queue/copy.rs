//! Copies between slices and buffers, and between buffers. Slice a buffer to copy at an offset.

use std::mem::MaybeUninit;
use std::slice;

use anyroc_core::{Error, ErrorKind, Queue as _, Result};
use bytemuck::Pod;

use super::handle::Queue;
use super::host_copy::HostSide;
use crate::device::Device;
use crate::memory::{Buffer, View};
use crate::order::Mode;
use crate::refusal::invalid_argument;

impl Queue {
    /// Copies `from` into `to`, which has the same length, and is done with `from` when it returns.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the lengths differ or the buffer
    /// is read-only or belongs to another device. [`DeviceLost`](crate::ErrorKind::DeviceLost) if the
    /// device has faulted or stopped.
    pub fn write<T: Pod>(&self, to: &Buffer<T>, from: &[T]) -> Result<()> {
        to.view.check_device(self.device())?;
        check_lengths(to.len(), from.len())?;
        let (to, from) = (&**to.writable()?, bytemuck::cast_slice::<T, u8>(from));
        let _span = tracing::debug_span!("write", bytes = from.len()).entered();
        if from.is_empty() {
            return Ok(());
        }
        match self.lease_staging(from.len(), Mode::Write) {
            Some(lease) => self.write_staged(lease, to, from),
            None => self.copy_with_host(to, HostSide::Source(from)),
        }
    }

    /// Waits for the work so far, and copies `from` into `to`, which has the same length.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the lengths differ or the buffer
    /// belongs to another device. [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted
    /// or stopped.
    pub fn read<T: Pod>(&self, to: &mut [T], from: &Buffer<T>) -> Result<()> {
        check_lengths(to.len(), from.len())?;
        // SAFETY: only initialised bytes are written through it, and any bytes make a `T`.
        let to = unsafe { slice::from_raw_parts_mut(to.as_mut_ptr().cast(), size_of_val(to)) };
        self.read_bytes(to, &from.view)
    }

    /// Waits for the work so far, and gives the elements of `from`.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the buffer belongs to another device,
    /// and [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the host has no room for it.
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    pub fn download<T: Pod>(&self, from: &Buffer<T>) -> Result<Vec<T>> {
        let mut elements = Vec::<T>::new();
        elements.try_reserve_exact(from.len()).map_err(|_| {
            Error::new(
                ErrorKind::OutOfMemory,
                format!(
                    "out of host memory for a download of {} bytes",
                    from.view.size
                ),
            )
        })?;
        // SAFETY: that many bytes were reserved.
        let bytes =
            unsafe { slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), from.view.size) };
        self.read_bytes(bytes, &from.view)?;
        // SAFETY: the read wrote every byte.
        unsafe { elements.set_len(from.len()) };
        Ok(elements)
    }

    fn read_bytes(&self, to: &mut [MaybeUninit<u8>], from: &View) -> Result<()> {
        let _span = tracing::debug_span!("read", bytes = to.len()).entered();
        from.check_device(self.device())?;
        if to.is_empty() {
            return self.finish();
        }
        match self.lease_staging(to.len(), Mode::Read) {
            Some(lease) => self.read_staged(lease, to, from)?,
            None => self.copy_with_host(from, HostSide::Destination(to))?,
        }
        if self.device().is_checked() {
            return self.finish();
        }
        Ok(())
    }

    /// Starts to copy `from` into `to`, which has the same length and does not overlap it.
    ///
    /// `to` belongs to this queue's device, and `from` can be of any device and backend. Between two
    /// GPUs that the driver can connect, the copy is direct, and the host does not wait. Otherwise it
    /// passes through the host, and this call waits for the work that writes `from`.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the lengths differ, the buffers
    /// overlap, or `to` is read-only or belongs to another device.
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if either device has faulted or stopped.
    pub fn copy<T: Pod>(&self, to: &Buffer<T>, from: &Buffer<T>) -> Result<()> {
        let _span = tracing::debug_span!("copy", bytes = to.view.size).entered();
        if from.device() != self.device() {
            to.writable()?.check_device(self.device())?;
            check_lengths(to.len(), from.len())?;
            return self.copy_from_peer(&to.cast()?, &from.cast()?);
        }
        check_copy(self.device(), to, from)?;
        let (to, from) = (&*to.view, &*from.view);
        if to.size == 0 {
            return Ok(());
        }
        // SAFETY: the ranges are this device's, apart, not empty, and released only after this.
        self.submit(&[(to, Mode::Write), (from, Mode::Read)], |queue| unsafe {
            queue.copy(to.region(), from.region(), to.size)
        })
    }
}

/// Checks a copy within `device`.
pub(crate) fn check_copy<T: Pod>(device: &Device, to: &Buffer<T>, from: &Buffer<T>) -> Result<()> {
    to.writable()?.check_device(device)?;
    from.view.check_device(device)?;
    check_lengths(to.len(), from.len())?;
    if to.view.overlaps(&from.view) {
        return Err(invalid_argument(
            "the source and the destination of a copy overlap; copy through another buffer",
        ));
    }
    Ok(())
}

fn check_lengths(to: usize, from: usize) -> Result<()> {
    if to == from {
        return Ok(());
    }
    Err(invalid_argument(format!(
        "cannot copy {from} elements into {to}: slice the longer side to the same length"
    )))
}
