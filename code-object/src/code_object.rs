use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::elf::Elf;
use crate::metadata::Metadata;
use crate::source::{SharedBytes, little_endian};
use crate::{
    Error, Header, KernelDescriptor, KernelInfo, KernelKind, Relocation, Result, Segment, Symbol,
    SymbolKind, TargetId,
};

/// One parsed ELF file for an AMD GPU. Clones share it.
///
/// ```
/// use anyroc_code_object::{ArgKind, CodeObject};
///
/// let object = CodeObject::parse(std::fs::read("tests/fixtures/v5.co")?)?;
/// assert_eq!((object.target().processor(), object.version()), ("gfx906", 5));
///
/// let kernel = object.kernel("scale").ok_or("no such kernel")?;
/// let factor = &kernel.args()[1];
/// assert_eq!((factor.kind(), factor.offset(), factor.size()), (ArgKind::ByValue, 8, 4));
/// assert_eq!(kernel.required_group_size(), Some([64, 2, 1]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct CodeObject(Arc<Parsed>);

struct Parsed {
    bytes: SharedBytes,
    header: Header,
    version: u32,
    target: TargetId,
    kernels: Vec<KernelInfo>,
    /// Indices into `kernels`, sorted by name on the first look-up.
    by_name: OnceLock<Vec<usize>>,
    symbols: Vec<Symbol>,
    globals: Vec<Symbol>,
    printf_formats: Vec<String>,
}

impl CodeObject {
    /// The newest code object version that this crate knows.
    pub const MAX_VERSION: u32 = 6;

    /// Parses a bare code object. For any other file, see [`Container`](crate::Container).
    ///
    /// # Errors
    /// [`Error::Malformed`](crate::Error::Malformed) if the bytes are damaged, and
    /// [`Error::Limit`](crate::Error::Limit) if they ask for more than the reader allows.
    /// [`Error::Unsupported`](crate::Error::Unsupported) for another kind of device code.
    pub fn parse(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::parse_shared(bytes.into().into(), None)
    }

    /// `hint` names the processor if nothing in the object does.
    pub(crate) fn parse_shared(bytes: SharedBytes, hint: Option<&TargetId>) -> Result<Self> {
        let header = Header::parse(&bytes)?;
        let elf = Elf::parse(&bytes)?;
        let mut version = header.version();
        let mut isa = None;
        let mut metadata = Metadata::default();
        for note in elf.notes()? {
            let word = |index: usize| {
                note.contents
                    .get(4 * index..4 * index + 4)
                    .map(|word| little_endian(word) as u32)
            };
            let in_note = |error: Error| error.shifted(elf.offset_of(note.contents));
            match (note.owner, note.kind) {
                (b"AMD", 1) if version == 2 && word(0) == Some(1) => version = 1,
                (b"AMD", 3) => {
                    isa = (|| TargetId::from_isa_version(word(1)?, word(2)?, word(3)?))()
                }
                (b"AMD", 10) => metadata.add_yaml(note.contents).map_err(in_note)?,
                (b"AMDGPU", 32) => metadata.add_msgpack(note.contents).map_err(in_note)?,
                _ => {}
            }
        }
        let target = header.target().or(isa).unwrap_or_else(|| {
            let stated = metadata
                .target
                .and_then(|target| TargetId::recognise(&target));
            match stated.as_ref().or(hint) {
                Some(named) => header.target_named(named.processor()),
                None => header.target_named(&format!("gfx0-unknown-{:02x}", header.mach())),
            }
        });

        let symbols = elf.symbols()?;
        let mut kernels = metadata.kernels;
        for kernel in &mut kernels {
            attach_descriptor(kernel, &elf, &symbols, version)?;
        }
        let is_variable =
            |symbol: &&Symbol| symbol.kind() == SymbolKind::Data && !symbol.name().ends_with(".kd");
        let globals = symbols.iter().filter(is_variable).cloned().collect();
        // Each part of a partitioned link repeats the whole table.
        let mut seen = HashSet::new();
        let printf_formats = metadata
            .printf_formats
            .iter()
            .filter(|format| seen.insert(*format))
            .cloned()
            .collect();
        let by_name = OnceLock::new();
        Ok(Self(Arc::new(Parsed {
            bytes,
            header,
            version,
            target,
            kernels,
            by_name,
            symbols,
            globals,
            printf_formats,
        })))
    }

    /// The ELF file, as a runtime's loader takes it.
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// Its ELF header.
    #[doc(hidden)]
    pub fn header(&self) -> &Header {
        &self.0.header
    }

    /// What it was built for. A processor that is newer than this crate, and that neither the
    /// metadata nor a bundle names, is `gfx0-unknown-` and its ELF code in hexadecimal.
    pub fn target(&self) -> &TargetId {
        &self.0.target
    }

    /// The code object version, from 1.
    pub fn version(&self) -> u32 {
        self.0.version
    }

    /// The kernels, in the order of the metadata. v1 has no metadata, and so none.
    pub fn kernels(&self) -> &[KernelInfo] {
        &self.0.kernels
    }

