//! Opens a vendor library and finds its symbols.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use super::in_use;
use super::llvm::{admit, withdraw};
use super::search::{self, Place, locate_on_system};
use super::spec::LibrarySpec;
use super::table::Exports;
use crate::lock;
use anyroc_core::{Error, ErrorKind, Result, Settings};

/// A vendor library that stays loaded for the life of the process.
#[derive(Clone, Debug)]
pub struct Library {
    handle: Arc<ManuallyDrop<libloading::Library>>,
    title: &'static str,
    path: PathBuf,
}

impl Library {
    /// Takes the copy that this process already has, or else loads the first candidate that the
    /// dynamic loader accepts. A library that would crash or abort the process is refused.
    pub fn load(spec: &LibrarySpec, settings: &Settings) -> Result<Self> {
        // Two threads must not each choose a ROCm at the same time.
        static LOADING: Mutex<()> = Mutex::new(());
        let _alone = lock(&LOADING);
        match in_use::stem_of_spec(spec).and_then(in_use::loaded) {
            Some(file) => Self::adopt(spec, settings, &file),
            None => Self::search(spec, settings),
        }
    }

    /// The ROCr that this process has loaded, if it has one.
    pub(crate) fn loaded_rocr() -> Option<Self> {
        Self::open("ROCr", &in_use::loaded(in_use::ROCR)?).ok()
    }

    /// Uses the loaded `file`, unless the configuration insists on another.
    fn adopt(spec: &LibrarySpec, settings: &Settings, file: &Path) -> Result<Self> {
        let conflict = |message| Error::new(ErrorKind::LibraryConflict, message);
        if let Some(wanted) = &settings.library {
            let candidates = Place::Configured(wanted.clone()).candidates(spec);
            if !candidates.iter().any(|one| in_use::is_same_file(one, file)) {
                return Err(conflict(format!(
                    "cannot use {wanted:?}: this process already has {} from {file:?}, and a second copy would crash it. Remove that setting, or make it name this file.",
                    spec.title
                )));
            }
        }
        admit(spec.title, file)?;
        Self::open(spec.title, file)
            .map_err(|reason| conflict(format!("cannot use the loaded {file:?}: {reason}")))
    }

    fn search(spec: &LibrarySpec, settings: &Settings) -> Result<Self> {
        let places = search::places_for_this_process(spec, settings);
        let mut refusals = Vec::new();
        for place in &places {
            for candidate in place.candidates(spec) {
                if let Some(file) = search::file_of(&candidate) {
                    if spec.in_rocm
                        && matches!(place, Place::Root(_) | Place::System)
                        && let Some(loaded) = in_use::stranger_to(&file)
                    {
                        refusals.push(format!(
                            "; {file:?} is of another ROCm than the loaded {loaded:?}"
                        ));
                        continue;
                    }
                    admit(spec.title, &file)?;
                }
                let reason = match Self::open(spec.title, &candidate) {
                    Ok(library) => return Ok(library),
                    Err(reason) => reason,
                };
                // A file that does not load brings no LLVM, and must not keep other libraries out.
                withdraw(spec.title);
                // That the system's loader lacks one of the names is not worth reporting.
                if !reason.starts_with(&format!("{}: cannot open", candidate.display())) {
                    refusals.push(format!("; {candidate:?} does not load: {reason}"));
                }
            }
        }
        let places: Vec<_> = places.iter().map(ToString::to_string).collect();
        let message = format!(
            "{} is not installed: looked for {} in {}{}. {}",
            spec.title,
            spec.names().join(", "),
            places.join(", "),
            refusals.concat(),
            spec.cure,
        );
        Err(Error::new(ErrorKind::NotInstalled, message))
    }

    fn open(title: &'static str, name: &Path) -> Result<Self, String> {
        // SAFETY: running a vendor library's initialisers is what the caller's configuration asks for.
        let handle = unsafe { libloading::Library::new(name) }.map_err(|error| {
            std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
        })?;
        let path = name
            .to_str()
            .and_then(locate_on_system)
            .unwrap_or_else(|| name.to_owned());
        Ok(Self {
            handle: Arc::new(ManuallyDrop::new(handle)),
            title,
            path,
        })
    }

    /// The file that was loaded. If the system's loader found it in an unusual place, this is only its name.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The address of `name`, if the library exports it.
    pub fn symbol(&self, name: &str) -> Option<NonNull<c_void>> {
        // SAFETY: only the address is taken, and the library is never closed.
        let symbol = unsafe { self.handle.get::<*mut c_void>(name.as_bytes()) };
        NonNull::new(*symbol.ok()?)
    }

    /// The address of `name`, or an error that says that the library lacks it.
    pub fn required_symbol(&self, name: &str) -> Result<NonNull<c_void>> {
        self.symbol(name).ok_or_else(|| {
            let message = format!(
                "{:?} lacks the symbol {name}: it is not {}, or too old a version of it",
                self.path, self.title
            );
            Error::new(ErrorKind::MissingSymbol, message)
        })
    }
}

impl Exports for Library {
    type Error = Error;

    fn find(&self, _: &str, symbol: &str) -> Result<NonNull<c_void>> {
        self.required_symbol(symbol)
    }
}
