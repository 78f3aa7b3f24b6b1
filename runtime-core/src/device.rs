//! An open device.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::check::Checks;
use crate::command::{Captured, Command};
use crate::device_info::DeviceInfo;
use crate::error::{Error, Result};
use crate::memory::{HostAccess, Memory, MemoryKind};
use crate::program::{Image, Program};
use crate::queue::Queue;
use crate::raw::{Ownership, RawHandle};
use crate::recording::Recording;

/// An open device, used from any thread.
///
/// # Safety
/// The facade's safe functions rely on these invariants:
/// - [`info`](Self::info) always returns the same description, and the device can do all that its
///   limits allow, since the facade checks requests against those limits alone.
/// - [`allocate`](Self::allocate) returns at least `size` bytes, aligned to 128 or more, that overlap
///   no other live block. Pinned memory has a host pointer.
/// - [`load`](Self::load) runs no code of the image except its init kernels, and keeps no reference
///   to the image's bytes.
/// - [`record`](Self::record), [`record_graph`](Self::record_graph) and [`capture`](Self::capture) start
///   no work. A recording has its own copy of the kernarg blocks and fill patterns.
/// - Once memory from [`register`](Self::register) has been dropped, the caller's bytes hold all that
///   the device wrote, and neither the device nor its driver touches them again.
/// - Every object that it returns works with all its other objects, on any thread.
pub unsafe trait Device: Any + Send + Sync {
    /// The device's description and limits.
    fn info(&self) -> &DeviceInfo;

