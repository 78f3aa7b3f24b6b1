//! What the whole process shares of one GPU. ROCr is never shut down, so it lives for good.

use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, OnceLock};

use anyroc_core::{Launch, Result};
use anyroc_support::amdgpu::{ScratchBudget, ScratchDemand};

use crate::agent::Agent;
use crate::engines::Engines;
use crate::health::{Health, QueueView};
use crate::memory::Block;
use crate::signal::SignalPool;
use crate::stream_pool::StreamPool;
use crate::sys::{self, Api};

pub struct Gpu {
    pub api: &'static Api,
    pub agent: Agent,
    /// How many devices are open on it.
    pub users: AtomicUsize,
    pub health: &'static Health,
    pub signals: SignalPool,
    pub engines: Engines,
    pub streams: StreamPool,
    pub scratch: ScratchBudget,
    /// Idle hardware queues that wait to be used again, where ROCr may not destroy them.
    pub spare_queues: Mutex<Vec<QueueView>>,
}

impl Gpu {
    /// Fails with `OutOfMemory` unless the driver can allocate `bytes` of device memory now.
    pub fn require_room(&'static self, bytes: u64) -> Result<()> {
        // ROCr carves anything up to 2 MiB from blocks that it has, which would prove nothing.
        const LEAST: u64 = 4 << 20;
        // Clearing a large trial takes long, so the driver's count vouches for the size if it can.
        let free = self
            .api
            .agent_info(self.agent.handle, sys::AGENT_FREE_MEMORY);
        let is_plenty = free.is_ok_and(|free| free / 2 >= bytes);
        let trial = if is_plenty { LEAST } else { bytes.max(LEAST) };
        Block::on_device(self, trial as usize).map(drop)
    }

    /// What `launch` needs, if its kernel has `per_item` bytes of scratch and stack.
    #[inline]
    pub fn scratch_demand(&self, per_item: u32, launch: &Launch<'_>) -> ScratchDemand {
        ScratchDemand::of(per_item, launch, self.agent.scratch_slots)
    }
}

static GPUS: OnceLock<Vec<Gpu>> = OnceLock::new();

/// The GPUs, once they have been [registered](register).
pub fn started() -> &'static [Gpu] {
    GPUS.get().map_or(&[], Vec::as_slice)
}

/// Records the GPUs for the life of the process. Only the first call has any effect.
pub fn register(api: Api, agents: Vec<Agent>, ticks_per_second: u64) {
    GPUS.get_or_init(|| {
        let api = &*Box::leak(Box::new(api));
        let gpu = |agent| {
            let health = &*Box::leak(Box::default());
            Gpu {
                api,
                agent,
                users: AtomicUsize::new(0),
                health,
                signals: SignalPool::new(api, health, ticks_per_second),
                engines: Engines::default(),
                streams: StreamPool::default(),
                scratch: ScratchBudget::default(),
                spare_queues: Mutex::default(),
            }
        };
        agents.into_iter().map(gpu).collect()
    });
}
