//! Small things that every backend needs.

use std::ffi::{CStr, c_char};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Error, ErrorKind, Pitched, Queue, Result};

/// Locks a mutex that guards nothing that a panic could leave half changed.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A vendor's string.
///
/// # Safety
/// `text` is null or a C string.
pub unsafe fn text_at(text: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for it.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })?;
    Some(text.to_string_lossy().into_owned())
}

/// The C string that a vendor's library wrote into a zeroed buffer, without space around it.
pub fn text_in(buffer: &[u8]) -> String {
    let text = CStr::from_bytes_until_nul(buffer).map_or(buffer, CStr::to_bytes);
    String::from_utf8_lossy(text).trim().to_owned()
}

/// Says that `owner`, which has `count` devices, has none at `index`.
pub fn no_such_device(owner: &str, index: usize, count: usize) -> Error {
    let message = format!("{owner} has no device {index}: it has {count}, counted from 0");
    Error::new(ErrorKind::NoDevice, message)
}

/// A copy of a rectangle, for when the driver has no call for it or refuses its shape.
///
/// # Safety
/// The terms of [`Queue::copy_2d`].
pub unsafe fn copy_row_by_row(
    queue: &mut (impl Queue + ?Sized),
    to: Pitched<'_>,
    from: Pitched<'_>,
    width: usize,
    rows: usize,
) -> Result<()> {
    (0..rows).try_for_each(|row| {
        let [to, from] = [to, from].map(|side| side.start.skip(row * side.pitch));
        // SAFETY: each row lies inside what the caller vouches for.
        unsafe { queue.copy(to, from, width) }
    })
}

/// The steps that grow the `first` bytes of a fill to `size`, by copies from its start of up to
/// `longest` bytes: where each goes, and its length. Both bounds hold whole patterns.
pub fn doublings(
    first: usize,
    size: usize,
    longest: usize,
) -> impl Iterator<Item = (usize, usize)> {
    let step = move |filled: usize| {
        (filled < size).then(|| (filled, filled.min(longest).min(size - filled)))
    };
    std::iter::successors(step(first), move |(filled, more)| step(filled + more))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubling_covers_the_rest_exactly() {
        let steps = |size, longest| doublings(4, size, longest).collect::<Vec<_>>();
        assert_eq!(steps(20, usize::MAX), [(4, 4), (8, 8), (16, 4)]);
        assert_eq!(steps(28, 8), [(4, 4), (8, 8), (16, 8), (24, 4)]);
        assert_eq!(steps(4, 8), []);
    }
}
