//! An application started as `ld.so --library-path DIR PROGRAM` uses libraries that need that
//! loader and that path, so the worker is started in the same way.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::LazyLock;

#[derive(Debug, PartialEq)]
pub(super) struct Loader {
    pub(super) program: PathBuf,
    pub(super) library_path: Option<OsString>,
}

pub(super) static EXPLICIT: LazyLock<Option<Loader>> = LazyLock::new(detect);

pub(super) fn library_path() -> Vec<PathBuf> {
    EXPLICIT
        .iter()
        .filter_map(|loader| loader.library_path.as_ref())
        .flat_map(std::env::split_paths)
        .collect()
}

#[cfg(target_os = "linux")]
fn detect() -> Option<Loader> {
    use std::os::unix::ffi::OsStrExt;

    let program = std::fs::read_link("/proc/self/exe").ok()?;
    let name = program.file_name()?.to_str()?;
    if !(name.starts_with("ld") && name.contains(".so")) {
        return None;
    }
    // The kernel's copy still has the loader's own arguments.
    let line = std::fs::read("/proc/self/cmdline").ok()?;
    let mut arguments = line
        .split(|&byte| byte == 0)
        .skip_while(|word| *word != b"--library-path");
    let library_path = arguments
        .nth(1)
        .map(|path| std::ffi::OsStr::from_bytes(path).to_owned());
    Some(Loader {
        program,
        library_path,
    })
}

#[cfg(not(target_os = "linux"))]
fn detect() -> Option<Loader> {
    None
}
