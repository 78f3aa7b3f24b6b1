//! A running dispatch, as all its threads see it.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use crate::launch::Launch;
use crate::{AddressSpace, Controls, Fault};

pub struct Job<'a> {
    pub launch: &'a Launch,
    pub memory: &'a dyn AddressSpace,
    pub controls: &'a Controls<'a>,
    next_group: AtomicU64,
    threads: AtomicUsize,
    failed: AtomicBool,
    /// The fault in the lowest group so far, and that group's index.
    fault: Mutex<Option<(u64, Fault)>>,
}

impl<'a> Job<'a> {
    pub fn new(
        launch: &'a Launch,
        memory: &'a dyn AddressSpace,
        controls: &'a Controls<'a>,
    ) -> Self {
        Self {
            launch,
            memory,
            controls,
            next_group: 0.into(),
            threads: 1.into(),
            failed: false.into(),
            fault: None.into(),
        }
    }

    /// Groups start in order, which kernels that wait for earlier groups rely on.
    pub fn take_group(&self) -> Option<u64> {
        Some(self.next_group.fetch_add(1, Relaxed))
            .filter(|index| *index < self.launch.group_count && !self.has_failed())
    }

    /// Groups that no thread has started.
    pub fn waiting_groups(&self) -> u64 {
        self.launch
            .group_count
            .saturating_sub(self.next_group.load(Relaxed))
    }

    /// Registers one more thread, unless `most` are already running.
    pub fn admit_thread(&self, most: usize) -> bool {
        self.threads
            .fetch_update(Relaxed, Relaxed, |threads| {
                (threads < most).then_some(threads + 1)
            })
            .is_ok()
    }

    pub fn dismiss_thread(&self) {
        self.threads.fetch_sub(1, Relaxed);
    }

    pub fn threads(&self) -> usize {
        self.threads.load(Relaxed)
    }

    pub fn fail(&self, index: u64, fault: Fault) {
        let mut first = self.fault.lock().unwrap_or_else(PoisonError::into_inner);
        if first.as_ref().is_none_or(|(first, _)| index < *first) {
            *first = Some((index, fault));
        }
        self.failed.store(true, Relaxed);
    }

    pub fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    pub fn finish(self) -> Result<(), Fault> {
        let fault = self
            .fault
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        fault.map_or(Ok(()), |(_, fault)| Err(fault))
    }
}
