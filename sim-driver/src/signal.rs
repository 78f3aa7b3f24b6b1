//! The device's side of `amd_signal_t`.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::fields::Fields;
use crate::queue::Queue;
use crate::report::violation;

const KIND_USER: u64 = 1;
const VALUE: u64 = 8;
const TIMESTAMPS: u64 = 32;

#[derive(Clone, Copy)]
pub struct Signal<'a> {
    queue: &'a Queue,
    address: u64,
    what: &'static str,
}

impl<'a> Signal<'a> {
    /// The signal with this handle, or `None` for the null handle.
    pub fn new(queue: &'a Queue, address: u64, what: &'static str) -> Option<Self> {
        if address != 0
            && (!address.is_multiple_of(64) || queue.view.load_u64(address, what) != KIND_USER)
        {
            violation!("stray address: {what} at {address:#x} is not a signal");
        }
        (address != 0).then_some(Self {
            queue,
            address,
            what,
        })
    }

    pub fn value(self) -> i64 {
        self.queue.view.load_u64(self.address + VALUE, self.what) as i64
    }

    pub fn set_timestamps(self, start: u64, end: u64) {
        self.queue
            .view
            .store_u64(self.address + TIMESTAMPS, start, self.what);
        self.queue
            .view
            .store_u64(self.address + TIMESTAMPS + 8, end, self.what);
    }

    pub fn decrement(self) {
        self.update(|value| _ = value.fetch_sub(1, SeqCst));
    }

    pub fn store(self, new: u64) {
        self.update(|value| value.store(new, SeqCst));
    }

    fn update(self, change: impl FnOnce(&AtomicU64)) {
        let Queue { view, machine, .. } = self.queue;
        // Read first: the host may destroy the signal as soon as its value changes.
        let fields: [u8; 32] = view.read(self.address, self.what);
        let (mailbox, event) = (fields.u64_at(16), fields.u32_at(24));
        if mailbox != 0 {
            view.store_u64(mailbox, event.into(), "a signal's mailbox");
        }
        view.atomic(self.address + VALUE, true, self.what, change);
        if mailbox != 0 {
            let _ = machine.events.set(event);
        }
        machine.wake_stalled();
    }
}
