//! Output files, which appear whole or not at all, and never in place of an input.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use tempfile::NamedTempFile;

use crate::usage::UsageError;

/// Refuses, before any work is done, an output that is an input, is given twice or cannot be written.
pub fn check<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> anyhow::Result<()> {
    let inputs: Vec<_> = inputs
        .into_iter()
        .filter_map(|input| input.canonicalize().ok())
        .collect();
    let mut taken = Vec::new();
    for output in outputs {
        let place = resolve(output).and_then(|place| temporary_beside(&place).map(|_| place));
        let place = place.with_context(|| format!("cannot write {}", output.display()))?;
        for (others, role) in [(&inputs, "an input"), (&taken, "another output")] {
            if others.contains(&place) {
                bail!(UsageError(format!(
                    "the output {} is also {role}; give it a name of its own",
                    output.display()
                )));
            }
        }
        taken.push(place);
    }
    Ok(())
}

/// Where the file will lie, with links followed, so that they stay links.
fn resolve(path: &Path) -> anyhow::Result<PathBuf> {
    match fs::metadata(path) {
        Ok(existing) => {
            ensure!(existing.is_file(), "it exists, and is not a plain file");
            ensure!(!existing.permissions().readonly(), "it is read-only");
            Ok(path.canonicalize()?)
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let is_folder = path.to_string_lossy().ends_with(std::path::is_separator);
            let path = std::path::absolute(path)?;
            let (folder, name) = path
                .parent()
                .zip(path.file_name())
                .filter(|_| !is_folder)
                .context("it names a folder")?;
            Ok(folder
                .canonicalize()
                .context("its folder is missing")?
                .join(name))
        }
        Err(error) => Err(error.into()),
    }
}

fn temporary_beside(place: &Path) -> anyhow::Result<NamedTempFile> {
    // Made as any new file is, since the usual temporary one is private to its owner.
    let folder = place.parent().unwrap_or(place);
    Ok(tempfile::Builder::new()
        .prefix(".anyroc-")
        .make_in(folder, |path| fs::File::create_new(path))?)
}

/// Written in full under a temporary name, which is removed if this is dropped.
pub struct Staged {
    file: NamedTempFile,
    place: PathBuf,
}

impl Staged {
    pub fn write(
        path: &Path,
        contents: impl FnOnce(&mut fs::File) -> anyhow::Result<()>,
    ) -> anyhow::Result<Self> {
        let stage = || {
            let place = resolve(path)?;
            let mut file = temporary_beside(&place)?;
            if let Ok(existing) = fs::metadata(&place) {
                file.as_file().set_permissions(existing.permissions())?;
            }
            contents(file.as_file_mut())?;
            anyhow::Ok(Self { file, place })
        };
        stage().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn commit(self) -> anyhow::Result<()> {
        let renamed = self
            .file
            .persist(&self.place)
            .map(drop)
            .map_err(|failure| failure.error);
        renamed.with_context(|| format!("cannot write {}", self.place.display()))
    }
}
