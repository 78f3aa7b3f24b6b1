//! What happens when the driver has no memory: every pool on that hardware gives way.

use std::sync::{Arc, Mutex, Weak};

use anyroc_core::{Error, ErrorKind, Result};

use super::context::{Context, Shared, are_orphans_idle, close_idle_orphans};
use crate::locks::lock;

/// Every open device. One GPU can be open several times, and through several backends.
static OPEN: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

pub(super) fn register(device: &Arc<Shared>) {
    let mut open = lock(&OPEN);
    open.retain(|other| other.strong_count() > 0);
    open.push(Arc::downgrade(device));
}

/// Whether no device of this process has unfinished work.
pub(crate) fn are_all_idle() -> bool {
    let open: Vec<_> = lock(&OPEN).iter().filter_map(Weak::upgrade).collect();
    let is_idle = |device: Arc<Shared>| device.timelines.is_inherited() || device.is_idle();
    open.into_iter().all(is_idle) && are_orphans_idle()
}

/// Empties the pools of the open devices that `competes` accepts. A device that fails is passed over,
/// since its own calls will report that.
pub(super) fn trim_pools(competes: impl Fn(&Context) -> bool) {
    close_idle_orphans();
    let open: Vec<_> = lock(&OPEN).iter().filter_map(Weak::upgrade).collect();
    for device in open {
        if !device.timelines.is_inherited()
            && competes(&device)
            && device.pool.stats().cached_bytes > 0
        {
            let _ = device.trim();
        }
    }
}

impl Context {
    /// Runs `attempt`, and if it finds no memory, makes room and runs it once more. So an attempt that
    /// fails in that way must be safe to repeat, and must leave no queue locked.
    #[inline(always)]
    pub fn with_room<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let first = attempt();
        self.timelines
            .watch(first.or_else(|error| self.make_room(error).and_then(|()| attempt())))
    }

    /// If `error` is a lack of memory, waits for the queues and frees all that no handle holds.
    /// Any other error is passed on.
    #[cold]
    pub fn make_room(&self, error: Error) -> Result<()> {
        if error.kind() != ErrorKind::OutOfMemory {
            return Err(error);
        }
        self.trim()?;
        trim_pools(|other| {
            let (ours, theirs) = (&self.info, &other.info);
            ours.pci_address.is_some() && ours.pci_address == theirs.pci_address
                || ours.shares_host_memory && theirs.shares_host_memory
        });
        Ok(())
    }
}
