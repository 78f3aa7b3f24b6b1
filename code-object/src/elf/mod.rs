//! The ELF side of a code object. `object` gives the record types; the tables are found here, so
//! that every error has an offset and files without section headers work.

mod embedded;
mod exports;
mod file;
mod header;
mod image;
mod records;
mod segment;
mod symbols;

pub(crate) use embedded::{file_len, is_plausible};
pub(crate) use exports::kernel_symbols;
pub(crate) use file::Elf;
pub use header::Header;
pub use image::Relocation;
pub(crate) use records::{has_contents, record, records};
pub use segment::Segment;
pub use symbols::{Symbol, SymbolKind};
