//! The places where a vendor library may be, in the order in which they are tried.

use std::collections::BTreeSet;
use std::env;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::dependencies::folders_searched_by;
use super::in_use::{self, HIP};
use super::installations::{LIBRARY_FOLDERS, fallback_roots, rocm_roots};
use super::pattern::{DIGIT, files_named};
use super::spec::LibrarySpec;
use anyroc_core::Settings;

#[derive(Debug, PartialEq)]
pub(super) enum Place {
    /// A file, or a folder of libraries, that the configuration names.
    Configured(PathBuf),
    /// A folder from which this process already uses ROCm.
    InUse(PathBuf),
    /// An installation, which has its libraries in a folder below.
    Root(PathBuf),
    /// Wherever the system's dynamic loader looks.
    System,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Configured(path) => write!(f, "{path:?} (from the configuration)"),
            Self::InUse(path) => write!(f, "{path:?} (the ROCm that this process already uses)"),
            Self::Root(path) => write!(f, "{path:?}"),
            Self::System => f.write_str("the system's library path"),
        }
    }
}

impl Place {
    /// The files here that may be the library. For the system's loader, these are bare names.
    pub(super) fn candidates(&self, spec: &LibrarySpec) -> Vec<PathBuf> {
        match self {
            Self::Configured(file) if file.is_file() => {
                std::path::absolute(file).into_iter().collect()
            }
            Self::Configured(folder) | Self::InUse(folder) => in_folder(spec, folder),
            Self::Root(root) => {
                let folders = LIBRARY_FOLDERS.map(|sub| root.join(sub));
                let own: Vec<_> = folders
                    .iter()
                    .flat_map(|folder| in_folder(spec, folder))
                    .collect();
                if !own.is_empty() || in_use::stem_of_spec(spec).is_none() {
                    return own;
                }
                // Under Nix and Spack, HIP's prefix only points to those of the other libraries.
                let hip = folders
                    .iter()
                    .find_map(|folder| in_use::in_folder(HIP, folder));
                hip.and_then(|hip| locate_for(spec, &hip))
                    .into_iter()
                    .collect()
            }
            Self::System => {
                // The loader takes no pattern.
                let for_loader = |name: &&str| match name.contains(DIGIT) {
                    true => locate_on_system(name),
                    false => Some(name.into()),
                };
                spec.names().iter().filter_map(for_loader).collect()
            }
        }
    }
}

/// The files in `folder` that have one of the library's names, or else one that a wheel has renamed.
fn in_folder(spec: &LibrarySpec, folder: &Path) -> Vec<PathBuf> {
    let named = spec
        .names()
        .iter()
        .flat_map(|name| files_named(name, folder));
    let mut files: Vec<_> = named.collect();
    if files.is_empty() {
        files.extend(in_use::stem_of_spec(spec).and_then(|stem| in_use::in_folder(stem, folder)));
    }
    files
}

/// The places in which a new process looks. A path from the configuration is the only place,
/// because falling back to another would hide a mistake in it.
fn places(spec: &LibrarySpec, settings: &Settings) -> Vec<Place> {
    if let Some(path) = &settings.library {
        return vec![Place::Configured(path.clone())];
    }
    if !spec.in_rocm {
        return vec![Place::System];
    }
    let mut places: Vec<_> = rocm_roots(settings).into_iter().map(Place::Root).collect();
    if settings.rocm_path.is_none() {
        places.push(Place::System);
        places.extend(fallback_roots().into_iter().map(Place::Root));
    }
    places
}

/// The places in which this process looks. The ROCm that it already has comes first.
pub(super) fn places_for_this_process(spec: &LibrarySpec, settings: &Settings) -> Vec<Place> {
    let follows_rocm = spec.in_rocm && settings.library.is_none();
    let in_use = follows_rocm.then(in_use::folders).unwrap_or_default();
    in_use
        .into_iter()
        .map(Place::InUse)
        .chain(places(spec, settings))
        .collect()
}

