//! `printf` through a buffer, as OpenCL C does it. As under ROCm, such a launch waits for its kernel.

use std::ptr;

use anyroc_core::{Launch, Result};
use anyroc_support::Shape;
use anyroc_support::printf::{BUFFER_SIZE, Formats, reset_buffer};

use crate::host::host_pointer;
use crate::kernel::Entry;
use crate::memory::Block;
use crate::stream::Stream;

/// The buffer of one queue, made on first need.
#[derive(Default)]
pub struct PrintfBuffer(Option<Block>);

impl PrintfBuffer {
    /// Runs the kernel to its end, and prints what it wrote.
    ///
    /// # Safety
    /// The terms of [`Queue::launch`](anyroc_core::Queue::launch). Every call has the same stream,
    /// which is dropped before the buffer.
    #[cold]
    pub unsafe fn run_and_print(
        &mut self,
        stream: &mut Stream,
        entry: &Entry,
        formats: &Formats,
        launch: &Launch<'_>,
    ) -> Result<()> {
        let gpu = stream.gpu();
        // After a wait that failed, the last kernel may still be printing.
        stream.drain()?;
        let buffer = match &mut self.0 {
            Some(buffer) => buffer,
            none => none.insert(Block::on_host(gpu, BUFFER_SIZE)?),
        };
        let bytes = ptr::slice_from_raw_parts_mut(host_pointer(buffer.address()), BUFFER_SIZE);
        // SAFETY: the stream is idle, so no kernel has the buffer. The rest is the caller's terms.
        unsafe {
            reset_buffer(&mut *bytes);
            stream.dispatch(entry, Shape::of(launch), launch.block, buffer.address())?;
        }
        let finished = stream.drain();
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
