//! A running dispatch, as all its threads see it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use anyroc_support::lock;

use crate::launch::{Group, Launch};
use crate::scheduler::locate;
use crate::wave::{State, Wave};
use crate::{AddressSpace, Controls, Fault, UnfinishedWaves};

pub struct Job<'a> {
    pub launch: &'a Launch,
    pub memory: &'a dyn AddressSpace,
    pub controls: &'a Controls<'a>,
    next_group: AtomicU64,
    threads: AtomicUsize,
    failed: AtomicBool,
    /// The fault in the lowest group so far, and that group's index.
    fault: Mutex<Option<(u64, Fault)>>,
    /// The waves of abandoned groups, by their instruction and whether they waited there.
    unfinished: Mutex<BTreeMap<(u64, bool), UnfinishedWaves>>,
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
            unfinished: Mutex::default(),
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
        let mut first = lock(&self.fault);
        if first.as_ref().is_none_or(|(first, _)| index < *first) {
            *first = Some((index, fault));
        }
        self.failed.store(true, Relaxed);
    }

    /// Notes where the waves of a group are, which will not run to its end.
    #[cold]
    pub fn abandon(&self, waves: &[Wave], group: &Group) {
        let mut unfinished = lock(&self.unfinished);
        for wave in waves.iter().filter(|wave| wave.state != State::Finished) {
            let (first, at_barrier) = (locate(wave, None, group), wave.state == State::AtBarrier);
            let waves = (unfinished.entry((first.pc, at_barrier))).or_insert(UnfinishedWaves {
                first,
                count: 0,
                at_barrier,
            });
            waves.count += 1;
            if first.group.iter().rev().lt(waves.first.group.iter().rev()) {
                waves.first = first;
            }
        }
    }

    pub fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    pub fn finish(self) -> Result<(), Fault> {
        let fault = self
            .fault
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let Some((_, mut fault)) = fault else {
            return Ok(());
        };
        fault.unfinished = lock(&self.unfinished).values().copied().collect();
        Err(fault)
    }
}
