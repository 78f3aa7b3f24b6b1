//! Copies and fills. ROCr runs them outside the queue, on a DMA engine or with a kernel of its own,
//! so each waits for an edge of the queue, and the queue's next edge waits for it.

use std::mem::MaybeUninit;
use std::ptr;

use anyroc_core::Result;
use anyroc_support::doublings;

use crate::gpu::Gpu;
use crate::host::host_pointer;
use crate::memory::{Block, Place};
use crate::signal::Signal;
use crate::status::call;
use crate::stream::{STAGING_CHUNK, Stream};
use crate::sys;

/// A fill uploads up to this much of its pattern, and doubles that on the device.
const FILL_SEED: usize = 256 << 10;

/// Makes one copy in each direction. ROCr sets up an engine on its first use, and a build with
/// assertions aborts if there is no memory for that, which is likelier the longer a program has run.
pub fn start_engines(gpu: &'static Gpu) -> Result<()> {
    const SIZE: usize = 64;
    gpu.require_room(0)?;
    let (host, device) = (Block::coherent(gpu, SIZE)?, Block::on_device(gpu, SIZE)?);
    let on_host = Place::on_host(host.address());
    let on_device = Place {
        address: device.address(),
        on_host: false,
    };
    for (to, from) in [(on_device, on_host), (on_host, on_device)] {
        // SAFETY: both blocks have this size, and they are not freed after a wait that fails.
        unsafe { start_copy(gpu, to, from, SIZE, None) }?.wait()?;
    }
    Ok(())
}

/// # Safety
/// Both ranges are valid until the returned signal is done, and do not overlap.
unsafe fn start_copy(
    gpu: &'static Gpu,
    to: Place,
    from: Place,
    size: usize,
    after: Option<&Signal>,
) -> Result<Signal> {
    // ROCr chooses the engine by the two agents. Naming the GPU at both ends selects its copy
    // kernel, which can reach host memory too.
    let agent = |end: Place, other: Place| {
        if end.on_host && !other.on_host {
            gpu.agent.cpu
        } else {
            gpu.agent.handle
        }
    };
    // SAFETY: the caller's terms, and `start` keeps the signals.
    gpu.engines
        .start(&gpu.signals, after, |count, list, done| unsafe {
            call!(
                gpu.api,
                hsa_amd_memory_async_copy(
                    to.address,
                    agent(to, from),
                    from.address,
                    agent(from, to),
                    size,
                    count,
                    list,
                    done
                )
            )
        })
}

/// Rows at one end of a copy.
#[derive(Clone, Copy)]
pub struct Rows {
    pub start: Place,
    pub pitch: usize,
}

impl Rows {
    /// The rows in the form that the DMA engine takes, which is an aligned base and pitch with an
    /// offset into the row. It is `None` if they cannot be put in that form.
    fn for_engine(self, width: usize) -> Option<(sys::PitchedPointer, [u32; 3])> {
        let offset = self.start.address % 4;
        let rows = sys::PitchedPointer {
            base: self.start.address - offset,
            pitch: self.pitch,
            slice: 0,
        };
        (self.pitch.is_multiple_of(4) && offset as usize + width <= self.pitch)
            .then_some((rows, [offset as u32, 0, 0]))
    }
}

/// Copies that run one after another, after the queue's earlier work. When this is dropped, the
/// queue is made to wait for the last of them.
struct Chain<'a> {
    stream: &'a mut Stream,
    last: Signal,
    edge: Signal,
}

impl<'a> Chain<'a> {
    fn begin(stream: &'a mut Stream) -> Result<Self> {
        Ok(Self {
            last: stream.edge()?,
            edge: stream.prepare_barrier()?,
            stream,
        })
    }

    /// # Safety
    /// Both ranges are valid until the queue is past the chain, and do not overlap.
    unsafe fn copy(&mut self, to: Place, from: Place, size: usize) -> Result<()> {
        // SAFETY: the caller's terms.
        self.last = unsafe { start_copy(self.stream.gpu(), to, from, size, Some(&self.last)) }?;
        Ok(())
    }

    /// Copies `size` bytes, at most a chunk, that `produce` writes. A chain may do this once.
    ///
    /// # Safety
    /// The range is valid until the queue is past the chain.
    unsafe fn upload(
        &mut self,
        to: Place,
        size: usize,
        produce: impl FnOnce(&mut [u8]),
    ) -> Result<()> {
        let address = self.stream.stage(size)?;
        // SAFETY: the staged bytes are ours until the chain's edge has completed.
        unsafe {
            produce(std::slice::from_raw_parts_mut(host_pointer(address), size));
            self.copy(to, Place::on_host(address), size)
        }
    }

