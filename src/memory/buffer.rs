//! The typed handle to device memory.

use std::any::type_name;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use anyroc_core::Result;
use bytemuck::Pod;

use super::allocation::Allocation;
use super::element::ElementType;
use super::view::{OwnedUses, View};
use crate::device::Device;
use crate::order::Mode;
use crate::refusal::invalid_argument;

/// Elements in memory that a device's kernels can reach, made by a [`Queue`](crate::Queue).
///
/// It is a shared handle: clones, [slices](Self::slice) and [casts](Self::cast) name the same
/// memory, which lives until the last is dropped and the device is past it. Two uses on
/// different queues take turns if their ranges overlap, unless both [only read](Self::read_only).
///
/// ```
/// # let device = anyroc::Selector::new().backend("emu").open()?;
/// # let queue = device.queue()?;
/// let x = queue.upload(&[1u32, 2, 3, 4])?;
/// queue.fill(&x.slice(2..)?.cast::<u8>()?, 0xff)?;
/// assert_eq!(queue.download(&x)?, [1, 2, u32::MAX, u32::MAX]);
/// # Ok::<(), anyroc::Error>(())
/// ```
pub struct Buffer<T> {
    pub(crate) view: Arc<View>,
    pub(crate) of: BufferType,
    elements: PhantomData<fn() -> T>,
}

/// What a handle says about its range: the type of the elements, and what may be done to them.
#[derive(Clone, Copy)]
pub struct BufferType {
    pub(crate) element: ElementType,
    pub(crate) mode: Mode,
}

impl<T> Buffer<T> {
    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.view.size / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.view.size == 0
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        self.view.device()
    }

    /// A handle to the same elements through which they are only read. Work that gets such a handle
    /// runs beside other work that reads the buffer, on other queues or in a [graph](Device::graph).
    ///
    /// Its clones, slices and casts are read-only too. A fill or a copy into one is refused, and
    /// whoever launches a kernel with one vouches that the kernel does not write to it. Other handles
    /// can still write, and that work takes turns with the readers.
    ///
    /// ```
    /// # let device = anyroc::Selector::new().backend("emu").open()?;
    /// # let queue = device.queue()?;
    /// let weights = queue.upload(&[0.5f32; 1000])?.read_only();
    /// assert!(queue.fill(&weights, 0.0).is_err());
    /// # Ok::<(), anyroc::Error>(())
    /// ```
    #[must_use]
    pub fn read_only(&self) -> Self {
        let mut handle = self.clone();
        handle.of.mode = Mode::Read;
        handle
    }

    /// Whether this handle is [read-only](Self::read_only).
    pub fn is_read_only(&self) -> bool {
        self.of.mode == Mode::Read
    }

    /// Its range, unless this handle is read-only.
    pub(crate) fn writable(&self) -> Result<&Arc<View>> {
        if self.is_read_only() {
            return Err(invalid_argument(
                "expected a buffer that can be written, but this handle is read-only; use the handle that `read_only` was called on, or memory from `lend_mut`",
            ));
        }
        Ok(&self.view)
    }

    fn identity(&self) -> (*const Allocation, usize, usize) {
        (self.view.allocation(), self.view.offset, self.view.size)
    }
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn new(allocation: Allocation) -> Self {
        Self::of(View::whole(allocation), Mode::Write)
    }

    pub(super) fn of(view: Arc<View>, mode: Mode) -> Self {
        const {
            assert!(
                size_of::<T>() > 0,
                "a buffer's elements cannot be zero-sized"
            )
        };
        Self {
            view,
            of: BufferType {
                element: ElementType::of::<T>(),
                mode,
            },
            elements: PhantomData,
        }
    }

    /// A buffer of some of its elements. As a kernel's argument, it must start at a multiple of the
    /// device's [`sub_range_alignment`](crate::DeviceInfo::sub_range_alignment). That is 1 except
    /// on OpenCL and under the checker, so a portable program passes an offset to the kernel instead.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the range is not within the buffer.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        if start > end || end > self.len() {
            let len = self.len();
            return Err(invalid_argument(format!(
                "the range {start}..{end} is not within a buffer of {len} elements"
            )));
        }
        let (offset, size) = (start * size_of::<T>(), (end - start) * size_of::<T>());
        Ok(Self {
            view: self.view.part(offset, size),
            ..*self
        })
    }

    /// The same bytes as elements of another type, whose size and alignment must fit the buffer's
    /// length and start. A launch checks the new type, and a `Buffer<u8>` suits any pointer.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the buffer is not a whole number of
    /// `U`s, or does not start at a multiple of their alignment.
    pub fn cast<U: Pod>(&self) -> Result<Buffer<U>> {
        let View { offset, size, .. } = *self.view;
        let start = self.view.allocation().lent_address().unwrap_or(0) + offset;
        if !size.is_multiple_of(size_of::<U>()) || !start.is_multiple_of(align_of::<U>()) {
            return Err(invalid_argument(format!(
                "cannot cast {size} bytes at offset {offset} to {}, which has size {} and alignment {}",
                type_name::<U>(),
                size_of::<U>(),
                align_of::<U>()
            )));
        }
        Ok(Buffer::of(self.view.clone(), self.of.mode))
    }

    /// The address at which kernels see its first element. It never changes. A launch that gets
    /// to the buffer through it should say so with [`Reaching`](crate::Reaching).
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) on an OpenCL device that has no way to tell it.
    pub fn address(&self) -> Result<u64> {
        self.view.address()
    }
}

impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self {
            view: self.view.clone(),
            of: self.of,
            elements: PhantomData,
        }
    }
}

/// Two buffers are equal if they are the same range of the same allocation. Contents are not compared.
impl<T> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl<T> Eq for Buffer<T> {}

impl<T> Hash for Buffer<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Buffer({} x {} on {})",
            self.len(),
            type_name::<T>(),
            self.device()
        )
    }
}

/// A [`Buffer`] of any element type.
pub trait AnyBuffer: fmt::Debug + Send + Sync {
    // The type cannot be named outside this crate, which seals the trait.
    #[doc(hidden)]
    fn view(&self) -> &Arc<View>;

    #[doc(hidden)]
    fn buffer_type(&self) -> BufferType;
}

impl<T> AnyBuffer for Buffer<T> {
    #[inline]
    fn view(&self) -> &Arc<View> {
        &self.view
    }

    #[inline]
    fn buffer_type(&self) -> BufferType {
        self.of
    }
}

/// Checks that `buffers` belong to `device`, and returns the uses that their handles allow.
pub(crate) fn uses_among(device: &Device, buffers: &[&dyn AnyBuffer]) -> Result<OwnedUses> {
    let checked = |buffer: &&dyn AnyBuffer| {
        buffer.view().check_device(device)?;
        Ok((buffer.view().clone(), buffer.buffer_type().mode))
    };
    buffers.iter().map(checked).collect()
}
