//! Every file that a compile may read, for the cache key.
//!
//! The scan errs towards too many: it takes all branches of every condition, and every folder in
//! which a name exists. A name found nowhere is the system's. Those, and whatever the scan misses,
//! are in the compiler's own list of what it read, which the cache checks as well.

use crate::cache::{Key, KeyBuilder};
use crate::directives::{self, Kind, Reference};
use crate::hosted::Input;
use crate::source::read_file;
use crate::unit::{Unit, normalized};
use crate::{options, text};
use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::env;
use std::path::{Path, PathBuf};

/// Past this many files, a source is compiled without the cache.
const MAX_FILES: usize = 20_000;
const FOLDER_FLAGS: &[&str] = &[
    "-I",
    "-Wa,-I,",
    "-Wa,-I",
    "-isystem",
    "-iquote",
    "-idirafter",
    "--include-path",
    "--include-directory",
];
pub(crate) const FILE_FLAGS: &[&str] = &["-include", "-imacros", "--pre-include"];
/// Options that bring in files by ways that the scan does not follow.
pub(crate) const OPAQUE_FLAGS: &[&str] = &[
    "@",
    "--config",
    "-Wp,",
    "-Xpreprocessor",
    "-iprefix",
    "-ivfsoverlay",
    "-fmodules",
    "-include-pch",
];
const FOLDER_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

/// Variables through which compilers and drivers take more options.
pub(crate) const OPTION_VARIABLES: [&str; 9] = [
    "HIPRTC_COMPILE_OPTIONS_APPEND",
    "HIPRTC_LINK_OPTIONS_APPEND",
    "AMD_COMGR_DRIVER_OPTIONS_APPEND",
    "CCC_OVERRIDE_OPTIONS",
    "AMD_OCL_BUILD_OPTIONS",
    "AMD_OCL_BUILD_OPTIONS_APPEND",
    "AMD_OCL_LINK_OPTIONS",
    "AMD_OCL_LINK_OPTIONS_APPEND",
    "POCL_EXTRA_BUILD_FLAGS",
];

#[derive(Default)]
pub(crate) struct Includes {
    /// `None` if what the compile reads cannot be known.
    pub(crate) digest: Option<Key>,
    /// The folders that were searched, in order.
    pub(crate) folders: Vec<PathBuf>,
    /// The real path of each file.
    pub(crate) files: Vec<PathBuf>,
    /// Each path by which a file was reached.
    pub(crate) routes: HashSet<PathBuf>,
    /// The names that are neither in memory nor in any of the folders.
    pub(crate) elsewhere: BTreeSet<String>,
    /// The files that are not source text.
    pub(crate) data_files: HashSet<PathBuf>,
    /// Whether the headers held in memory have to be put where the compiler finds them.
    pub(crate) needs_headers: bool,
    /// Whether the compiler must get copies: [`text::clean`] changes a file, or an OpenCL driver
    /// would take one from the working folder.
    pub(crate) needs_copies: bool,
    pub(crate) calls_printf: bool,
}

impl Includes {
    /// Completes a key with everything that `unit` gives the compiler.
    pub(crate) fn key(&self, mut key: KeyBuilder, unit: &Unit) -> Option<Key> {
        key.add([unit.input as u8])
            .add(&unit.text)
            .add_list(&unit.options);
        key.add(&unit.name).add(self.digest?.as_bytes());
        for variable in OPTION_VARIABLES {
            key.add(env::var_os(variable).unwrap_or_default().as_encoded_bytes());
        }
        for (name, text) in unit.supplied.iter().filter(|_| self.may_look_elsewhere()) {
            key.add(name).add(text);
        }
        for (name, text) in &unit.headers {
            key.add_path(name).add(text);
        }
        // The folders' order decides between two headers of one name.
        for folder in unit.include_dirs.iter().filter(|_| !self.files.is_empty()) {
            key.add_path(folder);
        }
        Some(key.finish())
    }

    /// Whether the compiler may want a header that is not the user's.
    pub(crate) fn may_look_elsewhere(&self) -> bool {
        !self.elsewhere.is_empty() || self.digest.is_none()
    }

    /// Whether no header changed on disk since the scan.
    pub(crate) fn are_unchanged(&self, unit: &Unit) -> bool {
        scan(unit).digest == self.digest
    }
}

/// The folder of the file that names another.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin {
    Memory(PathBuf),
    Disk(PathBuf),
}

struct Scan<'a> {
    unit: &'a Unit,
    pending: Vec<(Origin, String, Kind)>,
    tried: HashSet<Origin>,
    read: HashSet<(PathBuf, PathBuf)>,
    digest: KeyBuilder,
    is_complete: bool,
    found: Includes,
}

/// The user's include folders, in the order of search.
pub(crate) fn folders(include_dirs: &[PathBuf], options: &[String]) -> Vec<PathBuf> {
    let mut folders = include_dirs.to_vec();
    folders.extend(
        options::values(options, FOLDER_FLAGS)
            .into_iter()
            .map(PathBuf::from),
    );
    for list in FOLDER_VARIABLES.into_iter().filter_map(env::var_os) {
        folders.extend(env::split_paths(&list));
    }
    folders
}

