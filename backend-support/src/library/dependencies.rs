//! What a shared library needs, and whether it is loaded, found without loading it.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};

use object::elf::{DT_NEEDED, FileHeader64};
use object::read::elf::{Dyn, FileHeader};
use object::{Endianness, ReadCache};

use super::search::locate_on_system;

/// The `DT_NEEDED` names of the library at `path`; none if it is not a 64-bit ELF file.
pub(super) fn needed(path: &Path) -> Vec<String> {
    let read = || {
        let file = &ReadCache::new(File::open(path).ok()?);
        let header = FileHeader64::<Endianness>::parse(file).ok()?;
        let endian = header.endian().ok()?;
        let sections = header.sections(endian, file).ok()?;
        let (entries, link) = sections.dynamic(endian, file).ok()??;
        let strings = sections.strings(endian, file, link).ok()?;
        let names = entries
            .iter()
            .filter(|entry| entry.d_tag(endian) == DT_NEEDED)
            .filter_map(|entry| entry.string(endian, strings).ok());
        Some(
            names
                .map(|name| String::from_utf8_lossy(name).into_owned())
                .collect(),
        )
    };
    read().unwrap_or_default()
}

/// The file that `user` most likely gets when it asks for `name`: vendors ship libraries together.
pub(super) fn resolve(name: &str, user: &Path) -> Option<PathBuf> {
    let beside = user.with_file_name(name);
    beside
        .is_file()
        .then_some(beside)
        .or_else(|| locate_on_system(name))
}

/// Whether this process has loaded any version of a library whose file name starts with one of
/// `stems`. Unlike [`is_loaded`] it never waits for the dynamic loader. It knows only Linux.
pub fn is_mapped(stems: &[&str]) -> bool {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    let mut files = maps.lines().filter_map(|line| line.rsplit_once('/'));
    files.any(|(_, name)| stems.iter().any(|stem| name.starts_with(stem)))
}

/// Whether this process has loaded the library with this soname or path.
pub fn is_loaded(name: impl AsRef<OsStr>) -> bool {
    #[cfg(target_os = "linux")]
    {
        use libloading::os::unix::{Library, RTLD_LAZY};
        const RTLD_NOLOAD: std::ffi::c_int = 4;
        // SAFETY: with this flag nothing is loaded, so no initialiser runs.
        let found = unsafe { Library::open(Some(name.as_ref()), RTLD_LAZY | RTLD_NOLOAD) };
        // Not closed, since ours could be the last reference.
        found.map(std::mem::forget).is_ok()
    }
    #[cfg(not(target_os = "linux"))]
    {
        let _ = name;
        false
    }
}
