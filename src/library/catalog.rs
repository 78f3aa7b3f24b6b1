//! The modules of a library, and the search for a kernel in them.
//!
//! Its locks are held only to read or extend a list, never across a load.

use std::collections::HashMap;
use std::fmt::{self, Write as _};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use anyroc_core::{Error, ErrorKind, Result};
use anyroc_support::suggest::nearest;

use super::module::{Module, without_xnack};
use crate::device::Device;
use crate::locks::lock;
use crate::program::{Code, Kernel, Program};

/// How many modules an error lists, of each kind.
const LISTED: usize = 8;

pub(super) struct Catalog {
    /// It is unique in the process.
    pub id: u64,
    pub name: String,
    device: Device,
    /// In the order in which they were added.
    modules: Mutex<Vec<Arc<Module>>>,
    /// In the order in which they were loaded. It only grows, so a first match stays the first.
    loaded: Mutex<Vec<Loaded>>,
    found: RwLock<HashMap<Box<str>, Found>>,
}

#[derive(Clone)]
pub(super) struct Loaded {
    label: Arc<str>,
    pub program: Program,
}

#[derive(Clone)]
pub(super) struct Found {
    pub kernel: Kernel,
    pub module: Arc<str>,
}

impl Loaded {
    fn kernel(&self, name: &str) -> Result<Found> {
        Ok(Found {
            kernel: self.program.kernel(name)?,
            module: self.label.clone(),
        })
    }
}

