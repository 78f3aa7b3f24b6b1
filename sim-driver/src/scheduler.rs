//! The set of queues, their threads, and the one thread that watches all doorbells.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, RwLock};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crate::driver::{Driver, Errno};
use crate::memory::DOORBELLS;
use crate::queue::{Engine, Queue, Ring, poll_interval};
use crate::report;

#[derive(Default)]
pub struct Scheduler {
    queues: RwLock<BTreeMap<u32, Running>>,
    watcher: OnceLock<JoinHandle<()>>,
    paused: AtomicBool,
}

struct Running {
    queue: Arc<Queue>,
    thread: JoinHandle<()>,
}

impl Scheduler {
    /// Returns the queue's ID, which is also the number of its doorbell.
    pub fn create(
        &self,
        driver: &'static Driver,
        gpu: usize,
        engine: Engine,
        ring: Ring,
    ) -> Result<u32, Errno> {
        let mut queues = self.queues.write().unwrap();
        let id = (0..DOORBELLS)
            .find(|id| !queues.contains_key(id))
            .ok_or(Errno(libc::ENOMEM))?;
        let queue = Arc::new(Queue::new(driver, id, gpu, engine, ring));
        let own = Arc::clone(&queue);
        queues.insert(
            id,
            Running {
                queue,
                thread: spawn("sim-queue", move || own.run()),
            },
        );
        self.watcher
            .get_or_init(|| spawn("sim-doorbells", move || driver.scheduler.watch(driver)))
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

    pub fn is_paused(&self) -> bool {
        self.paused.load(SeqCst)
    }

    pub fn set_paused(&self, driver: &Driver, paused: bool) {
        self.paused.store(paused, SeqCst);
        self.poll(driver);
        self.for_each(Queue::wake);
        if let Some(watcher) = self.watcher.get() {
            watcher.thread().unpark();
        }
    }

    /// A paused null device stays off the rings altogether, to leave a benchmark's caches alone.
    fn is_dormant(&self, driver: &Driver) -> bool {
        driver.settings.null && self.is_paused()
    }

    /// Looks at every doorbell. Returns whether there was new work.
    pub fn poll(&self, driver: &Driver) -> bool {
        let mut news = false;
        if !self.is_dormant(driver) {
            self.for_each(|queue| news |= queue.poll());
        }
        news
    }

    pub fn wake_stalled(&self) {
        self.for_each(|queue| {
            if queue.stalled.load(SeqCst) {
                queue.wake();
            }
        });
    }

    fn for_each(&self, visit: impl FnMut(&Queue)) {
        self.queues
            .read()
            .unwrap()
            .values()
            .map(|running| &*running.queue)
            .for_each(visit);
    }

    fn watch(&self, driver: &Driver) {
        let mut last_work = Instant::now();
        loop {
            if self.is_dormant(driver) || self.queues.read().unwrap().is_empty() {
                thread::park();
                last_work = Instant::now();
            } else if self.poll(driver) {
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
