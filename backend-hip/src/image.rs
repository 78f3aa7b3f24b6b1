//! Both libraries take code as a bare pointer and believe the sizes in its headers. This checks
//! those sizes first, so that a truncated file is an error and not a read past its end.

use std::ffi::c_void;
use std::slice;

use anyroc_core::{Error, ErrorKind, Result};
use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_DYNSYM};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};

const ELF_MAGIC: &[u8] = b"\x7fELF";
const FATBIN_MAGIC: &[u8] = &0xba55_ed50_u32.to_le_bytes();
/// The size of the header of a fatbin and of each of its entries. Both end with the size of the
/// payload.
const FATBIN_HEADER: usize = 16;
/// Like `SHT_NOBITS`, these take no room in a cubin: global, local, shared and reserved shared memory.
const CUDA_EMPTY_SECTIONS: [u32; 4] = [0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];

/// A copy of an image, aligned for its headers and followed by a NUL.
pub struct AlignedImage {
    words: Vec<u64>,
    size: usize,
}

impl AlignedImage {
    fn new(bytes: &[u8]) -> Self {
        let mut image = Self {
            words: vec![0; bytes.len() / size_of::<u64>() + 1],
            size: bytes.len(),
        };
        image.bytes_mut().copy_from_slice(bytes);
        image
    }

    pub fn as_ptr(&self) -> *const c_void {
        self.words.as_ptr().cast()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the words hold more than `size` bytes, and any bytes are valid words.
        unsafe { slice::from_raw_parts_mut(self.words.as_mut_ptr().cast(), self.size) }
    }
}

/// An ELF file: an AMD code object or a cubin.
pub fn elf(bytes: &[u8]) -> Result<AlignedImage> {
    check_elf(bytes).ok_or_else(|| damaged("ELF file", bytes))?;
    Ok(AlignedImage::new(bytes))
}

/// As [`elf`], but `None` if the file can be used where it lies.
pub fn elf_if_misaligned(bytes: &[u8]) -> Result<Option<AlignedImage>> {
    check_elf(bytes).ok_or_else(|| damaged("ELF file", bytes))?;
    let is_aligned = bytes.as_ptr().cast::<u64>().is_aligned();
    Ok((!is_aligned).then(|| AlignedImage::new(bytes)))
}

/// A cubin, a fatbin or PTX.
pub fn cuda(bytes: &[u8]) -> Result<AlignedImage> {
    if bytes.starts_with(ELF_MAGIC) {
        return elf(bytes);
    }
    if bytes.starts_with(FATBIN_MAGIC) {
        check_fatbin(bytes).ok_or_else(|| damaged("fatbin", bytes))?;
        return Ok(AlignedImage::new(bytes));
    }
    // The driver knows further binary formats, one of which holds pointers, so only text may pass.
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if !matches!(text.trim_ascii_start().first(), Some(b'/' | b'.')) {
        let message = "expected a cubin, a fatbin or PTX, but the code starts like none of them";
        return Err(Error::new(ErrorKind::InvalidBinary, message));
    }
    Ok(AlignedImage::new(text))
}

/// A symbol that an ELF file needs from elsewhere.
pub fn undefined_symbol(bytes: &[u8]) -> Option<String> {
    let sections = FileHeader64::<LE>::parse(bytes)
        .ok()?
        .sections(LE, bytes)
        .ok()?;
    let symbols = sections.symbols(LE, bytes, SHT_DYNSYM).ok()?;
    let symbol = symbols
        .iter()
        .skip(1)
        .find(|symbol| symbol.is_undefined(LE))?;
    Some(String::from_utf8_lossy(symbols.symbol_name(LE, symbol).ok()?).into_owned())
}

fn damaged(what: &str, bytes: &[u8]) -> Error {
    let message = format!(
        "the {what} is truncated or damaged: its headers describe more than its {} bytes",
        bytes.len()
    );
    Error::new(ErrorKind::InvalidBinary, message)
}

