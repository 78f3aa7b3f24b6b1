//! Failures after which other code, or another device, is worth a try.

use std::fmt::Display;

use anyroc_core::{Error, ErrorKind};

pub(crate) fn is_miss(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NoCodeForDevice | ErrorKind::NoCompiler
    )
}

/// Returns a single miss unchanged. For several, it lists each attempt and its reason under `summary`.
pub(crate) fn all_missed(summary: impl Display, misses: Vec<(String, Error)>) -> Error {
    if let [(_, only)] = &misses[..] {
        return only.clone();
    }
    let reasons: String = misses
        .iter()
        .map(|(attempt, error)| format!("\n- {attempt}: {error}"))
        .collect();
    Error::new(ErrorKind::NoCodeForDevice, format!("{summary}{reasons}"))
}
