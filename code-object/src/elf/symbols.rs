use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, Sym64};
use object::read::elf::{GnuHashTable, HashTable};

use super::{Elf, records};
use crate::error::check_limit;
use crate::source::{text, until_nul};
use crate::{Error, Result};

/// A function, variable or kernel descriptor that an object defines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    name: Box<str>,
    kind: SymbolKind,
    address: u64,
    size: u64,
    section: u16,
}

/// What a [`Symbol`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SymbolKind {
    /// Machine code.
    Function,
    /// A variable, or a kernel descriptor.
    Data,
    /// A v1 or v2 kernel: its 256-byte header, then its code.
    LegacyKernel,
    /// A plain label.
    Other,
}

impl Symbol {
    /// Its name; mangled, for C++.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it stands for.
    pub fn kind(&self) -> SymbolKind {
        self.kind
    }

    /// Its address, from the base of the loaded image.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its size in bytes; often 0 in hand-written objects.
    pub fn size(&self) -> u64 {
        self.size
    }
}

#[derive(Default)]
pub(super) struct SymbolTable<'a> {
    pub(super) symbols: &'a [Sym64<LE>],
    strings: &'a [u8],
    offset: u64,
}

impl<'a> SymbolTable<'a> {
    pub(super) fn name(&self, symbol: &Sym64<LE>) -> Result<&'a [u8]> {
        let index = symbol.st_name.get(LE);
        let name = self.strings.get(index as usize..).map(until_nul);
        name.ok_or_else(|| {
            Error::malformed(
                self.offset,
                "st_name",
                format!("{index} is past the end of the string table"),
            )
        })
    }
}

impl<'a> Elf<'a> {
    /// The symbols that the object defines and exports, sorted by name.
    pub(crate) fn symbols(&self) -> Result<Vec<Symbol>> {
        let mut table = self.dynamic_symbols()?;
        if table.symbols.len() <= 1 {
            table = self.section_symbols(elf::SHT_SYMTAB)?.unwrap_or(table);
        }
        // Names can overlap in the string table. Their total length is limited, so that copies of
        // them cannot outgrow the file.
        let (mut name_bytes, name_limit) = (0, 4 * self.bytes.len() as u64);
        let mut symbols = Vec::new();
        for symbol in table
            .symbols
            .iter()
            .filter(|symbol| symbol.st_shndx.get(LE) != elf::SHN_UNDEF)
        {
            let kind = match symbol.st_type() {
                elf::STT_FUNC => SymbolKind::Function,
                elf::STT_OBJECT => SymbolKind::Data,
                elf::SymbolType(10) => SymbolKind::LegacyKernel,
                elf::STT_NOTYPE if symbol.st_bind() != elf::STB_LOCAL => SymbolKind::Other,
                _ => continue,
            };
            let name = table.name(symbol)?;
            name_bytes += name.len() as u64;
            check_limit(
                table.offset,
                "total length of symbol names",
                name_bytes,
                name_limit,
            )?;
            symbols.push(Symbol {
                name: text(name).into(),
                kind,
                address: symbol.st_value.get(LE),
                size: symbol.st_size.get(LE),
                section: symbol.st_shndx.get(LE).0,
            });
        }
        symbols.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(symbols)
    }

    /// Whether the full symbol table, which stripping removes, has a name that `accept` takes.
    pub(crate) fn has_symbol(&self, accept: impl Fn(&[u8]) -> bool) -> Result<bool> {
        let table = self.section_symbols(elf::SHT_SYMTAB)?.unwrap_or_default();
        let mut names = table.symbols.iter().map(|symbol| table.name(symbol));
        Ok(names.any(|name| name.is_ok_and(&accept)))
    }

    /// The file's bytes from `symbol` on. Before linking, its value counts from its section.
    pub(crate) fn at_symbol(&self, symbol: &Symbol) -> Option<&'a [u8]> {
        if !self.segments.is_empty() {
            return self.at_address(symbol.address());
        }
        self.section(symbol.section.into())?
            .get(usize::try_from(symbol.address()).ok()?..)
    }

    pub(super) fn dynamic_symbols(&self) -> Result<SymbolTable<'a>> {
        if let Some(table) = self.section_symbols(elf::SHT_DYNSYM)? {
            return Ok(table);
        }
        let Some(symbols) = self.dynamic_table(elf::DT_SYMTAB, "DT_SYMTAB")? else {
            return Ok(SymbolTable::default());
        };
        let offset = self.offset_of(symbols);
        Ok(SymbolTable {
            symbols: records(
                self.bytes,
                offset,
                self.hashed_symbol_count()?.into(),
                "dynamic symbol table",
            )?,
            strings: self
                .dynamic_table(elf::DT_STRTAB, "DT_STRTAB")?
                .unwrap_or_default(),
            offset,
        })
    }

    /// Without section headers, only the hash tables tell how many symbols there are.
    fn hashed_symbol_count(&self) -> Result<u32> {
        if let Some(bytes) = self.dynamic_table(elf::DT_HASH, "DT_HASH")? {
            let table = HashTable::<FileHeader64<LE>>::parse(LE, bytes);
            return Ok(table
                .map_err(|error| Error::malformed(self.offset_of(bytes), "DT_HASH", error))?
                .symbol_table_length());
        }
        let Some(bytes) = self.dynamic_table(elf::DT_GNU_HASH, "DT_GNU_HASH")? else {
            return Ok(0);
        };
        let table = GnuHashTable::<FileHeader64<LE>>::parse(LE, bytes);
        let table =
            table.map_err(|error| Error::malformed(self.offset_of(bytes), "DT_GNU_HASH", error))?;
        Ok(table.symbol_table_length(LE).unwrap_or(table.symbol_base()))
    }

    fn section_symbols(&self, kind: elf::SectionType) -> Result<Option<SymbolTable<'a>>> {
        let Some(section) = self
            .sections
            .iter()
            .find(|section| section.sh_type.get(LE) == kind)
        else {
            return Ok(None);
        };
        let (offset, link) = (section.sh_offset.get(LE), section.sh_link.get(LE));
        Ok(Some(SymbolTable {
            symbols: records(
                self.bytes,
                offset,
                section.sh_size.get(LE) / size_of::<Sym64<LE>>() as u64,
                "symbol table",
            )?,
            strings: self.section(link).ok_or_else(|| {
                Error::malformed(
                    offset,
                    "symbol table",
                    format!("its sh_link, {link}, is no string table"),
                )
            })?,
            offset,
        }))
    }
}
