use std::borrow::Cow;
use std::fmt;

use crate::source::Source;
use crate::{CodeObject, Error, ForeignFormat, Header, Result, TargetId, elf};

/// One payload of a [`Bundle`](crate::Bundle), not yet read.
#[derive(Clone)]
pub struct Entry<'a> {
    pub(super) id: String,
    pub(super) source: Source<'a>,
    /// Where the compressed bundle that it came out of begins.
    pub(super) inflated_from: Option<u64>,
}

/// What an [`Entry`] holds, going by its first bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Payload {
    /// A code object.
    #[non_exhaustive]
    Object {
        /// What it was built for.
        target: TargetId,
        /// Its code object version.
        version: u32,
        /// Its ELF header.
        #[doc(hidden)]
        header: Header,
    },
    /// Device code that no AMD loader takes.
    Foreign(ForeignFormat),
    /// Nothing, host code, or another vendor's.
    Other,
}

impl<'a> Entry<'a> {
    pub(super) fn new(id: impl Into<String>, source: Source<'a>) -> Self {
        Self {
            id: id.into(),
            source,
            inflated_from: None,
        }
    }

    /// The ID that the bundle gives it; empty for a bare object.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The target that the ID names. If the payload's own ELF header disagrees, the header is
    /// right.
    pub fn target_hint(&self) -> Option<TargetId> {
        TargetId::recognise(&self.id)
    }

    /// Where it begins in the file; `None` inside a compressed bundle.
    pub fn offset(&self) -> Option<u64> {
        self.inflated_from.is_none().then(|| self.source.start())
    }

    /// Its size in bytes, inflated.
    pub fn size(&self) -> u64 {
        self.source.len()
    }

    /// What it holds. This reads 64 bytes, unless the header leaves the target or version open.
    ///
    /// # Errors
    /// [`Error::Io`](crate::Error::Io) if the file cannot be read.
    /// [`Error::Malformed`](crate::Error::Malformed) if the bytes are damaged, and
    /// [`Error::Limit`](crate::Error::Limit) if they ask for more than the reader allows.
    pub fn payload(&self) -> Result<Payload> {
        let start = self.source.peek(0, Header::SIZE as u64)?;
        if let Some(format) = ForeignFormat::detect(&start) {
            return Ok(Payload::Foreign(format));
        }
        if !Header::matches(&start) && (start.is_empty() || self.target_hint().is_none()) {
            return Ok(Payload::Other);
        }
        let header = Header::parse(&start).map_err(|error| self.locate(error))?;
        let (target, version) = match header.target() {
            Some(target) if header.version() > 2 => (target, header.version()),
            _ => self
                .load()
                .map(|object| (object.target().clone(), object.version()))?,
        };
        Ok(Payload::Object {
            target,
            version,
            header,
        })
    }

    /// Its bytes.
    ///
    /// # Errors
    /// [`Error::Io`](crate::Error::Io) if the file cannot be read.
    /// [`Error::Malformed`](crate::Error::Malformed) if the bytes are damaged, and
    /// [`Error::Limit`](crate::Error::Limit) if they ask for more than the reader allows.
    pub fn read(&self) -> Result<Cow<'_, [u8]>> {
        self.source.peek(0, self.size())
    }

    /// Reads and parses it.
    ///
    /// # Errors
    /// [`Error::Io`](crate::Error::Io) if the file cannot be read.
    /// [`Error::Malformed`](crate::Error::Malformed) if the bytes are damaged, and
    /// [`Error::Limit`](crate::Error::Limit) if they ask for more than the reader allows.
    /// [`Error::Unsupported`](crate::Error::Unsupported) for another kind of device code.
    pub fn load(&self) -> Result<CodeObject> {
        CodeObject::parse_shared(self.source.to_shared()?, self.target_hint().as_ref())
            .map_err(|error| self.locate(error))
    }

    /// The names of its kernels' symbols, without `.kd`. Of an object with section headers, this
    /// reads only those and the dynamic symbols.
    #[doc(hidden)]
    pub fn kernel_symbols(&self) -> Result<Vec<String>> {
        if let Some(names) = elf::kernel_symbols(&self.source)? {
            return Ok(names);
        }
        let object = self.load()?;
        let kernels = object.kernels().iter();
        Ok(kernels.map(|kernel| kernel.name().to_owned()).collect())
    }

    /// A copy that does not keep the rest of an inflated bundle in memory.
    pub(super) fn detached(&self) -> Result<Self> {
        let mut entry = self.clone();
        if self.inflated_from.is_some() {
            entry.source = Source::shared(self.read()?.into_owned());
        }
        Ok(entry)
    }

    /// Converts an error's offset, which is relative to the payload, into a position in the file.
    fn locate(&self, error: Error) -> Error {
        match self.inflated_from {
            None => error.shifted(self.source.start()),
            Some(bundle) => error.counted_from(&format!(
                "entry {:?} of the compressed bundle at {bundle:#x}",
                self.id
            )),
        }
    }
}

impl fmt::Debug for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry")
            .field("id", &self.id)
            .field("offset", &self.offset())
            .field("size", &self.size())
            .finish()
    }
}
