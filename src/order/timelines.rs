//! All the timelines of a device, and the waits between them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock, RwLockReadGuard};

use anyroc_core::{self as backend, Error, ErrorKind, Result};
use anyroc_support::fork::{self, Process};

use super::dispatch::AnyQueue;
use super::position::{LastUse, MAX_TIMELINES, Position, Uses};
use super::timeline::{Timeline, TimelineState};
use crate::locks::lock;

/// All the timelines of a device. That of a closed queue is kept for the next queue, and its serials
/// keep counting, because allocations may still name them.
pub(crate) struct Timelines {
    all: RwLock<Vec<Arc<Timeline>>>,
    /// Held while a thread inserts waits between queues, for which it locks two timelines at once.
    crossing: Mutex<()>,
    has_unordered: AtomicBool,
    lost: OnceLock<Error>,
    /// The process that opened the device.
    process: Process,
}

impl Timelines {
    pub fn new() -> Self {
        Self {
            all: RwLock::default(),
            crossing: Mutex::default(),
            has_unordered: AtomicBool::new(false),
            lost: OnceLock::new(),
            process: Process::current(),
        }
    }

    fn all(&self) -> RwLockReadGuard<'_, Vec<Arc<Timeline>>> {
        self.all.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn list(&self) -> Vec<Arc<Timeline>> {
        self.all().clone()
    }

    /// Gives `queue` a vacant timeline, or a new one.
    pub fn open(&self, queue: Box<dyn backend::Queue>, ordered: bool) -> Result<Arc<Timeline>> {
        self.has_unordered.fetch_or(!ordered, Ordering::AcqRel);
        let timeline = {
            let mut all = self.all.write().unwrap_or_else(PoisonError::into_inner);
            match all.iter().find(|timeline| timeline.take_if_vacant()) {
                Some(timeline) => timeline.clone(),
                None if all.len() == MAX_TIMELINES => {
                    return Err(Error::unsupported(format_args!(
                        "more than {MAX_TIMELINES} queues at once"
                    )));
                }
                None => {
                    let timeline = Arc::new(Timeline::new(all.len()));
                    all.push(timeline.clone());
                    timeline
                }
            }
        };
        lock(&timeline.state).open(AnyQueue::new(queue), ordered);
        Ok(timeline)
    }

    /// Whether an unordered queue has been opened. Such a queue does not record its uses of allocations.
    #[inline]
    pub fn has_unordered(&self) -> bool {
        self.has_unordered.load(Ordering::Acquire)
    }

    /// Whether this process is a forked child of the one that opened the device. It must then not
    /// call the backend, nor take a lock that a thread of the parent may have held.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        self.process.has_forked()
    }

    /// Fails in a forked child.
    #[inline]
    pub fn check_process(&self) -> Result<()> {
        if self.is_inherited() {
            return Err(fork::inherited_device());
        }
        Ok(())
    }

    /// Fails fast in a forked child, and once the device is lost.
    #[inline]
    pub fn check_alive(&self) -> Result<()> {
        self.check_process()?;
        self.lost.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Returns a backend's result unchanged, and remembers the error if it says that the device is lost.
    #[inline]
    pub fn watch<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| {
            if error.kind() == ErrorKind::DeviceLost {
                self.lost.get_or_init(|| error.clone());
            }
        })
    }

    /// Starts a submission: gives it the timeline's next serial and orders it after the last use of
    /// each of `uses`. Nothing else happens on the timeline until the guard is dropped.
    #[inline(always)]
    pub fn begin<'a>(
        &self,
        timeline: &'a Timeline,
        uses: &impl Uses,
    ) -> Result<MutexGuard<'a, TimelineState>> {
        self.check_alive()?;
        let mut state = lock(&timeline.state);
        let position = timeline.advance(&mut state);
        let mut claimed = true;
        if state.ordered {
            uses.each(|last_use| {
                claimed &= last_use.get() == position || self.try_claim(&state, position, last_use)
            });
        }
        if claimed {
            return Ok(state);
        }
        drop(state);
        self.watch(self.begin_with_waits(timeline, uses))
    }

    /// Makes `position` the last use of an allocation, if there is no hazard that needs a wait.
    #[inline(never)]
    fn try_claim(&self, state: &TimelineState, position: Position, last_use: &LastUse) -> bool {
        let last = last_use.get();
        let is_ordered =
            last.timeline() == position.timeline() || state.is_after(last) || self.is_past(last);
        is_ordered && last_use.replace(last, position)
    }

    #[cold]
    fn begin_with_waits<'a>(
        &self,
        timeline: &'a Timeline,
        uses: &impl Uses,
    ) -> Result<MutexGuard<'a, TimelineState>> {
        let _crossing = lock(&self.crossing);
        let mut state = lock(&timeline.state);
        let position = timeline.advance(&mut state);
        let mut outcome = Ok(());
        uses.each(|last_use| {
            if outcome.is_ok() {
                outcome = self.claim_with_wait(&mut state, position, last_use);
            }
        });
        outcome.map(|()| state)
    }

    fn claim_with_wait(
        &self,
        state: &mut TimelineState,
        position: Position,
        last_use: &LastUse,
    ) -> Result<()> {
        while !self.try_claim(state, position, last_use) {
            let other = self.all()[last_use.get().timeline()].clone();
            if other.id == position.timeline() {
                continue;
            }
            // Held until the claim is made, so that a busy timeline cannot starve this one.
            let mut other_state = lock(&other.state);
            let last = last_use.get();
            if last.timeline() != other.id {
                continue;
            }
            if !other.is_past(last.serial()) {
                state.wait_for(
                    other.id,
                    &other.fence_covering(&mut other_state, last.serial())?,
                )?;
            }
            if last_use.replace(last, position) {
                break;
            }
        }
        Ok(())
    }

    /// Whether the work at `position` is known to have finished.
    pub fn is_past(&self, position: Position) -> bool {
        self.all()[position.timeline()].is_past(position.serial())
    }

    /// The position of the latest submission of each timeline that has unfinished work.
    pub fn unfinished(&self) -> Vec<Position> {
        if self.lost.get().is_some() {
            return Vec::new();
        }
        self.all()
            .iter()
            .filter_map(|timeline| timeline.unfinished())
            .collect()
    }

    /// Learns, without waiting, how far each timeline has come.
    pub fn poll(&self) {
        for timeline in self.list() {
            // Any other failure leaves the work unfinished, and shows in the next call that waits.
            let _ = self.watch(timeline.poll());
        }
    }

    /// Waits for all work so far.
    pub fn finish(&self) -> Result<()> {
        self.check_alive()?;
        self.list()
            .iter()
            .try_for_each(|timeline| self.watch(timeline.wait_until_idle()))
    }

    /// Destroys the backend's queues that nobody holds and that have finished.
    pub fn close_abandoned(&self) {
        self.list()
            .iter()
            .for_each(|timeline| timeline.close_if_abandoned());
    }
}
