//! The places where a vendor library may be, in order.

use std::collections::BTreeSet;
use std::env;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::spec::LibrarySpec;
use anyroc_core::Settings;

const LIBRARY_FOLDERS: [&str; 5] = [
    "lib",
    "lib64",
    "lib/x86_64-linux-gnu",
    "lib/aarch64-linux-gnu",
    "bin",
];

#[derive(Debug, PartialEq)]
pub(super) enum Place {
    /// A file, or a folder of libraries, from the configuration.
    Configured(PathBuf),
    /// The folder from which this process already uses ROCm.
    InUse(PathBuf),
    /// An installation, with its libraries in a folder below.
    Root(PathBuf),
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

/// A path from the configuration is the only place: falling back would hide a mistake in it.
pub(super) fn places(spec: &LibrarySpec, settings: &Settings, in_use: Option<&Path>) -> Vec<Place> {
    if let Some(path) = &settings.library {
        return vec![Place::Configured(path.clone())];
    }
    if !spec.in_rocm {
        return vec![Place::System];
    }
    if let Some(folder) = in_use {
        return vec![Place::InUse(folder.to_owned())];
    }
    let roots = rocm_roots(settings).into_iter().map(Place::Root);
    roots
        .chain(settings.rocm_path.is_none().then_some(Place::System))
        .collect()
}

/// The ROCm installations to try: the configured one alone, or else `HIP_PATH`, `ROCM_PATH`,
/// `/opt/rocm`, and `/opt/rocm-*` from the newest down.
pub fn rocm_roots(settings: &Settings) -> Vec<PathBuf> {
    if let Some(root) = &settings.rocm_path {
        return vec![root.clone()];
    }
    let named = ["HIP_PATH", "ROCM_PATH"]
        .into_iter()
        .filter_map(env::var_os);
    let mut roots: Vec<_> = named
        .filter(|path| !path.is_empty())
        .map(PathBuf::from)
        .collect();
    roots.extend(installations_under(Path::new("/opt")));
    roots.dedup();
    roots
}

fn installations_under(parent: &Path) -> Vec<PathBuf> {
    let entries = parent.read_dir().into_iter().flatten().flatten();
    let mut versioned: Vec<(Vec<u32>, PathBuf)> = entries
        .filter_map(|entry| {
            let name = entry.file_name();
            let parts = name.to_str()?.strip_prefix("rocm-")?.split('.');
            Some((
                parts.map_while(|part| part.parse().ok()).collect(),
                entry.path(),
            ))
        })
        .collect();
    versioned.sort_by(|a, b| b.cmp(a));
    std::iter::once(parent.join("rocm"))
        .chain(versioned.into_iter().map(|(_, path)| path))
        .collect()
}

/// The files that exist in `places`, and bare names for the system's loader.
pub(super) fn candidates(spec: &LibrarySpec, places: &[Place]) -> Vec<PathBuf> {
    let in_folder = |folder: PathBuf| {
        spec.names()
            .iter()
            .map(move |name| folder.join(name))
            .filter(|path| path.is_file())
    };
    let mut found = Vec::new();
    for place in places {
        match place {
            Place::Configured(file) if file.is_file() => found.extend(std::path::absolute(file)),
            Place::Configured(folder) | Place::InUse(folder) => {
                found.extend(in_folder(folder.clone()))
            }
            Place::Root(root) => found.extend(
                LIBRARY_FOLDERS
                    .iter()
                    .flat_map(|sub| in_folder(root.join(sub))),
            ),
            Place::System => found.extend(spec.names().iter().map(PathBuf::from)),
        }
    }
    found
}

/// The file that a new process would load, found without loading anything.
pub fn locate(spec: &LibrarySpec, settings: &Settings) -> Option<PathBuf> {
    candidates(spec, &places(spec, settings, None))
        .iter()
        .find_map(|candidate| file_of(candidate))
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
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

/// Those of `ld.so.conf.d`, in the order in which `ldconfig` reads them, and then the usual ones.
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
    fn installations_come_newest_first_by_number() {
        let opt = tempfile::tempdir().unwrap();
        for name in ["rocm-6.4.1", "rocm-10.0.0", "rocm-6.10.0", "other"] {
            std::fs::create_dir(opt.path().join(name)).unwrap();
        }
        let expected =
            ["rocm", "rocm-10.0.0", "rocm-6.10.0", "rocm-6.4.1"].map(|name| opt.path().join(name));
        assert_eq!(installations_under(opt.path()), expected);
    }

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

    #[test]
    fn a_process_stays_with_one_rocm() {
        let folder = Path::new("/somewhere/lib");
        assert_eq!(
            places(&SPEC, &Settings::default(), Some(folder)),
            [Place::InUse(folder.into())]
        );
    }
}
