//! Tells the user which part of a kernel's text could not be printed, and why.

use std::fmt;

use super::Stream;
use super::format::LONGEST_FIELD;

/// Some text that a kernel meant to print, and that did not come out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    /// A conversion in this format is unknown, or has no argument.
    Conversion(String),
    /// The compiler did not store all arguments of this format.
    ArgumentsNotStored(String),
    /// A width or a precision in this format is over the limit.
    FieldCut(String),
    /// The arguments of one call had more bytes than this limit.
    CallCut(usize),
    /// A buffer of this many bytes had no room for further calls.
    BufferFull(usize),
    /// This many bytes of a buffer made no sense.
    BufferDamaged(usize),
}

impl Loss {
    /// Writes one line about it to the error stream.
    pub fn report(&self) {
        Stream::Error.write(format!("anyroc: {self}\n").as_bytes());
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conversion(format) => write!(
                f,
                "printf({format:?}) has a conversion that is unknown or has no argument, so a value was lost and the conversion is shown as written"
            ),
            Self::ArgumentsNotStored(format) => write!(
                f,
                "printf({format:?}) lost an argument: AMD's compiler stores none for %F, %A, a `*` or an unknown conversion. Use %f, %a and a fixed width"
            ),
            Self::FieldCut(format) => write!(
                f,
                "printf({format:?}) lost part of a field: a width or precision can be at most {LONGEST_FIELD}"
            ),
            Self::CallCut(limit) => write!(
                f,
                "a call to printf had more than {limit} bytes of arguments, and the rest was lost"
            ),
            Self::BufferFull(size) => write!(
                f,
                "a kernel filled its printf buffer of {} MiB, and what it printed after that was lost. Print less in each launch",
                size >> 20
            ),
            Self::BufferDamaged(bytes) => write!(
                f,
                "the last {bytes} bytes of a kernel's printf buffer are damaged, and their text was lost"
            ),
        }
    }
}
