//! Finds the bundles in a file: at its start, in its sections, or failing those by a scan.

use super::compressed::{self, Compressed};
use super::host::{self, Contents};
use super::{Bundle, BundleFormat, Entry, plain};
use crate::error::check_limit;
use crate::source::Source;
use crate::{Error, ForeignFormat, Header, Result, elf, limits};

/// A bundle as it was located.
#[derive(Clone)]
pub(super) enum Part<'a> {
    Listed(Bundle<'a>),
    Compressed(Compressed<'a>),
}

const SCAN_CHUNK: u64 = 1 << 20;
/// The scan reads this far past each chunk, which is enough to validate any header that begins in
/// it.
const SCAN_OVERLAP: u64 = 128;
const OFFLOAD_BINARY_MAGIC: &[u8] = b"\x10\xff\x10\xad";
/// This magic replaces `FPIH` when the device code has been moved to a kpack archive.
const KPACK_REGISTRATION: &[u8] = b"HIPK";

pub(super) fn locate<'a>(file: &Source<'a>, may_scan: bool) -> Result<Vec<Part<'a>>> {
    let start = file.peek(0, Header::SIZE as u64)?;
    if let Some(format) = ForeignFormat::detect(&start) {
        return Err(Error::Unsupported(format));
    }
    let mut locator = Locator {
        parts: Vec::new(),
        inflated: 0,
    };
    if Header::matches(&start) {
        Header::parse(&start)?;
        locator.push_single(BundleFormat::Bare, file.clone())?;
    } else if starts_bundle(&start) {
        locator.sequence(file)?;
    } else {
        locator.host_file(file, may_scan)?;
    }
    if locator.parts.is_empty() {
        let format = ForeignFormat::detect_by_text(&file.peek(0, ForeignFormat::TEXT_BYTES)?);
        return Err(format.map_or(Error::NoDeviceCode, Error::Unsupported));
    }
    Ok(locator.parts)
}

/// A file that ends inside the magic counts too, so that it is reported as cut short.
fn starts_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(compressed::MAGIC)
        || bytes.starts_with(plain::MAGIC)
        || bytes.len() > 2 && plain::MAGIC.starts_with(bytes)
}

struct Locator<'a> {
    parts: Vec<Part<'a>>,
    /// The total inflated size that the compressed bundles found so far declare.
    inflated: u64,
}

impl<'a> Locator<'a> {
    fn push(&mut self, offset: u64, part: Part<'a>) -> Result<()> {
        self.parts.push(part);
        check_limit(
            offset,
            "number of bundles",
            self.parts.len() as u64,
            limits::BUNDLES,
        )
    }

    fn push_listed(
        &mut self,
        offset: u64,
        format: BundleFormat,
        entries: Vec<Entry<'a>>,
    ) -> Result<()> {
        self.push(
            offset,
            Part::Listed(Bundle {
                offset,
                format,
                entries,
            }),
        )
    }

    fn push_single(&mut self, format: BundleFormat, source: Source<'a>) -> Result<()> {
        self.push_listed(source.start(), format, vec![Entry::new("", source)])
    }

    fn host_file(&mut self, file: &Source<'a>, may_scan: bool) -> Result<()> {
        let mut entries = Vec::new();
        let (mut moved_to_kpack, mut has_fatbins) = (false, false);
        for host::Section { contents, source } in host::sections(file)? {
            match contents {
                Contents::Bundles => self.sequence(&source)?,
                Contents::OffloadBinaries => self.offload_binaries(source)?,
                Contents::Registrations => {
                    moved_to_kpack |= *source.peek(0, 4)? == *KPACK_REGISTRATION
                }
                Contents::Fatbins => has_fatbins = true,
                Contents::Entry(id) => entries.push(Entry::new(id, source)),
            }
        }
        if let Some(offset) = entries.first().and_then(Entry::offset) {
            check_limit(
                offset,
                "bundle entry count",
                entries.len() as u64,
                limits::BUNDLE_ENTRIES,
            )?;
            self.push_listed(offset, BundleFormat::Sections, entries)?;
        }
        if may_scan && self.parts.is_empty() && !moved_to_kpack {
            self.scan(file)?;
        }
        match self.parts[..] {
            [] if moved_to_kpack => Err(Error::Unsupported(ForeignFormat::Kpack)),
            [] if has_fatbins => Err(Error::Unsupported(ForeignFormat::CudaHostFile)),
            _ => Ok(()),
        }
    }

