//! Batches and graphs.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyroc::{Batch, Device, Result, Step};

use crate::argument::{CheckedArg, CheckedArgs, anyroc_arg, anyroc_variable};
use crate::boundary::{NewHandle, Out, borrow, call, refuse, release};
use crate::buffer::anyroc_buffer;
use crate::copy::{filling, whole_sides};
use crate::device::anyroc_device;
use crate::event::anyroc_event;
use crate::kernel::anyroc_kernel;
use crate::launch::{anyroc_grid, grid_of};
use crate::queue::anyroc_queue;
use crate::status::anyroc_status;

/// Launches, copies and fills that are checked once, and then replayed as cheaply as the backend can.
/// It keeps the buffers and the programs that it uses alive.
pub struct anyroc_batch {
    recorded: Mutex<Recorded>,
    /// Set while the caller's callback runs under that lock.
    is_capturing: AtomicBool,
}

/// Names a launch or a timestamp of one batch. It is never 0, and needs no release.
pub type anyroc_step = u64;

struct Recorded {
    batch: Batch,
    steps: HashMap<anyroc_step, Step>,
}

impl Recorded {
    fn name(&mut self, step: Step) -> anyroc_step {
        // Numbered across the process, so that another batch's step is refused.
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        self.steps.insert(number, step);
        number
    }

    fn step(&self, number: anyroc_step) -> Result<Step> {
        self.steps.get(&number).copied().ok_or_else(|| {
            refuse(format!(
                "expected `step` to come from a launch or a timestamp of this batch, but it is {number}"
            ))
        })
    }
}

impl anyroc_batch {
    fn lock(&self) -> Result<MutexGuard<'_, Recorded>> {
        if self.is_capturing.load(Ordering::Acquire) {
            return Err(refuse(
                "a batch cannot be used until its anyroc_batch_capture has returned",
            ));
        }
        Ok((self.recorded.lock()).unwrap_or_else(PoisonError::into_inner))
    }

    /// Runs `capture`, which calls the application. A use of this batch from there is refused.
    pub(crate) fn capturing(&self, capture: impl FnOnce(&mut Batch) -> Result<()>) -> Result<()> {
        let mut recorded = self.lock()?;
        self.is_capturing.store(true, Ordering::Release);
        let outcome = capture(&mut recorded.batch);
        self.is_capturing.store(false, Ordering::Release);
        outcome
    }
}

unsafe fn create(
    device: *mut anyroc_device,
    batch: *mut *mut anyroc_batch,
    make: fn(&Device) -> Batch,
) -> anyroc_status {
    call(|| {
        NewHandle::at(batch, "batch")?.give(anyroc_batch {
            recorded: Mutex::new(Recorded {
                batch: make(&borrow(device, "device")?.inner),
                steps: HashMap::new(),
            }),
            is_capturing: AtomicBool::new(false),
        })
    })
}

/// Creates an empty batch, whose steps run in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_batch_create(
    device: *mut anyroc_device,
    batch: *mut *mut anyroc_batch,
) -> anyroc_status {
    create(device, batch, Device::batch)
}

/// Creates an empty graph, which is a batch whose steps are ordered only by their buffers. A step
/// follows an earlier one if they use the same bytes and one of them may write. Pass inputs as
/// read-only, and outputs as slices that do not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_batch_create_graph(
    device: *mut anyroc_device,
    batch: *mut *mut anyroc_batch,
) -> anyroc_status {
    create(device, batch, Device::graph)
}

/// Releases a batch. Replays of it go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_batch_release(batch: *mut anyroc_batch) -> anyroc_status {
    release(batch, "batch")
}

/// Checks a launch, as anyroc_queue_launch does, and records it. `step` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_batch_launch(
    batch: *mut anyroc_batch,
    kernel: *const anyroc_kernel,
    grid: *const anyroc_grid,
    args: *const anyroc_arg,
    arg_count: usize,
    step: *mut anyroc_step,
) -> anyroc_status {
    call(|| {
        let (batch, kernel) = (borrow(batch, "batch")?, &borrow(kernel, "kernel")?.inner);
        let (grid, args) = (grid_of(grid)?, CheckedArgs::of(args, arg_count)?);
        let mut recorded = batch.lock()?;
        let new = recorded.batch.launch(kernel, grid, args.get())?;
        Out::optional(step).map_or(Ok(()), |out| out.give(recorded.name(new)))
    })
}

