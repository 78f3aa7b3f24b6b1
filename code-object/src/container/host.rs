//! The sections of a host ELF or PE file in which compilers put device code.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, SectionHeader64};
use object::pe::{ImageDosHeader, ImageFileHeader, ImageSectionHeader};

use super::plain;
use crate::elf::{has_contents, record};
use crate::source::{Source, check_disjoint, until_nul};
use crate::{Result, limits};

pub(super) enum Contents {
    /// Bundles, one after another.
    Bundles,
    /// The payload of the bundle entry with this ID.
    Entry(String),
    /// LLVM's offload binaries, one after another.
    OffloadBinaries,
    /// The records with which the program registers its bundles.
    Registrations,
    /// NVIDIA's fatbins.
    Fatbins,
}

pub(super) struct Section<'a> {
    pub(super) contents: Contents,
    pub(super) source: Source<'a>,
}

/// The sections of interest in file order; none if this is no host file.
pub(super) fn sections<'a>(file: &Source<'a>) -> Result<Vec<Section<'a>>> {
    let mut sections = match *file.peek(0, 6)? {
        [0x7f, b'E', b'L', b'F', 2, 1] => elf_sections(file)?,
        [b'M', b'Z', ..] => pe_sections(file)?,
        _ => Vec::new(),
    };
    check_disjoint(
        sections
            .iter()
            .map(|section| (section.source.start(), section.source.len())),
        "section",
    )?;
    sections.sort_by_key(|section| section.source.start());
    Ok(sections)
}

fn classify(name: &[u8]) -> Option<Contents> {
    // PE cuts a name to 8 bytes.
    match name {
        b".hip_fatbin" | b".hip_fat" | b".kernel" => Some(Contents::Bundles),
        b".llvm.offloading" => Some(Contents::OffloadBinaries),
        b".hipFatBinSegment" | b".hipFatB" => Some(Contents::Registrations),
        b".nv_fatbin" | b".nv_fatb" | b"__nv_relfatbin" => Some(Contents::Fatbins),
        _ => name
            .strip_prefix(plain::MAGIC)
            .map(|id| Contents::Entry(String::from_utf8_lossy(id).into())),
    }
}

fn elf_sections<'a>(file: &Source<'a>) -> Result<Vec<Section<'a>>> {
    const TABLE: &str = "section header table";
    let header: FileHeader64<LE> = record(file, 0, "ELF header")?;
    let table_at = header.e_shoff.get(LE);
    if table_at == 0 {
        return Ok(Vec::new());
    }
    // Numbers too large for the file header are kept in section 0.
    let first: SectionHeader64<LE> = record(file, table_at, TABLE)?;
    let count = match header.e_shnum.get(LE) {
        0 => first.sh_size.get(LE),
        count => count.into(),
    };
    let names_index = match header.e_shstrndx.get(LE) {
        elf::SHN_XINDEX => first.sh_link.get(LE),
        index => index.0.into(),
    };
    let table = file.read(
        table_at,
        count.saturating_mul(size_of_val(&first) as u64),
        TABLE,
    )?;
    let table: &[SectionHeader64<LE>] = crate::elf::records(&table, 0, count, TABLE)?;
    let names = table.get(names_index as usize).ok_or_else(|| {
        file.malformed(
            62,
            "e_shstrndx",
            format!("there is no section {names_index}"),
        )
    })?;
    let names = file.read(
        names.sh_offset.get(LE),
        names.sh_size.get(LE),
        "section name table",
    )?;

    let mut sections = Vec::new();
    for section in table
        .iter()
        .filter(|section| has_contents(section) && section.sh_size.get(LE) > 0)
    {
        let name = names
            .get(section.sh_name.get(LE) as usize..)
            .unwrap_or_default();
        if let Some(contents) = classify(until_nul(
            &name[..name.len().min(limits::ENTRY_ID_BYTES as usize)],
        )) {
            let source = file.window(
                section.sh_offset.get(LE),
                section.sh_size.get(LE),
                "device code section",
            )?;
            sections.push(Section { contents, source });
        }
    }
    Ok(sections)
}

fn pe_sections<'a>(file: &Source<'a>) -> Result<Vec<Section<'a>>> {
    let signature_at =
        u64::from(record::<ImageDosHeader>(file, 0, "DOS header")?.nt_headers_offset());
    if *file.peek(signature_at, 4)? != *b"PE\0\0" {
        return Ok(Vec::new());
    }
    let header: ImageFileHeader = record(file, signature_at + 4, "PE header")?;
    let table_at = signature_at
        + 4
        + size_of_val(&header) as u64
        + u64::from(header.size_of_optional_header.get(LE));
    let mut sections = Vec::new();
    for index in 0..u64::from(header.number_of_sections.get(LE)) {
        let section: ImageSectionHeader = record(
            file,
            table_at + index * size_of::<ImageSectionHeader>() as u64,
            "PE section table",
        )?;
        if let Some(contents) = classify(section.raw_name()) {
            let (offset, size) = section.pe_file_range();
            sections.push(Section {
                contents,
                source: file.window(offset.into(), size.into(), "device code section")?,
            });
        }
    }
    Ok(sections)
}
