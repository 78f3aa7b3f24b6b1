//! Finds and reads the user's headers, in the order that the compilers search.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::Source;
use crate::source::read_file;
use crate::text::{self, Syntax};
use crate::unit::normalized;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Memory(PathBuf),
    Disk(PathBuf),
}

impl Place {
    /// What messages call it.
    pub(crate) fn shown(&self) -> String {
        let (Self::Memory(path) | Self::Disk(path)) = self;
        path.to_string_lossy().into_owned()
    }

    /// The same value by every path to one file.
    pub(crate) fn identity(&self) -> Self {
        match self {
            Self::Disk(path) => Self::Disk(path.canonicalize().unwrap_or_else(|_| path.clone())),
            Self::Memory(_) => self.clone(),
        }
    }
}

pub(crate) struct Files<'a> {
    in_memory: BTreeMap<PathBuf, &'a [u8]>,
    folders: &'a [PathBuf],
}

impl<'a> Files<'a> {
    pub(crate) fn new(source: &'a Source, folders: &'a [PathBuf]) -> Self {
        let headers = source.headers.iter();
        let in_memory = headers.map(|(name, text)| (normalized(name.as_ref()), &text[..]));
        Self {
            in_memory: in_memory.collect(),
            folders,
        }
    }

    /// Every file that `name` may mean, best first. A name in quotes is looked for `beside` its includer.
    pub(crate) fn find(&self, name: &str, beside: Option<&Place>) -> Vec<Place> {
        let near = beside.map(|includer| match includer {
            Place::Memory(path) => Place::Memory(normalized(&path.with_file_name("").join(name))),
            Place::Disk(path) => Place::Disk(path.with_file_name("").join(name)),
        });
        let given = match Path::new(name) {
            path if path.is_absolute() => Place::Disk(path.into()),
            path => Place::Memory(normalized(path)),
        };
        let on_disk = self
            .folders
            .iter()
            .map(|folder| Place::Disk(folder.join(name)));
        let exists = |place: &Place| match place {
            Place::Memory(path) => self.in_memory.contains_key(path),
            Place::Disk(path) => path.is_file(),
        };
        near.into_iter()
            .chain([given])
            .chain(on_disk)
            .filter(exists)
            .collect()
    }

    pub(crate) fn read(&self, place: &Place) -> io::Result<String> {
        let bytes = match place {
            Place::Memory(path) => self.in_memory[path].to_vec(),
            Place::Disk(path) => text::clean(&read_file(path)?, Syntax::C).into_owned(),
        };
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
