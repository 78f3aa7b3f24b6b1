//! All the lanes of a device, and the waits between them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock, RwLockReadGuard};

use anyroc_core::{self as backend, Error, ErrorKind, Result};

use super::dispatch::AnyQueue;
use super::lane::{Lane, LaneState};
use super::position::{LastUse, MOST_LANES, Position, Uses};
use crate::locks::lock;

/// All the lanes of a device. A closed lane is kept, and its serials go on when it is opened again.
#[derive(Default)]
pub(crate) struct Lanes {
    all: RwLock<Vec<Arc<Lane>>>,
    crossing: Mutex<()>,
    has_unordered: AtomicBool,
    lost: OnceLock<Error>,
}

impl Lanes {
    fn all(&self) -> RwLockReadGuard<'_, Vec<Arc<Lane>>> {
        self.all.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn list(&self) -> Vec<Arc<Lane>> {
        self.all().clone()
    }

    /// A lane for `queue`.
    pub fn open(&self, queue: Box<dyn backend::Queue>, ordered: bool) -> Result<Arc<Lane>> {
        self.has_unordered.fetch_or(!ordered, Ordering::AcqRel);
        let lane = {
            let mut all = self.all.write().unwrap_or_else(PoisonError::into_inner);
            match all.iter().find(|lane| lane.take_if_vacant()) {
                Some(lane) => lane.clone(),
                None if all.len() == MOST_LANES => {
                    return Err(Error::unsupported(format_args!(
                        "more than {MOST_LANES} queues at once"
                    )));
                }
                None => {
                    let lane = Arc::new(Lane::new(all.len()));
                    all.push(lane.clone());
                    lane
                }
            }
        };
        lock(&lane.state).open(AnyQueue::new(queue), ordered);
        Ok(lane)
    }

    /// Whether some lane may have used allocations without noting it.
    #[inline]
    pub fn has_unordered(&self) -> bool {
        self.has_unordered.load(Ordering::Acquire)
    }

    /// Fails fast once the device is lost.
    #[inline]
    pub fn check_alive(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Passes a backend's result on, remembering the loss of the device.
    #[inline]
    pub fn watch<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| {
            if error.kind() == ErrorKind::DeviceLost {
                self.lost.get_or_init(|| error.clone());
            }
        })
    }

    /// Starts a submission: gives it the lane's next serial and orders it after the last use of
    /// each of `uses`. Nothing else happens on the lane until the guard is dropped.
    #[inline(always)]
    pub fn begin<'a>(&self, lane: &'a Lane, uses: &impl Uses) -> Result<MutexGuard<'a, LaneState>> {
        self.check_alive()?;
        let mut state = lock(&lane.state);
        let position = lane.advance(&mut state);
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
        self.watch(self.begin_with_waits(lane, uses))
    }

    /// Moves `last_use` to `position`, if that needs no wait.
    #[inline(never)]
    fn try_claim(&self, state: &LaneState, position: Position, last_use: &LastUse) -> bool {
        let last = last_use.get();
        let is_ordered =
            last.lane() == position.lane() || state.is_after(last) || self.is_past(last);
        is_ordered && last_use.replace(last, position)
    }

    #[cold]
    fn begin_with_waits<'a>(
        &self,
        lane: &'a Lane,
        uses: &impl Uses,
    ) -> Result<MutexGuard<'a, LaneState>> {
        let _crossing = lock(&self.crossing);
        let mut state = lock(&lane.state);
        let position = lane.advance(&mut state);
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
        state: &mut LaneState,
        position: Position,
        last_use: &LastUse,
    ) -> Result<()> {
        while !self.try_claim(state, position, last_use) {
            let other = self.all()[last_use.get().lane()].clone();
            if other.id == position.lane() {
                continue;
            }
            // Held until the claim is made, so that a busy lane cannot starve this one.
            let mut other_state = lock(&other.state);
            let last = last_use.get();
            if last.lane() != other.id {
                continue;
            }
            if !other.is_past(last.serial()) {
                state.wait_for(
                    other.id,
                    &other.mark_covering(&mut other_state, last.serial())?,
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
        self.all()[position.lane()].is_past(position.serial())
    }

    /// The end of each lane that has unfinished work.
    pub fn unfinished(&self) -> Vec<Position> {
        if self.lost.get().is_some() {
            return Vec::new();
        }
        self.all()
            .iter()
            .filter_map(|lane| lane.unfinished())
            .collect()
    }

    /// Learns, without waiting, how far each lane has come.
    pub fn poll(&self) {
        for lane in self.list() {
            // Any other failure leaves the work unfinished, and shows in the next call that waits.
            let _ = self.watch(lane.poll());
        }
    }

    /// Waits for all work so far.
    pub fn finish(&self) -> Result<()> {
        self.check_alive()?;
        self.list()
            .iter()
            .try_for_each(|lane| self.watch(lane.wait_until_idle()))
    }

    /// Destroys the backend's queues that nobody holds and that have finished.
    pub fn close_abandoned(&self) {
        self.list()
            .iter()
            .for_each(|lane| lane.close_if_abandoned());
    }
}
