//! An in-order queue, on a hardware queue of its own.

use std::any::Any;
use std::mem::MaybeUninit;

use anyroc_core::printf::{self, Formats};
use anyroc_core::{Event, Launch, Pitched, Queue, Recording, Region, Result, downcast};

use crate::event::HsaEvent;
use crate::gpu::Gpu;
use crate::kernel::{Entry, HsaKernel, Shape};
use crate::memory::{Block, Place, host_pointer};
use crate::recording::HsaRecording;
use crate::stream::Stream;
use crate::transfer::{self, Rows};

/// The `hsa` backend's queue.
pub struct HsaQueue {
    stream: Box<Stream>,
    printf_buffer: Option<Block>,
}

impl HsaQueue {
    pub(crate) fn new(gpu: &'static Gpu, ring_size: u32) -> Result<Self> {
        Ok(Self {
            stream: Box::new(Stream::new(gpu, ring_size)?),
            printf_buffer: None,
        })
    }

    /// The stream, unless the GPU is lost.
    #[inline]
    fn stream(&mut self) -> Result<&mut Stream> {
        self.stream.gpu().health.check()?;
        Ok(&mut self.stream)
    }

    /// Runs a kernel that has a printf buffer to its end, as ROCm does, and prints what it wrote.
    ///
    /// # Safety
    /// The terms of [`Queue::launch`].
    #[cold]
    unsafe fn launch_and_print(
        &mut self,
        entry: &Entry,
        formats: &Formats,
        launch: &Launch<'_>,
    ) -> Result<()> {
        let gpu = self.stream()?.gpu();
        let buffer = match &mut self.printf_buffer {
            Some(buffer) => buffer,
            none => none.insert(Block::on_host(gpu, printf::BUFFER_SIZE)?),
        };
        let bytes =
            std::ptr::slice_from_raw_parts_mut(host_pointer(buffer.address()), printf::BUFFER_SIZE);
        // SAFETY: the last kernel that used the buffer has finished. The rest is the caller's terms.
        unsafe {
            printf::reset_buffer(&mut *bytes);
            self.stream.edge()?;
            self.stream
                .dispatch(entry, Shape::of(launch), launch.block, buffer.address())?;
        }
        let finished = self.stream.drain();
        if finished.is_ok() || gpu.health.is_lost() {
            // SAFETY: the kernel has finished, or a fault has stopped it. Its text may explain the fault.
            let errors = formats.print(unsafe { &*bytes });
            if !errors.is_empty() {
                gpu.health.note_last_words(errors);
            }
        }
        gpu.health.check().and(finished)
    }
}

// SAFETY: see `Hsa`.
unsafe impl Queue for HsaQueue {
    #[inline]
    unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        let entry = &downcast::<HsaKernel>(launch.kernel)?.entry;
        if let Some(formats) = &entry.formats {
            // SAFETY: the caller's terms are the same.
            return unsafe { self.launch_and_print(entry, formats, launch) };
        }
        let stream = self.stream()?;
        // SAFETY: as above.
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
        // SAFETY: the caller's terms are the same.
        unsafe { downcast::<HsaRecording>(recording as &dyn Any)?.replay(self.stream()?) }
    }

    fn event(&mut self, timed: bool) -> Result<Box<dyn Event>> {
        let stream = self.stream()?;
        let signal = if timed {
            stream.push_edge(None)
        } else {
            stream.edge()
        }?;
        Ok(Box::new(HsaEvent::new(signal)))
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let signal = downcast::<HsaEvent>(event)?.signal.clone();
        self.stream()?.push_edge(Some(signal)).map(drop)
    }

    fn flush(&mut self) -> Result<()> {
        // Every call rings the doorbell.
        self.stream().map(drop)
    }
}
