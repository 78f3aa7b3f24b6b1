//! The traits of a backend, its devices and what they hold.

use std::any::Any;
use std::fmt;
use std::ptr::NonNull;

use crate::{
    Command, DeviceInfo, Error, ErrorKind, Feature, KernelProperties, Ownership, Queue, RawHandle,
    Recording, Result, Settings,
};

/// A way to reach devices, such as HIP. Making one must load nothing.
///
/// # Safety
/// The facade's safe functions rely on this trait and on those that it leads to behaving as their
/// docs say: above all, an [`Event`](crate::Event) is done only when the device has finished all
/// earlier work of its queue, and a read writes every byte of its destination.
pub unsafe trait Backend: Send + Sync {
    /// The name by which the configuration chooses it, in lower case.
    fn name(&self) -> &str;

    /// `false` if none of its devices can have `feature`, so that probing need not load it.
    fn may_have(&self, feature: Feature) -> bool {
        let _ = feature;
        true
    }

    /// Loads what it needs and lists its devices, in the same order on every call and thread.
    /// Having none is an error that says why.
    fn devices(&self, settings: &Settings) -> Result<Vec<DeviceInfo>>;

    /// Opens the device at `index` of [`devices`](Self::devices).
    ///
    /// # Safety
    /// The caller keeps the facade's side of the bargain, for the device and all that comes of it:
    /// - it drops a [`Memory`], [`Program`], [`Recording`] or [`Queue`] only once the device has
    ///   finished with it, a [`Kernel`] or a global before its program, and the device last;
    /// - it passes a method only objects of the same device, and values that the method's doc allows.
    unsafe fn open(&self, index: usize, settings: &Settings) -> Result<Box<dyn Device>>;
}

/// Where memory lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// The device's own memory.
    Device,
    /// Host memory that kernels read and write directly. Queues treat it as they do device memory.
    Host,
    /// Host memory with a [`Memory::host_pointer`], used only as one side of a [`Queue::copy`].
    Pinned,
}

/// Code for [`Device::load`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Image<'a> {
    /// One AMD code object that fits the device.
    CodeObject(&'a anyroc_code_object::CodeObject),
    /// A binary in the driver's own format: cubin, PTX, or what [`Device::build`] returned.
    Native(&'a [u8]),
}

/// An open device, used from any thread.
///
/// # Safety
/// See [`Backend`].
pub unsafe trait Device: Any + Send + Sync {
    /// Its description.
    fn info(&self) -> &DeviceInfo;

    /// Bytes of device memory that are free now.
    fn free_memory(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    /// `size` uninitialised bytes, at least 1, aligned to 128 or more.
    fn allocate(&self, size: usize, kind: MemoryKind) -> Result<Box<dyn Memory>>;

    /// A new in-order queue.
    fn queue(&self) -> Result<Box<dyn Queue>>;

    /// Compiles OpenCL C with the driver's own compiler, into a binary for [`Image::Native`].
    fn build(&self, source: &str, options: &[String]) -> Result<Vec<u8>> {
        let _ = (source, options);
        Err(Error::unsupported("a compiler of its own"))
    }

    /// Loads code, and runs its init kernels.
    ///
    /// # Safety
    /// The image is in one of the device's [`formats`](DeviceInfo::formats), and any init and fini
    /// kernels in it are sound to run.
    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Program>>;

    /// Prepares `commands`, one or more, for [`Queue::replay`]. `None` if the device has nothing
    /// better than the loop that the facade then runs.
    ///
    /// # Safety
    /// Each command meets the terms of its [`Queue`] method, and what it names outlives the recording.
    unsafe fn record(&self, commands: &[Command<'_>]) -> Result<Option<Box<dyn Recording>>> {
        let _ = commands;
        Ok(None)
    }

    /// The vendor's handle to it.
    fn raw(&self) -> Option<RawHandle> {
        None
    }

    /// Wraps memory that other code allocated.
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

/// A block of memory, freed on drop.
///
/// # Safety
/// See [`Backend`].
pub unsafe trait Memory: Any + Send + Sync {
    /// What the driver takes as a kernel's argument: the device address, or an opaque handle.
    fn handle(&self) -> u64;

    /// The address at which kernels see it. It never changes.
    fn address(&self) -> Result<u64> {
        Ok(self.handle())
    }

    /// Where the host sees [`Pinned`](MemoryKind::Pinned) memory.
    fn host_pointer(&self) -> Option<NonNull<u8>> {
        None
    }

    /// Where handles are opaque, an object whose handle stands for a part of this block. It is
    /// dropped before the block, but perhaps while a launch that was given it still runs.
    /// `None` where the handle is an address, to which the facade adds the offset.
    ///
    /// # Safety
    /// The range is inside the block and not empty, and `offset` is a multiple of
    /// [`DeviceInfo::sub_range_alignment`].
    unsafe fn sub_range(&self, offset: usize, size: usize) -> Result<Option<Box<dyn Memory>>> {
        let _ = (offset, size);
        Ok(None)
    }

    /// The vendor's handle to it.
    fn raw(&self) -> RawHandle {
        RawHandle::DevicePointer(self.handle())
    }
}

impl fmt::Debug for dyn Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Memory({:#x})", self.handle())
    }
}

/// Loaded code. Dropping it runs its fini kernels and unloads it.
///
/// # Safety
/// See [`Backend`].
pub unsafe trait Program: Any + Send + Sync {
    /// The names of its kernels as the binary spells them, without init and fini kernels.
    fn kernel_names(&self) -> Result<Vec<String>>;

    /// The kernel with one of those names.
    fn kernel(&self, name: &str) -> Result<Box<dyn Kernel>>;

    /// The device global with this symbol name and its size in bytes, or `None` if there is none.
    /// Dropping the memory frees nothing.
    fn global(&self, name: &str) -> Result<Option<(Box<dyn Memory>, usize)>> {
        Err(Error::unsupported(format_args!(
            "access to device globals such as {name:?}"
        )))
    }
}

/// A kernel of a loaded program. Several queues may launch it at once.
///
/// # Safety
/// See [`Backend`].
pub unsafe trait Kernel: Any + Send + Sync {
    /// Its description, against which the facade checks each launch.
    fn properties(&self) -> &KernelProperties;

    /// Says ahead of time if the backend would refuse a launch that suits the properties.
    fn check(&self, _launch: &crate::Launch<'_>) -> Result<()> {
        Ok(())
    }

    /// How many such groups one compute unit runs at once.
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

/// Gives a backend's object its concrete type back: `downcast::<MyKernel>(launch.kernel)`.
#[inline]
pub fn downcast<T: Any>(object: &dyn Any) -> Result<&T> {
    object.downcast_ref().ok_or_else(|| {
        Error::new(
            ErrorKind::InvalidArgument,
            "an object of another backend was passed",
        )
    })
}
