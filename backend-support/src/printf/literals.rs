//! Finds the true sizes of the arguments in one of OpenCL's records.
//!
//! LLVM 19 and 22 reserve room for the NUL of each `%s` literal, but do not store it if it would take
//! a word of its own. The later arguments then lie a word earlier than the table says, and the record
//! ends with one unwritten word for each such literal. The table does not say which they are.

use super::records::{StoredArgument, UNWRITTEN};

/// The size that each argument has in `record`, if any differs from the table's.
pub(super) fn true_sizes(stored: &[StoredArgument], record: &[u8]) -> Option<Vec<usize>> {
    let words = record.rchunks_exact(4);
    let unwritten = words.take_while(|word| *word == UNWRITTEN).count();
    let literals = stored.iter().filter(|argument| argument.is_literal).count();
    let shortfall = Some(unwritten.min(literals)).filter(|words| *words > 0)?;

    // Each is a way to read the arguments so far. Its index is the number of its short literals.
    let mut readings: Vec<Option<Vec<usize>>> = vec![None; shortfall + 1];
    readings[0] = Some(Vec::new());
    let mut offset = 0;
    for argument in stored {
        for short in (0..=shortfall).rev() {
            let Some(sizes) = readings[short].take() else {
                continue;
            };
            let bytes = &record[offset - 4 * short..][..argument.size];
            let (body, last_word) = bytes.split_at(bytes.len().saturating_sub(4));
            let and = |size| Some([&sizes[..], &[size]].concat());
            if !argument.is_literal || (!body.contains(&0) && ends_a_literal(last_word)) {
                readings[short] = and(argument.size);
            }
            if argument.is_literal && short < shortfall && !body.is_empty() && !body.contains(&0) {
                readings[short + 1] = readings[short + 1].take().or(and(body.len()));
            }
        }
        offset += argument.size;
    }
    readings.pop()?
}

fn ends_a_literal(word: &[u8]) -> bool {
    const EMPTY_STRING: [u8; 4] = [0, 0xff, 0xff, 0xff];
    let mut padding = word.iter().skip_while(|byte| **byte != 0);
    word == EMPTY_STRING || (word.contains(&0) && padding.all(|byte| *byte == 0))
}
