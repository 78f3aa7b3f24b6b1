//! A point in a queue: the completion signal of a barrier packet.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyroc_core::{Event, Notice, Result, downcast};
use anyroc_support::Ticket;

use crate::gpu::Gpu;
use crate::signal::Signal;
use crate::status::call;

pub struct HsaEvent {
    gpu: &'static Gpu,
    pub signal: Signal,
    ticket: Ticket,
    /// The time at which it was reached. The first answer is kept, because ROCr converts the GPU's
    /// clock a little differently each time that it is asked.
    reached_at: OnceLock<u64>,
}

impl HsaEvent {
    pub fn new(gpu: &'static Gpu, signal: Signal, ticket: Ticket) -> Self {
        Self {
            gpu,
            signal,
            ticket,
            reached_at: OnceLock::new(),
        }
    }

    fn ticks(&self) -> Result<u64> {
        if let Some(&ticks) = self.reached_at.get() {
            return Ok(ticks);
        }
        let (gpu, mut span) = (self.gpu, [0; 2]);
        // SAFETY: the signal is alive, and completed a packet on this agent.
        unsafe {
            call!(
                gpu.api,
                hsa_amd_profiling_get_dispatch_time(
                    gpu.agent.handle,
                    self.signal.handle(),
                    &mut span
                )
            )
        }?;
        Ok(*self.reached_at.get_or_init(|| span[1]))
    }
}

// SAFETY: the barrier waits for all earlier packets and releases at system scope.
unsafe impl Event for HsaEvent {
    fn is_done(&self) -> Result<bool> {
        let done = self.signal.is_done();
        self.gpu.health.check().map(|()| done)
    }

    fn wait(&self) -> Result<()> {
        self.signal.wait()
    }

    fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.signal.wait_timeout(timeout)
    }

    fn notify(self: Arc<Self>, notice: Notice) -> Result<()> {
        self.ticket.clone().notify(self, notice)
    }

    fn elapsed_since(&self, earlier: &dyn Event) -> Result<Duration> {
        let start = downcast::<Self>(earlier)?.ticks()?;
        let ticks = u128::from(self.ticks()?.saturating_sub(start));
        Ok(Duration::from_nanos(
            (ticks * 1_000_000_000 / u128::from(self.gpu.signals.ticks_per_second)) as u64,
        ))
    }
}
