//! Finds the largest small divisor of a number, which a launch of an exact grid needs each time.
//!
//! Trying each candidate with a division would cost many times as much as the rest of the launch.

use std::cell::Cell;

/// The largest divisor that can be asked for.
pub(super) const LARGEST: u32 = 256;
const ODD_NUMBERS: usize = LARGEST as usize / 2;
/// This many candidates are tested at once, which compilers turn into vector instructions.
const LANES: usize = 16;

/// For each odd number, its inverse modulo 2^32 and the largest quotient by it. Multiplying by the
/// inverse divides exactly its multiples, and takes every other number past that quotient.
static TESTS: ([u32; ODD_NUMBERS], [u32; ODD_NUMBERS]) = {
    let (mut inverses, mut quotients, mut index) = ([0; ODD_NUMBERS], [0; ODD_NUMBERS], 0);
    while index < ODD_NUMBERS {
        let odd = 2 * index as u32 + 1;
        // Newton's method doubles the correct bits with each step.
        let mut inverse = odd;
        while inverse.wrapping_mul(odd) != 1 {
            inverse = inverse.wrapping_mul(2u32.wrapping_sub(inverse.wrapping_mul(odd)));
        }
        (inverses[index], quotients[index]) = (inverse, u32::MAX / odd);
        index += 1;
    }
    (inverses, quotients)
};

thread_local! {
    /// Recent numbers, each with its limit and the answer. Programs launch the same few sizes again and again.
    static RECENT: [Cell<(u32, u16, u16)>; 16] = const { [const { Cell::new((0, 0, 0)) }; 16] };
}

/// The largest divisor of `number` up to `limit`, which is from 1 to [`LARGEST`].
#[inline]
pub(super) fn largest_divisor(number: u32, limit: u32) -> u32 {
    if (1..=limit).contains(&number) {
        return number;
    }
    if limit.is_power_of_two() && number & (limit - 1) == 0 {
        return limit;
    }
    RECENT.with(|recent| {
        let entry = &recent[((number ^ limit).wrapping_mul(0x9e37_79b9) >> 28) as usize];
        let (known_number, known_limit, _) = entry.get();
        if (known_number, known_limit) != (number, limit as u16) {
            entry.set((number, limit as u16, search(number, limit) as u16));
        }
        entry.get().2.into()
    })
}

/// Every divisor is an odd one, doubled some times.
fn search(number: u32, limit: u32) -> u32 {
    let (twos, mut best) = (number.trailing_zeros(), 1);
    let (inverses, quotients) = (
        TESTS.0.as_chunks::<LANES>().0,
        TESTS.1.as_chunks::<LANES>().0,
    );
    let chunks = (limit as usize).div_ceil(2 * LANES);
    for (chunk, (inverses, quotients)) in inverses.iter().zip(quotients).take(chunks).enumerate() {
        let divides = |lane: usize| number.wrapping_mul(inverses[lane]) <= quotients[lane];
        let mut found = (0..LANES).fold(0u32, |bits, lane| bits | u32::from(divides(lane)) << lane);
        while found != 0 {
            let odd = 2 * (chunk * LANES) as u32 + 2 * found.trailing_zeros() + 1;
            if odd > limit {
                break;
            }
            let as_long = odd.leading_zeros() - limit.leading_zeros();
            let doublings = as_long - u32::from(odd << as_long > limit);
            best = best.max(odd << doublings.min(twos));
            found &= found - 1;
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_trying_every_candidate() {
        let numbers = (0..1500).chain([720_720, 251 * 241, 1 << 31, u32::MAX - 4, u32::MAX]);
        for number in numbers {
            for limit in [1, 2, 3, 5, 32, 33, 63, 100, 128, 255, 256, 256] {
                let expected = (1..=limit).rfind(|&length| number.is_multiple_of(length));
                assert_eq!(
                    Some(largest_divisor(number, limit)),
                    expected,
                    "{number}, {limit}"
                );
            }
        }
    }
}
