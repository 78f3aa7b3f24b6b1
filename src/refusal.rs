//! The error for a call whose arguments are wrong.

use anyroc_core::{Error, ErrorKind};

#[cold]
pub(crate) fn invalid_argument(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}
