//! An in-order queue.

use std::any::Any;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::check::Announcement;
use crate::command::Captured;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::kernel::Launch;
use crate::memory::{HostAccess, Memory, Pitched, Region};
use crate::raw::RawHandle;
use crate::recording::Recording;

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
            /// - No work that is submitted after [`wait_for`](Self::wait_for), or after a
            ///   [`wait_for_peer`](Self::wait_for_peer) that returned `true`, starts before that event is
            ///   done or its device is lost.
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

                /// As [`write`](Self::write) if that need not wait for earlier work. Otherwise it does nothing and
                /// returns `false`.
                ///
                /// # Errors
                /// Those of [`write`](Self::write).
                ///
                /// # Safety
                /// The common requirements hold.
                unsafe fn try_write(&mut self, to: Region<'_>, from: &[u8]) -> Result<bool> {
                    let _ = (to, from);
                    Ok(false)
                }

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

                /// Starts work that [`Device::capture`](crate::Device::capture) has kept.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                ///
                /// # Safety
                /// The common requirements hold, and the work is sound to run.
                unsafe fn run_captured(&mut self, work: &dyn Captured) -> Result<()> {
                    let _ = work;
                    Err(Error::unsupported("the capture of other code's work"))
                }

                /// Starts a copy from another device's memory that does not pass through the host.
                ///
                /// # Errors
                /// [`Unsupported`](crate::ErrorKind::Unsupported), with nothing started, if these two blocks
                /// cannot be copied directly.
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                ///
                /// # Safety
                /// The common requirements hold, except that `from` belongs to a device for which
                /// [`Device::reach_peer`](crate::Device::reach_peer) has returned `true`. Both are device memory.
                unsafe fn copy_from_peer(&mut self, to: Region<'_>, from: Region<'_>, size: usize) -> Result<()> {
                    let _ = (to, from, size);
                    Err(Error::unsupported("direct copies between devices"))
                }

                /// Starts to hand a range of host memory to the host, without blocking. The host may use the
                /// pointer from when a later event of this queue is done until [`unmap`](Self::unmap).
                ///
                /// # Errors
                /// [`Unsupported`](crate::ErrorKind::Unsupported) if the host cannot use this memory in place, or
                /// the driver's failure.
                ///
                /// # Safety
                /// The common requirements hold, and the memory is [`Host`](crate::MemoryKind::Host) or registered.
                /// Until the range is unmapped no work writes it, nor reads it unless `access` is read-only. It is
                /// unmapped before the memory is dropped.
                unsafe fn map(&mut self, from: Region<'_>, size: usize, access: HostAccess) -> Result<NonNull<u8>> {
                    let _ = (size, access);
                    match from.memory.host_pointer() {
                        // SAFETY: the offset is in bounds.
                        Some(start) => Ok(unsafe { start.add(from.offset) }),
                        None => Err(Error::unsupported("the use of its buffers in place")),
                    }
                }

                /// Hands a range back to the device, so that later work sees what the host wrote to it.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                ///
                /// # Safety
                /// `pointer` came from a [`map`](Self::map) of `memory` that has finished, on any queue of this
                /// device, and is not used again. Memory with a [`host_pointer`](Memory::host_pointer) needs no
                /// `map`, and needs this call only after the host has written to it.
                unsafe fn unmap(&mut self, memory: &dyn Memory, pointer: NonNull<u8>) -> Result<()> {
                    let _ = (memory, pointer);
                    Ok(())
                }

                /// Records a fence that is done when all work so far is, and the host and other queues
                /// see its writes. It flushes. A `timed` event notes the device's clock.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                fn event(&mut self, timed: bool) -> Result<Box<dyn Event>>;

                /// Returns `false` if [`event`](Self::event) is known to have to wait for the device now, as it does
                /// when a ring of commands is full.
                fn has_room(&self) -> bool {
                    true
                }

                /// Holds later work back until `event`, of this device, is done. It does not block
                /// the host, and the event may be dropped at once.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                fn wait_for(&mut self, event: &dyn Event) -> Result<()>;

                /// As [`wait_for`](Self::wait_for), for an event of another device, which may belong to any
                /// backend and stays open until this queue is past the wait. Returns `false`, having done nothing,
                /// if only the host can wait for that event.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                fn wait_for_peer(&mut self, event: &Arc<dyn Event>) -> Result<bool> {
                    let _ = event;
                    Ok(false)
                }

                /// Makes sure that all work so far will start.
                ///
                /// # Errors
                /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
                /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
                /// [`Vendor`](crate::ErrorKind::Vendor).
                fn flush(&mut self) -> Result<()> {
                    Ok(())
                }

                /// Only a device that has a checker is told these things.
                #[doc(hidden)]
                fn announce(&mut self, announcement: Announcement) {
                    let _ = announcement;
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
    unsafe fn run_captured(&mut self, work: &dyn Captured) -> Result<()> {
        // SAFETY: as above.
        unsafe { (**self).run_captured(work) }
    }
    unsafe fn copy_from_peer(
        &mut self,
        to: Region<'_>,
        from: Region<'_>,
        size: usize,
    ) -> Result<()> {
        // SAFETY: as above.
        unsafe { (**self).copy_from_peer(to, from, size) }
    }
    unsafe fn map(
        &mut self,
        from: Region<'_>,
        size: usize,
        access: HostAccess,
    ) -> Result<NonNull<u8>> {
        // SAFETY: as above.
        unsafe { (**self).map(from, size, access) }
    }
    unsafe fn unmap(&mut self, memory: &dyn Memory, pointer: NonNull<u8>) -> Result<()> {
        // SAFETY: as above.
        unsafe { (**self).unmap(memory, pointer) }
    }
    fn wait_for_peer(&mut self, event: &Arc<dyn Event>) -> Result<bool> {
        (**self).wait_for_peer(event)
    }
    fn event(&mut self, timed: bool) -> Result<Box<dyn Event>> {
        (**self).event(timed)
    }
    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        (**self).wait_for(event)
    }
    unsafe fn try_write(&mut self, to: Region<'_>, from: &[u8]) -> Result<bool> {
        // SAFETY: as above.
        unsafe { (**self).try_write(to, from) }
    }
    fn has_room(&self) -> bool {
        (**self).has_room()
    }
    fn flush(&mut self) -> Result<()> {
        (**self).flush()
    }
    fn announce(&mut self, announcement: Announcement) {
        (**self).announce(announcement);
    }
    fn raw(&self) -> Option<RawHandle> {
        (**self).raw()
    }
}
