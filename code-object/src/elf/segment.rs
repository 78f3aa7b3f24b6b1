use object::LittleEndian as LE;
use object::elf::{self, ProgramHeader64};

use crate::source::{check_disjoint, slice};
use crate::{Error, Result};

/// A part of an object that is loaded into memory.
#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    address: u64,
    size: u64,
    bytes: &'a [u8],
    flags: u32,
}

impl<'a> Segment<'a> {
    /// Its address, from the base of the loaded image.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its size in memory. What [`bytes`](Self::bytes) does not cover is zero.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Its contents in the file.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Whether kernels may write to it.
    pub fn is_writable(&self) -> bool {
        self.flags & elf::PF_W.0 != 0
    }

    /// Whether it holds machine code.
    pub fn is_executable(&self) -> bool {
        self.flags & elf::PF_X.0 != 0
    }
}

pub(super) fn segments<'a>(
    file: &'a [u8],
    programs: &[ProgramHeader64<LE>],
) -> Result<Vec<Segment<'a>>> {
    let mut segments = Vec::new();
    for program in programs
        .iter()
        .filter(|program| program.p_type.get(LE) == elf::PT_LOAD)
    {
        let (offset, address, size) = (
            program.p_offset.get(LE),
            program.p_vaddr.get(LE),
            program.p_memsz.get(LE),
        );
        let bytes = slice(file, offset, program.p_filesz.get(LE), "loadable segment")?;
        if size < bytes.len() as u64 || address.checked_add(size).is_none() {
            return Err(Error::malformed(
                offset,
                "p_memsz",
                format!("{size} bytes at {address:#x} cannot hold the segment"),
            ));
        }
        if size > 0 {
            segments.push(Segment {
                address,
                size,
                bytes,
                flags: program.p_flags.get(LE).0,
            });
        }
    }
    check_disjoint(
        segments
            .iter()
            .map(|segment| (segment.address, segment.size)),
        "loadable segment",
    )?;
    segments.sort_by_key(Segment::address);
    Ok(segments)
}
