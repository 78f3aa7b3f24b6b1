//! Where things are.

use std::env;
use std::path::{Path, PathBuf};

/// The root of the checkout.
pub fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

/// The folder that `scripts/fetch` fills.
pub fn downloads() -> PathBuf {
    env::var_os("ANYROC_DOWNLOADS")
        .map_or_else(|| workspace().join("target/downloads"), PathBuf::from)
}

/// The program with this name on `PATH`.
pub fn on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}