    /// Reads consecutive bundles, which have only zero padding between them. Whatever follows the
    /// last is scanned.
    fn sequence(&mut self, source: &Source<'a>) -> Result<()> {
        let mut rest = skip_zeros(source.clone())?;
        while starts_bundle(&rest.peek(0, plain::MAGIC.len() as u64)?) {
            let len = self.bundle(&rest)?;
            rest = skip_zeros(rest.tail(len))?;
        }
        self.scan(&rest)
    }

    /// Takes the bundle at the start of `source`, and returns its length.
    fn bundle(&mut self, source: &Source<'a>) -> Result<u64> {
        if *source.peek(0, 4)? == *compressed::MAGIC {
            let (bundle, len) = Compressed::parse(source, &mut self.inflated)?;
            self.push(source.start(), Part::Compressed(bundle))?;
            return Ok(len);
        }
        let (entries, len) = plain::parse(source)?;
        self.push_listed(source.start(), BundleFormat::Plain, entries)?;
        Ok(len)
    }

    /// Programs that merely handle these formats contain the magic strings too, so a match counts
    /// only if the whole header is plausible. After that, any defect is reported as an error.
    fn scan(&mut self, source: &Source<'a>) -> Result<()> {
        let mut position = 0;
        while position < source.len() {
            let chunk_at = position;
            let chunk = source.peek(chunk_at, SCAN_CHUNK + SCAN_OVERLAP)?;
            let find = |magic: &'static [u8], is_plausible: fn(&[u8]) -> bool| {
                let chunk = &*chunk;
                memchr::memmem::find_iter(chunk, magic)
                    .filter(move |&at| at < SCAN_CHUNK as usize && is_plausible(&chunk[at..]))
            };
            let bundles = find(plain::MAGIC, plain::is_plausible)
                .chain(find(compressed::MAGIC, compressed::is_plausible));
            let mut hits: Vec<_> = bundles.chain(find(b"\x7fELF", elf::is_plausible)).collect();
            hits.sort_unstable();
            for hit in hits {
                let at = chunk_at + hit as u64;
                if at < position {
                    continue;
                }
                let rest = source.tail(at);
                let len = if Header::matches(&chunk[hit..]) {
                    self.embedded_object(&rest)?
                } else {
                    self.bundle(&rest)?
                };
                position = at + len;
            }
            position = position.max(chunk_at + SCAN_CHUNK);
        }
        Ok(())
    }

    fn embedded_object(&mut self, source: &Source<'a>) -> Result<u64> {
        let len = elf::file_len(source)?;
        self.push_single(
            BundleFormat::Bare,
            source.window(0, len, "embedded code object")?,
        )?;
        Ok(len)
    }

    /// Each has a header (magic, version, size, where its entry is), and the entry locates the image.
    fn offload_binaries(&mut self, mut rest: Source<'a>) -> Result<()> {
        while *rest.peek(0, 4)? == *OFFLOAD_BINARY_MAGIC
            && rest.uint(4, 4, "offload binary version")? == 1
        {
            let binary =
                rest.window(0, rest.uint(8, 8, "offload binary size")?, "offload binary")?;
            let entry = binary.window(
                binary.uint(16, 8, "offload binary header")?,
                40,
                "offload binary entry",
            )?;
            let (offset, size) = (
                entry.uint(24, 8, "image offset")?,
                entry.uint(32, 8, "image size")?,
            );
            self.push_single(
                BundleFormat::Sections,
                binary.window(offset, size, "offload image")?,
            )?;
            rest = skip_zeros(rest.tail(binary.len()))?;
        }
        self.scan(&rest)
    }
}

fn skip_zeros(mut source: Source<'_>) -> Result<Source<'_>> {
    loop {
        let (zeros, len) = source.peek(0, 4096).map(|bytes| {
            (
                bytes.iter().take_while(|&&byte| byte == 0).count(),
                bytes.len(),
            )
        })?;
        source = source.tail(zeros as u64);
        if zeros < len || len == 0 {
            return Ok(source);
        }
    }
}
