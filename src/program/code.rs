//! The forms in which code can be offered to a device.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use anyroc_compiler::Source;

/// One form of a program, for [`Device::load_first`](crate::Device::load_first).
#[derive(Clone)]
pub struct Code<'a>(pub(super) Form<'a>);

#[derive(Clone)]
pub(super) enum Form<'a> {
    Source(Cow<'a, Source>),
    File(PathBuf),
    Bytes(&'a [u8]),
}

impl<'a> Code<'a> {
    /// A source, to be compiled.
    pub fn source(source: Source) -> Self {
        Self(Form::Source(Cow::Owned(source)))
    }

    /// A file: a source if its extension says so (see [`Source::from_file`]), and otherwise a binary.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Form::File(path.into()))
    }

    /// A binary: a code object, a bundle, or a host file that holds some; on other vendors'
    /// devices, the driver's own format.
    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self(Form::Bytes(bytes))
    }

    pub(super) fn is_source(&self) -> bool {
        matches!(self.0, Form::Source(_)) || self.path().is_some_and(Source::is_source_path)
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        match &self.0 {
            Form::File(path) => Some(path),
            _ => None,
        }
    }
}

impl From<Source> for Code<'_> {
    fn from(source: Source) -> Self {
        Self::source(source)
    }
}

impl<'a> From<&'a Source> for Code<'a> {
    fn from(source: &'a Source) -> Self {
        Self(Form::Source(Cow::Borrowed(source)))
    }
}

/// What messages call it.
impl fmt::Display for Code<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Form::Source(source) => write!(f, "{:?}", source.name()),
            Form::File(path) => write!(f, "{path:?}"),
            Form::Bytes(bytes) => write!(f, "a binary of {} bytes", bytes.len()),
        }
    }
}

impl fmt::Debug for Code<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Code({self})")
    }
}
