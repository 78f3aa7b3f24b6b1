//! What the whole process shares of one GPU. ROCr is never shut down, so it lives for good.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use crate::agent::Agent;
use crate::engines::Engines;
use crate::health::Health;
use crate::signal::SignalPool;
use crate::sys::Api;

pub struct Gpu {
    pub api: &'static Api,
    pub agent: Agent,
    /// Devices that are open on it.
    pub users: AtomicUsize,
    pub health: &'static Health,
    pub signals: SignalPool,
    pub engines: Engines,
}

static GPUS: OnceLock<Vec<Gpu>> = OnceLock::new();

/// The GPUs, once they have been [registered](register).
pub fn started() -> &'static [Gpu] {
    GPUS.get().map_or(&[], Vec::as_slice)
}

/// Only the first call has any effect.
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
            }
        };
        agents.into_iter().map(gpu).collect()
    });
}
