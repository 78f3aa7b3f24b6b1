//! Events, timestamps and callbacks.

use std::ffi::c_void;
use std::time::Duration;

use anyroc::Event;

use crate::boundary::{NewHandle, Out, UserData, borrow, call, refuse_null, release, report};
use crate::queue::anyroc_queue;
use crate::status::anyroc_status;

/// A point in a queue, which is done when all the work before it is.
pub struct anyroc_event(pub(crate) Event);

/// Told that an event is done, with what anyroc_event_wait would return. After a failure,
/// anyroc_last_error_message has the message.
///
/// It is called on a thread of anyroc's, and may use and release any handle. It should not block,
/// because the other callbacks of that queue wait for it.
pub type anyroc_done_callback =
    Option<unsafe extern "C" fn(user_data: *mut c_void, status: anyroc_status)>;

/// Records an event that is done when all the work in the queue so far is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_event(
    queue: *mut anyroc_queue,
    event: *mut *mut anyroc_event,
) -> anyroc_status {
    call(|| NewHandle::at(event, "event")?.give(anyroc_event(borrow(queue, "queue")?.0.event()?)))
}

/// Records an event that also notes the device's clock, for anyroc_event_elapsed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_timestamp(
    queue: *mut anyroc_queue,
    event: *mut *mut anyroc_event,
) -> anyroc_status {
    call(|| {
        let out = NewHandle::at(event, "event")?;
        out.give(anyroc_event(borrow(queue, "queue")?.0.timestamp()?))
    })
}

/// Makes the queue's later work wait for an event of any device. The host does not wait, unless the
/// queue is of "hip" and the event is of another backend.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_queue_wait_for(
    queue: *mut anyroc_queue,
    event: *const anyroc_event,
) -> anyroc_status {
    call(|| {
        let queue = &borrow(queue, "queue")?.0;
        queue.wait_for(&borrow(event, "event")?.0)
    })
}

/// Releases an event. Its callbacks are still called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_event_release(event: *mut anyroc_event) -> anyroc_status {
    release(event, "event")
}

/// Says whether an event is done, without waiting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_event_is_done(
    event: *const anyroc_event,
    is_done: *mut bool,
) -> anyroc_status {
    call(|| Out::at(is_done, "is_done")?.give(borrow(event, "event")?.0.is_done()?))
}

/// Waits until an event is done.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_event_wait(event: *const anyroc_event) -> anyroc_status {
    call(|| borrow(event, "event")?.0.wait())
}

/// Waits until an event is done or the time has passed, and says whether it is done.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_event_wait_timeout(
    event: *const anyroc_event,
    nanoseconds: u64,
    is_done: *mut bool,
) -> anyroc_status {
    call(|| {
        let (out, event) = (Out::at(is_done, "is_done")?, &borrow(event, "event")?.0);
        out.give(event.wait_timeout(Duration::from_nanos(nanoseconds))?)
    })
}

/// Waits for two timestamps of one device, and gives the device's time between them. That is 0 if
/// `start` is in fact the later one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_event_elapsed(
    start: *const anyroc_event,
    end: *const anyroc_event,
    nanoseconds: *mut u64,
) -> anyroc_status {
    call(|| {
        let out = Out::at(nanoseconds, "nanoseconds")?;
        let (start, end) = (&borrow(start, "start")?.0, &borrow(end, "end")?.0);
        let elapsed = end.elapsed_since(start)?;
        out.give(elapsed.as_nanos().try_into().unwrap_or(u64::MAX))
    })
}

/// Has `callback` called once when an event is done, and returns at once. If this call fails, the
/// callback is never called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyroc_event_on_done(
    event: *const anyroc_event,
    callback: anyroc_done_callback,
    user_data: *mut c_void,
) -> anyroc_status {
    call(|| {
        // The callback may release the handle before this call returns.
        let event = borrow(event, "event")?.0.clone();
        let callback = callback.ok_or_else(|| refuse_null("callback"))?;
        let user_data = UserData::new(user_data);
        event.on_done(move |outcome| callback(user_data.get(), report(outcome)))
    })
}
