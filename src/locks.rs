//! Locks that ignore poison: none here guards anything that a panic can leave half changed.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

pub(crate) use anyroc_support::lock;

/// As [`lock`], but `None` if that would wait.
pub(crate) fn try_lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    match mutex.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

/// What a mutex holds, for its only user.
pub(crate) fn own<T>(mutex: &mut Mutex<T>) -> &mut T {
    mutex.get_mut().unwrap_or_else(PoisonError::into_inner)
}
