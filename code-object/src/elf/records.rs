//! Fixed-size records, read with errors that have their offset.

use object::elf::{self, SectionHeader64};
use object::{LittleEndian as LE, Pod};

use crate::source::{Source, slice};
use crate::{Error, Result};

/// `count` records at `offset`.
pub(crate) fn records<'a, T: Pod>(
    bytes: &'a [u8],
    offset: u64,
    count: u64,
    field: &'static str,
) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    let bytes = slice(
        bytes,
        offset,
        count.saturating_mul(size_of::<T>() as u64),
        field,
    )?;
    object::slice_from_all_bytes(bytes)
        .map_err(|()| Error::malformed(offset, field, "it is misaligned"))
}

/// A copy of the record at `offset`.
pub(crate) fn record<T: Pod>(source: &Source, offset: u64, field: &'static str) -> Result<T> {
    Ok(records(
        &source.read(offset, size_of::<T>() as u64, field)?,
        0,
        1,
        field,
    )?[0])
}

pub(crate) fn has_contents(section: &SectionHeader64<LE>) -> bool {
    !matches!(section.sh_type.get(LE), elf::SHT_NULL | elf::SHT_NOBITS)
}
