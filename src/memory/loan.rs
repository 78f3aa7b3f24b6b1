//! The caller's own host memory, lent to a device.

use std::any::{Any, type_name};
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::Arc;

use anyroc_core::{Error, ErrorKind, HostAccess, Memory, MemoryKind, Result};
use bytemuck::Pod;

use super::allocation::{Allocation, Origin};
use super::buffer::{AnyBuffer, Buffer, BufferType};
use super::view::View;
use crate::device::Device;
use crate::order::Mode;
use crate::refusal::invalid_argument;

/// Bytes that are borrowed from an owner, which is kept in place and untouched until this is dropped.
pub(crate) struct Lent {
    pub start: NonNull<u8>,
    pub mode: Mode,
    owner: Owner,
}

// SAFETY: the owner is `Send`, and a shared reference gives no way to it. The bytes are plain data, and
// the allocation's usage says who may touch them.
unsafe impl Send for Lent {}
// SAFETY: as above.
unsafe impl Sync for Lent {}

/// A `Box`, but one that can be moved while its contents are borrowed.
struct Owner(NonNull<dyn Any + Send>);

impl Owner {
    /// # Safety
    /// It holds an `O`, and nothing borrows from that any more.
    unsafe fn into_inner<O>(self) -> O {
        let owner = std::mem::ManuallyDrop::new(self).0.cast::<O>();
        // SAFETY: it came from a `Box<O>`, which nothing else frees.
        *unsafe { Box::from_raw(owner.as_ptr()) }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: it came from a `Box`, and the driver has let go of the bytes.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// A [`Buffer`] in the memory of an owner of the type `O`, from [`Device::lend`] or [`Device::lend_mut`].
///
/// It dereferences to the buffer, and can be passed to a kernel as one. The owner is dropped when the
/// last handle to the buffer is gone and the device has finished with it, unless you
/// [`reclaim`](Self::reclaim) it.
///
/// ```
/// # let device = anyroc::Selector::new().backend("emu").open()?;
/// # let queue = device.queue()?;
/// let (input, output) = (device.lend(vec![1u32, 2, 3])?, device.lend_mut(vec![0u32; 3])?);
/// queue.copy(&output, &input)?;
/// assert_eq!(output.reclaim()?, [1, 2, 3]);
/// # Ok::<(), anyroc::Error>(())
/// ```
pub struct Loan<T, O> {
    buffer: Buffer<T>,
    owner: PhantomData<fn(O) -> O>,
}

impl Device {
    /// Lets kernels read the elements of `owner` where they are, without a copy. The owner can be
    /// a `Vec`, an `Arc<[T]>` or a mapped file, and the buffer is [read-only](Buffer::read_only).
    ///
    /// An APU or a CPU reads them at full speed, and any other GPU across the bus.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the driver cannot use these pages in place, so
    /// that they have to be [uploaded](crate::Queue::upload), and
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if it cannot pin that many.
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped.
    /// [`LoanError::into_inner`] gives the owner back.
    pub fn lend<T: Pod, O: AsRef<[T]> + Send + 'static>(
        &self,
        owner: O,
    ) -> Result<Loan<T, O>, LoanError<O>> {
        self.lend_as(owner, Mode::Read, |owner| O::as_ref(owner).into())
    }

    /// As [`lend`](Self::lend), but kernels may write the elements too.
    ///
    /// # Errors
    /// Those of [`lend`](Self::lend).
    pub fn lend_mut<T: Pod, O: AsMut<[T]> + Send + 'static>(
        &self,
        owner: O,
    ) -> Result<Loan<T, O>, LoanError<O>> {
        self.lend_as(owner, Mode::Write, |owner| owner.as_mut().into())
    }

