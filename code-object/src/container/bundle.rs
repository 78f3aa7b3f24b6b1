use super::Entry;

/// Alternative builds of one translation unit. A bare object counts as a bundle of one.
#[derive(Clone, Debug)]
pub struct Bundle<'a> {
    pub(super) offset: u64,
    pub(super) format: BundleFormat,
    pub(super) entries: Vec<Entry<'a>>,
}

/// How a [`Bundle`] is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BundleFormat {
    /// A code object by itself.
    Bare,
    /// A clang offload bundle.
    Plain,
    /// A compressed clang offload bundle.
    #[non_exhaustive]
    Compressed {
        /// The version of its header, 1 to 3.
        version: u16,
        /// The algorithm.
        method: Compression,
    },
    /// Sections of a host object that was compiled with `-fgpu-rdc` or for OpenMP offloading.
    Sections,
}

/// The algorithm of a compressed bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// A zlib stream.
    Zlib,
    /// A zstd frame.
    Zstd,
}

impl<'a> Bundle<'a> {
    /// Where it begins in the file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// How it is stored.
    pub fn format(&self) -> BundleFormat {
        self.format
    }

    /// Its entries in the order of its table, the host's included.
    pub fn entries(&self) -> &[Entry<'a>] {
        &self.entries
    }
}
