//! Every file that a compile may read, for the cache key.
//!
//! The scan errs towards too many: it takes all branches of every condition, and every folder in
//! which a name exists. A name found nowhere is the compiler's own, and part of its identity.

use crate::cache::{Key, KeyBuilder};
use crate::directives::{self, Reference};
use crate::hosted::Input;
use crate::options;
use crate::source::{read_file, without_bom};
use crate::unit::Unit;
use std::collections::HashSet;
use std::env;
use std::path::{Component, Path, PathBuf};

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
const FILE_FLAGS: &[&str] = &["-include", "-imacros", "--pre-include"];
/// Options that bring in files by ways that the scan does not follow.
const OPAQUE_FLAGS: &[&str] = &[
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

pub(crate) struct Includes {
    /// `None` if what the compile reads cannot be known.
    pub(crate) digest: Option<Key>,
    pub(crate) files: Vec<PathBuf>,
    /// Whether the headers held in memory have to be put where the compiler finds them.
    pub(crate) needs_headers: bool,
    pub(crate) has_byte_order_mark: bool,
    pub(crate) calls_printf: bool,
}

/// The folder of the file that names another.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin {
    Memory(PathBuf),
    Disk(PathBuf),
}

struct Scan<'a> {
    unit: &'a Unit,
    folders: Vec<PathBuf>,
    pending: Vec<(Origin, String)>,
    tried: HashSet<Origin>,
    read: HashSet<(PathBuf, PathBuf)>,
    digest: KeyBuilder,
    is_complete: bool,
    files: Vec<PathBuf>,
    needs_headers: bool,
    has_byte_order_mark: bool,
    calls_printf: bool,
}

pub(crate) fn scan(unit: &Unit) -> Includes {
    let mut folders = unit.include_dirs.clone();
    folders.extend(
        options::values(&unit.options, FOLDER_FLAGS)
            .into_iter()
            .map(PathBuf::from),
    );
    for list in FOLDER_VARIABLES.into_iter().filter_map(env::var_os) {
        folders.extend(env::split_paths(&list));
    }
    if unit.input == Input::Assembly {
        // The assembler looks in the working folder first.
        folders.push(".".into());
    }
    let is_opaque = |option: &String| OPAQUE_FLAGS.iter().any(|flag| option.starts_with(flag));
    let mut scan = Scan {
        unit,
        folders,
        pending: Vec::new(),
        tried: HashSet::new(),
        read: HashSet::new(),
        digest: KeyBuilder::new("includes"),
        is_complete: !unit.options.iter().any(is_opaque),
        files: Vec::new(),
        needs_headers: false,
        has_byte_order_mark: false,
        calls_printf: false,
    };
    scan.note_references(&unit.text, Origin::Memory(PathBuf::new()));
    for name in options::values(&unit.options, FILE_FLAGS) {
        scan.pending.push((Origin::Disk(".".into()), name.into()));
    }
    // Such as a bitcode library or a linker script.
    for word in unit
        .options
        .iter()
        .flat_map(|option| option.split(['=', ',']))
    {
        if !word.starts_with('-') {
            scan.visit_file(word.into());
        }
    }
    while let Some((origin, name)) = scan.pending.pop() {
        scan.follow(&origin, &name);
    }
    Includes {
        digest: scan.is_complete.then(|| scan.digest.finish()),
        files: scan.files,
        calls_printf: scan.calls_printf,
        has_byte_order_mark: scan.has_byte_order_mark,
        needs_headers: scan.needs_headers || !scan.is_complete,
    }
}

impl Scan<'_> {
    fn note_references(&mut self, text: &[u8], origin: Origin) {
        self.calls_printf |=
            self.unit.input == Input::OpenCl && directives::names_in_code(text, b"printf");
        let references = match self.unit.input {
            Input::OpenCl | Input::Hip => directives::in_c(text),
            Input::Assembly => directives::in_assembly(text),
            _ => Vec::new(),
        };
        for Reference { name, .. } in references {
            match name {
                Some(name) => self.pending.push((origin.clone(), name)),
                None => self.is_complete = false,
            }
        }
    }

    fn follow(&mut self, origin: &Origin, name: &str) {
        match origin {
            Origin::Memory(folder) => self.visit_header(&folder.join(name)),
            Origin::Disk(folder) => self.visit_file(folder.join(name)),
        }
        self.visit_header(Path::new(name));
        for index in 0..self.folders.len() {
            self.visit_file(self.folders[index].join(name));
        }
    }

    fn visit_header(&mut self, name: &Path) {
        let (unit, name) = (self.unit, normalized(name));
        if let Some(text) = unit.headers.get(&name)
            && self.tried.insert(Origin::Memory(name.clone()))
        {
            self.needs_headers = true;
            self.note_references(text, Origin::Memory(name.with_file_name("")));
        }
    }

    fn visit_file(&mut self, path: PathBuf) {
        if !self.tried.insert(Origin::Disk(path.clone())) || !path.is_file() {
            return;
        }
        // A file reached through a link looks for its own includes beside the link.
        let folder = path.with_file_name(".").canonicalize();
        let (Ok(file), Ok(folder), true) =
            (path.canonicalize(), folder, self.files.len() < MAX_FILES)
        else {
            self.is_complete = false;
            return;
        };
        self.digest.add_path(&path).add_path(&file);
        if !self.read.insert((file.clone(), folder.clone())) {
            return;
        }
        match read_file(&file) {
            Ok(text) => {
                self.digest.add(&text);
                self.has_byte_order_mark |= without_bom(&text).len() < text.len();
                self.note_references(without_bom(&text), Origin::Disk(folder));
                self.files.push(file);
            }
            Err(_) => self.is_complete = false,
        }
    }
}

/// Resolves `.` and `..` in the name of a header held in memory.
pub(crate) fn normalized(name: &Path) -> PathBuf {
    let mut path = PathBuf::new();
    for part in name.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
            _ => path.push(part),
        }
    }
    path
}
