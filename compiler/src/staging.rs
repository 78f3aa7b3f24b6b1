//! Puts a unit's headers where a compiler can read them, under paths that it takes whole.

use crate::hosted::Input;
use crate::includes::Includes;
use crate::source::{read_file, without_bom};
use crate::unit::{Unit, line_marker};
use crate::{Error, Result};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};
use tempfile::TempDir;

/// What a compiler cannot cope with.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Weakness {
    None,
    /// NVRTC takes a byte-order mark for a stray character.
    ByteOrderMarks,
    /// An OpenCL driver splits and unquotes its one string of options in its own way.
    OddPathsAndByteOrderMarks,
}

#[derive(Default)]
pub(crate) struct Staging {
    /// Each include folder: the compiler's name for it, and the user's.
    folders: Vec<(PathBuf, PathBuf)>,
    _temporary: Option<TempDir>,
}

impl Staging {
    pub(crate) fn new(
        unit: &Unit,
        includes: &Includes,
        weakness: Weakness,
        keep: bool,
    ) -> Result<Self> {
        let mut staging = Self::default();
        if !includes.needs_headers && includes.files.is_empty() {
            return Ok(staging);
        }
        let fears_paths = weakness == Weakness::OddPathsAndByteOrderMarks && cfg!(unix);
        let is_safe = |path: &Path| {
            path.to_str()
                .is_some_and(|path| !fears_paths || is_plain(path))
        };
        let parent = Some(env::temp_dir())
            .filter(|usual| is_safe(usual))
            .unwrap_or_else(|| "/tmp".into());
        let temporary = temporary_folder(&parent, keep)?;
        let [headers, copies] = ["headers", "copies"].map(|name| temporary.path().join(name));

        // NVIDIA's OpenCL would count a `#line` as a line, and its log gets the user's names anyway.
        let is_marked =
            unit.input != Input::Assembly && weakness != Weakness::OddPathsAndByteOrderMarks;
        for (name, text) in &unit.headers {
            write(&headers.join(name), is_marked, name, text)?;
        }
        staging.folders.push((headers, PathBuf::new()));
        let mut folders = Vec::new();
        if weakness != Weakness::None && includes.has_byte_order_mark {
            // All are copied, since a header looks beside itself first.
            for file in &includes.files {
                let text = read_file(file).map_err(|error| Error::io("read", file, error))?;
                write(&below(&copies, file), is_marked, file, without_bom(&text))?;
            }
            let real = unit
                .include_dirs
                .iter()
                .filter_map(|folder| folder.canonicalize().ok());
            folders.extend(real.map(|folder| (below(&copies, &folder), folder)));
        }
        folders.extend(
            unit.include_dirs
                .iter()
                .map(|folder| (folder.clone(), folder.clone())),
        );
        for (index, (mut folder, shown)) in folders.into_iter().enumerate() {
            #[cfg(unix)]
            if !is_safe(&folder) {
                let link = temporary.path().join(format!("{index}.link"));
                std::os::unix::fs::symlink(&folder, &link)
                    .map_err(|error| Error::io("make", &link, error))?;
                folder = link;
            }
            staging.folders.push((folder, shown));
        }
        staging._temporary = Some(temporary);
        Ok(staging)
    }

    pub(crate) fn options(&self) -> impl Iterator<Item = String> {
        self.folders
            .iter()
            .map(|(folder, _)| format!("-I{}", folder.display()))
    }

    /// Puts the user's names for the folders in a log.
    pub(crate) fn with_user_names(&self, log: &str) -> String {
        let prefix = |folder: &Path| folder.join("").to_string_lossy().into_owned();
        self.folders
            .iter()
            .fold(log.to_owned(), |log, (given, shown)| {
                log.replace(&prefix(given), &prefix(shown))
            })
    }
}

pub(crate) fn temporary_folder(parent: &Path, keep: bool) -> Result<TempDir> {
    let folder = tempfile::Builder::new()
        .prefix("anyroc-")
        .disable_cleanup(keep)
        .tempdir_in(parent);
    let advice = |error| format!("{error}; set TMPDIR to a folder that can be written");
    folder.map_err(|error| Error::io("make a temporary folder in", parent, advice(error)))
}

fn is_plain(path: &str) -> bool {
    path.chars()
        .all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c))
}

fn below(root: &Path, path: &Path) -> PathBuf {
    root.join(
        path.components()
            .filter(|part| matches!(part, Component::Normal(_)))
            .collect::<PathBuf>(),
    )
}

fn write(path: &Path, is_marked: bool, shown: &Path, text: &[u8]) -> Result<()> {
    let marker = if is_marked {
        line_marker(&shown.to_string_lossy())
    } else {
        String::new()
    };
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, [marker.as_bytes(), text].concat()))
        .map_err(|error| Error::io("write", path, error))
}
