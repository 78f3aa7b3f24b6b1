//! A point in a queue.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyroc_core::{Error, ErrorKind, Event, Result, downcast};
use anyroc_support::lock;

#[derive(Clone, Default)]
pub(crate) struct EmuEvent(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// When the queue got here, or the error with which the device was lost before that.
    outcome: Mutex<Option<Result<Instant>>>,
    reached: Condvar,
}

impl EmuEvent {
    pub(crate) fn complete(&self, outcome: Result<()>) {
        *lock(&self.0.outcome) = Some(outcome.map(|()| Instant::now()));
        self.0.reached.notify_all();
    }

    fn time(&self) -> Result<Option<Instant>> {
        lock(&self.0.outcome).clone().transpose()
    }
}

// SAFETY: a queue's thread completes it after all earlier work, and the lock publishes the writes.
unsafe impl Event for EmuEvent {
    fn is_done(&self) -> Result<bool> {
        Ok(self.time()?.is_some())
    }

    fn wait(&self) -> Result<()> {
        drop(
            self.0
                .reached
                .wait_while(lock(&self.0.outcome), |outcome| outcome.is_none()),
        );
        self.time().map(drop)
    }

    fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        let waited = self
            .0
            .reached
            .wait_timeout_while(lock(&self.0.outcome), timeout, |outcome| outcome.is_none());
        drop(waited.unwrap_or_else(PoisonError::into_inner));
        self.is_done()
    }

    fn elapsed_since(&self, earlier: &dyn Event) -> Result<Duration> {
        match (downcast::<Self>(earlier)?.time()?, self.time()?) {
            (Some(start), Some(end)) => Ok(end.saturating_duration_since(start)),
            _ => Err(Error::new(
                ErrorKind::InvalidArgument,
                "an event has no time until it is done",
            )),
        }
    }
}