/// Records a copy between two buffers of the batch's device, as anyroc_queue_copy takes them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_batch_copy(
    batch: *mut anyroc_batch,
    to: *mut anyroc_buffer,
    from: *const anyroc_buffer,
) -> anyroc_status {
    call(|| {
        let (batch, (to, from)) = (borrow(batch, "batch")?, whole_sides(to, from)?);
        batch.lock()?.batch.copy(to, from)
    })
}

/// Records a fill, as anyroc_queue_fill takes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_batch_fill(
    batch: *mut anyroc_batch,
    buffer: *mut anyroc_buffer,
    value: *const c_void,
    size: usize,
) -> anyroc_status {
    call(|| {
        let (batch, (buffer, value)) = (borrow(batch, "batch")?, filling(buffer, value, size)?);
        batch.lock()?.batch.fill_with(buffer, value)
    })
}

/// Records a copy of `from` into a new buffer in host memory, and gives that buffer. It holds zeros
/// until the first replay. anyroc_buffer_map waits for the latest replay, and shows the result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_batch_read_back(
    batch: *mut anyroc_batch,
    from: *const anyroc_buffer,
    buffer: *mut *mut anyroc_buffer,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(buffer, "buffer")?;
        let (batch, from) = (borrow(batch, "batch")?, &borrow(from, "from")?.0);
        let copy = batch.lock()?.batch.read_back(from)?;
        out.give(anyroc_buffer(copy.with_element(from.element())?))
    })
}

/// Records a point at which each replay notes the device's clock. It follows all earlier steps and
/// precedes all later ones, in a graph too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_batch_timestamp(
    batch: *mut anyroc_batch,
    step: *mut anyroc_step,
) -> anyroc_status {
    call(|| {
        let out = Out::at(step, "step")?;
        let mut recorded = borrow(batch, "batch")?.lock()?;
        let new = recorded.batch.timestamp();
        out.give(recorded.name(new))
    })
}

/// Gives the event of a timestamp in the latest replay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_batch_get_event(
    batch: *const anyroc_batch,
    step: anyroc_step,
    event: *mut *mut anyroc_event,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(event, "event")?;
        let recorded = borrow(batch, "batch")?.lock()?;
        out.give(anyroc_event(recorded.batch.event(recorded.step(step)?)?))
    })
}

/// Gives a recorded launch a new grid and new arguments. Replays that have been started keep the old
/// ones. After a failure the launch is as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_batch_update(
    batch: *mut anyroc_batch,
    step: anyroc_step,
    grid: *const anyroc_grid,
    args: *const anyroc_arg,
    arg_count: usize,
) -> anyroc_status {
    call(|| {
        let mut recorded = borrow(batch, "batch")?.lock()?;
        let (grid, args) = (grid_of(grid)?, CheckedArgs::of(args, arg_count)?);
        let step = recorded.step(step)?;
        recorded.batch.update(step, grid, args.get())
    })
}

/// As anyroc_batch_update, but it changes only the argument at `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_batch_set_argument(
    batch: *mut anyroc_batch,
    step: anyroc_step,
    index: usize,
    value: *const anyroc_arg,
) -> anyroc_status {
    call(|| {
        let mut recorded = borrow(batch, "batch")?.lock()?;
        let (value, step) = (CheckedArg::of(value, "value")?, recorded.step(step)?);
        recorded.batch.set_argument(step, index, value.single()?)
    })
}

/// Gives a variable a new value in every step of this batch that has it. Replays that have been
/// started keep the old one. After a failure all steps are as they were.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_batch_set_variable(
    batch: *mut anyroc_batch,
    variable: *const anyroc_variable,
    value: *const anyroc_arg,
) -> anyroc_status {
    call(|| {
        let (batch, variable) = (borrow(batch, "batch")?, &borrow(variable, "variable")?.0);
        let value = CheckedArg::of(value, "value")?;
        batch.lock()?.batch.set(variable, value.single()?)
    })
}

/// Starts the work of a batch on any queue of its device. An earlier replay may still be running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_replay(
    queue: *mut anyroc_queue,
    batch: *mut anyroc_batch,
) -> anyroc_status {
    call(|| {
        let (queue, batch) = (&borrow(queue, "queue")?.0, borrow(batch, "batch")?);
        queue.replay(&mut batch.lock()?.batch)
    })
}
