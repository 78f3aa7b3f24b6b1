//! Shares a few hardware queues among any number of queues.
//!
//! A card has as few as four hardware queues for all processes, and is reported to hang past them.
//!
//! **Deadlock.** A packet only ever waits for work that was submitted before it, and each hardware
//! queue keeps the order of submission. So the oldest unfinished packet can always run, whoever
//! shares its ring. Nobody holds a stream's lock during a wait, except for room in that same stream.

use std::cell::Cell;
use std::env;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use anyroc_core::{Error, ErrorKind, Result};
use anyroc_support::lock;

use crate::biased_mutex::{BiasedMutex, Guard, Role};
use crate::gpu::Gpu;
use crate::stream::Stream;

/// The variable by which HIP's users set the same limit.
const LIMIT_VARIABLE: &str = "GPU_MAX_HW_QUEUES";

/// The streams of one GPU. Each has one reference here and one in each of its seats, and those
/// counts change only under this lock.
#[derive(Default)]
pub struct StreamPool(Mutex<Vec<Arc<BiasedMutex<Stream>>>>);

/// One queue's right to use a stream.
pub struct Seat {
    gpu: &'static Gpu,
    stream: ManuallyDrop<Arc<BiasedMutex<Stream>>>,
    role: Role,
    /// An owner must be on one thread at a time.
    _not_sync: PhantomData<Cell<()>>,
}

fn most_hardware_queues(gpu: &Gpu) -> usize {
    // HIP's default is 4. ROCr keeps one more for itself, and gfx12 has only 4 in all.
    let default = if gpu.is_gfx12() { 3 } else { 4 };
    let asked = env::var(LIMIT_VARIABLE).ok();
    let asked = asked.and_then(|text| text.trim().parse().ok());
    asked.filter(|&count| count > 0).unwrap_or(default)
}

impl Seat {
    /// A seat on a new stream with `ring_size` slots or, at the limit, on the one with the fewest users.
    pub fn take(gpu: &'static Gpu, ring_size: u32) -> Result<Self> {
        let (limit, mut streams) = (most_hardware_queues(gpu), lock(&gpu.streams.0));
        // Of equals this is the newest, so that the first queues stay alone for longest.
        let least_used = streams
            .iter()
            .rev()
            .min_by_key(|stream| Arc::strong_count(stream));
        let (stream, role) = match least_used {
            Some(stream) if streams.len() >= limit => {
                stream.share().map_err(|cause| {
                    let message = format!("cannot share a hardware queue: membarrier: {cause}");
                    Error::new(ErrorKind::Unsupported, message).with_source(cause)
                })?;
                (Arc::clone(stream), Role::Guest)
            }
            _ => {
                let may_create = streams.len() + lock(&gpu.spare_queues).len() < limit;
                let stream = Arc::new(BiasedMutex::new(Stream::new(gpu, ring_size, may_create)?));
                streams.push(Arc::clone(&stream));
                (stream, Role::Owner)
            }
        };
        Ok(Self {
            gpu,
            stream: ManuallyDrop::new(stream),
            role,
            _not_sync: PhantomData,
        })
    }

    #[inline]
    pub fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    #[inline]
    pub fn stream(&mut self) -> Guard<'_, Stream> {
        // SAFETY: a stream has one owner, whom the guard borrows, and it was shared for each guest.
        unsafe { self.stream.lock(self.role) }
    }

    /// Whether a copy or an event could be added now without a wait.
    pub fn has_room(&self) -> bool {
        // SAFETY: as above, since the seat is on one thread and the guard ends here.
        let stream = unsafe { self.stream.try_lock(self.role) };
        // Another seat holds the lock for long only if the ring is full, which cannot be told from here.
        stream.is_some_and(|stream| stream.has_room())
    }
}

impl Drop for Seat {
    /// The last user closes the stream under the pool's lock, so that its hardware queue is always counted.
    fn drop(&mut self) {
        let mut streams = lock(&self.gpu.streams.0);
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::drop(&mut self.stream) };
        streams.retain(|stream| Arc::strong_count(stream) > 1);
    }
}
