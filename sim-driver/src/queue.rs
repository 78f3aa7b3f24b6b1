//! What both kinds of queue share: a ring, a doorbell, and a thread that can be held or stopped.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::aql::{self, Fetched};
use crate::driver::Driver;
use crate::sdma;
use crate::view::View;

/// What a doorbell holds until it is rung again.
const SILENT: u64 = u64::MAX;
/// How long an idle queue watches its own doorbell before it leaves that to the scheduler.
const LINGER: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub enum Engine {
    Aql,
    Sdma,
}

/// The device addresses of a ring and of its two indices.
pub struct Ring {
    pub base: u64,
    pub bytes: u64,
    pub write_index: u64,
    pub read_index: u64,
}

/// The queue is being destroyed.
pub struct Stopped;

/// Work that was submitted, counted in packets for AQL and in bytes for SDMA.
#[derive(Default)]
pub struct Inbox {
    pub submitted: u64,
    pub taken: u64,
    pub packets: VecDeque<Fetched>,
}

pub struct Queue {
    pub driver: &'static Driver,
    pub id: u32,
    pub view: View,
    pub ring: Ring,
    pub inbox: Mutex<Inbox>,
    pub stopping: AtomicBool,
    pub suspended: AtomicBool,
    /// Waiting for a value in memory, which another queue may be about to write.
    pub stalled: AtomicBool,
    engine: Engine,
    doorbell: &'static AtomicU64,
    thread: OnceLock<Thread>,
}

/// How long to sleep between looks at memory that has not changed `since`. Doorbells and signals
/// are plain stores, so they must be polled; this keeps both the delay and the idle cost small.
pub fn poll_interval(since: Instant) -> Duration {
    (since.elapsed() / 8).clamp(Duration::from_micros(20), Duration::from_millis(4))
}

impl Queue {
    pub fn new(driver: &'static Driver, id: u32, gpu: usize, engine: Engine, ring: Ring) -> Self {
        let doorbell = driver.memory.doorbell(gpu, id);
        doorbell.store(SILENT, SeqCst);
        Self {
            driver,
            id,
            view: View {
                memory: &driver.memory,
                gpu,
            },
            ring,
            inbox: Mutex::default(),
            stopping: AtomicBool::new(false),
            suspended: AtomicBool::new(false),
            stalled: AtomicBool::new(false),
            engine,
            doorbell,
            thread: OnceLock::new(),
        }
    }

    /// The body of the queue's thread.
    pub fn run(&self) {
        self.thread.get_or_init(thread::current);
        let step = match self.engine {
            Engine::Aql => aql::step,
            Engine::Sdma => sdma::step,
        };
        while step(self).is_ok() {}
    }

    pub fn wake(&self) {
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }

    /// Takes note of what was submitted since the last call, on any thread. Returns whether anything was.
    pub fn poll(&self) -> bool {
        let mut inbox = self.inbox.lock().unwrap();
        if self.stopping.load(SeqCst) || self.is_off_the_gpu() {
            return false;
        }
        let rung =
            (self.doorbell.load(SeqCst) != SILENT).then(|| self.doorbell.swap(SILENT, SeqCst));
        let news = match self.engine {
            Engine::Aql => aql::fetch(self, &mut inbox, rung),
            Engine::Sdma => rung.inspect(|&bytes| inbox.submitted = bytes).is_some(),
        };
        drop(inbox);
        if news {
            self.wake();
        }
        news
    }

    fn is_off_the_gpu(&self) -> bool {
        self.suspended.load(SeqCst) || self.driver.gpus[self.view.gpu].evicted.load(SeqCst)
    }

    /// Waits until `take` finds work in the inbox and the queue is allowed to start it.
    pub fn next<T>(&self, mut take: impl FnMut(&mut Inbox) -> Option<T>) -> Result<T, Stopped> {
        let mut idle_since = None;
        loop {
            self.check_running()?;
            let mut inbox = self.inbox.lock().unwrap();
            // Checked under the lock, so that nothing submitted after a pause is ever taken.
            let held = self.driver.scheduler.is_paused() || self.is_off_the_gpu();
            if !held && let Some(work) = take(&mut inbox) {
                return Ok(work);
            }
            drop(inbox);
            let since = *idle_since.get_or_insert_with(Instant::now);
            if held || since.elapsed() > LINGER {
                thread::park();
            } else if !self.poll() {
                thread::park_timeout(poll_interval(since));
            }
        }
    }

    /// Waits for something in memory.
    pub fn stall_until(&self, mut ready: impl FnMut() -> bool) -> Result<(), Stopped> {
        let since = Instant::now();
        self.stalled.store(true, SeqCst);
        while self.is_off_the_gpu() || !ready() {
            thread::park_timeout(poll_interval(since));
            self.check_running()?;
        }
        self.stalled.store(false, SeqCst);
        Ok(())
    }

    /// After an error a queue does nothing more until it is destroyed.
    pub fn halt(&self) -> Stopped {
        self.suspended.store(true, SeqCst);
        while self.check_running().is_ok() {
            thread::park();
        }
        Stopped
    }

    fn check_running(&self) -> Result<(), Stopped> {
        if self.stopping.load(SeqCst) {
            Err(Stopped)
        } else {
            Ok(())
        }
    }

    pub fn set_read_index(&self, index: u64) {
        self.view
            .store_u64(self.ring.read_index, index, "a queue's read index");
    }
}
