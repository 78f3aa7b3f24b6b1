use std::{fmt, io, path::PathBuf};

use crate::{ForeignFormat, NoFit};

/// The result of reading or writing a binary.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a binary or a target ID could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be opened or read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        #[source]
        cause: io::Error,
    },
    /// The bytes are cut short or contradict themselves.
    #[error("bad {field} at offset {offset:#x}: {problem}")]
    #[non_exhaustive]
    Malformed {
        /// Where, from the start of the file; in compressed data, from the start of the inflated bytes.
        offset: u64,
        /// The field at fault.
        field: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// The file asks for more than the reader allows, such as 4 GiB from one compressed bundle.
    #[error("{field} at offset {offset:#x} is {value}, over the limit of {limit}")]
    #[non_exhaustive]
    Limit {
        /// Where, as for [`Error::Malformed`].
        offset: u64,
        /// The field at fault.
        field: &'static str,
        /// What the file asks for.
        value: u64,
        /// The most that is allowed.
        limit: u64,
    },
    /// The bytes are in a format that is recognised, and is not AMD machine code.
    #[error("this is {0}, not an AMD GPU code object: {advice}", advice = .0.advice())]
    Unsupported(ForeignFormat),
    /// The file holds nothing for an AMD GPU.
    #[error("no device code in this file")]
    NoDeviceCode,
    /// The file holds device code, and none of it suits the device.
    #[error("{0}")]
    NoFit(Box<NoFit>),
    /// The text is not a target ID, or it names a target that cannot be used here.
    #[error("bad target ID {text:?}: {problem}")]
    #[non_exhaustive]
    InvalidTarget {
        /// The ID as it was given.
        text: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl Error {
    pub(crate) fn malformed(offset: u64, field: &'static str, problem: impl fmt::Display) -> Self {
        Self::Malformed {
            offset,
            field,
            problem: problem.to_string(),
        }
    }

    pub(crate) fn invalid_target(text: impl fmt::Display, problem: impl fmt::Display) -> Self {
        Self::InvalidTarget {
            text: text.to_string(),
            problem: problem.to_string(),
        }
    }

    /// Adds to the error what its offset is relative to, for offsets that are not relative to the
    /// start of the file.
    pub(crate) fn counted_from(mut self, place: &str) -> Self {
        if let Self::Malformed { problem, .. } = &mut self {
            problem.push_str(&format!(" (the offset counts from {place})"));
        }
        self
    }

    /// Adds `base` to the error's offset.
    pub(crate) fn shifted(mut self, base: u64) -> Self {
        if let Self::Malformed { offset, .. } | Self::Limit { offset, .. } = &mut self {
            *offset = offset.saturating_add(base);
        }
        self
    }
}

pub(crate) fn check_limit(offset: u64, field: &'static str, value: u64, limit: u64) -> Result<()> {
    if value > limit {
        return Err(Error::Limit {
            offset,
            field,
            value,
            limit,
        });
    }
    Ok(())
}
