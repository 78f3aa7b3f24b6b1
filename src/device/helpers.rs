//! What a device keeps for work that has no queue of the caller's, and for copies from other devices.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use anyroc_core::Result;

use super::context::Context;
use crate::order::{AnyQueue, Lock, QueueKind, Rank, Timeline};

/// Its queues are made on first use, and last as long as the device.
pub(crate) struct Helpers {
    /// Tells this device from all others that the process has opened.
    id: u64,
    /// The queue that maps and unmaps host buffers. It never waits for another.
    mapping: OnceLock<&'static Timeline>,
    /// Idle queues for other devices' copies through the host. Each copy has one to itself, so that
    /// it waits only for its own source.
    readers: Lock<Vec<&'static Timeline>>,
    /// Whether it can copy directly from each device that has been tried.
    peers: Lock<HashMap<u64, bool>>,
}

impl Helpers {
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            mapping: OnceLock::new(),
            readers: Lock::new(Rank::Leaf, Vec::new()),
            peers: Lock::new(Rank::Leaf, HashMap::new()),
        }
    }
}

impl Context {
    pub fn open_queue(&self, kind: QueueKind) -> Result<&'static Timeline> {
        let make_queue = || self.with_room(|| self.backend.queue()).map(AnyQueue::new);
        self.timelines.open(kind, make_queue)
    }

    pub fn mapping_queue(&self) -> Result<&'static Timeline> {
        if let Some(timeline) = self.helpers.mapping.get() {
            return Ok(timeline);
        }
        if let Err(needless) = (self.helpers.mapping).set(self.open_queue(QueueKind::Ordered)?) {
            self.timelines.abandon(needless);
        }
        self.mapping_queue()
    }

    pub fn take_reader(&self) -> Result<&'static Timeline> {
        let idle = self.helpers.readers.lock().pop();
        idle.map_or_else(|| self.open_queue(QueueKind::Ordered), Ok)
    }

    pub fn put_reader_back(&self, timeline: &'static Timeline) {
        self.helpers.readers.lock().push(timeline);
    }

    /// Whether it can copy from the device memory of `peer` without the host.
    pub fn reaches(&self, peer: &Self) -> Result<bool> {
        if let Some(&known) = self.helpers.peers.lock().get(&peer.helpers.id) {
            return Ok(known);
        }
        let reaches = self.with_room(|| self.backend.reach_peer(&*peer.backend))?;
        self.helpers.peers.lock().insert(peer.helpers.id, reaches);
        Ok(reaches)
    }
}
