//! Which kernels an object has, learnt without reading its code or its metadata.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, SectionHeader64, Sym64};

use super::{record, records};
use crate::Result;
use crate::error::check_limit;
use crate::source::{Source, text, until_nul};

/// The names of the kernel descriptors among the object's dynamic symbols, without `.kd`. It is
/// `None` if the section headers lead to no such symbols, as in v2.
pub(crate) fn kernel_symbols(source: &Source) -> Result<Option<Vec<String>>> {
    const TABLE: &str = "section header table";
    let header: FileHeader64<LE> = record(source, 0, "ELF header")?;
    let count = u64::from(header.e_shnum.get(LE));
    let table_len = count * size_of::<SectionHeader64<LE>>() as u64;
    let table = source.read(header.e_shoff.get(LE), table_len, TABLE)?;
    let sections: &[SectionHeader64<LE>] = records(&table, 0, count, TABLE)?;
    let symbols = sections
        .iter()
        .find(|section| section.sh_type.get(LE) == elf::SHT_DYNSYM);
    let strings = symbols.and_then(|symbols| sections.get(symbols.sh_link.get(LE) as usize));
    let (Some(symbols), Some(strings)) = (symbols, strings) else {
        return Ok(None);
    };
    let read = |section: &SectionHeader64<LE>| {
        source.read(
            section.sh_offset.get(LE),
            section.sh_size.get(LE),
            "dynamic symbol table",
        )
    };
    let (symbols, strings) = (read(symbols)?, read(strings)?);
    let count = (symbols.len() / size_of::<Sym64<LE>>()) as u64;
    let (mut names, mut name_bytes) = (Vec::new(), 0);
    for symbol in records::<Sym64<LE>>(&symbols, 0, count, "dynamic symbol table")? {
        let name = until_nul(
            strings
                .get(symbol.st_name.get(LE) as usize..)
                .unwrap_or_default(),
        );
        // Names can overlap in the string table. Their total length is limited, so that copies of
        // them cannot outgrow the file.
        name_bytes += name.len() as u64;
        check_limit(
            source.start(),
            "total length of symbol names",
            name_bytes,
            4 * source.len(),
        )?;
        if symbol.st_shndx.get(LE) != elf::SHN_UNDEF {
            names.extend(
                name.strip_suffix(b".kd")
                    .map(|name| text(name).into_owned()),
            );
        }
    }
    Ok(Some(names).filter(|names| !names.is_empty()))
}
