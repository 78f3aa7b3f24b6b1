//! Code objects that lie in another file's data, with nothing to say where they end.

use object::LittleEndian as LE;
use object::elf::{FileHeader64, ProgramHeader64, SectionHeader64};

use super::{Header, has_contents, record, records};
use crate::Result;
use crate::source::Source;

/// Whether `bytes` begin with a code object's ELF header that refers to a table of sections or
/// segments.
pub(crate) fn is_plausible(bytes: &[u8]) -> bool {
    let Ok((header, _)) = object::from_bytes::<FileHeader64<LE>>(bytes) else {
        return false;
    };
    Header::matches(bytes)
        && Header::parse(bytes).is_ok()
        && usize::from(header.e_ehsize.get(LE)) == Header::SIZE
        && (header.e_phnum.get(LE) > 0 || header.e_shnum.get(LE) > 0)
}

/// The length of the ELF file at the start of `source`: up to the last byte that a table names.
pub(crate) fn file_len(source: &Source) -> Result<u64> {
    let header: FileHeader64<LE> = record(source, 0, "ELF header")?;
    let programs = table_end(
        source,
        header.e_phoff.get(LE),
        header.e_phnum.get(LE),
        "program header table",
        |program: &ProgramHeader64<LE>| Some((program.p_offset.get(LE), program.p_filesz.get(LE))),
    )?;
    let sections = table_end(
        source,
        header.e_shoff.get(LE),
        header.e_shnum.get(LE),
        "section header table",
        |section: &SectionHeader64<LE>| {
            has_contents(section).then(|| (section.sh_offset.get(LE), section.sh_size.get(LE)))
        },
    )?;
    Ok(programs.max(sections).max(Header::SIZE as u64))
}

/// The end of a table, or of the last range that its records name.
fn table_end<T: object::Pod>(
    source: &Source,
    offset: u64,
    count: u16,
    field: &'static str,
    range: fn(&T) -> Option<(u64, u64)>,
) -> Result<u64> {
    if count == 0 {
        return Ok(0);
    }
    let table = source.read(offset, u64::from(count) * size_of::<T>() as u64, field)?;
    let ranges = records(&table, 0, count.into(), field)?
        .iter()
        .filter_map(range);
    Ok(ranges
        .map(|(offset, size)| offset.saturating_add(size))
        .fold(offset + table.len() as u64, u64::max))
}
