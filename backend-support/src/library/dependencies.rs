//! What a shared library needs, and whether it is loaded. Nothing here loads a library.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};

use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH, FileHeader64};
use object::read::elf::{Dyn, FileHeader};
use object::{Endianness, ReadCache};

use super::search::locate_on_system;

/// The names of the libraries that the one at `path` is linked with.
pub(super) fn needed(path: &Path) -> Vec<String> {
    dynamic_strings(path, false).unwrap_or_default()
}

/// The folders in which the library at `path` has its dependencies: its own, since vendors ship
/// libraries together, and those of its run path, since Nix and Spack give each its own prefix.
pub(super) fn folders_searched_by(path: &Path) -> Vec<PathBuf> {
    let Some(own) = std::path::absolute(path)
        .ok()
        .and_then(|path| Some(path.parent()?.to_owned()))
    else {
        return Vec::new();
    };
    let lists = dynamic_strings(path, true).unwrap_or_default();
    let expand = |folder: &str| {
        let relative = folder
            .strip_prefix("$ORIGIN")
            .or(folder.strip_prefix("${ORIGIN}"));
        relative.map_or(folder.into(), |rest| own.join(rest.trim_start_matches('/')))
    };
    let run_path = lists.iter().flat_map(|list| list.split(':')).map(expand);
    let folders = std::iter::once(own.clone()).chain(run_path);
    folders.filter(|folder| folder.is_absolute()).collect()
}

/// The run paths or else the needed names in the dynamic section of a 64-bit ELF file.
fn dynamic_strings(path: &Path, wants_run_paths: bool) -> Option<Vec<String>> {
    let file = &ReadCache::new(File::open(path).ok()?);
    let header = FileHeader64::<Endianness>::parse(file).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, file).ok()?;
    let (entries, link) = sections.dynamic(endian, file).ok()??;
    let strings = sections.strings(endian, file, link).ok()?;
    let tags: &[_] = if wants_run_paths {
        &[DT_RUNPATH, DT_RPATH]
    } else {
        &[DT_NEEDED]
    };
    let texts = entries
        .iter()
        .filter(|entry| tags.contains(&entry.d_tag(endian)))
        .filter_map(|entry| entry.string(endian, strings).ok());
    Some(
        texts
            .map(|text| String::from_utf8_lossy(text).into_owned())
            .collect(),
    )
}

/// The file that the library at `user` most likely gets when it asks for `name`.
pub(super) fn resolve(name: &str, user: &Path) -> Option<PathBuf> {
    let mut files = folders_searched_by(user)
        .into_iter()
        .map(|folder| folder.join(name));
    files
        .find(|file| file.is_file())
        .or_else(|| locate_on_system(name))
}

/// The libraries in this process, under the paths by which they were loaded.
#[cfg(target_os = "linux")]
pub(super) fn loaded_files() -> Vec<PathBuf> {
    use std::ffi::{CStr, c_int, c_void};
    use std::os::unix::ffi::OsStrExt;

    unsafe extern "C" fn push(
        library: *mut libc::dl_phdr_info,
        _: usize,
        files: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes a loaded library, and the data is the list below.
        unsafe {
            if !(*library).dlpi_name.is_null() {
                let name = OsStr::from_bytes(CStr::from_ptr((*library).dlpi_name).to_bytes());
                (*files.cast::<Vec<PathBuf>>()).push(name.into());
            }
        }
        0
    }
    let mut files = Vec::<PathBuf>::new();
    // SAFETY: `push` has the documented signature, and gets the data that it expects.
    unsafe { libc::dl_iterate_phdr(Some(push), (&raw mut files).cast()) };
    files
}

#[cfg(not(target_os = "linux"))]
pub(super) fn loaded_files() -> Vec<PathBuf> {
    Vec::new()
}

/// Whether this process has loaded any version of a library whose file name starts with one of
/// `stems`. Unlike [`is_loaded`], it never waits for the dynamic loader. It works only on Linux.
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
        // The handle is not closed, since it could be the last reference to the library.
        found.map(std::mem::forget).is_ok()
    }
    #[cfg(not(target_os = "linux"))]
    {
        let _ = name;
        false
    }
}
