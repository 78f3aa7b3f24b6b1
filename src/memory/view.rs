//! A range of an allocation: what a buffer is, without its type.

use std::ops::Range;
use std::ptr;
use std::sync::{Arc, OnceLock};

use anyroc_core::{Memory, Region, Result};

use super::allocation::Allocation;
use crate::device::Device;
use crate::order::{Mode, Stamps, Tracked, Usage};
use crate::refusal::invalid_argument;

pub struct View {
    storage: Storage,
    pub(crate) offset: usize,
    pub(crate) size: usize,
    stamps: Stamps,
}

/// The ranges that some work uses, kept alive.
pub(crate) type OwnedUses = Vec<(Arc<View>, Mode)>;

/// For a submission that uses no memory.
pub(crate) const NO_USES: [(&View, Mode); 0] = [];

/// The kernel argument that stands for a sub-range, and the backend's sub-buffer if it needs one.
type PartArgument = (u64, Option<Box<dyn Memory>>);

#[allow(clippy::large_enum_variant, reason = "see `Whole`")]
enum Storage {
    /// The allocation is stored inline, so that a new buffer costs one heap allocation, and a
    /// launch follows one pointer less.
    Whole(Allocation),
    Part {
        argument: OnceLock<PartArgument>,
        whole: Arc<View>,
    },
}

impl View {
    #[inline]
    pub(crate) fn whole(mut allocation: Allocation) -> Arc<Self> {
        let inherited = allocation.usage.ends().next().unwrap_or_default();
        Arc::new(Self {
            stamps: Stamps::inherited(inherited),
            offset: 0,
            size: allocation.size,
            storage: Storage::Whole(allocation),
        })
    }

    /// Returns a sub-range. The caller has checked that it lies within this view.
    pub(crate) fn part(self: &Arc<Self>, offset: usize, size: usize) -> Arc<Self> {
        if size == self.size {
            return self.clone();
        }
        self.sibling(self.offset + offset, size)
    }

    /// Returns another range of the same allocation, within which the caller has checked that it lies.
    pub(crate) fn sibling(self: &Arc<Self>, offset: usize, size: usize) -> Arc<Self> {
        let whole = match &self.storage {
            Storage::Whole(_) => self.clone(),
            Storage::Part { whole, .. } => whole.clone(),
        };
        Arc::new(Self {
            storage: Storage::Part {
                argument: OnceLock::new(),
                whole,
            },
            offset,
            size,
            stamps: Stamps::default(),
        })
    }

    /// The allocation, if this is all of it.
    pub(super) fn allocation_mut(&mut self) -> Option<&mut Allocation> {
        match &mut self.storage {
            Storage::Whole(allocation) => Some(allocation),
            Storage::Part { .. } => None,
        }
    }

    #[inline]
    pub(crate) fn allocation(&self) -> &Allocation {
        let mut view = self;
        loop {
            match &view.storage {
                Storage::Whole(allocation) => return allocation,
                Storage::Part { whole, .. } => view = whole,
            }
        }
    }

    #[inline]
    pub(crate) fn device(&self) -> &Device {
        &self.allocation().device
    }

    pub(crate) fn region(&self) -> Region<'_> {
        Region {
            memory: self.allocation().memory(),
            offset: self.offset,
        }
    }

    pub(crate) fn address(&self) -> Result<u64> {
        Ok(self.allocation().memory().address()? + self.offset as u64)
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        ptr::eq(self.allocation(), other.allocation())
            && self.offset.max(other.offset)
                < (self.offset + self.size).min(other.offset + other.size)
    }

    #[inline]
    pub(crate) fn check_device(&self, device: &Device) -> Result<()> {
        device.check_owns("a buffer", self.device())
    }

    /// The address or handle that the driver takes for this range as a kernel argument, unless it
    /// still has to be made.
    #[inline(always)]
    pub(crate) fn known_argument(&self) -> Option<u64> {
        match &self.storage {
            Storage::Whole(allocation) => Some(allocation.handle),
            Storage::Part { argument, .. } => argument.get().map(|(handle, _)| *handle),
        }
    }

    /// Returns the address or handle that the driver takes for this range as a kernel argument.
    pub(crate) fn argument(&self) -> Result<u64> {
        match &self.storage {
            Storage::Whole(allocation) => Ok(allocation.handle),
            Storage::Part { argument, .. } => match argument.get() {
                Some((handle, _)) => Ok(*handle),
                None => self
                    .part_argument()
                    .map(|made| argument.get_or_init(|| made).0),
            },
        }
    }

    #[cold]
    fn part_argument(&self) -> Result<PartArgument> {
        let allocation = self.allocation();
        self.device().context().timelines.check_process()?;
        // No kernel can touch an empty range, and OpenCL has no object for one.
        if self.size == 0 {
            return Ok((allocation.handle, None));
        }
        let alignment = self.device().context().limits.sub_range_alignment;
        if !self.offset.is_multiple_of(alignment) {
            return Err(invalid_argument(format!(
                "expected a sub-range that starts at a multiple of {alignment} bytes (the device's sub_range_alignment), but it starts at byte {}",
                self.offset
            )));
        }
        // SAFETY: the range is inside the block and not empty, and its start is aligned.
        let part = unsafe { allocation.memory().sub_range(self.offset, self.size)? };
        Ok((
            part.as_ref()
                .map_or(allocation.handle + self.offset as u64, |part| part.handle()),
            part,
        ))
    }
}

impl Drop for View {
    fn drop(&mut self) {
        // A forked child must not release its parent's sub-buffer.
        if let Storage::Part { argument, whole } = &mut self.storage
            && whole.device().context().timelines.is_inherited()
        {
            std::mem::forget(argument.take());
        }
    }
}

impl Tracked for View {
    #[inline]
    fn usage(&self) -> &Usage {
        &self.allocation().usage
    }

    #[inline]
    fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.size
    }

    #[inline(always)]
    fn stamps(&self) -> &Stamps {
        &self.stamps
    }
}
