//! Completion signals, which start at 1 and which the device brings to 0, and waiting for them.

use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyroc_core::Result;
use anyroc_support::lock;

use crate::health::Health;
use crate::status::call;
use crate::sys::{self, Api};

/// A wait spins for this long before it sleeps. That is about the round trip of a short kernel.
const SPIN: Duration = Duration::from_micros(20);
/// A fault completes no signal, so a sleeper wakes this often to look for one.
const LONGEST_SLEEP: Duration = Duration::from_millis(50);
/// The most idle signals that are kept. Each holds one of the 4096 interrupts that the kernel
/// driver gives a process, which HIP needs too.
const MOST_IDLE: usize = 256;

/// The signals of one GPU. Idle ones are kept, since making one is a system call.
pub struct SignalPool {
    api: &'static Api,
    health: &'static Health,
    /// The rate of ROCr's clock, in which it takes time limits and gives timestamps.
    pub ticks_per_second: u64,
    idle: Mutex<Vec<Arc<RawSignal>>>,
}

impl SignalPool {
    pub fn new(api: &'static Api, health: &'static Health, ticks_per_second: u64) -> Self {
        Self {
            api,
            health,
            ticks_per_second,
            idle: Mutex::default(),
        }
    }

    /// Takes a signal that is not yet done. It fails if the GPU is lost.
    pub fn take(&'static self) -> Result<Signal> {
        self.health.check()?;
        let idle = lock(&self.idle).pop();
        let raw = match idle {
            Some(raw) => raw,
            None => Arc::new(RawSignal::new(self)?),
        };
        let signal = Signal(ManuallyDrop::new(raw));
        signal.rearm();
        Ok(signal)
    }
}

/// One of ROCr's signals, destroyed on drop.
pub struct RawSignal {
    pool: &'static SignalPool,
    pub handle: sys::Signal,
}

impl RawSignal {
    pub fn new(pool: &'static SignalPool) -> Result<Self> {
        let mut handle = 0;
        // SAFETY: no consumers means that any agent may wait for it.
        unsafe {
            call!(
                pool.api,
                hsa_signal_create(1, 0, std::ptr::null(), &mut handle)
            )
        }?;
        Ok(Self { pool, handle })
    }

    pub fn value(&self) -> i64 {
        // SAFETY: the signal is alive.
        unsafe { (self.pool.api.hsa_signal_load_scacquire)(self.handle) }
    }

    /// Adds 1, and wakes those who wait.
    pub fn increment(&self) {
        // SAFETY: the signal is alive.
        unsafe { (self.pool.api.hsa_signal_add_screlease)(self.handle, 1) }
    }

    /// Sleeps while it has `value`, but for no longer than `limit`.
    pub fn sleep_while(&self, value: i64, limit: Duration) {
        let ticks = (limit.as_secs_f64() * self.pool.ticks_per_second as f64) as u64;
        let wait = self.pool.api.hsa_signal_wait_scacquire;
        // SAFETY: the signal is alive.
        unsafe {
            wait(
                self.handle,
                sys::CONDITION_NOT_EQUAL,
                value,
                ticks,
                sys::WAIT_BLOCKED,
            )
        };
    }
}

impl Drop for RawSignal {
    fn drop(&mut self) {
        if !self.pool.health.is_lost() {
            // SAFETY: whatever gives a signal to the device keeps it until the device has finished with it.
            unsafe { (self.pool.api.hsa_signal_destroy)(self.handle) };
        }
    }
}

/// A shared completion signal, which the last owner gives back to the pool. Whoever names it in a
/// packet or a copy keeps a clone until that has completed.
#[derive(Clone)]
pub struct Signal(ManuallyDrop<Arc<RawSignal>>);

impl Signal {
    pub fn handle(&self) -> sys::Signal {
        self.0.handle
    }

    /// Whether it is done. If it is, the caller sees all that the device released before completing
    /// it.
    pub fn is_done(&self) -> bool {
        self.0.value() == 0
    }

    pub fn wait(&self) -> Result<()> {
        self.wait_timeout(Duration::MAX).map(drop)
    }

    /// As [`wait`](Self::wait), for work that also ends if another GPU is lost.
    pub fn wait_while_healthy(&self, other: &Health) -> Result<()> {
        while !self.wait_timeout(LONGEST_SLEEP)? {
            other.check()?;
        }
        Ok(())
    }

    /// Makes it pending again. Nothing else may have it.
    pub fn rearm(&self) {
        // SAFETY: the signal is alive. The release store of a packet's header publishes the value.
        unsafe { (self.0.pool.api.hsa_signal_silent_store_relaxed)(self.handle(), 1) };
    }

    /// Completes it from the host.
    pub fn complete(&self) {
        // SAFETY: the signal is alive.
        unsafe { (self.0.pool.api.hsa_signal_store_screlease)(self.handle(), 0) };
    }

    /// Waits for at most `timeout`, and returns whether the signal is done.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        let (start, mut waited) = (Instant::now(), Duration::ZERO);
        loop {
            let value = self.0.value();
            // This is checked even if the signal is done, because hardware may drop a faulting
            // store and let the kernel finish.
            self.0.pool.health.check()?;
            if value == 0 {
                return Ok(true);
            }
            if waited >= timeout {
                return Ok(false);
            } else if waited < SPIN {
                std::hint::spin_loop();
            } else {
                self.0
                    .sleep_while(value, (timeout - waited).min(LONGEST_SLEEP));
            }
            // The time is taken before the next load of the value. Otherwise a thread that was
            // descheduled between the two would give up on a stale value.
            waited = start.elapsed();
        }
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let mut raw = unsafe { ManuallyDrop::take(&mut self.0) };
        // If two owners drop it at once, neither may see that it is the last. The signal is then
        // destroyed instead of being kept, which is harmless.
        if Arc::get_mut(&mut raw).is_some() {
            let mut idle = lock(&raw.pool.idle);
            if idle.len() < MOST_IDLE {
                idle.push(raw);
            }
        }
    }
}
