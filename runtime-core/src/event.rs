//! A point in a queue.

use std::any::Any;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{Error, ErrorKind, Result};

/// What [`Event::notify`] calls, with the result that [`Event::wait`] would give.
pub type Notice = Box<dyn FnOnce(Result<()>) + Send>;

/// A fence: a point in a queue that the host or another queue can wait for. It may outlive the queue, and may be dropped before it is done.
///
/// # Safety
/// The facade frees memory and hands it to the host on the word of an event, so these must hold:
/// - It is reported as done only when all the work that was submitted to its queue before it has
///   finished, and that work's writes are visible to the host and to the device's other queues.
/// - Once it is done, it stays done.
/// - An error is [`DeviceLost`](crate::ErrorKind::DeviceLost) only if the device will never touch
///   memory again, because the facade then releases everything.
/// - Dropping it while it is pending disturbs neither its queue nor a queue that waits for it.
pub unsafe trait Event: Any + Send + Sync {
    /// Returns whether the queue has reached it, without blocking.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, or the
    /// driver's failure.
    fn is_done(&self) -> Result<bool>;

    /// Blocks until it has been reached.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, or the
    /// driver's failure.
    fn wait(&self) -> Result<()>;

    /// Blocks until it has been reached or `timeout` has passed, and returns whether it was reached.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, or the
    /// driver's failure.
    fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        const LONGEST_NAP: Duration = Duration::from_millis(1);
        let (start, mut waited) = (Instant::now(), Duration::ZERO);
        while !self.is_done()? {
            if waited >= timeout {
                return Ok(false);
            }
            thread::sleep((waited / 8).min(LONGEST_NAP).min(timeout - waited));
            // The clock is read before the next poll. Otherwise a thread that was descheduled
            // could report a timeout on the strength of an old answer.
            waited = start.elapsed();
        }
        Ok(true)
    }

    /// Has `notice` called once, when the event is done or the device has failed, and returns at once.
    ///
    /// The call comes from another thread, which holds no lock and has dropped its handle to the
    /// event, so `notice` may use or drop any object of the device. The default gives each notice a
    /// thread of its own.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if no thread can be started. `notice` is then
    /// dropped without a call.
    fn notify(self: Arc<Self>, notice: Notice) -> Result<()> {
        let watch = move || {
            let outcome = self.wait();
            drop(self);
            notice(outcome);
        };
        let builder = thread::Builder::new().name("anyroc-notice".into());
        builder.spawn(watch).map(drop).map_err(|cause| {
            let message = format!("cannot start a thread to wait for an event: {cause}");
            Error::new(ErrorKind::OutOfMemory, message).with_source(cause)
        })
    }

    /// The device's time from `earlier` to this event, or zero if that is negative. Both are timed
    /// and done.
    ///
    /// # Errors
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) if the device has faulted or stopped, or the
    /// driver's failure.
    fn elapsed_since(&self, earlier: &dyn Event) -> Result<Duration>;
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    use super::*;

    const TIMEOUT: Duration = Duration::from_millis(1);

    /// Is reached just after the first poll, whose caller is then held up.
    struct Overtaken(AtomicBool);

    // SAFETY: it stands for no work.
    unsafe impl Event for Overtaken {
        fn is_done(&self) -> Result<bool> {
            let was_done = self.0.swap(true, SeqCst);
            thread::sleep(2 * TIMEOUT);
            Ok(was_done)
        }

        fn wait(&self) -> Result<()> {
            unreachable!()
        }

        fn elapsed_since(&self, _: &dyn Event) -> Result<Duration> {
            unreachable!()
        }
    }

    #[test]
    fn a_wait_times_out_only_on_a_poll_after_its_deadline() {
        assert!(Overtaken(false.into()).wait_timeout(TIMEOUT).unwrap());
        assert!(
            !Overtaken(false.into())
                .wait_timeout(Duration::ZERO)
                .unwrap()
        );
    }
}
