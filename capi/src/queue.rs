//! Queues.

use anyroc::Queue;

use crate::boundary::{NewHandle, borrow, call, release};
use crate::device::anyroc_device;
use crate::status::anyroc_status;

/// An in-order queue of work for a device, which HIP calls a stream. Different queues run side by
/// side, except that a use of a buffer waits, on the device, for those that it conflicts with.
pub struct anyroc_queue(pub(crate) Queue);

/// Creates a queue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_create(
    device: *mut anyroc_device,
    queue: *mut *mut anyroc_queue,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(queue, "queue")?;
        out.give(anyroc_queue(borrow(device, "device")?.inner.queue()?))
    })
}

/// Creates a queue that never waits for another by itself, and that no other waits for. Where it and
/// another use the same bytes and one of them writes, you order them, with anyroc_queue_wait_for or by
/// waiting on the host. Allocating a buffer counts as a write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_create_unordered(
    device: *mut anyroc_device,
    queue: *mut *mut anyroc_queue,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(queue, "queue")?;
        let device = &borrow(device, "device")?.inner;
        out.give(anyroc_queue(device.unordered_queue()?))
    })
}

/// Releases a queue. Its work goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_release(queue: *mut anyroc_queue) -> anyroc_status {
    release(queue, "queue")
}

/// Gives a new handle to the device of a queue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_get_device(
    queue: *const anyroc_queue,
    device: *mut *mut anyroc_device,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(device, "device")?;
        out.give(borrow(queue, "queue")?.0.device().clone().into())
    })
}

/// Makes sure that the work so far will start, which a driver may otherwise hold back. Events and
/// all calls that wait do this themselves.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_flush(queue: *mut anyroc_queue) -> anyroc_status {
    call(|| borrow(queue, "queue")?.0.flush())
}

/// Waits for the work so far. A kernel's fault is reported here at the latest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_finish(queue: *mut anyroc_queue) -> anyroc_status {
    call(|| borrow(queue, "queue")?.0.finish())
}
