//! An untyped allocation, and a range of one.

use std::mem::ManuallyDrop;
use std::sync::{Arc, OnceLock};

use super::Block;
use crate::backend::{Memory, MemoryKind, Region};
use crate::device::Leftover;
use crate::order::{Lane, LastUse, Position, Uses};
use crate::program::Module;
use crate::{Device, Error, ErrorKind, Result, invalid_argument};

/// Where an allocation came from, which says where it goes.
pub(crate) enum Origin {
    Pool { capacity: usize },
    Backend,
    Global(#[allow(dead_code, reason = "held to keep the code loaded")] Arc<Module>),
}

pub(crate) struct Allocation {
    memory: ManuallyDrop<Box<dyn Memory>>,
    handle: u64,
    size: usize,
    pub last_use: LastUse,
    origin: Origin,
    pub device: Device,
}

/// The bytes of `len` elements.
pub(crate) fn byte_size<T>(len: usize) -> Result<usize> {
    const {
        assert!(
            size_of::<T>() > 0,
            "a buffer's elements cannot be zero-sized"
        )
    };
    len.checked_mul(size_of::<T>())
        .filter(|&size| isize::try_from(size).is_ok())
        .ok_or_else(|| {
            let message = format!(
                "out of memory: {len} elements of {} bytes exceed the address space",
                size_of::<T>()
            );
            Error::new(ErrorKind::OutOfMemory, message)
        })
}

impl Allocation {
    pub fn wrap(device: &Device, memory: Box<dyn Memory>, size: usize, origin: Origin) -> Self {
        Self {
            handle: memory.handle(),
            memory: ManuallyDrop::new(memory),
            size,
            last_use: LastUse::new(Position::default()),
            origin,
            device: device.clone(),
        }
    }

    /// Device memory, whose first use will be on `lane`.
    pub fn pooled(device: &Device, lane: &Lane, size: usize) -> Result<Self> {
        let Block {
            memory,
            capacity,
            last_use,
        } = device.context().take_block(lane, size)?;
        let mut allocation = Self::wrap(device, memory, size, Origin::Pool { capacity });
        allocation.last_use = LastUse::new(last_use);
        Ok(allocation)
    }

    /// Host memory, which is too scarce to pool.
    pub fn on_host(device: &Device, size: usize, kind: MemoryKind) -> Result<Self> {
        device.context().tidy();
        Ok(Self::wrap(
            device,
            device.context().allocate(size.max(1), kind)?,
            size,
            Origin::Backend,
        ))
    }

    #[inline]
    pub fn memory(&self) -> &dyn Memory {
        &**self.memory
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: this is the only place that takes it, and nothing uses it afterwards.
        let memory = unsafe { ManuallyDrop::take(&mut self.memory) };
        let context = self.device.context();
        match self.origin {
            Origin::Pool { capacity } => context.give_back(Block {
                memory,
                capacity,
                last_use: self.last_use.get(),
            }),
            Origin::Backend | Origin::Global(_) => {
                context.retire(Leftover::Other(Box::new(memory)))
            }
        }
    }
}

/// A range of an allocation.
pub struct View {
    /// What a kernel is given, worked out at the first launch, and the backend's object for it.
    argument: OnceLock<(u64, Option<Box<dyn Memory>>)>,
    pub(crate) allocation: Arc<Allocation>,
    pub(crate) offset: usize,
    pub(crate) size: usize,
}

impl View {
    pub(crate) fn whole(allocation: Arc<Allocation>) -> Arc<Self> {
        Arc::new(Self {
            argument: OnceLock::new(),
            offset: 0,
            size: allocation.size,
            allocation,
        })
    }

    /// `offset + size` is within this view.
    pub(crate) fn part(&self, offset: usize, size: usize) -> Arc<Self> {
        let allocation = self.allocation.clone();
        Arc::new(Self {
            argument: OnceLock::new(),
            allocation,
            offset: self.offset + offset,
            size,
        })
    }

    #[inline]
    pub(crate) fn device(&self) -> &Device {
        &self.allocation.device
    }

    #[inline]
    pub(crate) fn last_use(&self) -> &LastUse {
        &self.allocation.last_use
    }

    pub(crate) fn region(&self) -> Region<'_> {
        Region {
            memory: self.allocation.memory(),
            offset: self.offset,
        }
    }

    pub(crate) fn address(&self) -> Result<u64> {
        Ok(self.allocation.memory().address()? + self.offset as u64)
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation)
            && self.offset.max(other.offset)
                < (self.offset + self.size).min(other.offset + other.size)
    }

    #[inline]
    pub(crate) fn check_device(&self, device: &Device) -> Result<()> {
        if self.device() == device {
            return Ok(());
        }
        let found = self.device();
        Err(invalid_argument(format!(
            "expected a buffer of {device}, but it belongs to another device, {found}"
        )))
    }

    /// What the driver takes for this range as a kernel's argument.
    #[inline]
    pub(crate) fn argument(&self) -> Result<u64> {
        if self.size == self.allocation.size {
            return Ok(self.allocation.handle);
        }
        self.argument
            .get()
            .map_or_else(|| self.make_argument(), |argument| Ok(argument.0))
    }

    #[cold]
    fn make_argument(&self) -> Result<u64> {
        // No kernel can touch an empty range, and OpenCL has no object for one.
        if self.size == 0 {
            return Ok(self
                .argument
                .get_or_init(|| (self.allocation.handle, None))
                .0);
        }
        let alignment = self.device().info().sub_range_alignment;
        if !self.offset.is_multiple_of(alignment) {
            return Err(invalid_argument(format!(
                "expected a sub-range that starts at a multiple of {alignment} bytes (the device's sub_range_alignment), but it starts at byte {}",
                self.offset
            )));
        }
        // SAFETY: the range is inside the block and not empty, and its start is aligned.
        let part = unsafe { self.allocation.memory().sub_range(self.offset, self.size)? };
        let handle = part
            .as_ref()
            .map_or(self.allocation.handle + self.offset as u64, |part| {
                part.handle()
            });
        Ok(self.argument.get_or_init(|| (handle, part)).0)
    }
}

impl Uses for Vec<Arc<View>> {
    fn each(&self, visit: impl FnMut(&LastUse)) {
        self.iter().map(|view| view.last_use()).for_each(visit);
    }
}
