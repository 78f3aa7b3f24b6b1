//! `printf` through a buffer, as OpenCL C does it. As under ROCm, such a launch waits for its kernel.

use std::ptr::NonNull;

use anyroc_core::{Launch, Result};
use anyroc_support::Shape;
use anyroc_support::printf::{Formats, HostMemory, PrintfBuffer};

use crate::channel::Channel;
use crate::host::host_pointer;
use crate::kernel::Entry;
use crate::memory::Block;
use crate::packet::Start;

/// Runs the kernel to its end, and prints what it wrote.
///
/// # Safety
/// The terms of [`Queue::launch`](anyroc_core::Queue::launch). Every call with this buffer has the
/// same channel, which is dropped before the buffer.
#[cold]
pub unsafe fn run_and_print(
    buffer: &mut PrintfBuffer,
    channel: &mut Channel,
    entry: &Entry,
    formats: &Formats,
    launch: &Launch<'_>,
) -> Result<()> {
    let gpu = channel.gpu();
    // After a wait that failed, the last kernel may still be printing.
    channel.drain()?;
    let allocate = |size| {
        let block = Block::on_host(gpu, size)?;
        Ok(HostMemory {
            host: NonNull::new(host_pointer(block.address()))
                .expect("ROCr allocates nothing at null"),
            address: block.address(),
            owner: Box::new(block),
        })
    };
    let run = |address| {
        let (shape, mut stream) = (Shape::of(launch), channel.for_kernels());
        // SAFETY: the caller's terms are the same.
        unsafe { stream.dispatch(entry, shape, launch.block, address, Start::InOrder) }?;
        drop(stream);
        channel.drain()
    };
    let note_error = |text| gpu.health.note_last_words(text);
    // SAFETY: the channel is idle now, and `run` waits until it is idle again.
    let outcome = unsafe { buffer.print_after(formats, allocate, run, note_error) };
    gpu.health.check().and(outcome)
}
