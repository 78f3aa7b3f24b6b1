//! How a case ends.

use std::fmt::Display;
use std::panic::Location;

/// How a case ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// All of its checks held.
    Passed,
    /// It does not apply to this device, for this reason.
    Skipped(String),
    /// It applies, but this machine lacks the compiler to run it.
    NoCompiler(String),
    /// What went wrong.
    Failed(String),
}

/// What the body of a case returns. It can also fail by panicking.
pub type Check<T = ()> = Result<T, Stop>;

/// Ends a case early. `?` makes one from an [`anyroc::Error`], and notes the line.
#[derive(Clone, Debug)]
pub struct Stop(pub(crate) Outcome);

impl Stop {
    /// The case does not apply to this device.
    pub fn skip(reason: impl Display) -> Self {
        Self(Outcome::Skipped(reason.to_string()))
    }

    /// The case has failed.
    #[track_caller]
    pub fn fail(cause: impl Display) -> Self {
        Self(Outcome::Failed(format!("{}: {cause}", Location::caller())))
    }
}

impl From<anyroc::Error> for Stop {
    #[track_caller]
    fn from(error: anyroc::Error) -> Self {
        Self::fail(format_args!("{error:?}"))
    }
}

impl<T> From<anyroc::TransferError<T>> for Stop {
    #[track_caller]
    fn from(refusal: anyroc::TransferError<T>) -> Self {
        Self::fail(format_args!("{refusal:?}"))
    }
}

impl<O> From<anyroc::LoanError<O>> for Stop {
    #[track_caller]
    fn from(refusal: anyroc::LoanError<O>) -> Self {
        Self::fail(format_args!("{refusal:?}"))
    }
}
