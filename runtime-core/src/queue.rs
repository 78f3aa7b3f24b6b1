//! A queue, and the recordings that it replays.

use std::any::Any;
use std::mem::MaybeUninit;

use crate::command::Command;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::kernel::Launch;
use crate::memory::{Pitched, Region};
use crate::raw::RawHandle;

/// Hands the declaration of [`Queue`] to another macro: `enum_dispatch` has to see its text in the
/// crate that declares the enum. It may use only plain names, which that crate imports.
#[doc(hidden)]
#[macro_export]
macro_rules! with_queue_trait {
    ($callback:ident) => {
        $callback! {
            /// An in-order queue, or stream: each piece of work starts when the one before has
            /// finished, and sees its writes. Work may be held back until [`flush`](Self::flush).
            ///
            /// The common requirements of the `unsafe` methods are that all objects belong to this
            /// device and stay alive until the work is done, and that ranges are in bounds and not empty.
            ///
            /// # Safety
            /// The facade's safe functions rely on these invariants:
            /// - Work runs in the order of submission, and each piece sees the writes of those before it.
            /// - A copy or a fill touches only the bytes that it is given.
            /// - No method uses host memory that it was lent, such as a slice or a kernarg block, after
            ///   it has returned, even with an error.
            /// - A successful [`read`](Self::read) has written every byte of its destination, and all
            ///   earlier work has finished.
            /// - No work that is submitted after [`wait_for`](Self::wait_for) starts before that event
            ///   is done.
            pub unsafe trait Queue: Any + Send {
                /// Starts a kernel, without allocating. The arguments are copied before it returns.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                ///
                /// # Safety
                /// The common requirements hold, and the kernel is sound to run with these arguments.
                unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<()>;

                /// Copies from the host, and is done with `from` when it returns. It may block.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                ///
                /// # Safety
                /// The common requirements hold.
                unsafe fn write(&mut self, to: Region<'_>, from: &[u8]) -> Result<()>;

                /// Copies to the host, and returns when that and all earlier work is done.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                ///
                /// # Safety
                /// The common requirements hold.
                unsafe fn read(&mut self, to: &mut [MaybeUninit<u8>], from: Region<'_>) -> Result<()>;

                /// Starts a copy, at any alignment. One side may be pinned host memory.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                ///
                /// # Safety
                /// The common requirements hold, and the ranges do not overlap.
                unsafe fn copy(&mut self, to: Region<'_>, from: Region<'_>, size: usize) -> Result<()>;

                /// Starts a copy of `rows` rows of `width` bytes, as [`copy`](Self::copy) does.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                ///
                /// # Safety
                /// The common requirements hold, both pitches are at least `width`, and the spans from first
                /// to last byte do not overlap.
                unsafe fn copy_2d(&mut self, to: Pitched<'_>, from: Pitched<'_>, width: usize, rows: usize) -> Result<()> {
                    (0..rows).try_for_each(|row| {
                        // SAFETY: each row lies inside what the caller vouches for.
                        unsafe { self.copy(to.start.skip(row * to.pitch), from.start.skip(row * from.pitch), width) }
                    })
                }

                /// Starts to repeat `pattern` over `size` bytes.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                ///
                /// # Safety
                /// The common requirements hold, and the pattern's length is a power of two, at most the
                /// device's `max_fill_pattern`, that divides both the offset and `size`.
                unsafe fn fill(&mut self, to: Region<'_>, size: usize, pattern: &[u8]) -> Result<()>;

                /// Starts the commands of a recording. Earlier replays of it may still be running.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                ///
                /// # Safety
                /// The common requirements hold, and its kernels are sound to run.
                unsafe fn replay(&mut self, recording: &mut dyn Recording) -> Result<()> {
                    let _ = recording;
                    Err(Error::unsupported("recordings"))
                }

                /// Records a fence that is done when all work so far is, and the host and other queues
                /// see its writes. It flushes. A `timed` event notes the device's clock.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                fn event(&mut self, timed: bool) -> Result<Box<dyn Event>>;

                /// Holds later work back until `event`, of this device, is done. It does not block
                /// the host, and the event may be dropped at once.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                fn wait_for(&mut self, event: &dyn Event) -> Result<()>;

                /// Makes sure that all work so far will start.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                fn flush(&mut self) -> Result<()> {
                    Ok(())
                }

                /// The vendor's handle to it, if other code can submit work through one.
                fn raw(&self) -> Option<RawHandle> {
                    None
                }
            }
        }
    };
}

macro_rules! declare {
    ($item:item) => {
        $item
    };
}
with_queue_trait!(declare);

// SAFETY: every method is forwarded.
#[deny(clippy::missing_trait_methods)]
unsafe impl Queue for Box<dyn Queue> {
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the caller's terms are the same.
        unsafe { (**self).launch(launch) }
    }
    unsafe fn write(&mut self, to: Region<'_>, from: &[u8]) -> Result<()> {
        // SAFETY: as above.
        unsafe { (**self).write(to, from) }
    }
    unsafe fn read(&mut self, to: &mut [MaybeUninit<u8>], from: Region<'_>) -> Result<()> {
        // SAFETY: as above.
        unsafe { (**self).read(to, from) }
    }
    unsafe fn copy(&mut self, to: Region<'_>, from: Region<'_>, size: usize) -> Result<()> {
        // SAFETY: as above.
        unsafe { (**self).copy(to, from, size) }
    }
    unsafe fn copy_2d(
        &mut self,
        to: Pitched<'_>,
        from: Pitched<'_>,
        width: usize,
        rows: usize,
    ) -> Result<()> {
        // SAFETY: as above.
        unsafe { (**self).copy_2d(to, from, width, rows) }
    }
    unsafe fn fill(&mut self, to: Region<'_>, size: usize, pattern: &[u8]) -> Result<()> {
        // SAFETY: as above.
        unsafe { (**self).fill(to, size, pattern) }
    }
    unsafe fn replay(&mut self, recording: &mut dyn Recording) -> Result<()> {
        // SAFETY: as above.
        unsafe { (**self).replay(recording) }
    }
    fn event(&mut self, timed: bool) -> Result<Box<dyn Event>> {
        (**self).event(timed)
    }
    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        (**self).wait_for(event)
    }
    fn flush(&mut self) -> Result<()> {
        (**self).flush()
    }
    fn raw(&self) -> Option<RawHandle> {
        (**self).raw()
    }
}

