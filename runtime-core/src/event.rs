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
        let start = Instant::now();
        while !self.is_done()? {
            let waited = start.elapsed();
            if waited >= timeout {
                return Ok(false);
            }
            std::thread::sleep((waited / 8).min(LONGEST_NAP).min(timeout - waited));
        }
        Ok(true)
    }

    /// The device's time from `earlier` to this event, or zero if that is negative. Both are timed
    /// and done.
    fn elapsed_since(&self, earlier: &dyn Event) -> Result<Duration>;
}
