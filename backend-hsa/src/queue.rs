//! An in-order queue.

use std::any::Any;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

use anyroc_core::{Event, Launch, Memory, Pitched, Queue, Recording, Region, Result, downcast};
use anyroc_support::amdgpu::{ScratchCheck, ScratchDemand};
use anyroc_support::printf::PrintfBuffer;
use anyroc_support::{Notices, Shape, Waiting};

use crate::channel::Channel;
use crate::engines::{CopyJob, Layout};
use crate::event::HsaEvent;
use crate::gpu::Gpu;
use crate::kernel::HsaKernel;
use crate::memory::{HsaMemory, Place};
use crate::packet::Start;
use crate::printf::run_and_print;
use crate::recording::HsaRecording;
use crate::staging::Staging;

/// The `hsa` backend's queue.
pub struct HsaQueue {
    // This field comes first, because its drop waits for the work that uses the next two.
    channel: Channel,
    staging: Staging,
    printf_buffer: PrintfBuffer,
    scratch: ScratchCheck,
    notices: Notices,
}

impl HsaQueue {
    pub(crate) fn new(gpu: &'static Gpu, ring_size: u32) -> Result<Self> {
        Ok(Self {
            channel: Channel::new(gpu, ring_size)?,
            staging: Staging::new(),
            printf_buffer: PrintfBuffer::default(),
            scratch: ScratchCheck::default(),
            notices: Notices::new(Waiting::Sleep),
        })
    }

    /// The GPU, unless it is lost.
    #[inline]
    fn gpu(&self) -> Result<&'static Gpu> {
        let gpu = self.channel.gpu();
        gpu.health.check().map(|()| gpu)
    }

    #[inline]
    fn provide_scratch(&mut self, demand: ScratchDemand) -> Result<()> {
        let gpu = self.channel.gpu();
        self.scratch
            .admit(demand, &gpu.scratch, |bytes| gpu.require_room(bytes))
    }

    fn copy_job(&self, to: Region<'_>, from: Region<'_>, size: usize) -> Result<CopyJob> {
        let (to, from) = (Place::of(to)?, Place::of(from)?);
        Ok(CopyJob::linear(self.gpu()?, to, from, size))
    }
}

// SAFETY: see `Hsa`.
unsafe impl Queue for HsaQueue {
    #[inline]
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        let (gpu, entry) = (self.gpu()?, &downcast::<HsaKernel>(launch.kernel)?.entry);
        if entry.scratch() != 0 {
            self.provide_scratch(gpu.scratch_demand(entry.scratch(), launch))?;
        }
        if let Some(formats) = &entry.formats {
            let (buffer, channel) = (&mut self.printf_buffer, &mut self.channel);
            // SAFETY: the caller's terms are the same, and the channel is the earlier field.
            return unsafe { run_and_print(buffer, channel, entry, formats, launch) };
        }
        let mut stream = self.channel.for_kernels();
        // SAFETY: the caller's terms are the same.
        unsafe { stream.dispatch(entry, Shape::of(launch), launch.block, 0, Start::InOrder) }?;
        stream.ring_doorbell();
        Ok(())
    }

    unsafe fn write(&mut self, to: Region<'_>, from: &[u8]) -> Result<()> {
        self.gpu()?;
        // SAFETY: the caller's terms are the same.
        unsafe { self.staging.write(&mut self.channel, Place::of(to)?, from) }
    }

    unsafe fn try_write(&mut self, to: Region<'_>, from: &[u8]) -> Result<bool> {
        let has_room = self.staging.has_room(from.len()) && self.channel.has_room();
        if has_room {
            // SAFETY: the caller's terms are the same.
            unsafe { self.write(to, from) }?;
        }
        Ok(has_room)
    }

    unsafe fn read(&mut self, to: &mut [MaybeUninit<u8>], from: Region<'_>) -> Result<()> {
        self.gpu()?;
        // SAFETY: the caller's terms are the same.
        unsafe { self.staging.read(&mut self.channel, to, Place::of(from)?) }
    }

    unsafe fn copy(&mut self, to: Region<'_>, from: Region<'_>, size: usize) -> Result<()> {
        let job = self.copy_job(to, from, size)?;
        // SAFETY: the caller's terms are the same.
        unsafe { self.channel.copy(job) }.map(drop)
    }

    unsafe fn copy_2d(
        &mut self,
        to: Pitched<'_>,
        from: Pitched<'_>,
        width: usize,
        rows: usize,
    ) -> Result<()> {
        let mut job = self.copy_job(to.start, from.start, width)?;
        if rows == 1 || (to.pitch, from.pitch) == (width, width) {
            job.size = width * rows;
        } else {
            job.layout = Layout::Rows {
                to_pitch: to.pitch,
                from_pitch: from.pitch,
                rows,
            };
        }
        // SAFETY: the caller's terms are the same.
        unsafe { self.channel.copy(job) }.map(drop)
    }

    unsafe fn fill(&mut self, to: Region<'_>, size: usize, pattern: &[u8]) -> Result<()> {
        self.gpu()?;
        let to = Place::of(to)?;
        // SAFETY: the caller's terms are the same.
        unsafe { self.staging.fill(&mut self.channel, to, size, pattern) }
    }

    unsafe fn replay(&mut self, recording: &mut dyn Recording) -> Result<()> {
        let recording = downcast::<HsaRecording>(recording as &dyn Any)?;
        recording.has_started.set(false);
        self.gpu()?;
        if recording.scratch.per_item != 0 {
            self.provide_scratch(recording.scratch)?;
        }
        recording.has_started.set(true);
        // SAFETY: the caller's terms are the same.
        unsafe { recording.replay(&mut self.channel, &mut self.staging) }
    }

    unsafe fn copy_from_peer(
        &mut self,
        to: Region<'_>,
        from: Region<'_>,
        size: usize,
    ) -> Result<()> {
        let mut job = self.copy_job(to, from, size)?;
        let source = downcast::<HsaMemory>(from.memory)?;
        job.source_gpu = source.gpu;
        source.gpu.health.check()?;
        // ROCr wants both GPUs to reach both blocks.
        source.open_to(job.gpu)?;
        downcast::<HsaMemory>(to.memory)?.open_to(source.gpu)?;
        // SAFETY: the caller's terms are the same.
        unsafe { self.channel.copy(job) }.map(drop)
    }

    unsafe fn unmap(&mut self, _: &dyn Memory, _: NonNull<u8>) -> Result<()> {
        // The GPU's caches may hold what the host has overwritten, and an edge empties them.
        self.channel.push_edge(None).map(drop)
    }

    fn event(&mut self, timed: bool) -> Result<Box<dyn Event>> {
        let gpu = self.gpu()?;
        let signal = if timed {
            self.channel.push_edge(None)
        } else {
            self.channel.edge()
        }?;
        Ok(Box::new(HsaEvent::new(gpu, signal, self.notices.ticket())))
    }

    fn has_room(&self) -> bool {
        self.channel.gpu().health.is_lost() || self.channel.has_room()
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        self.gpu()?;
        let signal = downcast::<HsaEvent>(event)?.signal.clone();
        self.channel.push_edge(Some(signal)).map(drop)
    }

    fn wait_for_peer(&mut self, event: &Arc<dyn Event>) -> Result<bool> {
        self.gpu()?;
        self.channel.wait_for_peer(Arc::clone(event)).map(|()| true)
    }

    fn flush(&mut self) -> Result<()> {
        // There is nothing to flush, since every call rings the doorbell.
        self.gpu().map(drop)
    }
}
