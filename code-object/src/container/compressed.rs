//! The compressed offload bundle: `CCOB`, a version, a method, sizes and a hash, then one plain
//! bundle as a zlib stream or a zstd frame.

use std::io::{self, BufRead, BufReader, Read};

use super::{Bundle, BundleFormat, Compression, plain};
use crate::error::check_limit;
use crate::source::Source;
use crate::{Error, Result, limits};

pub(super) const MAGIC: &[u8; 4] = b"CCOB";

/// The first 8 bytes of the MD5 of the plain bundle.
pub(super) fn hash(plain: &[u8]) -> [u8; 8] {
    let digest = md5::compute(plain);
    std::array::from_fn(|index| digest[index])
}

/// The width of the size fields, and the length of the whole header.
fn header_shape(version: u64) -> Option<(u64, u64)> {
    match version {
        1 => Some((4, 20)),
        2 => Some((4, 24)),
        3 => Some((8, 32)),
        _ => None,
    }
}

/// Whether `bytes` continue as a valid header does, up to and including the magic of the compressed
/// stream.
pub(super) fn is_plausible(bytes: &[u8]) -> bool {
    let &[_, _, _, _, version, 0, method, 0, ..] = bytes else {
        return false;
    };
    match header_shape(version.into()).and_then(|(_, len)| bytes.get(len as usize..)) {
        Some([0x78, ..]) => method == 0,
        Some([0x28, 0xb5, 0x2f, 0xfd, ..]) => method == 1,
        _ => false,
    }
}

/// A compressed bundle that has not been inflated.
#[derive(Clone)]
pub(super) struct Compressed<'a> {
    offset: u64,
    version: u16,
    method: Compression,
    plain_size: u64,
    hash: u64,
    stream: Source<'a>,
}

impl<'a> Compressed<'a> {
    /// The bundle at the start of `source`, and its length. `inflated` is the file's running total.
    pub(super) fn parse(source: &Source<'a>, inflated: &mut u64) -> Result<(Self, u64)> {
        let version = source.uint(4, 2, "compressed bundle version")?;
        let (width, header_len) = header_shape(version).ok_or_else(|| {
            source.malformed(
                4,
                "compressed bundle version",
                format!("it is {version}; versions 1 to 3 are known"),
            )
        })?;
        let method = match source.uint(6, 2, "compression method")? {
            0 => Compression::Zlib,
            1 => Compression::Zstd,
            other => {
                return Err(source.malformed(
                    6,
                    "compression method",
                    format!("it is {other}; 0 is zlib and 1 is zstd"),
                ));
            }
        };
        let size_at = header_len - 8 - width;
        let plain_size = source.uint(size_at, width, "inflated size")?;
        check_limit(
            source.start() + size_at,
            "inflated size",
            plain_size,
            limits::INFLATED_BYTES,
        )?;
        *inflated += plain_size;
        check_limit(
            source.start() + size_at,
            "inflated size of all bundles",
            *inflated,
            limits::INFLATED_FILE_BYTES,
        )?;
        let hash = source.uint(header_len - 8, 8, "bundle hash")?;
        let mut bundle = Self {
            offset: source.start(),
            version: version as u16,
            method,
            plain_size,
            hash,
            stream: source.tail(header_len),
        };
        let stream_len = if version == 1 {
            // A v1 header gives no length, and the next magic string may lie inside the data, so
            // only inflating finds the end.
            bundle.inflate()?.1
        } else {
            let total = source.uint(8, width, "compressed size")?;
            total.checked_sub(header_len).ok_or_else(|| {
                source.malformed(
                    8,
                    "compressed size",
                    format!("{total} is less than the header"),
                )
            })?
        };
        bundle.stream = source.window(header_len, stream_len, "compressed data")?;
        Ok((bundle, header_len + stream_len))
    }

    pub(super) fn open(&self) -> Result<Bundle<'a>> {
        let (bytes, _) = self.inflate()?;
        if hash(&bytes) != self.hash.to_le_bytes() {
            return Err(Error::malformed(
                self.stream.start() - 8,
                "bundle hash",
                "it does not match the inflated data, so the file is damaged",
            ));
        }
        let place = format!("the compressed bundle at {:#x}, inflated", self.offset);
        let (mut entries, _) =
            plain::parse(&Source::shared(bytes)).map_err(|error| error.counted_from(&place))?;
        for entry in &mut entries {
            entry.inflated_from = Some(self.offset);
        }
        let format = BundleFormat::Compressed {
            version: self.version,
            method: self.method,
        };
        Ok(Bundle {
            offset: self.offset,
            format,
            entries,
        })
    }

    /// The plain bytes, and the length of the stream that they came from.
    fn inflate(&self) -> Result<(Vec<u8>, u64)> {
        let mut input = BufReader::new(Reader(self.stream.clone()));
        let bytes = self
            .decode(&mut input)
            .map_err(|error| self.stream.malformed(0, "compressed data", error))?;
        let unread = input.get_ref().0.len() + input.buffer().len() as u64;
        Ok((bytes, self.stream.len() - unread))
    }

    fn decode(&self, input: impl BufRead) -> io::Result<Vec<u8>> {
        match self.method {
            Compression::Zlib => self.read_plain(flate2::bufread::ZlibDecoder::new(input)),
            Compression::Zstd => {
                let window = limits::ZSTD_WINDOW_BYTES;
                self.read_plain(
                    ruzstd::decoding::StreamingDecoder::new_with_max_window_size(input, window)
                        .map_err(io::Error::other)?,
                )
            }
        }
    }

    /// Memory grows with what the stream yields, not with what the header claims.
    fn read_plain(&self, decoder: impl Read) -> io::Result<Vec<u8>> {
        let mut decoder = decoder.take(self.plain_size + 1);
        let mut bytes = Vec::new();
        decoder
            .by_ref()
            .take(plain::MAGIC.len() as u64)
            .read_to_end(&mut bytes)?;
        if bytes != plain::MAGIC {
            return Err(io::Error::other("it does not inflate to an offload bundle"));
        }
        decoder.read_to_end(&mut bytes)?;
        match bytes.len() as u64 {
            len if len == self.plain_size => Ok(bytes),
            len if len < self.plain_size => Err(io::Error::other(format!(
                "it inflates to {len} bytes, and the header says {}",
                self.plain_size
            ))),
            _ => Err(io::Error::other(format!(
                "it inflates to more than the {} bytes that the header says",
                self.plain_size
            ))),
        }
    }
}

/// Reads a window from its start, shrinking it.
struct Reader<'a>(Source<'a>);

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self
            .0
            .peek(0, buffer.len() as u64)
            .map_err(io::Error::other)?;
        let len = bytes.len();
        buffer[..len].copy_from_slice(&bytes);
        self.0 = self.0.tail(len as u64);
        Ok(len)
    }
}
