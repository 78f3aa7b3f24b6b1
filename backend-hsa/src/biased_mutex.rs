//! A mutex that costs its first user no atomic read-modify-write until a second user comes.
//!
//! **Memory order.** The owner stores `is_owner_inside` and then loads `is_shared`, with no fence
//! between. [`share`](BiasedMutex::share) stores `is_shared` and then has the kernel run a fence on
//! every thread of the process. After that, either the owner sees `is_shared` and takes the real
//! mutex, or others see that it is inside and wait for it to leave.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::Duration;
use std::{io, thread};

use anyroc_support::lock;

pub struct BiasedMutex<T> {
    is_owner_inside: AtomicBool,
    is_shared: AtomicBool,
    mutex: Mutex<()>,
    value: UnsafeCell<T>,
}

// SAFETY: only one guard exists at a time.
unsafe impl<T: Send> Sync for BiasedMutex<T> {}

/// Who asks for the lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The first user, who is on one thread at a time and never holds two guards.
    Owner,
    /// Any other user, once [`BiasedMutex::share`] has succeeded.
    Guest,
}

pub struct Guard<'a, T> {
    of: &'a BiasedMutex<T>,
    /// `None` while the owner is alone.
    held: Option<MutexGuard<'a, ()>>,
}

impl<T> BiasedMutex<T> {
    pub fn new(value: T) -> Self {
        Self {
            is_owner_inside: AtomicBool::new(false),
            is_shared: AtomicBool::new(!process_fence::is_offered()),
            mutex: Mutex::new(()),
            value: UnsafeCell::new(value),
        }
    }

    /// Ends the owner's advantage, so that guests may come. It does not wait for the owner.
    pub fn share(&self) -> io::Result<()> {
        self.is_shared.store(true, SeqCst);
        if process_fence::is_offered() {
            process_fence::run()?;
        }
        Ok(())
    }

    /// # Safety
    /// The caller keeps to the description of its `role`.
    #[inline]
    pub unsafe fn lock(&self, role: Role) -> Guard<'_, T> {
        match self.enter_alone(role) {
            Some(guard) => guard,
            None => self.lock_shared(),
        }
    }

    /// As [`lock`](Self::lock), or `None` if another user has the lock.
    ///
    /// # Safety
    /// As for [`lock`](Self::lock).
    pub unsafe fn try_lock(&self, role: Role) -> Option<Guard<'_, T>> {
        self.enter_alone(role).or_else(|| {
            let held = match self.mutex.try_lock() {
                Ok(held) => Some(held),
                Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
                Err(TryLockError::WouldBlock) => return None,
            };
            (!self.is_owner_inside.load(Acquire)).then(|| Guard { of: self, held })
        })
    }

    #[inline]
    fn enter_alone(&self, role: Role) -> Option<Guard<'_, T>> {
        if role == Role::Guest || self.is_shared.load(Relaxed) {
            return None;
        }
        self.is_owner_inside.store(true, Relaxed);
        compiler_fence(SeqCst);
        let guard = Guard {
            of: self,
            held: None,
        };
        (!self.is_shared.load(Acquire)).then_some(guard)
    }

    #[inline(never)]
    fn lock_shared(&self) -> Guard<'_, T> {
        let held = Some(lock(&self.mutex));
        // Only a call that the owner began before the sharing can still be inside.
        while self.is_owner_inside.load(Acquire) {
            thread::sleep(Duration::from_micros(50));
        }
        Guard { of: self, held }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this is the only guard.
        unsafe { &*self.of.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard.
        unsafe { &mut *self.of.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.held.is_none() {
            self.of.is_owner_inside.store(false, Release);
        }
    }
}

/// Linux's `membarrier`.
#[cfg(target_os = "linux")]
mod process_fence {
    use std::ffi::{c_int, c_long};
    use std::io;
    use std::sync::LazyLock;

    use libc::{
        MEMBARRIER_CMD_PRIVATE_EXPEDITED as FENCE, MEMBARRIER_CMD_QUERY as QUERY,
        MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED as REGISTER,
    };

    fn call(command: c_int) -> io::Result<c_long> {
        // SAFETY: it takes integers, and touches no memory.
        match unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } {
            -1 => Err(io::Error::last_os_error()),
            answer => Ok(answer),
        }
    }

    pub fn is_offered() -> bool {
        static IS_OFFERED: LazyLock<bool> =
            LazyLock::new(|| call(QUERY).is_ok_and(|offered| offered & c_long::from(FENCE) != 0));
        *IS_OFFERED
    }

    /// The first registration takes milliseconds, so it is left until a fence is needed.
    pub fn run() -> io::Result<()> {
        call(REGISTER).and_then(|_| call(FENCE)).map(drop)
    }
}

#[cfg(not(target_os = "linux"))]
mod process_fence {
    pub fn is_offered() -> bool {
        false
    }

    pub fn run() -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guest_is_kept_out_while_the_owner_finishes_an_earlier_call() {
        let mutex = BiasedMutex::new(());
        // SAFETY: the owner holds one guard, and the guest comes after the sharing.
        unsafe {
            let owner = mutex.lock(Role::Owner);
            mutex.share().unwrap();
            assert!(mutex.try_lock(Role::Guest).is_none());
            drop(owner);
            let _guest = mutex.try_lock(Role::Guest).unwrap();
            assert!(mutex.try_lock(Role::Owner).is_none());
        }
    }

    #[test]
    fn no_update_is_lost_when_a_guest_joins_a_busy_owner() {
        const UPDATES: u32 = 2000;
        for _ in 0..50 {
            let mutex = BiasedMutex::new(0);
            // SAFETY: one thread is the owner, and the other shares first.
            let count = |role| (0..UPDATES).for_each(|_| *unsafe { mutex.lock(role) } += 1);
            thread::scope(|scope| {
                scope.spawn(|| count(Role::Owner));
                mutex.share().unwrap();
                count(Role::Guest);
            });
            assert_eq!(mutex.value.into_inner(), 2 * UPDATES);
        }
    }
}