    /// Copies all rows with one command of the DMA engine. `None` if that cannot be done: the engine
    /// has limits on alignment and pitch, and some GPUs have none.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy), for each row.
    unsafe fn copy_rectangle(
        &mut self,
        to: Rows,
        from: Rows,
        width: usize,
        rows: usize,
    ) -> Option<()> {
        let direction = match (from.start.on_host, to.start.on_host) {
            (true, true) => return None,
            (true, false) => sys::HOST_TO_DEVICE,
            (false, true) => sys::DEVICE_TO_HOST,
            (false, false) => sys::DEVICE_TO_DEVICE,
        };
        let (gpu, range) = (
            self.stream.gpu(),
            [width.try_into().ok()?, rows.try_into().ok()?, 1],
        );
        let ((to, to_offset), (from, from_offset)) =
            (to.for_engine(width)?, from.for_engine(width)?);
        // SAFETY: the caller's terms, and `start` keeps the signals.
        let started =
            gpu.engines
                .start(&gpu.signals, Some(&self.last), |count, list, done| unsafe {
                    let agent = gpu.agent.handle;
                    call!(
                        gpu.api,
                        hsa_amd_memory_async_copy_rect(
                            &to,
                            &to_offset,
                            &from,
                            &from_offset,
                            &range,
                            agent,
                            direction,
                            count,
                            list,
                            done
                        )
                    )
                });
        self.last = started.ok()?;
        Some(())
    }
}

impl Drop for Chain<'_> {
    fn drop(&mut self) {
        self.stream
            .push_prepared_edge(self.edge.clone(), Some(self.last.clone()));
    }
}

/// # Safety
/// The terms of [`Queue::copy`](anyroc_core::Queue::copy).
pub unsafe fn copy(stream: &mut Stream, to: Place, from: Place, size: usize) -> Result<()> {
    // SAFETY: the caller's terms.
    unsafe { Chain::begin(stream)?.copy(to, from, size) }
}

/// # Safety
/// The terms of [`Queue::copy_2d`](anyroc_core::Queue::copy_2d).
pub unsafe fn copy_rows(
    stream: &mut Stream,
    to: Rows,
    from: Rows,
    width: usize,
    rows: usize,
) -> Result<()> {
    let mut chain = Chain::begin(stream)?;
    // SAFETY: the caller's terms cover every row.
    unsafe {
        if rows == 1 || (to.pitch, from.pitch) == (width, width) {
            return chain.copy(to.start, from.start, width * rows);
        }
        if chain.copy_rectangle(to, from, width, rows).is_some() {
            return Ok(());
        }
        (0..rows).try_for_each(|row| {
            chain.copy(
                to.start.skip(row * to.pitch),
                from.start.skip(row * from.pitch),
                width,
            )
        })
    }
}

/// Fills a range by uploading the pattern and doubling it with copies. ROCr's own fill is not used,
/// because it blocks the host and takes only patterns of 4 bytes.
///
/// # Safety
/// The terms of [`Queue::fill`](anyroc_core::Queue::fill).
pub unsafe fn fill(stream: &mut Stream, to: Place, size: usize, pattern: &[u8]) -> Result<()> {
    let (mut chain, seed) = (Chain::begin(stream)?, size.min(FILL_SEED));
    let repeat = |bytes: &mut [u8]| {
        bytes[..pattern.len()].copy_from_slice(pattern);
        doublings(pattern.len(), seed, seed)
            .for_each(|(filled, more)| bytes.copy_within(..more, filled));
    };
    // SAFETY: each copy stays inside the caller's range, and its source ends where its destination starts, or before.
    unsafe {
        chain.upload(to, seed, repeat)?;
        doublings(seed, size, size)
            .try_for_each(|(filled, more)| chain.copy(to.skip(filled), to, more))
    }
}

/// # Safety
/// The terms of [`Queue::write`](anyroc_core::Queue::write).
pub unsafe fn write(stream: &mut Stream, to: Place, from: &[u8]) -> Result<()> {
    from.chunks(STAGING_CHUNK)
        .enumerate()
        .try_for_each(|(index, chunk)| {
            let to = to.skip(index * STAGING_CHUNK);
            // SAFETY: the chunk's place lies in the caller's range.
            unsafe {
                Chain::begin(stream)?
                    .upload(to, chunk.len(), |staged| staged.copy_from_slice(chunk))
            }
        })
}

/// Copies to the host. It waits for the queue on the host first, so that it does not hold up a copy
/// engine, which other queues share.
///
/// # Safety
/// The terms of [`Queue::read`](anyroc_core::Queue::read).
pub unsafe fn read(stream: &mut Stream, to: &mut [MaybeUninit<u8>], from: Place) -> Result<()> {
    let take = |to: &mut [MaybeUninit<u8>], address| {
        // SAFETY: the address is host memory with that many bytes, which the device has finished writing.
        unsafe { ptr::copy_nonoverlapping(host_pointer(address), to.as_mut_ptr().cast(), to.len()) }
    };
    stream.drain()?;
    if from.on_host {
        take(to, from.address);
        return Ok(());
    }
    let (gpu, staging, size) = (
        stream.gpu(),
        Place::on_host(stream.staging_address()?),
        to.len(),
    );
    let slot = |index: usize| staging.skip(index % 2 * STAGING_CHUNK);
    let fetch = |index: usize| {
        let offset = index * STAGING_CHUNK;
        // SAFETY: the chunk lies in the caller's range, its slot is free, and the loop waits for each copy.
        unsafe {
            start_copy(
                gpu,
                slot(index),
                from.skip(offset),
                STAGING_CHUNK.min(size - offset),
                None,
            )
        }
    };
    let mut arriving = fetch(0)?;
    for (index, chunk) in to.chunks_mut(STAGING_CHUNK).enumerate() {
        arriving.wait()?;
        if (index + 1) * STAGING_CHUNK < size {
            arriving = fetch(index + 1)?;
        }
        take(chunk, slot(index).address);
    }
    Ok(())
}
