//! An in-order queue, on a hardware queue of its own.

use std::any::Any;
use std::mem::MaybeUninit;

use anyroc_core::{Event, Launch, Pitched, Queue, Recording, Region, Result, downcast};
use anyroc_support::Shape;
use anyroc_support::amdgpu::{ScratchCheck, ScratchDemand};
use anyroc_support::printf::PrintfBuffer;

use crate::event::HsaEvent;
use crate::gpu::Gpu;
use crate::kernel::HsaKernel;
use crate::memory::Place;
use crate::printf::run_and_print;
use crate::recording::HsaRecording;
use crate::stream::Stream;
use crate::transfer::{self, Rows};

/// The `hsa` backend's queue.
pub struct HsaQueue {
    stream: Box<Stream>,
    printf_buffer: PrintfBuffer,
    scratch: ScratchCheck,
}

impl HsaQueue {
    pub(crate) fn new(gpu: &'static Gpu, ring_size: u32) -> Result<Self> {
        Ok(Self {
            stream: Box::new(Stream::new(gpu, ring_size)?),
            printf_buffer: PrintfBuffer::default(),
            scratch: ScratchCheck::default(),
        })
    }

    #[inline]
    fn provide_scratch(&mut self, demand: ScratchDemand) -> Result<()> {
        let gpu = self.stream()?.gpu();
        self.scratch
            .admit(demand, &gpu.scratch, |bytes| gpu.require_room(bytes))
    }

    /// The stream, or an error if the GPU is lost.
    #[inline]
    fn stream(&mut self) -> Result<&mut Stream> {
        self.stream.gpu().health.check()?;
        Ok(&mut self.stream)
    }
}

// SAFETY: see `Hsa`.
unsafe impl Queue for HsaQueue {
    #[inline]
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        let entry = &downcast::<HsaKernel>(launch.kernel)?.entry;
        if entry.scratch() != 0 {
            self.provide_scratch(self.stream.gpu().scratch_demand(entry.scratch(), launch))?;
        }
        if let Some(formats) = &entry.formats {
            let (buffer, stream) = (&mut self.printf_buffer, &mut self.stream);
            // SAFETY: the caller's terms are the same, and the stream is the earlier field.
            return unsafe { run_and_print(buffer, stream, entry, formats, launch) };
        }
        let stream = self.stream()?;
        // SAFETY: the caller's terms are the same.
        unsafe { stream.dispatch(entry, Shape::of(launch), launch.block, 0) }?;
        stream.ring_doorbell();
        Ok(())
    }

    unsafe fn write(&mut self, to: Region<'_>, from: &[u8]) -> Result<()> {
        // SAFETY: the caller's terms are the same.
        unsafe { transfer::write(self.stream()?, Place::of(to)?, from) }
    }

    unsafe fn read(&mut self, to: &mut [MaybeUninit<u8>], from: Region<'_>) -> Result<()> {
        // SAFETY: the caller's terms are the same.
        unsafe { transfer::read(self.stream()?, to, Place::of(from)?) }
    }

    unsafe fn copy(&mut self, to: Region<'_>, from: Region<'_>, size: usize) -> Result<()> {
        // SAFETY: the caller's terms are the same.
        unsafe { transfer::copy(self.stream()?, Place::of(to)?, Place::of(from)?, size) }
    }

    unsafe fn copy_2d(
        &mut self,
        to: Pitched<'_>,
        from: Pitched<'_>,
        width: usize,
        rows: usize,
    ) -> Result<()> {
        let end = |end: Pitched<'_>| {
            Place::of(end.start).map(|start| Rows {
                start,
                pitch: end.pitch,
            })
        };
        // SAFETY: the caller's terms are the same.
        unsafe { transfer::copy_rows(self.stream()?, end(to)?, end(from)?, width, rows) }
    }

    unsafe fn fill(&mut self, to: Region<'_>, size: usize, pattern: &[u8]) -> Result<()> {
        // SAFETY: the caller's terms are the same.
        unsafe { transfer::fill(self.stream()?, Place::of(to)?, size, pattern) }
    }

    unsafe fn replay(&mut self, recording: &mut dyn Recording) -> Result<()> {
        let recording = downcast::<HsaRecording>(recording as &dyn Any)?;
        recording.has_started.set(false);
        if recording.scratch.per_item != 0 {
            self.provide_scratch(recording.scratch)?;
        }
        recording.has_started.set(true);
        // SAFETY: the caller's terms are the same.
        unsafe { recording.replay(self.stream()?) }
    }

    fn event(&mut self, timed: bool) -> Result<Box<dyn Event>> {
        let stream = self.stream()?;
        let signal = if timed {
            stream.push_edge(None)
        } else {
            stream.edge()
        }?;
        Ok(Box::new(HsaEvent::new(stream.gpu(), signal)))
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let signal = downcast::<HsaEvent>(event)?.signal.clone();
        self.stream()?.push_edge(Some(signal)).map(drop)
    }

    fn flush(&mut self) -> Result<()> {
        // There is nothing to flush, since every call rings the doorbell.
        self.stream().map(drop)
    }
}
