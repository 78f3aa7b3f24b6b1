//! The headers that a source takes from outside the user's folders.

use crate::directives;
use crate::source::read_file;
use crate::supplied::Header;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Where every compiler but NVRTC looks by itself.
pub(crate) fn usual_folders() -> Vec<PathBuf> {
    vec!["/usr/local/include".into(), "/usr/include".into()]
}

/// Each place in `folders` where one of `names` is, or may appear.
pub(crate) fn places(names: &BTreeSet<String>, folders: &[PathBuf]) -> Vec<String> {
    let in_folder = |folder| {
        names
            .iter()
            .map(move |name| text(&Path::join(folder, name)))
    };
    folders
        .iter()
        .map(PathBuf::as_path)
        .flat_map(in_folder)
        .collect()
}

/// As [`places`], with every file that those include in turn, in any branch of any condition.
/// This stands in for the list of a compiler that gives none.
pub(crate) fn reached_from(
    names: &BTreeSet<String>,
    supplied: &[Header],
    folders: &[PathBuf],
) -> Vec<String> {
    let names_in = |text: &[u8]| {
        directives::in_c(text)
            .into_iter()
            .filter_map(|found| found.name)
    };
    let mut names = names.clone();
    for (_, text) in supplied
        .iter()
        .filter(|(name, _)| names.contains(*name))
        .collect::<Vec<_>>()
    {
        names.extend(names_in(text.as_bytes()));
    }
    let mut pending = places(&names, folders);
    let mut found: BTreeSet<_> = pending.iter().cloned().collect();
    while let Some(file) = pending.pop() {
        let Ok(bytes) = read_file(file.as_ref()) else {
            continue;
        };
        for name in names_in(&bytes) {
            let beside = Path::new(&file).with_file_name(&name);
            let paths = folders
                .iter()
                .map(|folder| folder.join(&name))
                .chain([beside]);
            let real = paths
                .filter_map(|path| path.canonicalize().ok())
                .map(|path| text(&path));
            pending.extend(real.filter(|path| found.insert(path.clone())));
        }
    }
    found.into_iter().collect()
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
