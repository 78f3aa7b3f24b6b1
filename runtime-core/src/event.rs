//! A point in a queue.

use std::any::Any;
use std::time::{Duration, Instant};

use crate::error::Result;

/// A point in a queue. It may outlive the queue, and may be dropped before it is done.
///
/// # Safety
/// See [`Backend`](crate::Backend).
pub unsafe trait Event: Any + Send + Sync {
    /// Whether it has been reached, without blocking. An error is
    /// [`DeviceLost`](crate::ErrorKind::DeviceLost) only if the device runs nothing any more.
    fn is_done(&self) -> Result<bool>;

    /// Blocks until it has been reached.
    fn wait(&self) -> Result<()>;

    /// Blocks until it has been reached, or for `timeout`; says which.
    fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        const LONGEST_NAP: Duration = Duration::from_millis(1);
        let (start, mut waited) = (Instant::now(), Duration::ZERO);
        while !self.is_done()? {
            if waited >= timeout {
                return Ok(false);
            }
            std::thread::sleep((waited / 8).min(LONGEST_NAP).min(timeout - waited));
            // Before the poll, or a thread that is held up would give up on a stale answer.
            waited = start.elapsed();
        }
        Ok(true)
    }

    /// The device's time from `earlier` to this event, or zero if that is negative. Both are timed
    /// and done.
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
            std::thread::sleep(2 * TIMEOUT);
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
