//! A thread that exists only while it has jobs.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use anyroc_core::{Error, ErrorKind, Result};

use crate::lock;

/// How long the thread sleeps for another job before it ends.
const LINGER: Duration = Duration::from_secs(1);

/// Runs jobs one after another, in the order in which they were given. Dropping it never waits, and
/// the jobs that it has still run.
pub struct Worker {
    name: &'static str,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    is_busy: bool,
    has_thread: bool,
    is_closed: bool,
}

impl Worker {
    /// A worker whose thread will have this name.
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            shared: Arc::default(),
        }
    }

    /// Adds a job. If it panics, the later ones still run.
    ///
    /// # Errors
    /// [`OutOfMemory`](ErrorKind::OutOfMemory) if no thread can be started. The job is then dropped.
    pub fn run(&self, job: impl FnOnce() + Send + 'static) -> Result<()> {
        let mut state = lock(&self.shared.state);
        if !state.has_thread {
            let shared = Arc::clone(&self.shared);
            let builder = thread::Builder::new().name(self.name.into());
            builder.spawn(move || shared.serve()).map_err(|cause| {
                let message = format!("cannot start the thread {}: {cause}", self.name);
                Error::new(ErrorKind::OutOfMemory, message).with_source(cause)
            })?;
            state.has_thread = true;
        }
        state.jobs.push_back(Box::new(job));
        drop(state);
        self.shared.changed.notify_one();
        Ok(())
    }

    /// Whether every job so far has finished.
    pub fn is_idle(&self) -> bool {
        let state = lock(&self.shared.state);
        state.jobs.is_empty() && !state.is_busy
    }
}

impl Shared {
    fn serve(&self) {
        loop {
            let mut state = lock(&self.state);
            state.is_busy = false;
            let has_to_wait = |state: &mut State| state.jobs.is_empty() && !state.is_closed;
            let waited = self.changed.wait_timeout_while(state, LINGER, has_to_wait);
            (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
            let Some(job) = state.jobs.pop_front() else {
                state.has_thread = false;
                return;
            };
            state.is_busy = true;
            drop(state);
            // The panic hook has already reported it.
            drop(catch_unwind(AssertUnwindSafe(job)));
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        lock(&self.shared.state).is_closed = true;
        self.shared.changed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn jobs_run_in_order_after_a_panic_and_after_the_drop() {
        let (worker, (open, gate), (send, received)) =
            (Worker::new("test"), mpsc::channel(), mpsc::channel());
        assert!(worker.is_idle());
        worker.run(move || gate.recv().unwrap()).unwrap();
        worker.run(|| panic!("on purpose")).unwrap();
        for number in 0..100 {
            let send = send.clone();
            worker.run(move || send.send(number).unwrap()).unwrap();
        }
        assert!(!worker.is_idle());
        drop((worker, send));
        open.send(()).unwrap();
        assert!(received.iter().eq(0..100));
    }
}
