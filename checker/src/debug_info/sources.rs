//! The files that a code object's lines refer to: their names for the user, and their text.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use anyroc_core::SourceLine;
use gimli::{Dwarf, Reader as _, UnitHeader};

use super::Elf;
use super::lines::Reader;

/// anyroc's compiler adds this section. `docs/internals/checked-builds.md` has its format.
const SECTION: &str = ".anyroc.sources";
const MOST_FILE_BYTES: u64 = 256 << 20;
/// A file whose path has one of these belongs to anyroc, to the compiler or to ROCm.
const LIBRARY_PATHS: [&str; 11] = [
    "<anyroc>",
    "/anyroc.h",
    "/anyroc-input",
    "/supplied/",
    "/hiprtc_runtime.h",
    "/include/hip/",
    "/include/c++/",
    "/lib/clang/",
    "/device-libs/",
    "/usr/include/",
    "/opt/rocm",
];

#[derive(Default)]
struct Source {
    /// The user's name for it, if anyroc compiled it.
    name: Option<String>,
    /// Lines that the compiler saw ahead of the text.
    added_lines: u32,
    text: String,
}

pub(super) struct Sources(HashMap<PathBuf, Source>);

impl Sources {
    pub(super) fn read(elf: &Elf<'_>, dwarf: &Dwarf<Reader>) -> Self {
        let mut sources = Self(HashMap::new());
        let mut units = dwarf.units();
        while let Ok(Some(unit)) = units.next() {
            sources.add_embedded(dwarf, unit);
        }
        let section = String::from_utf8_lossy(elf.section(SECTION));
        for record in Vec::from_iter(section.split('\0')).chunks_exact(4) {
            let source = Source {
                name: Some(record[1].into()),
                added_lines: record[2].parse().unwrap_or(0),
                text: record[3].into(),
            };
            sources.0.insert(plain(record[0]), source);
        }
        sources
    }

    /// The sources that `-gembed-source` has put in a unit's line table.
    fn add_embedded(&mut self, dwarf: &Dwarf<Reader>, unit: UnitHeader<Reader>) -> Option<()> {
        let unit = dwarf.unit(unit).ok()?;
        let header = unit.line_program.as_ref()?.header();
        let owned = |text: Reader| Some(text.to_string_lossy().ok()?.into_owned());
        let string = |value| owned(dwarf.attr_string(&unit, value).ok()?);
        for file in header.file_names() {
            let Some(text) = (file.source().and_then(string)).filter(|text| !text.is_empty())
            else {
                continue;
            };
            let folder = (file.directory(header)).filter(|_| file.directory_index() != 0);
            let parts = [
                unit.comp_dir.clone().and_then(owned),
                folder.and_then(string),
                string(file.path_name()),
            ];
            let path = PathBuf::from_iter(parts.into_iter().flatten());
            self.0.entry(plain(path)).or_default().text = text;
        }
        Some(())
    }

    /// The assembler is given a temporary copy, whose folder differs from one compile to the next.
    fn key(&self, file: &str) -> PathBuf {
        let path = plain(file);
        match path.file_name().map(Path::new) {
            Some(name) if self.0.get(name).is_some_and(|known| known.is_copy(name)) => name.into(),
            _ => path,
        }
    }

    pub(super) fn is_users(&self, file: &str) -> bool {
        let file_in_folder = format!("/{file}");
        (self.0.get(&self.key(file))).is_some_and(|source| source.name.is_some())
            || !(LIBRARY_PATHS.iter()).any(|part| file_in_folder.contains(part))
    }

    /// Gives a line the user's name for its file, and its text.
    pub(super) fn complete(&mut self, line: &mut SourceLine) {
        let path = self.key(&line.file);
        let source = self.0.entry(path.clone()).or_insert_with(|| Source {
            text: read_regular_file(&path).unwrap_or_default(),
            ..Source::default()
        });
        line.file = source.name.clone().unwrap_or_else(|| {
            let here = std::env::current_dir().unwrap_or_default();
            let inside = path.strip_prefix(&here).ok();
            let short = inside.filter(|_| here.parent().is_some());
            short.unwrap_or(&path).to_string_lossy().into_owned()
        });
        line.line = line.line.saturating_sub(source.added_lines).max(1);
        line.text = (source.text.lines().nth(line.line as usize - 1)).map(String::from);
        // The compiler counts the bytes of a byte-order mark.
        if let Some(text) = (line.text.as_ref()).and_then(|text| text.strip_prefix('\u{feff}')) {
            line.text = Some(text.into());
            line.column = (line.column).map(|column| column.saturating_sub(3).max(1));
        }
    }
}

impl Source {
    fn is_copy(&self, key: &Path) -> bool {
        let key = key.to_string_lossy();
        self.name.is_some() && (key.starts_with("anyroc-input") || key == "<stdin>")
    }
}

fn plain(path: impl AsRef<Path>) -> PathBuf {
    let parts = path.as_ref().components();
    parts.filter(|part| *part != Component::CurDir).collect()
}

/// A binary can name any path, and reading a pipe or a device could block or never end.
fn read_regular_file(path: &Path) -> Option<String> {
    let found = fs::metadata(path).ok()?;
    if !found.is_file() || found.len() > MOST_FILE_BYTES {
        return None;
    }
    let mut bytes = Vec::new();
    let mut file = File::open(path).ok()?.take(found.len());
    file.read_to_end(&mut bytes).ok()?;
    // One character for each byte that is not UTF-8 keeps the compiler's columns right.
    let repaired = |chunk: std::str::Utf8Chunk<'_>| {
        chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len())
    };
    Some(bytes.utf8_chunks().map(repaired).collect())
}
