//! A kernel, and a launch of it.

use std::any::Any;
use std::fmt;

use crate::error::Result;
use crate::kernel_info::KernelProperties;

/// A kernel of a loaded program. Several queues may launch it at once.
///
/// # Safety
/// The facade checks launches against the properties alone, so these must hold:
/// - [`properties`](Self::properties) always returns the same description. It lists every parameter
///   that the caller passes, in order, and each size and offset in it is the kernel's real one.
/// - A launch that suits the properties makes the backend read no more than the launch's kernarg
///   block. The backend fills in the hidden arguments itself.
/// - Launching changes no state that another queue's launch of this kernel could see.
pub unsafe trait Kernel: Any + Send + Sync {
    /// Its description, against which the facade checks each launch.
    fn properties(&self) -> &KernelProperties;

    /// Returns the error that the backend would give for this launch, although it suits the
    /// properties. The facade calls it for launches that are recorded now and started later.
    ///
    /// # Errors
    /// The error that [`Queue::launch`](crate::Queue::launch) would give.
    fn check(&self, _launch: &Launch<'_>) -> Result<()> {
        Ok(())
    }

    /// Returns how many such groups one compute unit runs at once, or `None` if that is not known.
    ///
    /// # Errors
    /// The driver's failure, as [`OutOfMemory`](crate::ErrorKind::OutOfMemory) or
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) where it means that, and otherwise as
    /// [`Vendor`](crate::ErrorKind::Vendor).
    fn occupancy(&self, group_size: u32, dynamic_group_memory: u32) -> Result<Option<u32>> {
        let _ = (group_size, dynamic_group_memory);
        Ok(None)
    }
}

impl fmt::Debug for dyn Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(self.properties()).finish()
    }
}

/// What one argument's bytes in [`Launch::block`] are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SlotKind {
    /// Plain bytes. For a [`Buffer`](crate::ParamKind::Buffer) parameter, a device address.
    /// For an [`Untyped`](crate::ParamKind::Untyped) one with an offset, it can be a buffer's address.
    Value,
    /// A [`Memory::handle`](crate::Memory::handle), plus the offset of a sub-range where that is an address; 0 for null.
    Memory,
    /// The `u32` offset in group memory of an area of this many bytes.
    GroupMemory(u32),
}

/// Where one argument lies in [`Launch::block`], for drivers that take arguments one by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot {
    /// Bytes from the start of the block.
    pub offset: u32,
    /// Its length.
    pub size: u32,
    /// What the bytes are.
    pub kind: SlotKind,
}

impl Slot {
    #[doc(hidden)]
    #[inline]
    pub const fn new(offset: u32, size: u32, kind: SlotKind) -> Self {
        Self { offset, size, kind }
    }
}

/// One launch of a kernel. It suits the kernel and the device, and its grid is not empty.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// The kernel.
    pub kernel: &'a dyn Kernel,
    /// Groups in each dimension; 1 beyond the rank.
    pub groups: [u32; 3],
    /// Work-items of a group in each dimension. Each product with `groups` fits in a `u32`.
    pub group_size: [u32; 3],
    /// Dimensions of the grid, 1 to 3.
    pub rank: u8,
    /// Bytes of group memory beyond the kernel's own, those of [`SlotKind::GroupMemory`] included.
    pub dynamic_group_memory: u32,
    /// The kernarg block without its hidden arguments. The visible arguments lie
    /// at their [`Param::offset`](crate::Param::offset), with zeros between,
    /// up to the end of the last. Where there are no offsets they follow each other, unaligned.
    pub block: &'a [u8],
    /// One for each parameter.
    pub slots: &'a [Slot],
    /// Bit `i` is set if the caller has promised that the kernel only reads the buffer of parameter `i`.
    /// Parameters after the first 64 have no bit. What the compiler has proved is in
    /// [`Param::is_read_only`](crate::Param::is_read_only).
    pub read_only: u64,
}

impl<'a> Launch<'a> {
    /// A launch of one work-item with no arguments, to be filled in.
    #[doc(hidden)]
    #[inline]
    pub fn new(kernel: &'a dyn Kernel) -> Self {
        Self {
            kernel,
            groups: [1; 3],
            group_size: [1; 3],
            rank: 1,
            dynamic_group_memory: 0,
            block: &[],
            slots: &[],
            read_only: 0,
        }
    }

    /// Work-items in each dimension.
    #[inline]
    pub fn work_items(&self) -> [u32; 3] {
        std::array::from_fn(|axis| self.groups[axis] * self.group_size[axis])
    }
}
