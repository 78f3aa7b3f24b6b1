//! A window on the bytes of a file, wherever they are kept. Every read is checked against the
//! window before anything is allocated, and fails with the offset and the field.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Error, Result};

type Owner = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// A range of bytes that keeps their owner alive.
pub(crate) struct SharedBytes {
    owner: Owner,
    range: Range<usize>,
}

impl From<Vec<u8>> for SharedBytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            range: 0..bytes.len(),
            owner: Arc::new(bytes),
        }
    }
}

impl Deref for SharedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}

struct OpenFile {
    path: PathBuf,
    file: Mutex<File>,
}

impl OpenFile {
    fn read(&self, offset: u64, len: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(usize::try_from(len).unwrap_or(usize::MAX))?;
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        if (&mut *file).take(len).read_to_end(&mut bytes)? as u64 != len {
            return Err(io::Error::other("the file shrank while it was being read"));
        }
        Ok(bytes)
    }
}

#[derive(Clone)]
enum Backing<'a> {
    Borrowed(&'a [u8]),
    Shared(Owner),
    File(Arc<OpenFile>),
}

#[derive(Clone)]
pub(crate) struct Source<'a> {
    backing: Backing<'a>,
    start: u64,
    len: u64,
}

impl<'a> Source<'a> {
    pub(crate) fn borrowed(bytes: &'a [u8]) -> Self {
        Self {
            backing: Backing::Borrowed(bytes),
            start: 0,
            len: bytes.len() as u64,
        }
    }

    pub(crate) fn shared(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        let len = owner.as_ref().len() as u64;
        Self {
            backing: Backing::Shared(Arc::new(owner)),
            start: 0,
            len,
        }
    }

    pub(crate) fn open(path: &Path) -> Result<Self> {
        let open = || {
            // The file's type is checked before it is opened, because opening a pipe blocks until
            // it has a writer.
            if !path.metadata()?.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            let file = File::open(path)?;
            let len = file.metadata()?.len();
            let file = OpenFile {
                path: path.into(),
                file: Mutex::new(file),
            };
            Ok(Self {
                backing: Backing::File(Arc::new(file)),
                start: 0,
                len,
            })
        };
        open().map_err(|cause| Error::Io {
            path: path.into(),
            cause,
        })
    }

    /// Where the window begins in the file.
    pub(crate) fn start(&self) -> u64 {
        self.start
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    pub(crate) fn malformed(
        &self,
        offset: u64,
        field: &'static str,
        problem: impl std::fmt::Display,
    ) -> Error {
        Error::malformed(offset, field, problem).shifted(self.start)
    }

    pub(crate) fn window(&self, offset: u64, len: u64, field: &'static str) -> Result<Self> {
        check_range(self.len, offset, len, field).map_err(|error| error.shifted(self.start))?;
        Ok(Self {
            backing: self.backing.clone(),
            start: self.start + offset,
            len,
        })
    }

    /// The window from `offset` on; empty if that is past the end.
    pub(crate) fn tail(&self, offset: u64) -> Self {
        let offset = offset.min(self.len);
        Self {
            backing: self.backing.clone(),
            start: self.start + offset,
            len: self.len - offset,
        }
    }

    pub(crate) fn read(&self, offset: u64, len: u64, field: &'static str) -> Result<Cow<'_, [u8]>> {
        check_range(self.len, offset, len, field).map_err(|error| error.shifted(self.start))?;
        let start = self.start + offset;
        let range = start as usize..(start + len) as usize;
        match &self.backing {
            Backing::Borrowed(bytes) => Ok(Cow::Borrowed(&bytes[range])),
            Backing::Shared(owner) => Ok(Cow::Borrowed(&(**owner).as_ref()[range])),
            Backing::File(file) => match file.read(start, len) {
                Ok(bytes) => Ok(Cow::Owned(bytes)),
                Err(cause) => Err(Error::Io {
                    path: file.path.clone(),
                    cause,
                }),
            },
        }
    }

    /// Up to `len` bytes from `offset`: fewer at the end of the window.
    pub(crate) fn peek(&self, offset: u64, len: u64) -> Result<Cow<'_, [u8]>> {
        let offset = offset.min(self.len);
        self.read(offset, len.min(self.len - offset), "range")
    }

    /// A little-endian integer of `width` bytes, at most 8.
    pub(crate) fn uint(&self, offset: u64, width: u64, field: &'static str) -> Result<u64> {
        Ok(little_endian(&self.read(offset, width, field)?))
    }

    /// The whole window, copied only if it is borrowed or on disk.
    pub(crate) fn to_shared(&self) -> Result<SharedBytes> {
        if let Backing::Shared(owner) = &self.backing {
            let range = self.start as usize..(self.start + self.len) as usize;
            return Ok(SharedBytes {
                owner: owner.clone(),
                range,
            });
        }
        Ok(self.peek(0, self.len)?.into_owned().into())
    }
}

fn check_range(available: u64, offset: u64, len: u64, field: &'static str) -> Result<()> {
    if offset.checked_add(len).is_some_and(|end| end <= available) {
        return Ok(());
    }
    let left = available.saturating_sub(offset);
    Err(Error::malformed(
        offset,
        field,
        format!("it needs {len} bytes and {left} are left"),
    ))
}

pub(crate) fn slice<'b>(
    bytes: &'b [u8],
    offset: u64,
    len: u64,
    field: &'static str,
) -> Result<&'b [u8]> {
    check_range(bytes.len() as u64, offset, len, field)?;
    Ok(&bytes[offset as usize..][..len as usize])
}

pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// [`String::from_utf8_lossy`], which by itself is several times slower on valid text.
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// The bytes before the first NUL, or all of them.
pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// Refuses `(offset, length)` ranges that share bytes, so that no byte is parsed twice.
pub(crate) fn check_disjoint(
    ranges: impl Iterator<Item = (u64, u64)>,
    field: &'static str,
) -> Result<()> {
    let mut ranges: Vec<_> = ranges.filter(|&(_, len)| len > 0).collect();
    ranges.sort_unstable();
    match ranges
        .windows(2)
        .find(|pair| pair[0].0.saturating_add(pair[0].1) > pair[1].0)
    {
        Some(pair) => Err(Error::malformed(
            pair[1].0,
            field,
            format!("it overlaps the one at {:#x}", pair[0].0),
        )),
        None => Ok(()),
    }
}
