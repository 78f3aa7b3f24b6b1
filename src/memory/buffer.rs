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
use super::view::View;
use crate::device::Device;
use crate::refusal::invalid_argument;

/// Elements in memory that a device's kernels can reach, made by a [`Queue`](crate::Queue).
///
/// It is a shared handle: clones, [slices](Self::slice) and [casts](Self::cast) name the same
/// memory, which lives until the last is dropped and the device is past it. Uses on different
/// queues are ordered for the whole allocation, even those of slices that do not overlap.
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
    pub(crate) element: ElementType,
    elements: PhantomData<fn() -> T>,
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

    fn identity(&self) -> (*const Allocation, usize, usize) {
        (self.view.allocation(), self.view.offset, self.view.size)
    }
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn new(allocation: Allocation) -> Self {
        Self::of(View::whole(allocation))
    }

    fn of(view: Arc<View>) -> Self {
        const {
            assert!(
                size_of::<T>() > 0,
                "a buffer's elements cannot be zero-sized"
            )
        };
        Self {
            view,
            element: ElementType::of::<T>(),
            elements: PhantomData,
        }
    }

    /// A buffer of some of its elements. As a kernel's argument, it must start at a multiple of the
    /// device's [`sub_range_alignment`](crate::DeviceInfo::sub_range_alignment). That is 1 except
    /// on OpenCL, so a program that should run there passes an offset to the kernel instead.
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
        Ok(Self::of(self.view.part(
            start * size_of::<T>(),
            (end - start) * size_of::<T>(),
        )))
    }

    /// The same bytes as elements of another type, whose size and alignment must fit the buffer's
    /// length and start. A launch checks the new type, and a `Buffer<u8>` suits any pointer.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the buffer is not a whole number of
    /// `U`s, or does not start at a multiple of their alignment.
    pub fn cast<U: Pod>(&self) -> Result<Buffer<U>> {
        let View { offset, size, .. } = *self.view;
        if !size.is_multiple_of(size_of::<U>()) || !offset.is_multiple_of(align_of::<U>()) {
            return Err(invalid_argument(format!(
                "cannot cast {size} bytes at offset {offset} to {}, which has size {} and alignment {}",
                type_name::<U>(),
                size_of::<U>(),
                align_of::<U>()
            )));
        }
        Ok(Buffer::of(self.view.clone()))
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
            element: self.element,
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
    fn element_type(&self) -> ElementType;
}

impl<T> AnyBuffer for Buffer<T> {
    #[inline]
    fn view(&self) -> &Arc<View> {
        &self.view
    }

    #[inline]
    fn element_type(&self) -> ElementType {
        self.element
    }
}
