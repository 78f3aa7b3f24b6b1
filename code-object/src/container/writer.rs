use std::io::Write;

use super::{Compression, compressed, plain};
use crate::error::check_limit;
use crate::{CodeObject, Error, Result, TargetId, limits};

/// The empty entry that clang writes first, and that HIP's tools expect.
const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";
/// HIP's alignment, which lets a loader map each object by itself.
const ALIGNMENT: usize = 4096;
/// The oldest version that states its own length; LLVM 19 and later read it.
const COMPRESSED_VERSION: u16 = 2;
const COMPRESSED_HEADER_BYTES: usize = 24;

/// Builds an offload bundle that HIP and `clang-offload-bundler` read.
///
/// ```
/// use anyroc_code_object::{BundleWriter, CodeObject, Compression, Container};
///
/// let mut bundle = BundleWriter::new();
/// for path in ["tests/fixtures/v5.co", "tests/fixtures/v6.co"] {
///     bundle.add(&CodeObject::parse(std::fs::read(path)?)?)?;
/// }
/// let file = bundle.to_compressed_bytes(Compression::Zstd)?;
///
/// let found = Container::from_bytes(&file)?.select(&"gfx1100".parse()?, CodeObject::MAX_VERSION)?;
/// assert_eq!(found[0].version(), 6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct BundleWriter {
    objects: Vec<CodeObject>,
}

impl BundleWriter {
    /// A bundle with no objects yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an object under its own target.
    ///
    /// As in clang, a target may occur once, and one processor's targets must state the same features.
    ///
    /// # Errors
    /// [`Error::InvalidTarget`] if the object's target conflicts with one that the bundle already has.
    pub fn add(&mut self, object: &CodeObject) -> Result<&mut Self> {
        let target = object.target();
        let stated = |target: &TargetId| (target.xnack().is_some(), target.sramecc().is_some());
        for other in self
            .objects
            .iter()
            .map(CodeObject::target)
            .filter(|other| other.processor() == target.processor())
        {
            if other == target {
                return Err(Error::invalid_target(
                    target,
                    "the bundle already has an object for it",
                ));
            }
            if stated(other) != stated(target) {
                return Err(Error::invalid_target(
                    target,
                    format!(
                        "it cannot share a bundle with {other}; state the same features in both"
                    ),
                ));
            }
        }
        check_limit(
            24,
            "bundle entry count",
            self.objects.len() as u64 + 2,
            limits::BUNDLE_ENTRIES,
        )?;
        self.objects.push(object.clone());
        // HIP takes the first entry that fits, so generic ones go last.
        self.objects
            .sort_by_key(|object| object.target().is_generic());
        Ok(self)
    }

    /// The plain bundle.
    pub fn to_bytes(&self) -> Vec<u8> {
        let objects = self
            .objects
            .iter()
            .map(|object| (object.target().entry_id(object.version()), object.bytes()));
        let entries: Vec<_> = [(HOST_ID.to_owned(), &[][..])]
            .into_iter()
            .chain(objects)
            .collect();
        let table_len: usize = entries
            .iter()
            .map(|(id, _)| plain::RECORD_BYTES as usize + id.len())
            .sum();

        let mut table = [&plain::MAGIC[..], &(entries.len() as u64).to_le_bytes()].concat();
        let mut bundle = vec![0; table.len() + table_len];
        for (id, payload) in &entries {
            bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
            table.extend(
                [bundle.len(), payload.len(), id.len()]
                    .iter()
                    .flat_map(|&field| (field as u64).to_le_bytes()),
            );
            table.extend_from_slice(id.as_bytes());
            bundle.extend_from_slice(payload);
        }
        bundle[..table.len()].copy_from_slice(&table);
        bundle
    }

    /// The compressed bundle, with a version 2 header. It must be under 4 GiB before compression.
    ///
    /// # Errors
    /// [`Error::Limit`] if the bundle has 4 GiB or more.
    pub fn to_compressed_bytes(&self, method: Compression) -> Result<Vec<u8>> {
        let plain = self.to_bytes();
        let size_field = |offset, field, size: usize| {
            check_limit(offset, field, size as u64, u32::MAX.into())
                .map(|()| (size as u32).to_le_bytes())
        };
        let plain_size = size_field(12, "inflated size", plain.len())?;
        let (code, stream) = match method {
            Compression::Zlib => (0u16, zlib(&plain)),
            Compression::Zstd => (
                1,
                ruzstd::encoding::compress_to_vec(
                    &plain[..],
                    ruzstd::encoding::CompressionLevel::Fastest,
                ),
            ),
        };
        let total_size = size_field(8, "compressed size", COMPRESSED_HEADER_BYTES + stream.len())?;
        let version = COMPRESSED_VERSION.to_le_bytes();
        Ok([
            &compressed::MAGIC[..],
            &version,
            &code.to_le_bytes(),
            &total_size,
            &plain_size,
            &compressed::hash(&plain),
            &stream,
        ]
        .concat())
    }
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    encoder
        .write_all(bytes)
        .and_then(|()| encoder.finish())
        .expect("writing to a Vec cannot fail")
}
