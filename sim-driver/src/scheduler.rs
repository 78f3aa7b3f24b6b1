//! The set of queues, their threads, and the one thread that watches all doorbells.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock, RwLock};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crate::errno::Errno;
use crate::machine::Machine;
use crate::memory::DOORBELLS;
use crate::queue::{Engine, Queue, Ring, poll_interval};
use crate::{interrupt, report};

pub struct Scheduler {
    machine: &'static Machine,
    queues: RwLock<BTreeMap<u32, Running>>,
    watcher: OnceLock<JoinHandle<()>>,
}

struct Running {
    queue: Arc<Queue>,
    thread: JoinHandle<()>,
}

impl Scheduler {
    pub fn new(machine: &'static Machine) -> Self {
        Self {
            machine,
            queues: RwLock::default(),
            watcher: OnceLock::new(),
        }
    }

    /// Returns the queue's ID, which is also the number of its doorbell.
    pub fn create(&'static self, gpu: usize, engine: Engine, ring: Ring) -> Result<u32, Errno> {
        let mut queues = self.queues.write().unwrap();
        let id = (0..DOORBELLS)
            .find(|id| !queues.contains_key(id))
            .ok_or(Errno(libc::ENOMEM))?;
        let queue = Arc::new(Queue::new(self.machine, id, gpu, engine, ring));
        let own = Arc::clone(&queue);
        queues.insert(
            id,
            Running {
                queue,
                thread: spawn("sim-queue", move || own.run()),
            },
        );
        self.watcher
            .get_or_init(|| spawn("sim-doorbells", move || self.watch()))
            .thread()
            .unpark();
        Ok(id)
    }

    /// Cancels whatever the queue is running, and returns once it touches no memory.
    pub fn destroy(&self, id: u32) -> Result<(), Errno> {
        let Running { queue, thread } = self
            .queues
            .write()
            .unwrap()
            .remove(&id)
            .ok_or(Errno(libc::EINVAL))?;
        queue.stopping.store(true, SeqCst);
        thread.thread().unpark();
        thread.join().map_err(|_| Errno(libc::EIO))
    }

    pub fn set_suspended(&self, id: u32, suspended: bool) -> Result<(), Errno> {
        let queues = self.queues.read().unwrap();
        let Running { queue, .. } = queues.get(&id).ok_or(Errno(libc::EINVAL))?;
        queue.suspended.store(suspended, SeqCst);
        queue.wake();
        Ok(())
    }

    pub fn set_paused(&self, paused: bool) {
        self.machine.paused.store(paused, SeqCst);
        self.poll();
        self.for_each(Queue::wake);
        if let Some(watcher) = self.watcher.get() {
            watcher.thread().unpark();
        }
    }

    /// A paused null device does not poll the rings at all, so that it does not disturb a
    /// benchmark's CPU caches.
    fn is_dormant(&self) -> bool {
        self.machine.settings.null && self.machine.paused.load(SeqCst)
    }

    /// Looks at every doorbell. Returns whether there was new work.
    pub fn poll(&self) -> bool {
        let mut news = false;
        if !self.is_dormant() {
            self.for_each(|queue| news |= queue.poll());
        }
        news
    }

    fn for_each(&self, visit: impl FnMut(&Queue)) {
        self.queues
            .read()
            .unwrap()
            .values()
            .map(|running| &*running.queue)
            .for_each(visit);
    }

    fn watch(&self) {
        let mut last_work = Instant::now();
        loop {
            if interrupt::is_pending() {
                self.for_each(|queue| queue.stopping.store(true, SeqCst));
            }
            if self.is_dormant() || self.queues.read().unwrap().is_empty() {
                thread::park();
                last_work = Instant::now();
            } else if self.poll() {
                last_work = Instant::now();
            }
            thread::park_timeout(poll_interval(last_work));
        }
    }
}

/// A device thread that died quietly would leave the host waiting for ever.
fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    let guarded = move || {
        if panic::catch_unwind(AssertUnwindSafe(body)).is_err() {
            report::fail(format_args!("a thread of the simulated device panicked"));
        }
    };
    let thread = thread::Builder::new().name(name.to_owned()).spawn(guarded);
    thread.unwrap_or_else(|error| report::fail(format_args!("cannot start a thread: {error}")))
}
