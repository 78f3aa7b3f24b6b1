//! Files that hold device code, from a bare object to a host library with hundreds of bundles.

mod bundle;
mod compressed;
mod entry;
mod host;
mod locate;
mod plain;
mod select;
mod writer;

use std::fmt;
use std::path::Path;

use crate::Result;
use crate::source::Source;
pub use bundle::{Bundle, BundleFormat, Compression};
pub use entry::{Entry, Payload};
use locate::Part;
pub use writer::BundleWriter;

/// Any file with device code in it: a bare code object, a plain or compressed offload bundle, a
/// host ELF or PE file, or anything else in which a scan finds one of the first three.
///
/// Opening it reads headers and tables only. A file with no device code is refused there with
/// [`Error::NoDeviceCode`](crate::Error::NoDeviceCode).
///
/// ```
/// use anyroc_code_object::{Container, Payload};
///
/// let mut targets = Vec::new();
/// for bundle in Container::open("tests/fixtures/generic.hipfb")?.bundles() {
///     for entry in bundle?.entries() {
///         if let Payload::Object { target, .. } = entry.payload()? {
///             targets.push(target.to_string());
///         }
///     }
/// }
/// targets.sort();
/// assert_eq!(targets, ["gfx11-generic", "gfx1100", "gfx9-generic"]);
/// # Ok::<(), anyroc_code_object::Error>(())
/// ```
#[derive(Clone)]
pub struct Container<'a> {
    parts: Vec<Part<'a>>,
}

impl Container<'static> {
    /// Opens a file, which is then read by ranges as they are needed.
    ///
    /// # Errors
    /// [`Error::Io`](crate::Error::Io) if the file cannot be read. Otherwise those of
    /// [`from_bytes`](Self::from_bytes).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::locate(Source::open(path.as_ref())?)
    }

    /// As [`open`](Self::open), but of a host file it reads only the sections that are for device code.
    #[doc(hidden)]
    pub fn open_unscanned(path: &Path) -> Result<Self> {
        locate::locate(&Source::open(path)?, false).map(|parts| Self { parts })
    }

    /// Reads from bytes that the objects then share, so that loading one copies nothing.
    ///
    /// # Errors
    /// Those of [`from_bytes`](Self::from_bytes).
    pub fn from_owner(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        Self::locate(Source::shared(bytes))
    }
}

impl<'a> Container<'a> {
    /// Reads from borrowed bytes. An object is copied out when it is loaded.
    ///
    /// # Errors
    /// [`Error::NoDeviceCode`](crate::Error::NoDeviceCode) if there is nothing for an AMD GPU.
    /// [`Error::Malformed`](crate::Error::Malformed) if the bytes are damaged, and
    /// [`Error::Limit`](crate::Error::Limit) if they ask for more than the reader allows.
    /// [`Error::Unsupported`](crate::Error::Unsupported) for another kind of device code.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        Self::locate(Source::borrowed(bytes))
    }

    /// The bundles in file order. A compressed one is inflated and checked when its turn comes.
    pub fn bundles(&self) -> impl ExactSizeIterator<Item = Result<Bundle<'a>>> {
        self.parts.iter().map(|part| match part {
            Part::Listed(bundle) => Ok(bundle.clone()),
            Part::Compressed(bundle) => bundle.open(),
        })
    }

    fn locate(file: Source<'a>) -> Result<Self> {
        locate::locate(&file, true).map(|parts| Self { parts })
    }
}

impl fmt::Debug for Container<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Container")
            .field("bundles", &self.parts.len())
            .finish()
    }
}
