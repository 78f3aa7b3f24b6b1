//! Puts a unit's headers where a compiler can read them, in a form and under paths that it takes.

use crate::directives::{self, Kind};
use crate::hosted::Input;
use crate::includes::{Includes, is_in_working_folder};
use crate::source::read_file;
use crate::temporary::temporary_folder;
use crate::unit::{Unit, line_marker};
use crate::{Error, Result, text};
use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};
use tempfile::TempDir;

/// Who is to read the files.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reader {
    Compiler,
    /// It splits and unquotes its one string of options in its own way.
    OpenClDriver,
}

#[derive(Default)]
pub(crate) struct StagedHeaders {
    /// Each include folder: the compiler's name for it, and the user's.
    folders: Vec<(PathBuf, PathBuf)>,
    /// The root of a tree like the real one, with cleaned copies of the files.
    copies: Option<PathBuf>,
    working_folder: Option<PathBuf>,
    supplied: Option<PathBuf>,
    temporary: Option<TempDir>,
}

impl StagedHeaders {
    pub(crate) fn new(
        unit: &Unit,
        includes: &Includes,
        reader: Reader,
        keep: bool,
    ) -> Result<Self> {
        let mut staging = Self::default();
        let supplies = !unit.supplied.is_empty() && includes.may_look_elsewhere();
        if !includes.needs_headers && includes.files.is_empty() && !supplies {
            return Ok(staging);
        }
        let fears_paths = reader == Reader::OpenClDriver && cfg!(unix);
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
        let is_marked = unit.input != Input::Assembly && reader == Reader::Compiler;
        for (name, text) in &unit.headers {
            write(&headers.join(name), is_marked, name, text)?;
        }
        staging.folders.push((headers.clone(), PathBuf::new()));
        if supplies {
            let folder = temporary.path().join("supplied");
            for (name, text) in unit.supplied {
                write(&folder.join(name), false, name.as_ref(), text.as_bytes())?;
            }
            staging.supplied = Some(folder);
        }
        let mut folders = Vec::new();
        if includes.needs_copies {
            copy_cleaned(unit, includes, &copies, is_marked)?;
            let copy_of = |folder: &Path| Some(below(&copies, &folder.canonicalize().ok()?));
            let searched = includes.folders.iter();
            folders.extend(searched.filter_map(|folder| Some((copy_of(folder)?, folder.clone()))));
            // The assembler looks there before anywhere else.
            staging.working_folder =
                copy_of(".".as_ref()).filter(|_| unit.input == Input::Assembly);
            staging.copies = Some(copies.clone());
        }
        if !includes.needs_copies || includes.digest.is_none() {
            let real = unit.include_dirs.iter();
            folders.extend(real.map(|folder| (folder.clone(), folder.clone())));
        }
        for (index, (folder, shown)) in folders.into_iter().enumerate() {
            let given = match is_safe(&folder) {
                true => folder,
                false => alias(folder, temporary.path().join(format!("{index}.link")))?,
            };
            staging.folders.push((given, shown));
        }
        if reader == Reader::OpenClDriver && includes.needs_copies {
            let texts = includes
                .files
                .iter()
                .filter(|file| !includes.data_files.contains(*file));
            let in_memory = unit.headers.keys().map(|name| headers.join(name));
            for file in texts.map(|file| below(&copies, file)).chain(in_memory) {
                let text = read_file(&file).map_err(|error| Error::file("read", &file, error))?;
                let pinned = staging.with_pinned_includes(&text, file.parent());
                write(&file, false, &file, pinned.as_bytes())?;
            }
        }
        staging.temporary = Some(temporary);
        Ok(staging)
    }

    pub(crate) fn options(&self) -> impl Iterator<Item = String> {
        self.folders
            .iter()
            .map(|(folder, _)| format!("-I{}", folder.display()))
    }

    /// The folder of the unit's supplied headers, if it needs them.
    pub(crate) fn supplied(&self) -> Option<&Path> {
        self.supplied.as_deref()
    }

