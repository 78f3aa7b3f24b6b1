//! What a loader needs to place an object in memory without ROCm.

use object::LittleEndian as LE;
use object::elf::{self, Rela64};

use super::{Elf, records};
use crate::error::check_limit;
use crate::{Error, Result, limits};

/// A place in the loaded image that depends on where the image is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    address: u64,
    /// The value when the image is at address 0.
    value: u64,
    moves_with_image: bool,
    shift: u8,
    size: u8,
}

impl Relocation {
    /// The place, from the base of the loaded image. It lies inside the image.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Bytes to store there: 4 or 8.
    pub fn size(&self) -> usize {
        self.size.into()
    }

    /// The value whose low [`size`](Self::size) bytes go there when the image is at `base`.
    pub fn value(&self, base: u64) -> u64 {
        self.value
            .wrapping_add(if self.moves_with_image { base } else { 0 })
            >> self.shift
    }
}

impl Elf<'_> {
    pub(crate) fn image_size(&self) -> u64 {
        self.segments
            .last()
            .map_or(0, |last| last.address() + last.size())
    }

    pub(crate) fn relocations(&self) -> Result<Vec<Relocation>> {
        const NONE: u32 = 0;
        const ABS32_LO: u32 = 1;
        const ABS32_HI: u32 = 2;
        const ABS64: u32 = 3;
        const ABS32: u32 = 6;
        const RELATIVE64: u32 = 13;

        let Some(table) = self.dynamic_table(elf::DT_RELA, "DT_RELA")? else {
            return Ok(Vec::new());
        };
        let (start, record_size) = (self.offset_of(table), size_of::<Rela64<LE>>() as u64);
        let count = self.dynamic(elf::DT_RELASZ)?.unwrap_or(0) / record_size;
        let symbols = self.dynamic_symbols()?;
        let mut relocations = Vec::new();
        for (index, record) in records::<Rela64<LE>>(self.bytes, start, count, "relocation table")?
            .iter()
            .enumerate()
        {
            let bad = |problem: String| {
                Error::malformed(start + index as u64 * record_size, "relocation", problem)
            };
            let kind = record.r_type(LE, false).0;
            let (size, shift) = match kind {
                NONE => continue,
                ABS32_LO | ABS32 => (4, 0),
                ABS32_HI => (4, 32),
                ABS64 | RELATIVE64 => (8, 0),
                _ => return Err(bad(format!("type {kind} is not one that a loader applies"))),
            };
            let (target, moves_with_image) = match record.r_sym(LE, false) {
                _ if kind == RELATIVE64 => (0, true),
                0 => (0, false),
                index => {
                    let symbol = symbols
                        .symbols
                        .get(index as usize)
                        .ok_or_else(|| bad(format!("there is no symbol {index}")))?;
                    match symbol.st_shndx.get(LE) {
                        elf::SHN_UNDEF if symbol.st_bind() == elf::STB_WEAK => (0, false),
                        elf::SHN_UNDEF => {
                            return Err(bad(format!(
                                "symbol {:?} is undefined",
                                String::from_utf8_lossy(symbols.name(symbol)?)
                            )));
                        }
                        section => (symbol.st_value.get(LE), section != elf::SHN_ABS),
                    }
                }
            };
            let address = record.r_offset.get(LE);
            if address.saturating_add(size.into()) > self.image_size() {
                return Err(bad(format!("address {address:#x} is outside the image")));
            }
            let value = target.wrapping_add_signed(record.r_addend.get(LE));
            relocations.push(Relocation {
                address,
                value,
                moves_with_image,
                shift,
                size,
            });
        }
        Ok(relocations)
    }

    pub(crate) fn load_image(&self, base: u64) -> Result<Vec<u8>> {
        if self.segments.is_empty() {
            return Err(Error::malformed(
                16,
                "e_type",
                "the object has no loadable segment; link it with ld.lld -shared",
            ));
        }
        check_limit(
            0,
            "size of the loaded image",
            self.image_size(),
            limits::IMAGE_BYTES.min(isize::MAX as u64),
        )?;
        let relocations = self.relocations()?;
        let mut image = vec![0; self.image_size() as usize];
        for segment in &self.segments {
            image[segment.address() as usize..][..segment.bytes().len()]
                .copy_from_slice(segment.bytes());
        }
        for relocation in relocations {
            let value = relocation.value(base).to_le_bytes();
            image[relocation.address as usize..][..relocation.size()]
                .copy_from_slice(&value[..relocation.size()]);
        }
        Ok(image)
    }
}