    /// Returns how many bytes of device memory are free now, or `None` if the driver does not tell.
    ///
    /// # Errors
    /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
    /// [`Vendor`](crate::ErrorKind::Vendor).
    fn free_memory(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Allocates `size` uninitialised bytes, aligned to 128 or more. `size` is at least 1, and for device
    /// memory at most [`DeviceInfo::max_allocation`].
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if there is no room, after which the device must
    /// still work, and [`Unsupported`](crate::ErrorKind::Unsupported) for a kind of memory that it
    /// lacks.
    fn allocate(&self, size: usize, kind: MemoryKind) -> Result<Box<dyn Memory>>;

    /// Creates an in-order queue, which HIP and CUDA call a stream.
    ///
    /// # Errors
    /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
    /// [`Vendor`](crate::ErrorKind::Vendor).
    fn queue(&self) -> Result<Box<dyn Queue>>;

    /// Compiles OpenCL C with the driver's own compiler, into a binary for [`Image::Native`].
    ///
    /// # Errors
    /// [`Compile`](crate::ErrorKind::Compile), with the compiler's log, for a mistake in the source, and
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the driver has no compiler.
    fn build(&self, source: &str, options: &[String]) -> Result<Vec<u8>> {
        let _ = (source, options);
        Err(Error::unsupported("a compiler of its own"))
    }

    /// Loads code, and runs its init kernels.
    ///
    /// # Errors
    /// [`InvalidBinary`](crate::ErrorKind::InvalidBinary) if the image is damaged,
    /// [`NoCodeForDevice`](crate::ErrorKind::NoCodeForDevice) if it is for another device, or the
    /// driver's failure.
    ///
    /// # Safety
    /// The image is in one of the device's [`formats`](DeviceInfo::formats), and any init and fini
    /// kernels in it are sound to run.
    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Program>>;

    /// Prepares `commands`, one or more, for [`Queue::replay`]. Returns `None` if the device has
    /// nothing faster than submitting them one by one, which the facade then does.
    ///
    /// # Errors
    /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
    /// [`Vendor`](crate::ErrorKind::Vendor).
    ///
    /// # Safety
    /// Each command meets the safety requirements of its [`Queue`] method, and what it names outlives the recording.
    unsafe fn record(&self, commands: &[Command<'_>]) -> Result<Option<Box<dyn Recording>>> {
        let _ = commands;
        Ok(None)
    }

    /// As [`record`](Self::record), but the command at `index` need only follow those that
    /// `after[index]` lists, so that independent commands may run together. The order of `commands` is
    /// a valid one, and the default keeps to it.
    ///
    /// # Errors
    /// Those of [`record`](Self::record).
    ///
    /// # Safety
    /// The terms of [`record`](Self::record). There is one list for each command, and it holds only
    /// lower indices, each once.
    unsafe fn record_graph(
        &self,
        commands: &[Command<'_>],
        after: &[Vec<usize>],
    ) -> Result<Option<Box<dyn Recording>>> {
        let _ = after;
        // SAFETY: the caller's terms.
        unsafe { self.record(commands) }
    }

    /// Calls `submit` once with a vendor's stream, and keeps the work that it puts there instead of
    /// running it. The device stays usable if `submit` panics.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported), without a call of `submit`, if the driver cannot
    /// capture. [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if `submit` did something that
    /// cannot be captured, such as waiting for the stream.
    ///
    /// # Safety
    /// `submit` neither releases the stream nor keeps it, and what its work names outlives the result.
    unsafe fn capture(&self, submit: &mut dyn FnMut(RawHandle)) -> Result<Box<dyn Captured>> {
        let _ = submit;
        Err(Error::unsupported("the capture of other code's work"))
    }

    /// Sets up [`Queue::copy_from_peer`] for the device memory of `peer`, which may belong to any
    /// backend. Returns `false` if the bytes would have to pass through the host.
    ///
    /// # Errors
    /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
    /// [`Vendor`](crate::ErrorKind::Vendor).
    fn reach_peer(&self, peer: &dyn Device) -> Result<bool> {
        let _ = peer;
        Ok(false)
    }

    /// Lets kernels use the caller's own host memory in place, as they do [`MemoryKind::Host`].
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the device cannot use these pages in place, or
    /// if its atomics would not work on them. [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the
    /// driver cannot lock that much.
    ///
    /// # Safety
    /// `size` is at least 1. The bytes stay valid for `access` until the result is dropped, and
    /// meanwhile the host writes them only between [`Queue::map`] and [`Queue::unmap`]. The same goes
    /// for reading them, unless `access` is [`ReadOnly`](HostAccess::ReadOnly), in which case no work
    /// writes to the result.
    unsafe fn register(
        &self,
        start: NonNull<u8>,
        size: usize,
        access: HostAccess,
    ) -> Result<Box<dyn Memory>> {
        let _ = (start, size, access);
        Err(Error::unsupported("the use of the caller's own memory"))
    }

    /// Its checker, if it runs kernels under one.
    #[doc(hidden)]
    fn checks(&self) -> Option<Arc<dyn Checks>> {
        None
    }

    /// Stops its kernels, which loses the device. Returns `false` if it cannot.
    #[doc(hidden)]
    fn interrupt(&self) -> bool {
        false
    }

    /// The vendor's handle to it.
    fn raw(&self) -> Option<RawHandle> {
        None
    }

    /// Wraps memory that other code allocated.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) for a kind of handle that this backend does not
    /// take.
    ///
    /// # Safety
    /// `handle` names at least `size` bytes of this device, alive until the result is dropped.
    unsafe fn import_memory(
        &self,
        handle: RawHandle,
        size: usize,
        ownership: Ownership,
    ) -> Result<Box<dyn Memory>> {
        let _ = (size, ownership);
        Err(Error::unsupported(format_args!("a buffer from {handle:?}")))
    }

    /// Wraps a queue that other code made.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) for a kind of handle that this backend does not
    /// take.
    ///
    /// # Safety
    /// `handle` names an in-order queue of this device, alive until the result is dropped.
    unsafe fn import_queue(
        &self,
        handle: RawHandle,
        ownership: Ownership,
    ) -> Result<Box<dyn Queue>> {
        let _ = ownership;
        Err(Error::unsupported(format_args!("a queue from {handle:?}")))
    }
}
