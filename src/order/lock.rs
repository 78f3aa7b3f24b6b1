//! Locks with a rank. A thread may wait for a lock only if it outranks all that the thread holds,
//! and waits for a fence only while it holds none.
//!
//! Debug builds check both rules if `ANYROC_CHECK_LOCKS` is set when they are compiled, as it is in
//! this repository. The locks ignore poison, since none guards anything that a panic can leave half
//! changed.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{PoisonError, TryLockError};

use super::sync::{Condvar, Mutex, MutexGuard, thread_local};

const IS_CHECKED: bool = cfg!(debug_assertions) && option_env!("ANYROC_CHECK_LOCKS").is_some();

/// The order in which locks are taken. Only the first two are held during a driver's slow calls.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rank {
    /// Held by the one thread that is handing a device's dropped objects back to the driver.
    Releasing,
    /// A backend's queue. Another queue takes it only to record a fence that it has to wait for.
    Queue,
    /// Held while a submission that has to wait records all its uses. There is one in the process.
    Claims,
    /// The history of one allocation.
    Usage,
    /// A list or a pool. Nothing is locked under it.
    Leaf,
}

thread_local! {
    /// One bit for each rank that this thread holds.
    static HELD: Cell<u8> = const { Cell::new(0) };
}

/// Checks that this thread may wait for the device.
#[inline]
#[track_caller]
pub(crate) fn assert_unlocked() {
    if IS_CHECKED {
        let held = HELD.with(Cell::get);
        assert!(held == 0, "a wait while the ranks {held:#b} are locked");
    }
}

pub(crate) struct Lock<T> {
    mutex: Mutex<T>,
    rank: Rank,
}

pub(crate) struct Guard<'a, T> {
    inner: MutexGuard<'a, T>,
    held: Held,
}

/// The bit of [`HELD`] that a guard has set, or 0.
struct Held(u8);

impl Held {
    #[inline(always)]
    fn note(rank: Rank) -> Self {
        if !IS_CHECKED {
            return Self(0);
        }
        let bit = 1 << rank as u8;
        Self(HELD.with(|held| bit & !held.replace(held.get() | bit)))
    }
}

impl Drop for Held {
    #[inline(always)]
    fn drop(&mut self) {
        if IS_CHECKED {
            HELD.with(|held| held.set(held.get() & !self.0));
        }
    }
}

impl<T> Lock<T> {
    pub fn new(rank: Rank, value: T) -> Self {
        Self {
            mutex: Mutex::new(value),
            rank,
        }
    }

    #[inline(always)]
    #[track_caller]
    pub fn lock(&self) -> Guard<'_, T> {
        if IS_CHECKED {
            let (rank, held) = (self.rank, HELD.with(Cell::get));
            assert!(
                held >> rank as u8 == 0,
                "{rank:?} is locked after the ranks {held:#b}"
            );
        }
        Guard {
            inner: self.mutex.lock().unwrap_or_else(PoisonError::into_inner),
            held: Held::note(self.rank),
        }
    }

    /// Returns `None` instead of waiting, so it may be called in any order.
    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        let inner = match self.mutex.try_lock() {
            Ok(inner) => inner,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        Some(Guard {
            inner,
            held: Held::note(self.rank),
        })
    }

    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        self.mutex.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Guard<'_, T> {
    /// Unlocks until `condition` is notified.
    pub(super) fn wait(self, condition: &Condvar) -> Self {
        let Self { inner, held } = self;
        Self {
            inner: condition
                .wait(inner)
                .unwrap_or_else(PoisonError::into_inner),
            held,
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}