    /// Whether `file` is one of those made here.
    pub(crate) fn holds(&self, file: &Path) -> bool {
        self.temporary
            .as_ref()
            .is_some_and(|folder| file.starts_with(folder))
    }

    /// PoCL searches the working folder first. So an `#include` of a name that exists there is
    /// given the full path of the file that it means. `beside` is the folder that `text` is in.
    pub(crate) fn with_pinned_includes(&self, text: &[u8], beside: Option<&Path>) -> String {
        let mut text = String::from_utf8_lossy(text).into_owned();
        for reference in directives::in_c(text.as_bytes()).into_iter().rev() {
            let is_at_risk =
                |name: &String| reference.kind == Kind::Include && is_in_working_folder(name);
            let Some(name) = reference.name.filter(is_at_risk) else {
                continue;
            };
            let (line, quoted) = (&text[reference.line.clone()], format!("\"{name}\""));
            if line.contains(&quoted) && beside.is_some_and(|folder| folder.join(&name).is_file()) {
                continue;
            }
            let mut places = self.folders.iter().map(|(folder, _)| folder.join(&name));
            if let Some(path) = places.find(|path| path.is_file()) {
                let full = format!("\"{}\"", path.display());
                let line = line
                    .replace(&quoted, &full)
                    .replace(&format!("<{name}>"), &full);
                text.replace_range(reference.line, &line);
            }
        }
        text
    }

    /// Puts the user's names for the folders in a log.
    pub(crate) fn with_user_names(&self, log: &str) -> String {
        let prefix = |folder: &Path| folder.join("").to_string_lossy().into_owned();
        let folders = self
            .folders
            .iter()
            .map(|(given, shown)| (given, shown.as_path()));
        folders
            .chain(self.copies.iter().map(|copies| (copies, Path::new("/"))))
            .chain(
                self.supplied
                    .iter()
                    .map(|folder| (folder, Path::new("<anyroc>"))),
            )
            .fold(log.to_owned(), |log, (given, shown)| {
                log.replace(&prefix(given), &prefix(shown))
            })
    }

    /// Where the compiler must run, if not in the application's working folder.
    pub(crate) fn working_folder(&self) -> Option<&Path> {
        self.working_folder.as_deref()
    }
}

/// All files are copied, since a header looks beside itself first.
fn copy_cleaned(unit: &Unit, includes: &Includes, copies: &Path, is_marked: bool) -> Result<()> {
    for file in &includes.files {
        let bytes = read_file(file).map_err(|error| Error::file("read", file, error))?;
        let copy = below(copies, file);
        if includes.data_files.contains(file) {
            write(&copy, false, file, &bytes)?;
        } else {
            write(&copy, is_marked, file, &text::clean(&bytes, unit.syntax()))?;
        }
    }
    let folders = includes.folders.iter().filter(|folder| folder.is_dir());
    for route in folders.chain(&includes.routes) {
        mirror(route, copies).map_err(|error| Error::file("copy", route, error))?;
    }
    Ok(())
}

/// Makes the folders and links that `route` passes through, so that it leads to the copy.
fn mirror(route: &Path, copies: &Path) -> io::Result<()> {
    let mut reached = PathBuf::new();
    for part in std::path::absolute(route)?.components() {
        let step = reached.join(part);
        reached = step.canonicalize()?;
        if reached.is_dir() {
            fs::create_dir_all(below(copies, &reached))?;
        }
        #[cfg(unix)]
        if step.is_symlink() && !below(copies, &step).is_symlink() {
            std::os::unix::fs::symlink(below(copies, &reached), below(copies, &step))?;
        }
    }
    Ok(())
}

#[cfg(unix)]
fn alias(folder: PathBuf, link: PathBuf) -> Result<PathBuf> {
    std::os::unix::fs::symlink(folder, &link).map_err(|error| Error::file("make", &link, error))?;
    Ok(link)
}

#[cfg(not(unix))]
fn alias(folder: PathBuf, _link: PathBuf) -> Result<PathBuf> {
    Ok(folder)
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
        .map_err(|error| Error::file("write", path, error))
}
