//! Events: what the host sleeps on, and what the device's interrupts set.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use crate::errno::Errno;
use crate::fields::Fields;

const TYPE_SIGNAL: u32 = 0;
const TYPE_MEMORY_FAULT: u32 = 8;
/// A signal event's ID is its slot in the event page. Other events are numbered after the slots.
const SIGNAL_SLOTS: u32 = 4096;

#[derive(Default)]
pub struct Events {
    table: Mutex<BTreeMap<u32, Event>>,
    changed: Condvar,
    /// Whether a wait has told the host of a page fault.
    pub has_told_of_fault: AtomicBool,
}

struct Event {
    kind: u32,
    auto_reset: bool,
    is_set: bool,
    /// Starts at 1 and rises each time that the event is set.
    age: u64,
    waiters: usize,
    fault: Option<PageFault>,
}

#[derive(Clone, Copy)]
pub struct PageFault {
    pub address: u64,
    pub gpu_id: u32,
    /// The page is mapped, but is read-only.
    pub read_only: bool,
}

impl Event {
    fn set(&mut self) {
        self.is_set = !self.auto_reset || self.waiters == 0;
        self.age += 1;
    }
}

/// One entry of a call that waits.
pub struct Wait {
    id: u32,
    age: u64,
    was_set: bool,
}

impl Wait {
    pub const SIZE: usize = 48;

    fn begin(entry: &[u8], id: u32, event: &mut Event) -> Self {
        // If the caller passes the last age that it saw, it also wakes for events that were set
        // before it began to wait.
        let missed = event.kind == TYPE_SIGNAL && ![0, event.age].contains(&entry.u64_at(0));
        let was_set = event.is_set || missed;
        event.is_set &= !event.auto_reset;
        event.waiters += 1;
        Self {
            id,
            age: event.age,
            was_set,
        }
    }

    fn is_over(&self, table: &BTreeMap<u32, Event>) -> bool {
        self.was_set
            || table
                .get(&self.id)
                .is_none_or(|event| event.age != self.age)
    }
}

impl Events {
    pub fn create(&self, kind: u32, auto_reset: bool) -> Result<u32, Errno> {
        let mut table = self.table.lock().unwrap();
        let mut ids = if kind == TYPE_SIGNAL {
            1..SIGNAL_SLOTS
        } else {
            SIGNAL_SLOTS..u32::MAX
        };
        let next = table
            .range(ids.clone())
            .next_back()
            .map_or(ids.start, |(id, _)| id + 1);
        let id = Some(next)
            .filter(|id| ids.contains(id))
            .or_else(|| ids.find(|id| !table.contains_key(id)));
        let id = id.ok_or(Errno(libc::ENOSPC))?;
        table.insert(
            id,
            Event {
                kind,
                auto_reset,
                is_set: false,
                age: 1,
                waiters: 0,
                fault: None,
            },
        );
        Ok(id)
    }

    pub fn destroy(&self, id: u32) -> Result<(), Errno> {
        let event = self
            .table
            .lock()
            .unwrap()
            .remove(&id)
            .ok_or(Errno(libc::EINVAL))?;
        self.wake(event.waiters);
        Ok(())
    }

    pub fn set(&self, id: u32) -> Result<(), Errno> {
        let mut table = self.table.lock().unwrap();
        let event = table.get_mut(&id).ok_or(Errno(libc::EINVAL))?;
        event.set();
        self.wake(event.waiters);
        Ok(())
    }

    pub fn reset(&self, id: u32) -> Result<(), Errno> {
        self.table
            .lock()
            .unwrap()
            .get_mut(&id)
            .ok_or(Errno(libc::EINVAL))?
            .is_set = false;
        Ok(())
    }

    /// An interrupt from a kernel. ROCm's device library sends only the low byte of the event's
    /// ID, so several events may be set; whoever wakes checks its signal again.
    pub fn interrupt(&self, partial_id: u32) {
        for id in (partial_id & 0xff..SIGNAL_SLOTS).step_by(0x100) {
            let _ = self.set(id);
        }
    }

    pub fn page_fault(&self, fault: PageFault) {
        for event in self.table.lock().unwrap().values_mut() {
            if event.kind == TYPE_MEMORY_FAULT {
                event.fault = Some(fault);
                event.set();
            }
        }
        self.changed.notify_all();
    }

    fn wake(&self, waiters: usize) {
        if waiters > 0 {
            self.changed.notify_all();
        }
    }

    /// Waits for one or `all` of the events that `entries` name. Returns false if time ran out.
    pub fn wait(
        &self,
        entries: &mut [u8],
        all: bool,
        timeout: Option<Duration>,
    ) -> Result<bool, Errno> {
        let mut table = self.table.lock().unwrap();
        let ids = || {
            entries
                .chunks_exact(Wait::SIZE)
                .map(|entry| (entry, entry.u32_at(40)))
        };
        if ids().any(|(_, id)| !table.contains_key(&id)) {
            return Err(Errno(libc::EINVAL));
        }
        let waits: Vec<_> = ids()
            .filter_map(|(entry, id)| Some(Wait::begin(entry, id, table.get_mut(&id)?)))
            .collect();
        let pending = |table: &mut BTreeMap<u32, Event>| {
            let over = waits.iter().filter(|wait| wait.is_over(table)).count();
            if all { over < waits.len() } else { over == 0 }
        };
        table = match timeout {
            Some(timeout) => {
                self.changed
                    .wait_timeout_while(table, timeout, pending)
                    .unwrap()
                    .0
            }
            None => self.changed.wait_while(table, pending).unwrap(),
        };

        let mut result = Ok(!pending(&mut table));
        for (wait, entry) in waits.iter().zip(entries.chunks_exact_mut(Wait::SIZE)) {
            let over = wait.is_over(&table);
            let Some(event) = table.get_mut(&wait.id) else {
                result = Err(Errno(libc::EIO));
                continue;
            };
            event.waiters = event.waiters.saturating_sub(1);
            if let Some(fault) = event.fault.filter(|_| over) {
                self.has_told_of_fault.store(true, SeqCst);
                entry.set_u32(0, (!fault.read_only).into());
                entry.set_u32(4, fault.read_only.into());
                entry.set_u64(16, fault.address);
                entry.set_u32(24, fault.gpu_id);
            } else if over && event.kind == TYPE_SIGNAL && entry.u64_at(0) != 0 {
                entry.set_u64(0, event.age);
            }
        }
        result
    }
}
