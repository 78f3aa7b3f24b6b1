//! Registers and memory that are used before their waits.

mod judge;
mod mutation;
mod planted;

use anyroc_test_support::Trial;

pub fn cases() -> Vec<Trial> {
    let mut cases = planted::cases();
    cases.extend(mutation::cases());
    cases
}
