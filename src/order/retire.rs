//! What has been dropped while the device may still use it.

use std::collections::VecDeque;

use super::lock::{Lock, Rank};
use super::position::Frontier;
use super::timelines::Timelines;

/// Things that wait for every timeline to pass the point at which they were dropped. They leave in
/// the order in which they came, so a recording goes before the programs that it launches.
pub(crate) struct Retired<T> {
    waiting: Lock<VecDeque<(Frontier, T)>>,
    releasing: Lock<()>,
}

impl<T> Retired<T> {
    pub fn new() -> Self {
        Self {
            waiting: Lock::new(Rank::Leaf, VecDeque::new()),
            releasing: Lock::new(Rank::Releasing, ()),
        }
    }

    pub fn push(&self, timelines: &Timelines, item: T) {
        let ends = timelines.unfinished();
        self.waiting.lock().push_back((ends, item));
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.lock().is_empty()
    }

    /// The sum of `weight` over all that the device is past.
    pub fn weight_past(&self, timelines: &Timelines, weight: impl Fn(&T) -> usize) -> usize {
        let waiting = self.waiting.lock();
        let past = waiting
            .iter()
            .take_while(|(ends, _)| is_past(timelines, ends));
        past.fold(0, |sum, (_, item)| sum.saturating_add(weight(item)))
    }

    /// Hands `release` all that the device is past and that `may_go` accepts, unless another thread
    /// is at it. With `wait`, lets that thread finish first.
    pub fn release(
        &self,
        timelines: &Timelines,
        wait: bool,
        may_go: impl Fn(&T) -> bool,
        mut release: impl FnMut(T),
    ) {
        let releasing = if wait {
            Some(self.releasing.lock())
        } else {
            self.releasing.try_lock()
        };
        while releasing.is_some()
            && let Some(item) = self.pop_if_past(timelines, &may_go)
        {
            release(item);
        }
    }

    fn pop_if_past(&self, timelines: &Timelines, may_go: impl Fn(&T) -> bool) -> Option<T> {
        let mut waiting = self.waiting.lock();
        let mut past = waiting
            .iter()
            .take_while(|(ends, _)| is_past(timelines, ends));
        let index = past.position(|(_, item)| may_go(item))?;
        waiting.remove(index).map(|(_, item)| item)
    }
}

fn is_past(timelines: &Timelines, ends: &Frontier) -> bool {
    ends.positions().iter().all(|&end| timelines.is_past(end)) || timelines.check_alive().is_err()
}
