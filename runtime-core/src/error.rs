//! The one error type of the runtime.

use std::fmt::{self, Display};
use std::io;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

use crate::{Finding, Report};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for a program to act on. The message has the detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A vendor library is not on this machine, or cannot be loaded.
    NotInstalled,
    /// A vendor library loads, but lacks a function that is needed.
    MissingSymbol,
    /// The libraries work, but no device is there, or none that fits the request.
    NoDevice,
    /// A device is there, but this user may not open it.
    NoPermission,
    /// A library cannot share this process with one that is already loaded.
    LibraryConflict,
    /// The configuration, or an environment variable, is wrong.
    Config,
    /// No compiler on this machine can build this source for this device: none is installed, none
    /// knows the target, or the best one lacks headers or libraries that the source may need.
    NoCompiler,
    /// A source does not compile; [`Error::log`] has the compiler's output.
    Compile,
    /// A binary is damaged, or of a kind that cannot be loaded.
    InvalidBinary,
    /// A sound source or binary offers nothing that this device runs.
    NoCodeForDevice,
    /// No kernel, global or key has that name.
    NotFound,
    /// A call's arguments are wrong, such as a range past the end of a buffer.
    InvalidArgument,
    /// The arguments or the grid do not suit the kernel. Nothing was launched.
    InvalidLaunch,
    /// The device or the host has too little memory. The device stays usable.
    OutOfMemory,
    /// This device or backend does not offer what was asked for.
    Unsupported,
    /// A time limit ran out.
    Timeout,
    /// A kernel faulted or the device stopped working. Later calls on it fail too.
    DeviceLost,
    /// A file could not be read or written.
    Io,
    /// Any other failure in a vendor's library; see [`Error::vendor_code`].
    Vendor,
    /// The checker found a bug in a kernel; see [`Error::findings`]. The device stays usable.
    Finding,
}

/// An error that says what was expected, what was found and what to do.
///
/// The message is complete by itself, so it repeats the words of its
/// [`source`](std::error::Error::source). That is there for a program to inspect: a failure to read a
/// file, for example, has the [`std::io::Error`].
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    vendor_code: Option<i64>,
    log: Option<String>,
    findings: Vec<Finding>,
    /// It is only ever read, so a panic cannot leave it half changed.
    source: Option<Arc<AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>>>,
}

impl Error {
    /// An error of this kind with this message.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details {
            kind,
            message,
            vendor_code: None,
            log: None,
            findings: Vec::new(),
            source: None,
        }))
    }

    /// A failure to `action` (such as "read") the file at `path`.
    pub fn io(action: &str, path: &Path, cause: impl Display) -> Self {
        Self::new(ErrorKind::Io, format!("cannot {action} {path:?}: {cause}"))
    }

    /// As [`io`](Self::io), and keeps `cause` as the error's source.
    pub fn file(action: &str, path: &Path, cause: io::Error) -> Self {
        Self::io(action, path, &cause).with_source(cause)
    }

    /// Says that this backend does not offer `what`.
    pub fn unsupported(what: impl Display) -> Self {
        Self::new(
            ErrorKind::Unsupported,
            format!("this device does not offer {what}"),
        )
    }

    /// Keeps the status code that the vendor's library returned.
    #[must_use]
    pub fn with_vendor_code(mut self, code: impl Into<i64>) -> Self {
        self.0.vendor_code = Some(code.into());
        self
    }

    /// Keeps a compiler's output, which is shown after the message.
    #[must_use]
    pub fn with_log(mut self, log: impl Into<String>) -> Self {
        self.0.log = Some(log.into());
        self
    }

    /// Keeps what the checker found, which is shown after the message.
    #[doc(hidden)]
    #[must_use]
    pub fn with_findings(mut self, findings: Vec<Finding>) -> Self {
        self.0.findings = findings;
        self
    }

    /// Keeps the error that caused this one, for [`source`](std::error::Error::source).
    #[must_use]
    pub fn with_source(
        mut self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        self.0.source = Some(Arc::new(AssertUnwindSafe(source.into())));
        self
    }

    /// Puts what was being done in front of the message.
    #[must_use]
    pub fn context(mut self, doing: impl Display) -> Self {
        self.0.message = format!("{doing}: {}", self.0.message);
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The status code of the vendor's library, if the error came from one.
    pub fn vendor_code(&self) -> Option<i64> {
        self.0.vendor_code
    }

    /// The compiler's whole output, if the error came from one. The message shows at most 30 lines.
    pub fn log(&self) -> Option<&str> {
        self.0.log.as_deref()
    }

    /// The bugs that the checker found, if the error's kind is [`ErrorKind::Finding`].
    pub fn findings(&self) -> &[Finding] {
        &self.0.findings
    }
}

/// A long log from its first error on, without the warnings before it or the flood after it.
fn excerpt(log: &str) -> String {
    const MAX_LINES: usize = 30;
    let lines: Vec<_> = log.trim_end().lines().collect();
    if lines.len() <= MAX_LINES {
        return log.trim_end().into();
    }
    let first = lines.iter().position(|line| line.contains("error: "));
    let start = first.unwrap_or(lines.len() - MAX_LINES);
    let shown = &lines[start..lines.len().min(start + MAX_LINES)];
    let left_out = lines.len() - shown.len();
    format!(
        "{}\n({left_out} other lines of the log are not shown)",
        shown.join("\n")
    )
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        if !self.findings().is_empty() {
            write!(f, "\n{}", Report(self.findings()))?;
        }
        self.log()
            .map_or(Ok(()), |log| write!(f, "\n{}", excerpt(log)))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.0.source.as_ref()?.0)
    }
}

// `fn main() -> Result<()>` prints this form, so it has to be readable.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl From<anyroc_code_object::Error> for Error {
    fn from(error: anyroc_code_object::Error) -> Self {
        use anyroc_code_object::Error as Cause;
        let kind = match error {
            Cause::Io { .. } => ErrorKind::Io,
            Cause::NoFit(_) => ErrorKind::NoCodeForDevice,
            Cause::InvalidTarget { .. } => ErrorKind::InvalidArgument,
            _ => ErrorKind::InvalidBinary,
        };
        let converted = Self::new(kind, error.to_string());
        match error {
            Cause::Io { cause, .. } => converted.with_source(cause),
            other => converted.with_source(other),
        }
    }
}