/// Commands that a backend has prepared for cheap replay, on any queue of the device.
///
/// # Safety
/// The facade's safe functions rely on these invariants:
/// - A replay has the effect of submitting the commands one by one, in the queue's order.
/// - A replay that has been started keeps the arguments that it had then, whatever later updates do.
/// - An [`update`](Self::update) that returns `true` takes effect for every later replay, and from
///   then on no later replay touches what only the old command named.
/// - [`has_started`](Self::has_started) returns `false` only if the failed replay started nothing.
pub unsafe trait Recording: Any + Send {
    /// Gives the launch at `index` a new grid and new arguments. Replays that have been started keep
    /// the old ones, even if they have not run yet. `false` if it cannot: the facade then records anew.
    ///
    /// # Errors
    /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
    /// [`Vendor`](crate::ErrorKind::Vendor).
    ///
    /// # Safety
    /// The command at `index` is a launch of the same kernel, and `command` meets the terms of
    /// [`Device::record`](crate::Device::record).
    unsafe fn update(&mut self, index: usize, command: &Command<'_>) -> Result<bool> {
        let _ = (index, command);
        Ok(false)
    }

    /// Whether the replay that has just failed may have started any command. If it has not, the
    /// facade answers a lack of memory by emptying its pool and replaying again.
    fn has_started(&self) -> bool {
        true
    }
}