/// The file that a new process would load. Like the other `locate` functions, this loads nothing.
pub fn locate(spec: &LibrarySpec, settings: &Settings) -> Option<PathBuf> {
    locate_all(spec, settings).into_iter().next()
}

/// All the files that a new process would try, in order.
pub fn locate_all(spec: &LibrarySpec, settings: &Settings) -> Vec<PathBuf> {
    let candidates = places(spec, settings)
        .into_iter()
        .flat_map(|place| place.candidates(spec));
    candidates
        .filter_map(|candidate| file_of(&candidate))
        .collect()
}

/// The copy of a ROCm library that belongs to the ROCm which this process already has.
pub fn locate_in_use(spec: &LibrarySpec) -> Option<PathBuf> {
    let loaded = in_use::stem_of_spec(spec).and_then(in_use::loaded);
    let loaded = loaded.and_then(|file| std::path::absolute(file).ok());
    loaded.or_else(|| first_in(spec, &in_use::folders()))
}

/// The copy of a library that was installed together with the one at `user`.
pub fn locate_for(spec: &LibrarySpec, user: &Path) -> Option<PathBuf> {
    first_in(spec, &folders_searched_by(user))
}

fn first_in(spec: &LibrarySpec, folders: &[PathBuf]) -> Option<PathBuf> {
    folders
        .iter()
        .flat_map(|folder| in_folder(spec, folder))
        .next()
}

/// The file behind a path, or behind a bare name for the system's loader.
pub(super) fn file_of(candidate: &Path) -> Option<PathBuf> {
    if candidate.components().count() > 1 {
        Some(candidate.to_owned())
    } else {
        locate_on_system(candidate.to_str()?)
    }
}

/// The file that the system's loader would most likely find for `name`.
pub fn locate_on_system(name: &str) -> Option<PathBuf> {
    let variable = env::var_os(if cfg!(windows) {
        "PATH"
    } else {
        "LD_LIBRARY_PATH"
    })
    .unwrap_or_default();
    env::split_paths(&variable)
        .chain(SYSTEM_FOLDERS.iter().cloned())
        .filter(|folder| folder.is_absolute())
        .flat_map(|folder| files_named(name, &folder))
        .next()
}

/// The folders that `ld.so.conf.d` lists, in the order in which `ldconfig` reads them, and then
/// the usual ones under `/usr`.
static SYSTEM_FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let entries = Path::new("/etc/ld.so.conf.d").read_dir();
    let lists: BTreeSet<_> = entries
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    let texts: Vec<_> = lists.iter().flat_map(std::fs::read_to_string).collect();
    let configured = texts
        .iter()
        .flat_map(|text| text.lines().map(PathBuf::from));
    configured
        .chain(LIBRARY_FOLDERS.map(|sub| Path::new("/usr").join(sub)))
        .filter(|folder| folder.is_absolute() && folder.is_dir())
        .collect()
});

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::library::Library;
    use anyroc_core::ErrorKind;

    const SPEC: LibrarySpec = LibrarySpec {
        title: "Example",
        linux_names: &["libexample.so.7", "libexample.so.6", "libexample.so"],
        windows_names: &[],
        in_rocm: true,
        cure: "Install it.",
    };

    #[test]
    fn a_versioned_name_is_enough_and_a_broken_file_is_explained() {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join("lib/libexample.so.6");
        std::fs::create_dir(root.path().join("lib")).unwrap();
        std::fs::write(&file, "no library").unwrap();
        let mut settings = Settings::default();
        settings.rocm_path = Some(root.path().into());
        assert_eq!(locate(&SPEC, &settings), Some(file));

        let error = Library::load(&SPEC, &settings).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotInstalled);
        for part in [
            "libexample.so.7, libexample.so.6",
            "libexample.so.6\" does not load",
            "Install it.",
        ] {
            assert!(error.to_string().contains(part), "{error}");
        }
    }
}
