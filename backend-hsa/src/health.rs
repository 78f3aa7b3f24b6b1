//! The error that all calls return once a GPU has faulted.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;
use std::sync::{Mutex, OnceLock};

use anyroc_core::{Error, ErrorKind, Result};
use anyroc_support::lock;

use crate::packet_ring::PacketRing;
use crate::sys::{self, Api};

/// A queue as a fault handler sees it. It is valid until the queue is destroyed.
#[derive(Clone, Copy)]
pub struct QueueView {
    pub address: u64,
    pub ring: PacketRing,
}

impl QueueView {
    #[inline]
    pub fn pointer(&self) -> *mut sys::Queue {
        ptr::with_exposed_provenance_mut(self.address as usize)
    }

    /// Packets below this index have left the ring, and may still be running.
    pub fn read_index(&self, api: &Api) -> u64 {
        // SAFETY: the queue is alive.
        unsafe { (api.hsa_queue_load_read_index_scacquire)(self.pointer()) }
    }

    pub fn write_index(&self, api: &Api) -> u64 {
        // SAFETY: the queue is alive.
        unsafe { (api.hsa_queue_load_write_index_scacquire)(self.pointer()) }
    }
}

/// Whether a GPU is lost, and the records from which the error names the kernel that faulted.
#[derive(Default)]
pub struct Health {
    loss: OnceLock<Error>,
    queues: Mutex<Vec<QueueView>>,
    /// The names of the loaded kernels, by the code address that their packets hold.
    kernels: Mutex<BTreeMap<u64, Box<str>>>,
    last_words: Mutex<Option<String>>,
}

impl Health {
    #[inline]
    pub fn is_lost(&self) -> bool {
        self.loss.get().is_some()
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        self.loss
            .get()
            .map_or(Ok(()), |loss| Err(self.explain(loss)))
    }

    #[cold]
    fn explain(&self, loss: &Error) -> Error {
        match lock(&self.last_words).as_deref() {
            Some(text) => loss.clone().with_log(text),
            None => loss.clone(),
        }
    }

    /// Keeps what a kernel wrote to standard error, as a failed `assert` does just before it traps.
    pub fn note_last_words(&self, text: String) {
        *lock(&self.last_words) = Some(text);
    }

    pub fn watch(&self, queue: QueueView) {
        lock(&self.queues).push(queue);
    }

    pub fn forget(&self, queue: QueueView) {
        lock(&self.queues).retain(|other| other.address != queue.address);
    }

    pub fn register_kernel(&self, code_address: u64, name: &str) {
        lock(&self.kernels).insert(code_address, name.into());
    }

    pub fn unregister_kernels(&self, code_addresses: &BTreeSet<u64>) {
        let mut kernels = lock(&self.kernels);
        for address in code_addresses {
            kernels.remove(address);
        }
    }

    /// Records the first fault, which happened on `queue` if that is known.
    pub fn lose(&self, api: &Api, queue: Option<u64>, what: &str, status: sys::Status) {
        let place = match self.suspects(api, queue).join(" or ") {
            names if names.is_empty() => names,
            names => format!(" in kernel {names}"),
        };
        let message =
            format!("the GPU faulted{place}: {what}. This process cannot use that GPU again");
        let _ = self
            .loss
            .set(Error::new(ErrorKind::DeviceLost, message).with_vendor_code(status));
    }

    /// Records that a copy which a queue waits for cannot be made.
    pub fn lose_to_failed_copy(&self, cause: Error) {
        let message = format!(
            "a queued copy could not be made ({cause}). This process cannot use the GPU that waited for it again"
        );
        let _ = self
            .loss
            .set(Error::new(ErrorKind::DeviceLost, message).with_source(cause));
    }

    /// The names of the kernels that may be running on `queue`, or on any queue if that is `None`.
    /// The read index passes a packet at some time between its start and its end, so the packets on
    /// both sides of the index count.
    fn suspects(&self, api: &Api, queue: Option<u64>) -> Vec<String> {
        let (queues, kernels) = (lock(&self.queues), lock(&self.kernels));
        let is_suspect = |view: &&QueueView| queue.is_none_or(|address| address == view.address);
        let mut names = Vec::new();
        for view in queues.iter().filter(is_suspect) {
            let read = view.read_index(api);
            for index in read.saturating_sub(1)..view.write_index(api).min(read + 1) {
                let name = kernels
                    .get(&view.ring.peek(index).kernel_object())
                    .map(|name| format!("{name:?}"));
                names.extend(name.filter(|name| !names.contains(name)));
            }
        }
        names
    }
}
