//! Clang's offload bundle: a magic string, a count, then an offset, a size and an ID for each entry.

use super::Entry;
use crate::error::check_limit;
use crate::source::{Source, check_disjoint, little_endian};
use crate::{Result, limits};

pub(super) const MAGIC: &[u8; 24] = b"__CLANG_OFFLOAD_BUNDLE__";
const HEADER_BYTES: u64 = 32;
pub(super) const RECORD_BYTES: u64 = 24;

/// Whether `bytes`, which begin with the magic, go on with a count and the start of a first ID.
pub(super) fn is_plausible(bytes: &[u8]) -> bool {
    bytes.len() > 56
        && (1..=limits::BUNDLE_ENTRIES).contains(&little_endian(&bytes[24..32]))
        && (1..=limits::ENTRY_ID_BYTES).contains(&little_endian(&bytes[48..56]))
        && bytes[56].is_ascii_lowercase()
}

/// The entries of the bundle at the start of `source`, and the bundle's length.
pub(super) fn parse<'a>(source: &Source<'a>) -> Result<(Vec<Entry<'a>>, u64)> {
    if *source.read(0, MAGIC.len() as u64, "bundle magic")? != *MAGIC {
        return Err(source.malformed(0, "bundle magic", "expected __CLANG_OFFLOAD_BUNDLE__"));
    }
    let count = source.uint(24, 8, "bundle entry count")?;
    check_limit(
        source.start() + 24,
        "bundle entry count",
        count,
        limits::BUNDLE_ENTRIES,
    )?;
    let mut entries = Vec::new();
    let mut table_end = HEADER_BYTES;
    for _ in 0..count {
        let record = source.read(table_end, RECORD_BYTES, "bundle entry table")?;
        let [offset, size, id_len] = [0, 8, 16].map(|at| little_endian(&record[at..at + 8]));
        check_limit(
            source.start() + table_end + 16,
            "bundle entry ID length",
            id_len,
            limits::ENTRY_ID_BYTES,
        )?;
        let id = source.read(table_end + RECORD_BYTES, id_len, "bundle entry ID")?;
        // An empty entry may point at padding that was never written.
        let payload = source.window(
            if size == 0 {
                offset.min(source.len())
            } else {
                offset
            },
            size,
            "bundle entry",
        )?;
        entries.push(Entry::new(String::from_utf8_lossy(&id), payload));
        table_end += RECORD_BYTES + id_len;
    }
    let ranges = || {
        entries
            .iter()
            .map(|entry| (entry.source.start(), entry.size()))
            .chain([(source.start(), table_end)])
    };
    check_disjoint(ranges(), "bundle entry")?;
    let end = ranges()
        .filter(|&(_, size)| size > 0)
        .map(|(start, size)| start + size - source.start())
        .max();
    Ok((entries, end.unwrap_or(table_end)))
}
