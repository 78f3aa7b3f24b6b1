//! A point in a queue.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyroc_core::{Error, ErrorKind, Event, Notice, Result, downcast};
use anyroc_support::{Ticket, lock};

use crate::checks::Trail;

#[derive(Clone)]
pub(crate) struct EmuEvent {
    shared: Arc<Shared>,
    ticket: Ticket,
}

#[derive(Default)]
struct Shared {
    /// When the queue got here, or the error with which the device was lost before that.
    outcome: Mutex<Option<Result<Instant>>>,
    reached: Condvar,
    trail: Trail,
}

impl EmuEvent {
    pub(crate) fn new(ticket: Ticket) -> Self {
        let shared = Arc::default();
        Self { shared, ticket }
    }

    pub(crate) fn complete(&self, outcome: Result<()>) {
        *lock(&self.shared.outcome) = Some(outcome.map(|()| Instant::now()));
        self.shared.reached.notify_all();
    }

    /// Under the checker, the findings of the work before it.
    pub(crate) fn trail(&self) -> &Trail {
        &self.shared.trail
    }

    fn time(&self) -> Result<Option<Instant>> {
        lock(&self.shared.outcome).clone().transpose()
    }
}

// SAFETY: a queue's thread completes it after all earlier work, and the lock publishes the writes.
unsafe impl Event for EmuEvent {
    fn is_done(&self) -> Result<bool> {
        Ok(self.time()?.is_some())
    }

    fn wait(&self) -> Result<()> {
        drop(
            self.shared
                .reached
                .wait_while(lock(&self.shared.outcome), |outcome| outcome.is_none()),
        );
        self.time().map(drop)
    }

    fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        let waited = self.shared.reached.wait_timeout_while(
            lock(&self.shared.outcome),
            timeout,
            |outcome| outcome.is_none(),
        );
        drop(waited.unwrap_or_else(PoisonError::into_inner));
        self.is_done()
    }

    fn notify(self: Arc<Self>, notice: Notice) -> Result<()> {
        self.ticket.clone().notify(self, notice)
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