    /// The kernel with this [`name`](KernelInfo::name).
    pub fn kernel(&self, name: &str) -> Option<&KernelInfo> {
        let kernels = self.kernels();
        let by_name = self.0.by_name.get_or_init(|| {
            let mut order: Vec<_> = (0..kernels.len()).collect();
            order.sort_by_key(|&index| kernels[index].name());
            order
        });
        let first = by_name.partition_point(|&index| kernels[index].name() < name);
        Some(&kernels[*by_name.get(first)?]).filter(|kernel| kernel.name() == name)
    }

    /// Whether loading or unloading it runs kernels.
    pub fn has_init_or_fini(&self) -> bool {
        // ROCm's runtimes also go by these names, whatever the metadata says.
        let by_name = |symbol| self.symbol(symbol).is_some();
        self.kernels()
            .iter()
            .any(|kernel| kernel.kind() != KernelKind::Normal)
            || by_name("amdgcn.device.init.kd")
            || by_name("amdgcn.device.fini.kd")
    }

    /// The device variables that it exports, sorted by name.
    pub fn globals(&self) -> &[Symbol] {
        &self.0.globals
    }

    /// The printf table as the compiler wrote it: `ID:COUNT:SIZE:...:FORMAT` for each call.
    pub fn printf_formats(&self) -> &[String] {
        &self.0.printf_formats
    }

    /// Everything that it defines and exports, sorted by name.
    pub fn symbols(&self) -> &[Symbol] {
        &self.0.symbols
    }

    /// The symbol with this name.
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        find_symbol(self.symbols(), name)
    }

    /// Whether `accept` takes the name of any symbol, local ones included. A stripped object has none.
    #[doc(hidden)]
    pub fn has_symbol(&self, accept: impl Fn(&[u8]) -> bool) -> bool {
        Elf::parse(self.bytes())
            .and_then(|elf| elf.has_symbol(accept))
            .unwrap_or(false)
    }

    /// The loadable segments, by address. They do not overlap.
    #[doc(hidden)]
    pub fn segments(&self) -> Vec<Segment<'_>> {
        self.elf().segments
    }

    /// The dynamic relocations. It is an error if one needs a symbol that the object lacks.
    #[doc(hidden)]
    pub fn relocations(&self) -> Result<Vec<Relocation>> {
        self.elf().relocations()
    }

    /// Bytes from the base of the loaded image to the end of its last segment.
    pub fn image_size(&self) -> u64 {
        self.elf().image_size()
    }

    /// The [`image_size`](Self::image_size) bytes that a loader puts at device address `base`:
    /// the segments in place, with the relocations applied.
    ///
    /// # Errors
    /// [`Error::Malformed`](crate::Error::Malformed) if a segment or a relocation is damaged or cannot
    /// be applied.
    pub fn load_image(&self, base: u64) -> Result<Vec<u8>> {
        self.elf().load_image(base)
    }

    fn elf(&self) -> Elf<'_> {
        Elf::parse(self.bytes()).expect("the same bytes parsed before")
    }
}

fn find_symbol<'a>(sorted: &'a [Symbol], name: &str) -> Option<&'a Symbol> {
    sorted
        .binary_search_by(|symbol| symbol.name().cmp(name))
        .ok()
        .map(|index| &sorted[index])
}

/// Reads the kernel's descriptor, and takes from it what the metadata left out or understated.
fn attach_descriptor(
    kernel: &mut KernelInfo,
    elf: &Elf,
    symbols: &[Symbol],
    version: u32,
) -> Result<()> {
    if kernel.symbol.is_empty() {
        kernel.symbol = [kernel.name(), if version < 3 { "" } else { ".kd" }]
            .concat()
            .into();
    }
    if let Some(symbol) = find_symbol(symbols, kernel.symbol()) {
        let bytes = elf.at_symbol(symbol).unwrap_or_default();
        let descriptor = match version {
            ..3 => bytes.first_chunk().map(KernelDescriptor::parse_legacy),
            _ => bytes.first_chunk().map(KernelDescriptor::parse),
        };
        let descriptor = descriptor.ok_or_else(|| {
            Error::malformed(
                symbol.address(),
                "kernel descriptor",
                format!("no segment holds all of {:?}", symbol.name()),
            )
        })?;
        kernel.group_bytes = kernel.group_bytes.max(descriptor.group_bytes);
        kernel.private_bytes = kernel.private_bytes.max(descriptor.private_bytes);
        kernel.uses_dynamic_stack |= descriptor.uses_dynamic_stack();
        kernel.descriptor = Some((symbol.address(), descriptor));
    }
    if kernel.wave_size == 0 {
        kernel.wave_size = kernel.descriptor().map_or(64, KernelDescriptor::wave_size);
    }
    Ok(())
}

impl fmt::Debug for CodeObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CodeObject")
            .field("target", self.target())
            .field("version", &self.version())
            .field("bytes", &self.bytes().len())
            .field("kernels", &self.kernels().len())
            .finish()
    }
}
