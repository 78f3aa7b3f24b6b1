//! An untyped allocation, and where it goes when it is dropped.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use anyroc_core::{Error, ErrorKind, Memory, MemoryKind, Result};

use crate::device::{Block, DeferredRelease, Device};
use crate::order::{LastUse, Position, Timeline};

/// Where an allocation came from, which decides how it is released.
pub(crate) enum Origin {
    Pool { capacity: usize },
    Backend,
    Global(#[allow(dead_code, reason = "held to keep the code loaded")] Arc<dyn Send + Sync>),
}

pub(crate) struct Allocation {
    memory: ManuallyDrop<Box<dyn Memory>>,
    pub handle: u64,
    pub size: usize,
    pub last_use: LastUse,
    origin: Origin,
    pub device: Device,
}

/// The size in bytes of `len` elements.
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

    /// Takes device memory from the pool. Its first use will be on `timeline`.
    pub fn pooled(device: &Device, timeline: &Timeline, size: usize) -> Result<Self> {
        let Block {
            memory,
            capacity,
            last_use,
        } = device.context().take_block(timeline, size)?;
        let mut allocation = Self::wrap(device, memory, size, Origin::Pool { capacity });
        allocation.last_use = LastUse::new(last_use);
        Ok(allocation)
    }

    /// Allocates host memory. It is not pooled, because pinned memory is scarce.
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
                context.retire(DeferredRelease::Memory(memory, self.size))
            }
        }
    }
}
