//! The folders in which compiles work.

use crate::{Error, Result};
use std::path::Path;
use tempfile::TempDir;

pub(crate) fn temporary_folder(parent: &Path, keep: bool) -> Result<TempDir> {
    let folder = tempfile::Builder::new()
        .prefix("anyroc-")
        .disable_cleanup(keep)
        .tempdir_in(parent);
    let advice = |error| format!("{error}; set TMPDIR to a folder that can be written");
    folder.map_err(|error| Error::io("make a temporary folder in", parent, advice(error)))
}

pub(crate) fn kept_note(folder: &Path) -> String {
    format!("\ntemporary files are kept in {}\n", folder.display())
}
