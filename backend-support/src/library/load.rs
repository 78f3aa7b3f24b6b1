//! Opens a vendor library and finds its symbols.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use super::llvm::{admit, withdraw};
use super::search::{self, locate_on_system};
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

/// The folder of the first ROCm library that was loaded. Versions mix silently, so the rest follow it.
static ROCM_FOLDER: Mutex<Option<PathBuf>> = Mutex::new(None);

impl Library {
    /// Loads the first candidate that the dynamic loader accepts, unless it would abort the process.
    pub fn load(spec: &LibrarySpec, settings: &Settings) -> Result<Self> {
        let mut rocm_folder = lock(&ROCM_FOLDER);
        let pinned = rocm_folder.as_deref().filter(|_| spec.in_rocm);
        let places = search::places(spec, settings, pinned);
        let mut refusals = Vec::new();
        for candidate in search::candidates(spec, &places) {
            if let Some(file) = search::file_of(&candidate) {
                admit(spec.title, &file)?;
            }
            // A file that does not load brings no LLVM, and must not keep others out.
            match Self::open(spec.title, &candidate).inspect_err(|_| withdraw(spec.title)) {
                Ok(library) => {
                    if spec.in_rocm && rocm_folder.is_none() {
                        *rocm_folder = library
                            .path
                            .parent()
                            .filter(|p| p.is_dir())
                            .map(Path::to_owned);
                    }
                    return Ok(library);
                }
                // A bare name that is simply absent is no news.
                Err(reason)
                    if reason.starts_with(&format!("{}: cannot open", candidate.display())) => {}
                Err(reason) => refusals.push(format!("; {candidate:?} does not load: {reason}")),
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

    /// The file that was loaded; only its name, if the system's loader found it in an unusual place.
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
