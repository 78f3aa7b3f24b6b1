//! Copies between ordinary host memory and an AMD GPU, through pinned memory of our own.
//!
//! Given ordinary memory, HIP pins it or stages it, and either may allocate. If that fails, HIP drops
//! the copy and reports success, or crashes. A copy from or to pinned memory allocates nothing.

use std::mem::MaybeUninit;
use std::ptr;
use std::sync::{Arc, Mutex};

use anyroc_core::{Memory, Result};
use anyroc_support::lock;

use crate::context::Context;
use crate::event::Marker;
use crate::memory::HipMemory;
use crate::stream::Stream;
use crate::sys::Address;

/// The most that one copy moves. A buffer holds two, so that the host and the GPU work at once.
const CHUNK: usize = 1 << 20;

/// The idle buffers of one device. Freeing one would wait for every stream, so they are all kept:
/// there is one for each thread that has ever copied at the same time.
#[derive(Default)]
pub struct BounceBuffers(Mutex<Vec<HipMemory>>);

/// The two halves of one buffer, which chunks use in turn.
#[derive(Clone, Copy)]
struct Halves(*mut u8);

impl Halves {
    fn for_chunk(self, index: usize) -> *mut u8 {
        self.0.wrapping_add(index % 2 * CHUNK)
    }
}

impl BounceBuffers {
    /// Copies `from` to the device, and waits for the stream.
    ///
    /// # Safety
    /// `to` is the address of as many bytes of the stream's device.
    pub unsafe fn write(&self, stream: &Arc<Stream>, to: Address, from: &[u8]) -> Result<()> {
        self.lend(stream.context, |halves| {
            let mut in_use: [Option<Marker>; 2] = [None, None];
            for (index, chunk) in from.chunks(CHUNK).enumerate() {
                in_use[index % 2]
                    .take()
                    .map_or(Ok(()), |copy| copy.wait())?;
                let (half, to) = (halves.for_chunk(index), to + (index * CHUNK) as Address);
                // SAFETY: the GPU has finished with this half, and the caller vouches for `to`.
                unsafe {
                    ptr::copy_nonoverlapping(chunk.as_ptr(), half, chunk.len());
                    stream.context.call("copy to the device", |hip| {
                        (hip.hipMemcpyHtoDAsync)(to, half.cast(), chunk.len(), stream.handle)
                    })?;
                }
                if (index + 2) * CHUNK < from.len() {
                    in_use[index % 2] = Some(Marker::record(stream, false)?);
                }
            }
            stream.wait("copy to the device")
        })
    }

    /// Copies from the device to `to`, after all earlier work of the stream.
    ///
    /// # Safety
    /// `from` is the address of as many bytes of the stream's device.
    pub unsafe fn read(
        &self,
        stream: &Stream,
        to: &mut [MaybeUninit<u8>],
        from: Address,
    ) -> Result<()> {
        const ACTION: &str = "copy from the device";
        let size = to.len();
        self.lend(stream.context, |halves| {
            let fetch = |index: usize| {
                let (half, offset) = (halves.for_chunk(index), index * CHUNK);
                let (from, size) = (from + offset as Address, CHUNK.min(size - offset));
                // SAFETY: the chunk lies in the caller's range, and the host has finished with this half.
                stream.context.call(ACTION, |hip| unsafe {
                    (hip.hipMemcpyDtoHAsync)(half.cast(), from, size, stream.handle)
                })
            };
            fetch(0)?;
            for (index, chunk) in to.chunks_mut(CHUNK).enumerate() {
                stream.wait(ACTION)?;
                if (index + 1) * CHUNK < size {
                    fetch(index + 1)?;
                }
                let half = halves.for_chunk(index);
                // SAFETY: the GPU has written this many bytes to the half.
                unsafe { ptr::copy_nonoverlapping(half, chunk.as_mut_ptr().cast(), chunk.len()) };
            }
            Ok(())
        })
    }

    /// After an error the GPU may still use the buffer, so it is freed, which waits for the GPU.
    fn lend(&self, context: Context, copy: impl FnOnce(Halves) -> Result<()>) -> Result<()> {
        let idle = lock(&self.0).pop();
        let buffer = idle.map_or_else(|| HipMemory::pinned(context, 2 * CHUNK), Ok)?;
        let start = buffer.host_pointer().expect("it is host memory");
        copy(Halves(start.as_ptr()))?;
        lock(&self.0).push(buffer);
        Ok(())
    }
}
