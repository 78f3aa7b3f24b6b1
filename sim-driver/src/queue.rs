//! What both kinds of queue share: a ring, a doorbell, and a thread that can be held or stopped.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::fetched::Fetched;
use crate::log::Origin;
use crate::machine::Machine;
use crate::view::View;

/// The value that the driver leaves in a doorbell, so that it can tell when the host rings it
/// again.
const SILENT: u64 = u64::MAX;
/// How long an idle queue watches its own doorbell before it leaves that to the scheduler.
const LINGER: Duration = Duration::from_millis(1);

/// How one kind of queue works.
#[derive(Clone, Copy)]
pub struct Engine {
    /// Records newly submitted work in the inbox. It gets the doorbell's value if that was rung,
    /// and returns whether there is new work.
    pub fetch: fn(&Queue, &mut Inbox, Option<u64>) -> bool,
    /// Waits for one piece of work, and carries it out.
    pub step: fn(&Queue) -> Result<(), Stopped>,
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
    pub machine: &'static Machine,
    pub id: u32,
    pub view: View,
    pub ring: Ring,
    pub inbox: Mutex<Inbox>,
    pub stopping: AtomicBool,
    pub suspended: AtomicBool,
    engine: Engine,
    doorbell: &'static AtomicU64,
    thread: OnceLock<Thread>,
}

/// How long to sleep before polling memory again that has not changed `since`. Doorbells and
/// signals are plain stores, so they must be polled. Backing off keeps both the delay and the idle
/// cost small.
pub fn poll_interval(since: Instant) -> Duration {
    (since.elapsed() / 8).clamp(Duration::from_micros(20), Duration::from_millis(4))
}

impl Queue {
    pub fn new(machine: &'static Machine, id: u32, gpu: usize, engine: Engine, ring: Ring) -> Self {
        let doorbell = machine.memory.doorbell(gpu, id);
        doorbell.store(SILENT, SeqCst);
        Self {
            machine,
            id,
            view: View {
                memory: &machine.memory,
                gpu,
            },
            ring,
            inbox: Mutex::default(),
            stopping: AtomicBool::new(false),
            suspended: AtomicBool::new(false),
            engine,
            doorbell,
            thread: OnceLock::new(),
        }
    }

    /// The body of the queue's thread.
    pub fn run(&self) {
        self.thread.get_or_init(thread::current);
        while (self.engine.step)(self).is_ok() {}
    }

    pub fn origin(&self) -> Origin {
        Origin {
            gpu: self.view.gpu,
            queue: self.id,
        }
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
        let news = (self.engine.fetch)(self, &mut inbox, rung);
        drop(inbox);
        if news {
            self.wake();
        }
        news
    }

    fn is_off_the_gpu(&self) -> bool {
        self.suspended.load(SeqCst) || self.machine.gpus[self.view.gpu].evicted.load(SeqCst)
    }

    /// Waits until `take` finds work in the inbox and the queue is allowed to start it.
    pub fn next<T>(&self, mut take: impl FnMut(&mut Inbox) -> Option<T>) -> Result<T, Stopped> {
        let mut idle_since = None;
        loop {
            self.check_running()?;
            let mut inbox = self.inbox.lock().unwrap();
            // Checked under the lock, so that nothing submitted after a pause is ever taken.
            let held = self.machine.paused.load(SeqCst) || self.is_off_the_gpu();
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
        let stalled = || self.machine.stalled.lock().unwrap();
        stalled().insert(self.id, thread::current());
        let mut outcome = Ok(());
        while outcome.is_ok() && (self.is_off_the_gpu() || !ready()) {
            thread::park_timeout(poll_interval(since));
            outcome = self.check_running();
        }
        stalled().remove(&self.id);
        outcome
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
