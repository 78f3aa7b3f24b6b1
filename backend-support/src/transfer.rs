//! Copies and fills that are composed of simpler copies.

use anyroc_core::{Pitched, Queue, Result};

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
