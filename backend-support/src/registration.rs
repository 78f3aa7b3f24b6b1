//! Counts the users of each range of host memory that is registered with a driver.
//!
//! A driver registers memory for the whole process and knows a range by its start. So devices that
//! are given the same range share one registration, and a different range with that start is refused.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ptr::{self, NonNull};
use std::sync::Mutex;

use anyroc_core::{Error, ErrorKind, HostAccess, Result};

use crate::lock;

/// The ranges by their driver and their start.
static RANGES: Mutex<BTreeMap<(usize, usize), Range>> = Mutex::new(BTreeMap::new());

struct Range {
    size: usize,
    access: HostAccess,
    answer: u64,
    users: usize,
}

/// One user's share of a registered range.
#[must_use = "only `release` ends it"]
pub struct Registration((usize, usize));

impl Registration {
    /// Takes a share of the range, and returns it with the number that `register` gave. Only the
    /// first user's `register` is called. `driver` is any object that stands for the loaded library.
    ///
    /// # Errors
    /// That of `register`, or [`Unsupported`](ErrorKind::Unsupported) if the same start is registered
    /// with another size or access.
    pub fn acquire<Driver>(
        driver: &'static Driver,
        start: NonNull<u8>,
        size: usize,
        access: HostAccess,
        register: impl FnOnce() -> Result<u64>,
    ) -> Result<(Self, u64)> {
        let key = (ptr::from_ref(driver).addr(), start.addr().get());
        let mut ranges = lock(&RANGES);
        let range = match ranges.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Range {
                size,
                access,
                answer: register()?,
                users: 0,
            }),
        };
        if (range.size, range.access) != (size, access) {
            let message = format!(
                "cannot lend {size} bytes at {start:p}: a different loan, of {} bytes, starts there, \
                 and the driver cannot tell two such loans apart. Lend the whole once, and slice its buffer",
                range.size
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        range.users += 1;
        Ok((Self(key), range.answer))
    }

    /// Gives the share up, and calls `unregister` if it was the last.
    pub fn release(self, unregister: impl FnOnce()) {
        if let Entry::Occupied(mut range) = lock(&RANGES).entry(self.0) {
            range.get_mut().users -= 1;
            if range.get().users == 0 {
                range.remove();
                unregister();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn the_driver_sees_only_the_first_user_and_the_last() {
        static DRIVER: u8 = 0;
        let (start, registered) = (NonNull::dangling(), Cell::new(0));
        let acquire = |size| {
            Registration::acquire(&DRIVER, start, size, HostAccess::ReadOnly, || {
                registered.set(registered.get() + 1);
                Ok(size as u64)
            })
        };
        let unregister = || registered.set(registered.get() - 1);
        let [(first, 8), (second, 8)] = [8, 8].map(|size| acquire(size).unwrap()) else {
            panic!("both get the driver's answer");
        };
        assert_eq!(acquire(9).err().unwrap().kind(), ErrorKind::Unsupported);
        first.release(unregister);
        assert_eq!(registered.get(), 1);
        second.release(unregister);
        assert_eq!(registered.get(), 0);
        acquire(9).unwrap().0.release(unregister);
    }
}