fn check_elf(bytes: &[u8]) -> Option<()> {
    let header = FileHeader64::<LE>::parse(bytes).ok()?;
    for segment in header.program_headers(LE, bytes).ok()? {
        segment.data(LE, bytes).ok()?;
    }
    let sections = header.sections(LE, bytes).ok()?;
    for section in sections.iter() {
        sections.section_name(LE, section).ok()?;
        if !CUDA_EMPTY_SECTIONS.contains(&section.sh_type(LE).0) {
            section.data(LE, bytes).ok()?;
        }
    }
    Some(())
}

fn check_fatbin(bytes: &[u8]) -> Option<()> {
    let header_size = u16::from_le_bytes(*bytes.get(6..)?.first_chunk()?);
    let (mut entries, _) = split_payload(bytes, header_size.into())?;
    while !entries.is_empty() {
        let header_size = u32::from_le_bytes(*entries.get(4..)?.first_chunk()?);
        let (payload, rest) = split_payload(entries, header_size as usize)?;
        if payload.starts_with(ELF_MAGIC) {
            check_elf(payload)?;
        }
        entries = rest;
    }
    Some(())
}

/// The payload of the fatbin or entry at the start of `bytes`, and what follows it.
fn split_payload(bytes: &[u8], header_size: usize) -> Option<(&[u8], &[u8])> {
    let (header, rest) = bytes.split_at_checked(header_size)?;
    let size = u64::from_le_bytes(*header.get(..FATBIN_HEADER)?.last_chunk()?);
    rest.split_at_checked(size.try_into().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A header, a null section, a table of names, and a section of this type and size.
    fn cubin(section_type: u32, size: u64) -> Vec<u8> {
        let mut bytes = vec![0; 4 * 64];
        let mut put = |at: usize, field: &[u8]| bytes[at..][..field.len()].copy_from_slice(field);
        put(0, b"\x7fELF\x02\x01\x01");
        put(40, &[64]);
        put(58, &[64, 0, 3, 0, 1]);
        put(128 + 4, &[3]);
        put(128 + 24, &[64]);
        put(128 + 32, &[1]);
        put(192 + 4, &section_type.to_le_bytes());
        put(192 + 32, &size.to_le_bytes());
        bytes
    }

    fn fatbin(payload: &[u8], claimed: usize) -> Vec<u8> {
        let entry = [
            &[2, 0, 1, 1, 64, 0, 0, 0],
            &claimed.to_le_bytes()[..],
            &[0; 48],
            payload,
        ]
        .concat();
        [
            FATBIN_MAGIC,
            &[1, 0, 16, 0],
            &entry.len().to_le_bytes(),
            &entry,
        ]
        .concat()
    }

    #[test]
    fn every_truncation_is_refused() {
        for whole in [cubin(1, 256), fatbin(&cubin(1, 256), 256)] {
            assert_eq!(cuda(&whole).unwrap().bytes_mut(), whole);
            for size in 0..whole.len() {
                let kind = cuda(&whole[..size]).err().map(|error| error.kind());
                assert_eq!(kind, Some(ErrorKind::InvalidBinary), "{size} bytes");
            }
        }
    }

    #[test]
    fn inner_sizes_are_checked_unless_they_take_no_room() {
        assert!(cuda(&cubin(1, 257)).is_err());
        assert!(cuda(&cubin(8, 1 << 30)).is_ok());
        assert!(cuda(&cubin(0x7000_000a, 49152)).is_ok());
        assert!(cuda(&fatbin(b"data", 5)).is_err());
        assert!(cuda(&fatbin(b"data", usize::MAX)).is_err());
        assert!(cuda(&fatbin(&cubin(1, 257), 256)).is_err());
    }

    #[test]
    fn ptx_gets_a_nul_and_loses_its_byte_order_mark() {
        let image = cuda("\u{feff}.version".as_bytes()).unwrap();
        assert_eq!(image.words, [u64::from_ne_bytes(*b".version"), 0]);
    }

    #[test]
    fn a_fatbin_wrapper_is_refused_since_it_holds_pointers() {
        let wrapper = [&0x4662_43b1_u32.to_le_bytes()[..], &[1; 20]].concat();
        assert!(cuda(&wrapper).is_err());
    }
}