    /// `borrow` returns elements that are valid for `mode` for as long as its argument is borrowed.
    fn lend_as<T: Pod, O: Send + 'static>(
        &self,
        owner: O,
        mode: Mode,
        borrow: impl FnOnce(&mut O) -> NonNull<[T]>,
    ) -> Result<Loan<T, O>, LoanError<O>> {
        let mut place = NonNull::from(Box::leak(Box::new(owner)));
        let owner = Owner(place);
        // SAFETY: this is the only reference to the owner, until it is dropped or given back.
        let elements = borrow(unsafe { place.as_mut() });
        let (start, size) = (elements.cast(), elements.len() * size_of::<T>());
        // SAFETY: the allocation keeps the owner until the memory is dropped. It lets the host at the
        // bytes only through its guards, and has no handle that can write unless `mode` allows it.
        match unsafe { self.register(start, size, mode) } {
            Ok(memory) => {
                let origin = Origin::Loan(Some(Box::new(Lent { start, mode, owner })));
                let view = View::whole(Allocation::wrap(self, memory, size, origin));
                Ok(Loan {
                    buffer: Buffer::of(view, mode),
                    owner: PhantomData,
                })
            }
            // SAFETY: it holds an `O`, of which the driver has kept nothing.
            Err(error) => Err(LoanError::new(error, unsafe { owner.into_inner() })),
        }
    }

    /// # Safety
    /// The terms of the backend's method of this name, but `size` may be 0.
    unsafe fn register(
        &self,
        start: NonNull<u8>,
        size: usize,
        mode: Mode,
    ) -> Result<Box<dyn Memory>> {
        let _span = tracing::debug_span!("lend", size).entered();
        let context = self.context();
        context.timelines.check_alive()?;
        context.tidy();
        if size == 0 {
            return context.allocate(1, MemoryKind::Host);
        }
        let access = match mode {
            Mode::Read => HostAccess::ReadOnly,
            Mode::Write => HostAccess::ReadWrite,
        };
        // SAFETY: the caller's terms.
        context.with_room(|| unsafe { context.backend.register(start, size, access) })
    }
}

impl<T, O> Loan<T, O> {
    /// Waits for all the device's work, and gives the owner back with all that was written to it.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) while there is another handle to the
    /// buffer, such as a slice, a guard or a batch that uses it.
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, and so may not
    /// have finished writing. [`LoanError::into_inner`] gives the loan back.
    pub fn reclaim(mut self) -> Result<O, LoanError<Self>> {
        self.take_owner()
            .map_err(|error| LoanError::new(error, self))
    }

    fn take_owner(&mut self) -> Result<O> {
        let is_read_only = self.buffer.is_read_only();
        let in_use = || {
            invalid_argument(
                "cannot reclaim lent memory while another handle to it exists; drop its clones, slices and guards, and the batches that use it",
            )
        };
        let view = Arc::get_mut(&mut self.buffer.view);
        let allocation = view.and_then(View::allocation_mut).ok_or_else(in_use)?;
        match allocation.device.finish() {
            Err(error) if !(is_read_only && error.kind() == ErrorKind::DeviceLost) => {
                return Err(error);
            }
            _ => allocation.device.context().release(true),
        }
        // SAFETY: no other handle exists, all work has ended, and the caller drops this one. The
        // owner is the `O` that this loan was made from.
        unsafe { Ok(allocation.end_loan().ok_or_else(in_use)?.owner.into_inner()) }
    }
}

impl<T, O> Deref for Loan<T, O> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.buffer
    }
}

impl<T, O> AnyBuffer for Loan<T, O> {
    fn view(&self) -> &Arc<View> {
        self.buffer.view()
    }

    fn buffer_type(&self) -> BufferType {
        self.buffer.buffer_type()
    }
}

impl<T, O> fmt::Debug for Loan<T, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Loan({:?} in {})", self.buffer, type_name::<O>())
    }
}

/// Why memory was not lent or not reclaimed, with what the call was given. `?` turns it into an [`Error`].
pub struct LoanError<O> {
    error: Error,
    inner: Box<O>,
}

impl<O> LoanError<O> {
    fn new(error: Error, inner: O) -> Self {
        let inner = Box::new(inner);
        Self { error, inner }
    }

    /// The reason.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// What the call was given, untouched.
    pub fn into_inner(self) -> O {
        *self.inner
    }
}

impl<O> From<LoanError<O>> for Error {
    fn from(refusal: LoanError<O>) -> Self {
        refusal.error
    }
}

impl<O> fmt::Display for LoanError<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<O> std::error::Error for LoanError<O> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.error.source()
    }
}

impl<O> fmt::Debug for LoanError<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}
