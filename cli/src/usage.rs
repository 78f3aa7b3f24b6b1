//! Wrong usage that clap cannot see.

/// As a command's error, it makes the exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);