pub(crate) fn scan(unit: &Unit) -> Includes {
    let mut folders = folders(&unit.include_dirs, &unit.options);
    if unit.searches_working_folder {
        folders.push(".".into());
    }
    let is_opaque = |option: &String| OPAQUE_FLAGS.iter().any(|flag| option.starts_with(flag));
    let mut scan = Scan {
        unit,
        pending: Vec::new(),
        tried: HashSet::new(),
        read: HashSet::new(),
        digest: KeyBuilder::new("includes"),
        is_complete: !unit.options.iter().any(is_opaque),
        found: Includes {
            folders,
            ..Includes::default()
        },
    };
    scan.note_references(&unit.text, Origin::Memory(PathBuf::new()));
    for name in options::values(&unit.options, FILE_FLAGS) {
        scan.pending
            .push((Origin::Disk(".".into()), name.into(), Kind::OtherText));
    }
    while let Some((origin, name, kind)) = scan.pending.pop() {
        scan.follow(&origin, &name, kind);
    }
    if !scan.is_complete {
        // An OpenCL driver does not say what it read, and the CLI must not write over a header.
        for name in directives::names_in_macros(&unit.text) {
            scan.follow(&Origin::Memory(PathBuf::new()), &name, Kind::Data);
        }
    }
    // Such as a bitcode library or a linker script.
    for word in unit
        .options
        .iter()
        .flat_map(|option| option.split(['=', ',']))
    {
        if !word.starts_with('-') {
            scan.visit_file(word.into(), Kind::Data);
        }
    }
    Includes {
        digest: scan.is_complete.then(|| scan.digest.finish()),
        needs_headers: scan.found.needs_headers || !scan.is_complete,
        ..scan.found
    }
}

pub(crate) fn is_in_working_folder(name: &str) -> bool {
    Path::new(name).is_relative() && Path::new(name).is_file()
}

impl Scan<'_> {
    fn note_references(&mut self, text: &[u8], origin: Origin) {
        self.found.calls_printf |=
            self.unit.input == Input::OpenCl && directives::names_in_code(text, b"printf");
        // Inline assembly can name files, and no compiler lists those.
        self.is_complete &= self.unit.input == Input::Assembly
            || !(directives::names_in_code(text, b".incbin")
                || directives::names_in_code(text, b".include \\\""));
        let references = match self.unit.input {
            Input::OpenCl | Input::Hip => directives::in_c(text),
            Input::Assembly => directives::in_assembly(text),
            _ => Vec::new(),
        };
        for Reference { name, kind, .. } in references {
            match name {
                Some(name) => self.pending.push((origin.clone(), name, kind)),
                None => self.is_complete = false,
            }
        }
    }

    fn follow(&mut self, origin: &Origin, name: &str, kind: Kind) {
        let mut is_found = match origin {
            Origin::Memory(folder) => self.visit_header(&folder.join(name)),
            Origin::Disk(folder) => self.visit_file(folder.join(name), kind),
        };
        self.found.needs_copies |= self.unit.input == Input::OpenCl
            && self.unit.searches_working_folder
            && is_in_working_folder(name);
        is_found |= self.visit_header(Path::new(name));
        for index in 0..self.found.folders.len() {
            is_found |= self.visit_file(self.found.folders[index].join(name), kind);
        }
        // `#include_next` goes on past the file that has it.
        if !is_found || kind == Kind::OtherText {
            self.found.elsewhere.insert(name.into());
        }
    }

    /// Gives whether there is one of that name.
    fn visit_header(&mut self, name: &Path) -> bool {
        let (unit, name) = (self.unit, normalized(name));
        let Some(text) = unit.headers.get(&name) else {
            return false;
        };
        if self.tried.insert(Origin::Memory(name.clone())) {
            self.found.needs_headers = true;
            self.note_references(text, Origin::Memory(name.with_file_name("")));
        }
        true
    }

    /// Gives whether there is a file at `path`.
    fn visit_file(&mut self, path: PathBuf, kind: Kind) -> bool {
        if self.tried.insert(Origin::Disk(path.clone())) && path.is_file() {
            self.add_file(path.clone(), kind);
        }
        self.found.routes.contains(&path)
    }

    fn add_file(&mut self, path: PathBuf, kind: Kind) {
        // A file reached through a link looks for its own includes beside the link.
        let folder = path.with_file_name(".").canonicalize();
        let (Ok(file), Ok(folder), true) = (
            path.canonicalize(),
            folder,
            self.found.files.len() < MAX_FILES,
        ) else {
            self.is_complete = false;
            return;
        };
        self.digest.add_path(&path).add_path(&file);
        self.found.routes.insert(path);
        if !self.read.insert((file.clone(), folder.clone())) {
            return;
        }
        let Ok(bytes) = read_file(&file) else {
            self.is_complete = false;
            return;
        };
        self.digest.add(&bytes);
        if kind == Kind::Data {
            self.found.data_files.insert(file.clone());
        } else {
            let text = text::clean(&bytes, self.unit.syntax());
            self.found.needs_copies |= matches!(text, Cow::Owned(_));
            self.note_references(&text, Origin::Disk(folder));
        }
        self.found.files.push(file);
    }
}