impl Catalog {
    pub fn new(name: String, device: &Device) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            name,
            device: device.clone(),
            modules: Mutex::default(),
            loaded: Mutex::default(),
            found: RwLock::default(),
        }
    }

    pub fn modules(&self) -> Vec<Arc<Module>> {
        lock(&self.modules).clone()
    }

    fn loaded(&self) -> Vec<Loaded> {
        lock(&self.loaded).clone()
    }

    pub fn extend(&self, modules: impl IntoIterator<Item = Module>) {
        lock(&self.modules).extend(modules.into_iter().map(Arc::new));
    }

    pub fn add_program(&self, program: Program) {
        let label = program.label().into();
        lock(&self.loaded).push(Loaded { label, program });
    }

    /// Loads `code` now. Returns `false` if it is for other devices.
    pub fn add_now(&self, label: String, code: Code<'_>) -> Result<bool> {
        let module = Module::new(label, code.path());
        let fits = match self.load(&module, code) {
            Err(error) if module.misfit().is_none() => return Err(error),
            outcome => outcome.is_ok(),
        };
        self.extend([module]);
        Ok(fits)
    }

    fn load(&self, module: &Module, code: Code<'_>) -> Result<Loaded> {
        let loaded = |program| Loaded {
            label: module.label.clone(),
            program,
        };
        let publish = |program: &Program| lock(&self.loaded).push(loaded(program.clone()));
        module.load(&self.device, code, publish).map(loaded)
    }

    fn load_file(&self, module: &Module) -> Result<Loaded> {
        self.load(module, Code::file(module.path.clone().unwrap_or_default()))
    }

    /// The first file of this name that fits the device.
    pub fn file(&self, name: &str) -> Result<Loaded> {
        let (wanted, modules) = (without_xnack(name), self.modules());
        let mut misfits = String::new();
        for module in modules
            .iter()
            .filter(|module| module.file.as_ref() == Some(&wanted))
        {
            match self.load_file(module) {
                Err(reason) if module.misfit().is_some() => {
                    misfits += &format!("\n- {}: {reason}", module.label)
                }
                outcome => return outcome,
            }
        }
        let library = &self.name;
        if !misfits.is_empty() {
            let message =
                format!("the file {name:?} of library {library:?} was passed over{misfits}");
            return Err(Error::new(ErrorKind::NoCodeForDevice, message));
        }
        let near = nearest(
            &wanted,
            modules.iter().filter_map(|module| module.file.as_deref()),
        );
        let message =
            format!("no file {name:?} in library {library:?}; the nearest names are {near:?}");
        Err(Error::new(ErrorKind::NotFound, message))
    }

    /// One name can mean different kernels in different files, so `file` is the only place to look.
    pub fn find(&self, name: &str, file: Option<&str>) -> Result<Found> {
        self.device.context().timelines.check_process()?;
        if let Some(file) = file {
            return self.file(file)?.kernel(name);
        }
        if let Some(found) = self
            .found
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(name)
        {
            return Ok(found.clone());
        }
        let found = self.search(name)?;
        let mut remembered = self.found.write().unwrap_or_else(PoisonError::into_inner);
        Ok(remembered.entry(name.into()).or_insert(found).clone())
    }

    fn search(&self, name: &str) -> Result<Found> {
        let _span = tracing::debug_span!("find", library = self.name, kernel = name).entered();
        // Taken first, so that a file which another thread is loading is in one list or the other.
        let mut waiting = self.modules();
        waiting.retain(|module| module.is_waiting());
        let loaded = self.loaded();
        if let Some(module) = loaded.iter().find(|module| module.program.has_kernel(name)) {
            return module.kernel(name);
        }
        let mut unreadable = Vec::new();
        for module in &waiting {
            match module.offers(&self.device, name) {
                Ok(true) => return self.load_file(module)?.kernel(name),
                Err(error) if module.misfit().is_none() => {
                    unreadable.push(format!("{}: {error}", module.label))
                }
                _ => {}
            }
        }
        let demangled = loaded
            .iter()
            .filter(|module| module.program.has_demangled_kernel(name))
            .find_map(|module| module.kernel(name).ok());
        demangled.ok_or_else(|| self.missing(name, &loaded, &waiting, unreadable))
    }

    #[cold]
    fn missing(
        &self,
        name: &str,
        loaded: &[Loaded],
        waiting: &[Arc<Module>],
        unreadable: Vec<String>,
    ) -> Error {
        let searched: Vec<_> = waiting
            .iter()
            .filter(|module| module.known_kernels().next().is_some())
            .collect();
        let labels = loaded
            .iter()
            .map(|module| &module.label)
            .chain(searched.iter().map(|module| &module.label));
        let loaded_names = loaded
            .iter()
            .flat_map(|module| module.program.kernel_names())
            .map(String::as_str);
        let near = nearest(
            name,
            loaded_names.chain(searched.iter().flat_map(|module| module.known_kernels())),
        );
        let modules = self.modules();
        let misfits = modules
            .iter()
            .filter_map(|module| Some(format!("{}: {}", module.label, module.misfit()?)));

        let mut message = format!(
            "no kernel {name:?} in library {:?} on {}; ",
            self.name, self.device
        );
        message += &if near.is_empty() {
            "it has no kernels for this device".into()
        } else {
            format!("the nearest names are {near:?}")
        };
        let kinds: [(_, Vec<String>); 3] = [
            ("looked in", labels.map(ToString::to_string).collect()),
            ("could not read", unreadable),
            ("passed over", misfits.collect()),
        ];
        for (what, lines) in kinds {
            for line in lines.iter().take(LISTED) {
                let _ = write!(message, "\n- {what} {line}");
            }
            if lines.len() > LISTED {
                let _ = write!(message, "\n- {what} {} more", lines.len() - LISTED);
            }
        }
        Error::new(ErrorKind::NotFound, message)
    }
}

impl fmt::Display for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (modules, loaded) = (self.modules(), self.loaded());
        let waiting = modules.iter().filter(|module| module.is_waiting()).count();
        let misfits = modules
            .iter()
            .filter(|module| module.misfit().is_some())
            .count();
        write!(
            f,
            "library {:?} on {}: {} loaded, {waiting} not needed yet, {misfits} passed over",
            self.name,
            self.device,
            loaded.len()
        )?;
        loaded.iter().try_for_each(|module| {
            let count = module.program.kernel_names().len();
            write!(
                f,
                "\n  {}: {count} kernel{}",
                module.label,
                if count == 1 { "" } else { "s" }
            )
        })
    }
}
