//! An untyped allocation, and where it goes when it is dropped.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyroc_core::{Error, ErrorKind, Memory, MemoryKind, Result};

use super::loan::Lent;
use crate::device::{DeferredRelease, Device};
use crate::order::{Mode, Timeline, Usage};

/// Where an allocation came from, which decides how it is released.
pub(crate) enum Origin {
    Pool {
        capacity: usize,
        /// Whether other code's streams may use it.
        is_shared: AtomicBool,
    },
    Host,
    Imported,
    /// Other code's memory, with what keeps it allocated.
    Foreign(Option<Box<dyn Send + Sync>>),
    /// The caller's own memory. It is `None` once that has been given back.
    Loan(Option<Box<Lent>>),
    Global(#[allow(dead_code, reason = "held to keep the code loaded")] Arc<dyn Send + Sync>),
}

pub(crate) struct Allocation {
    memory: ManuallyDrop<Box<dyn Memory>>,
    pub handle: u64,
    pub size: usize,
    pub usage: Usage,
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
        Self::with_usage(device, memory, size, origin, Usage::new())
    }

    #[inline]
    fn with_usage(
        device: &Device,
        memory: Box<dyn Memory>,
        size: usize,
        origin: Origin,
        usage: Usage,
    ) -> Self {
        Self {
            handle: memory.handle(),
            memory: ManuallyDrop::new(memory),
            size,
            usage,
            origin,
            device: device.clone(),
        }
    }

    /// Takes device memory from the pool. Its first use will be on `timeline`.
    #[inline]
    pub fn pooled(device: &Device, timeline: &Timeline, size: usize) -> Result<Self> {
        let block = device.context().take_block(timeline, size)?;
        let (capacity, usage) = (block.capacity, Usage::inherited(size, block.last_use));
        let origin = Origin::Pool {
            capacity,
            is_shared: AtomicBool::new(false),
        };
        Ok(Self::with_usage(device, block.memory, size, origin, usage))
    }

    /// Allocates host memory. It is not pooled, because pinned memory is scarce.
    pub fn on_host(device: &Device, size: usize, kind: MemoryKind) -> Result<Self> {
        device.context().tidy();
        let memory = device.context().allocate(size.max(1), kind)?;
        Ok(Self::wrap(device, memory, size, Origin::Host))
    }

    #[inline]
    pub fn memory(&self) -> &dyn Memory {
        &**self.memory
    }

    pub fn is_on_host(&self) -> bool {
        matches!(self.origin, Origin::Host | Origin::Loan(_))
    }

    /// Keeps its memory out of the pool.
    pub fn share(&self) {
        if let Origin::Pool { is_shared, .. } = &self.origin {
            is_shared.store(true, Ordering::Relaxed);
        }
    }

    fn lent(&self) -> Option<&Lent> {
        match &self.origin {
            Origin::Loan(lent) => lent.as_deref(),
            _ => None,
        }
    }

    /// Where lent memory starts. Unlike a driver's, it is aligned only for its elements.
    pub fn lent_address(&self) -> Option<usize> {
        self.lent().map(|lent| lent.start.addr().get())
    }

    /// Where the host sees it, if that needs no call of the driver.
    pub fn host_pointer(&self) -> Option<NonNull<u8>> {
        let unchanging = self.lent().filter(|lent| lent.mode == Mode::Read);
        (unchanging.map(|lent| lent.start)).or_else(|| self.memory().host_pointer())
    }

    /// Takes lent memory away from the driver, and returns it.
    ///
    /// # Safety
    /// Nothing uses the memory any more, and this allocation is only dropped afterwards.
    pub(super) unsafe fn end_loan(&mut self) -> Option<Box<Lent>> {
        let Origin::Loan(lent) = &mut self.origin else {
            return None;
        };
        // SAFETY: once the loan is `None`, `drop` leaves the memory alone.
        lent.take()
            .inspect(|_| unsafe { ManuallyDrop::drop(&mut self.memory) })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if matches!(self.origin, Origin::Loan(None)) {
            return;
        }
        // SAFETY: `end_loan` has not taken it, and nothing uses it afterwards.
        let memory = unsafe { ManuallyDrop::take(&mut self.memory) };
        let (context, size) = (self.device.context(), self.size);
        if let Some(checks) = &context.checks
            && !matches!(self.origin, Origin::Global(_))
            && !context.timelines.is_inherited()
        {
            checks.dropped(&*memory);
        }
        match &mut self.origin {
            Origin::Pool {
                capacity,
                is_shared,
            } => match is_shared.get_mut() {
                false => context.give_back(memory, *capacity, self.usage.ends()),
                true => context.give_to_driver(memory, *capacity),
            },
            Origin::Foreign(owner) => {
                context.retire(DeferredRelease::Loan(memory, size, Box::new(owner.take())))
            }
            Origin::Loan(lent) => {
                context.retire(DeferredRelease::Loan(memory, size, Box::new(lent.take())))
            }
            Origin::Host | Origin::Imported | Origin::Global(_) => {
                context.retire(DeferredRelease::Memory(memory, size))
            }
        }
    }
}
