//! The tables of one ELF file.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::read::elf::NoteIterator;

use super::records::{has_contents, records};
use super::segment::{Segment, segments};
use crate::source::{check_disjoint, slice};
use crate::{Error, Result};

pub(crate) struct Note<'a> {
    pub(crate) owner: &'a [u8],
    pub(crate) kind: u32,
    pub(crate) contents: &'a [u8],
}

pub(crate) struct Elf<'a> {
    pub(super) bytes: &'a [u8],
    programs: &'a [ProgramHeader64<LE>],
    pub(super) sections: &'a [SectionHeader64<LE>],
    /// The loadable segments, by address.
    pub(crate) segments: Vec<Segment<'a>>,
}

impl<'a> Elf<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let header = &records::<FileHeader64<LE>>(bytes, 0, 1, "ELF header")?[0];
        let (program_count, section_count) = (header.e_phnum.get(LE), header.e_shnum.get(LE));
        for (count, size, expected, offset, field) in [
            (
                program_count,
                header.e_phentsize.get(LE),
                56,
                54,
                "e_phentsize",
            ),
            (
                section_count,
                header.e_shentsize.get(LE),
                64,
                58,
                "e_shentsize",
            ),
        ] {
            if count > 0 && size != expected {
                return Err(Error::malformed(
                    offset,
                    field,
                    format!("it is {size}, not {expected}"),
                ));
            }
        }
        let programs = records(
            bytes,
            header.e_phoff.get(LE),
            program_count.into(),
            "program header table",
        )?;
        let sections: &[SectionHeader64<LE>] = records(
            bytes,
            header.e_shoff.get(LE),
            section_count.into(),
            "section header table",
        )?;
        // The vendors' loaders receive these bytes next and do not validate them, so they are
        // checked here.
        for section in sections.iter().filter(|section| has_contents(section)) {
            slice(
                bytes,
                section.sh_offset.get(LE),
                section.sh_size.get(LE),
                "section",
            )?;
        }
        Ok(Self {
            bytes,
            programs,
            sections,
            segments: segments(bytes, programs)?,
        })
    }

    /// Where `part`, a slice of the file, begins in it.
    pub(crate) fn offset_of(&self, part: &[u8]) -> u64 {
        (part.as_ptr().addr() - self.bytes.as_ptr().addr()) as u64
    }

    pub(crate) fn notes(&self) -> Result<Vec<Note<'a>>> {
        let programs = self
            .programs
            .iter()
            .filter(|program| program.p_type.get(LE) == elf::PT_NOTE);
        let mut ranges: Vec<_> = programs
            .map(|program| (program.p_offset.get(LE), program.p_filesz.get(LE)))
            .collect();
        if ranges.is_empty() {
            let sections = self
                .sections
                .iter()
                .filter(|section| section.sh_type.get(LE) == elf::SHT_NOTE);
            ranges.extend(
                sections.map(|section| (section.sh_offset.get(LE), section.sh_size.get(LE))),
            );
        }
        check_disjoint(ranges.iter().copied(), "note segment")?;
        let mut notes = Vec::new();
        for (mut offset, size) in ranges {
            let bytes = slice(self.bytes, offset, size, "note segment")?;
            // Notes are packed to 4 bytes whatever their section claims.
            let iterator = NoteIterator::<FileHeader64<LE>>::new(LE, 4, bytes)
                .map_err(|error| Error::malformed(offset, "note", error))?;
            for note in iterator {
                let note = note.map_err(|error| Error::malformed(offset, "note", error))?;
                if !note.desc().is_empty() {
                    offset = (self.offset_of(note.desc()) + note.desc().len() as u64)
                        .next_multiple_of(4);
                    notes.push(Note {
                        owner: note.name(),
                        kind: note.n_type(LE).0,
                        contents: note.desc(),
                    });
                }
            }
        }
        Ok(notes)
    }

    /// The file's bytes from `address` to the end of its segment.
    pub(crate) fn at_address(&self, address: u64) -> Option<&'a [u8]> {
        let index = self
            .segments
            .partition_point(|segment| segment.address() <= address)
            .checked_sub(1)?;
        let segment = &self.segments[index];
        segment
            .bytes()
            .get(usize::try_from(address - segment.address()).ok()?..)
    }

    pub(super) fn section(&self, index: u32) -> Option<&'a [u8]> {
        let section = self
            .sections
            .get(index as usize)
            .filter(|section| has_contents(section))?;
        slice(
            self.bytes,
            section.sh_offset.get(LE),
            section.sh_size.get(LE),
            "section",
        )
        .ok()
    }

    /// The value of `tag` in the dynamic segment.
    pub(super) fn dynamic(&self, tag: elf::DynamicTag) -> Result<Option<u64>> {
        let Some(program) = self
            .programs
            .iter()
            .find(|program| program.p_type.get(LE) == elf::PT_DYNAMIC)
        else {
            return Ok(None);
        };
        let entries = records::<elf::Dyn64<LE>>(
            self.bytes,
            program.p_offset.get(LE),
            program.p_filesz.get(LE) / 16,
            "dynamic segment",
        )?;
        let mut entries = entries
            .iter()
            .take_while(|entry| entry.d_tag.get(LE) != elf::DT_NULL);
        Ok(entries
            .find(|entry| entry.d_tag.get(LE) == tag)
            .map(|entry| entry.d_val.get(LE)))
    }

    /// The bytes from the address that `tag` holds to the end of their segment.
    pub(super) fn dynamic_table(
        &self,
        tag: elf::DynamicTag,
        field: &'static str,
    ) -> Result<Option<&'a [u8]>> {
        let table = |address| {
            self.at_address(address)
                .ok_or_else(|| Error::malformed(address, field, "no segment holds this address"))
        };
        self.dynamic(tag)?.map(table).transpose()
    }
}
